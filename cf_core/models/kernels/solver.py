"""Kernels for `learned`: many small systems (K + λ·Id)·α = x, solved by conjugate gradients.

K = F·Fᵀ for a sparse F, so K·v takes two sparse passes. Where all rows' products fit in a table,
each system's block of K is gathered from it instead.
"""

from typing import NamedTuple

import numpy as np

from cf_core.data.arrays import Floats, Ints, Sparse
from cf_core.models.kernels.compiling import add_pair, kernel, signed, summing_kernel

TOLERANCE = 1e-6  # Of the residual, against the right-hand side.
MOST_STEPS = 2000


class Groups(NamedTuple):
    """A group of rows for each system.

    `factors` has a line for each member: the factors of its residuals and of its who-rated-what
    vector, and its two traits. `left_out` is the column that each system ignores, or -1.
    """

    residuals: Sparse
    starts: Ints
    members: Ints
    factors: Floats
    left_out: Ints


@kernel
def _spread(groups: Groups, system: int, v: Floats, z: Floats) -> int:
    """z = Fᵀ·v. The traits take the last two places. Returns the number of steps taken."""
    starts, columns, values = groups.residuals
    first, factors = groups.starts[system], groups.factors
    steps, quality, popularity = 0, 0.0, 0.0
    for m in range(first, groups.starts[system + 1]):
        row, weight = groups.members[m], v[m - first]
        by_residual, by_presence = weight * factors[m, 0], weight * factors[m, 1]
        for p in range(starts[row], starts[row + 1]):
            add_pair(z, columns[p], by_residual * values[p], by_presence)
        steps += starts[row + 1] - starts[row]
        quality += weight * factors[m, 2]
        popularity += weight * factors[m, 3]
    z[-2], z[-1] = quality, popularity
    left_out = groups.left_out[system]
    if left_out >= 0:
        z[2 * left_out] = z[2 * left_out + 1] = 0.0
    return steps


@kernel
def _collect(groups: Groups, system: int, z: Floats, out: Floats) -> None:
    """out = F·z."""
    starts, columns, values = groups.residuals
    first, factors = groups.starts[system], groups.factors
    for m in range(first, groups.starts[system + 1]):
        row = groups.members[m]
        residual = presence = 0.0
        for p in range(starts[row], starts[row + 1]):
            column = columns[p]
            residual += values[p] * z[2 * column]
            presence += z[2 * column + 1]
        traits = factors[m, 2] * z[-2] + factors[m, 3] * z[-1]
        out[m - first] = factors[m, 0] * residual + factors[m, 1] * presence + traits


@kernel
def _reset(groups: Groups, system: int, steps: int, z: Floats) -> None:
    if 16 * steps > len(z):
        z.fill(0.0)
        return
    starts, columns, _ = groups.residuals
    for row in groups.members[groups.starts[system] : groups.starts[system + 1]]:
        for p in range(starts[row], starts[row + 1]):
            z[2 * columns[p]] = z[2 * columns[p] + 1] = 0.0


@kernel
def _gather(groups: Groups, system: int, own: Floats, table: Floats, block: Floats) -> None:
    """The system's lower triangle of K, packed. `own` are the left-out residuals."""
    first, last = groups.starts[system], groups.starts[system + 1]
    members, f = groups.members[first:last], groups.factors[first:last]
    present = 1.0 if groups.left_out[system] >= 0 else 0.0
    for i in range(len(members)):
        row = signed(members[i])
        line, out = table[row * (row + 1) :], block[i * (i + 1) // 2 :]
        a, b, c, d, x = f[i, 0], f[i, 1], f[i, 2], f[i, 3], present * own[i]
        for j in range(i + 1):
            residual = (line[2 * members[j]] - x * own[j]) * a * f[j, 0]
            presence = (line[2 * members[j] + 1] - present) * b * f[j, 1]
            out[j] = residual + presence + c * f[j, 2] + d * f[j, 3]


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
def solve(groups: Groups, x: Floats, own: Floats, ridge: float, table: Floats, z: Floats) -> Floats:
    """α for every system, laid out like `x`. An empty `table` asks for the sparse passes."""
    alphas = np.zeros(len(x))
    largest = 0
    for system in range(len(groups.left_out)):
        largest = max(largest, signed(groups.starts[system + 1] - groups.starts[system]))
    block = np.empty(largest * (largest + 1) // 2 if len(table) else 0)
    vectors = np.empty((3, largest))
    for system in range(len(groups.left_out)):
        first, last = groups.starts[system], groups.starts[system + 1]
        alpha, n = alphas[first:last], signed(last - first)
        rest, direction, image = vectors[0, :n], vectors[1, :n], vectors[2, :n]
        if len(table):
            _gather(groups, system, own[first:last], table, block)
        size = 0.0
        for i in range(n):
            rest[i] = direction[i] = x[first + i]
            size += rest[i] ** 2
        goal = TOLERANCE**2 * size
        for _ in range(MOST_STEPS):
            if size <= goal:
                break
            if len(table):
                _block_times(block, direction, image)
            else:
                steps = _spread(groups, system, direction, z)
                _collect(groups, system, z, image)
                _reset(groups, system, steps, z)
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
def multiply(sinks: Groups, sources: Groups, v: Floats, z: Floats) -> Floats:
    """K[sinks, sources]·v for every system."""
    out = np.empty(len(sinks.members))
    for system in range(len(sources.left_out)):
        steps = _spread(sources, system, v[sources.starts[system] :], z)
        _collect(sinks, system, z, out[sinks.starts[system] :])
        _reset(sources, system, steps, z)
    return out


@kernel
def find(lines: Sparse, owners: Ints, others: Ints) -> Ints:
    """The place of each (owner, other) among the entries of sorted `lines`, or -1."""
    places = np.empty(len(owners), dtype=np.int64)
    for q in range(len(owners)):
        low, end = signed(lines.starts[owners[q]]), signed(lines.starts[owners[q] + 1])
        high = end
        while low < high:
            middle = (low + high) // 2
            if lines.others[middle] < others[q]:
                low = middle + 1
            else:
                high = middle
        places[q] = low if low < end and lines.others[low] == others[q] else -1
    return places
