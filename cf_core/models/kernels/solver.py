"""Kernels for `learned`: many small systems (A + λ·Id)·α = x, solved by conjugate gradients.

A = F·Fᵀ for a sparse F, so A·v takes two sparse passes. Where all rows' products fit in a table,
each system's block of A is gathered from it instead.
"""

from typing import NamedTuple

import numpy as np

from cf_core.data.arrays import Floats, Ints
from cf_core.data.sparse import Sparse
from cf_core.models.kernels.compiling import add_pair, kernel, signed, summing_kernel

MOST_STEPS = 2000


class FeatureRows(NamedTuple):
    """F, for a group of rows in each system: `members` has a line for each.

    A member's row of F is its line of `residuals` times `by_residual`, who rated it times
    `by_presence`, and its `traits`. `left_out` is the column that each system ignores, or -1.
    """

    residuals: Sparse
    members: Sparse
    by_residual: Floats
    by_presence: Floats
    traits: Floats
    left_out: Ints


@kernel
def _spread(f: FeatureRows, system: int, v: Floats, z: Floats) -> int:
    """z = Fᵀ·v. The traits take the last two places. Returns the number of steps taken."""
    starts, columns, values, _ = f.residuals
    first = f.members.indptr[system]
    steps, quality, popularity = 0, 0.0, 0.0
    for m in range(first, f.members.indptr[system + 1]):
        row, weight = f.members.indices[m], v[m - first]
        by_residual, by_presence = weight * f.by_residual[m], weight * f.by_presence[m]
        for p in range(starts[row], starts[row + 1]):
            add_pair(z, columns[p], by_residual * values[p], by_presence)
        steps += starts[row + 1] - starts[row]
        quality += weight * f.traits[0, m]
        popularity += weight * f.traits[1, m]
    z[-2], z[-1] = quality, popularity
    left_out = f.left_out[system]
    if left_out >= 0:
        z[2 * left_out] = z[2 * left_out + 1] = 0.0
    return steps


@kernel
def _collect(f: FeatureRows, system: int, z: Floats, out: Floats) -> None:
    """out = F·z."""
    starts, columns, values, _ = f.residuals
    first = f.members.indptr[system]
    for m in range(first, f.members.indptr[system + 1]):
        row = f.members.indices[m]
        residual = presence = 0.0
        for p in range(starts[row], starts[row + 1]):
            column = columns[p]
            residual += values[p] * z[2 * column]
            presence += z[2 * column + 1]
        traits = f.traits[0, m] * z[-2] + f.traits[1, m] * z[-1]
        out[m - first] = f.by_residual[m] * residual + f.by_presence[m] * presence + traits


@kernel
def _reset(f: FeatureRows, system: int, steps: int, z: Floats) -> None:
    if 16 * steps > len(z):
        z.fill(0.0)
        return
    starts, columns, _, _ = f.residuals
    for row in f.members.indices[f.members.indptr[system] : f.members.indptr[system + 1]]:
        for p in range(starts[row], starts[row + 1]):
            z[2 * columns[p]] = z[2 * columns[p] + 1] = 0.0


@kernel
def _gather(f: FeatureRows, system: int, table: Floats, block: Floats) -> None:
    """The system's lower triangle of F·Fᵀ, packed."""
    own = slice(f.members.indptr[system], f.members.indptr[system + 1])
    members, ignored = f.members.indices[own], f.members.data[own]
    by_residual, by_presence = f.by_residual[own], f.by_presence[own]
    quality, popularity = f.traits[0, own], f.traits[1, own]
    present = 1.0 if f.left_out[system] >= 0 else 0.0
    for i in range(len(members)):
        row = signed(members[i])
        line, out = table[row * (row + 1) :], block[i * (i + 1) // 2 :]
        a, b, c, d = by_residual[i], by_presence[i], quality[i], popularity[i]
        x = present * ignored[i]
        for j in range(i + 1):
            residual = (line[2 * members[j]] - x * ignored[j]) * a * by_residual[j]
            presence = (line[2 * members[j] + 1] - present) * b * by_presence[j]
            out[j] = residual + presence + c * quality[j] + d * popularity[j]


@summing_kernel
def _block_times(block: Floats, v: Floats, out: Floats) -> None:
    for i in range(len(v)):
        line = block[i * (i + 1) // 2 :]
        weight, total = v[i], 0.0
        for j in range(i):
            total += line[j] * v[j]
            out[j] += line[j] * weight
        out[i] = total + line[i] * weight


@summing_kernel
def solve(
    f: FeatureRows, x: Floats, ridge: float, tolerance: float, table: Floats, z: Floats
) -> Floats:
    """α for every system, laid out like `x`. An empty `table` asks for the sparse passes.

    `tolerance` is that of the residual, against the right-hand side.
    """
    alphas = np.zeros(len(x))
    largest = 0
    for system in range(len(f.left_out)):
        largest = max(largest, signed(f.members.indptr[system + 1] - f.members.indptr[system]))
    block = np.empty(largest * (largest + 1) // 2 if len(table) else 0)
    vectors = np.empty((3, largest))
    for system in range(len(f.left_out)):
        first, last = f.members.indptr[system], f.members.indptr[system + 1]
        alpha, n = alphas[first:last], signed(last - first)
        rest, direction, image = vectors[0, :n], vectors[1, :n], vectors[2, :n]
        if len(table):
            _gather(f, system, table, block)
        size = 0.0
        for i in range(n):
            rest[i] = direction[i] = x[first + i]
            size += rest[i] ** 2
        goal = tolerance**2 * size
        for _ in range(MOST_STEPS):
            if size <= goal:
                break
            if len(table):
                _block_times(block, direction, image)
            else:
                steps = _spread(f, system, direction, z)
                _collect(f, system, z, image)
                _reset(f, system, steps, z)
            curvature = 0.0
            for i in range(n):
                image[i] += ridge * direction[i]
                curvature += direction[i] * image[i]
            stride, previous, size = size / curvature, size, 0.0
            for i in range(n):
                alpha[i] += stride * direction[i]
                rest[i] -= stride * image[i]
                size += rest[i] ** 2
            for i in range(n):
                direction[i] = rest[i] + size / previous * direction[i]
    return alphas


@kernel
def multiply(sinks: FeatureRows, sources: FeatureRows, v: Floats, z: Floats) -> Floats:
    """A[sinks, sources]·v for every system."""
    out = np.empty(len(sinks.members.indices))
    for system in range(len(sources.left_out)):
        steps = _spread(sources, system, v[sources.members.indptr[system] :], z)
        _collect(sinks, system, z, out[sinks.members.indptr[system] :])
        _reset(sources, system, steps, z)
    return out


@kernel
def look_up(lines: Sparse, owners: Ints, others: Ints) -> Floats:
    """The entry of sorted `lines` at each (owner, other), or NaN."""
    entries = np.empty(len(owners))
    for q in range(len(owners)):
        low, end = signed(lines.indptr[owners[q]]), signed(lines.indptr[owners[q] + 1])
        high = end
        while low < high:
            middle = (low + high) // 2
            if lines.indices[middle] < others[q]:
                low = middle + 1
            else:
                high = middle
        entries[q] = lines.data[low] if low < end and lines.indices[low] == others[q] else np.nan
    return entries
