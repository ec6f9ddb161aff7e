"""One half of a sweep of alternating least squares."""

import numpy as np

from cf_core.data import Floats, Sparse
from cf_core.models.kernels.compiling import signed, summing_kernel


@summing_kernel
def _dot(a: Floats, b: Floats) -> float:
    total = np.float32(0)
    for f in range(len(a)):
        total += a[f] * b[f]
    return total  # type: ignore[return-value]


@summing_kernel
def _add(out: Floats, factor: float, a: Floats) -> None:
    for f in range(len(a)):
        out[f] += np.float32(factor) * a[f]


@summing_kernel
def _add_pulls(
    out: Floats, x: Floats, lines: Sparse, line: int, weights: Floats, others: Floats, own: float
) -> None:
    """out += Σ (weight·y·x − own·entry)·y, two entries at a time so that their sums overlap."""
    last = signed(lines.indptr[line + 1]) - 1
    for entry in range(signed(lines.indptr[line]), last + 1, 2):
        other = min(entry + 1, last)
        i, j = lines.indices[entry], lines.indices[other]
        p = q = np.float32(0)
        for f in range(len(x)):
            p += others[i, f] * x[f]
            q += others[j, f] * x[f]
        a = np.float32(weights[entry] * p - own * lines.data[entry])
        b = np.float32((weights[other] * q - own * lines.data[other]) * (other > entry))
        for f in range(len(x)):
            out[f] += a * others[i, f] + b * others[j, f]


@summing_kernel
def improve(
    own: Floats, lines: Sparse, weights: Floats, others: Floats, diagonals: Floats, steps: int
) -> None:
    """Moves each line of `own` toward the x in (diagonal + Σ weight·y·yᵀ)·x = Σ entry·y.

    The sums run over the line's entries, and y is their row of `others`. It takes some `steps` of
    conjugate gradients from where it stands.
    """
    rank = own.shape[1]
    rest = np.empty(rank, np.float32)
    direction = np.empty(rank, np.float32)
    image = np.empty(rank, np.float32)
    for line in range(len(own)):
        x, diagonal = own[line], diagonals[min(line, len(diagonals) - 1)]
        for f in range(rank):
            rest[f] = diagonal[f] * x[f]
        _add_pulls(rest, x, lines, line, weights, others, 1.0)
        for f in range(rank):
            direction[f] = rest[f] = -rest[f]
        size = _dot(rest, rest)
        for _ in range(steps):
            if size < 1e-12:
                break
            for f in range(rank):
                image[f] = diagonal[f] * direction[f]
            _add_pulls(image, direction, lines, line, weights, others, 0.0)
            stride, previous = size / _dot(direction, image), size
            _add(x, stride, direction)
            _add(rest, -stride, image)
            size = _dot(rest, rest)
            for f in range(rank):
                direction[f] = rest[f] + np.float32(size / previous) * direction[f]
