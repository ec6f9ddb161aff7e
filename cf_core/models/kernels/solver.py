"""Many small systems (A + ridge·Id)·α = x, solved by conjugate gradients without forming A."""

from typing import NamedTuple

import numpy as np

from cf_core.data.arrays import Floats
from cf_core.models.kernels.compiling import kernel, signed
from cf_core.models.kernels.products import (
    FeatureRows,
    Table,
    add_side_terms,
    block_times,
    chain,
    dot,
    gather_block,
    sparse_times,
    table_times,
)

MOST_STEPS = 2000


class Workspace(NamedTuple):
    """An empty `table` asks for sparse passes, which use `columns`: two zeros for each column."""

    table: Table
    columns: Floats


@kernel
def solve(f: FeatureRows, x: Floats, ridges: Floats, tolerance: float, space: Workspace) -> Floats:
    """α for every system, laid out like `x`, in a line for each of the rising `ridges`.

    All ridges have parallel residuals, so the larger ones follow from the first by a recurrence
    (multi-shift conjugate gradients). `tolerance` is that of the residual, against `x`.
    """
    alphas, starts = np.zeros((len(ridges), len(x))), f.members.indptr
    largest = 0
    for system in range(len(f.left_out)):
        largest = max(largest, signed(starts[system + 1] - starts[system]))
    dense = len(space.table.ranks) > 0
    block = np.empty(largest * (largest + 5) // 2 if dense else 0, np.float32)
    vectors = np.empty((2, largest))
    directions = np.empty((len(ridges), largest))
    ratios, earlier_ratios = np.empty(len(ridges)), np.empty(len(ridges))
    for system in range(len(f.left_out)):
        first = signed(starts[system])
        n = signed(starts[system + 1] - starts[system])
        rest = vectors[0, :n]
        image = vectors[1, :n]
        leading = directions[0, :n]
        links = chain(f, f, system, True)
        if dense:
            gather_block(f, system, space.table, block)
        for i in range(n):
            rest[i] = x[first + i]
        size = dot(rest, rest)
        for r in range(len(ridges)):
            ratios[r] = earlier_ratios[r] = 1.0
            for i in range(n):
                directions[r, i] = rest[i]
        goal, stride, carry = tolerance**2 * size, 1.0, 0.0
        for _ in range(MOST_STEPS):
            if size <= goal:
                break
            if dense:
                block_times(block, leading, image)
            else:
                sparse_times(f, f, system, leading, image, space.columns)
            add_side_terms(f, f, system, links, leading, image)
            for i in range(n):
                image[i] += ridges[0] * leading[i]
            curvature = dot(leading, image)
            memory = carry / stride * size / curvature
            stride, previous = size / curvature, size
            for i in range(n):
                rest[i] -= stride * image[i]
            size = dot(rest, rest)
            carry = size / previous
            for r in range(len(ridges)):
                ratio, earlier = ratios[r], earlier_ratios[r]
                if ratio < 1e-30:  # That ridge's residual has vanished.
                    continue
                shrink = 1 / (1 + stride * (ridges[r] - ridges[0]) + memory * (1 - ratio / earlier))
                earlier_ratios[r], ratios[r] = ratio, ratio * shrink
                alpha, direction = alphas[r, first:], directions[r]
                for i in range(n):
                    alpha[i] += stride * shrink * direction[i]
                    direction[i] = ratio * shrink * rest[i] + carry * shrink**2 * direction[i]
    return alphas


@kernel
def multiply(sinks: FeatureRows, sources: FeatureRows, vs: Floats, space: Workspace) -> Floats:
    """A[sinks, sources]·v for every system, and for each line v of `vs`."""
    out = np.zeros((len(vs), len(sinks.members.indices)))
    for system in range(len(sources.left_out)):
        here = sinks.members.indptr[system]
        there = sources.members.indptr[system]
        links = chain(sinks, sources, system, False)
        if len(space.table.ranks):
            table_times(sinks, sources, system, space.table, vs, out)
        for r in range(len(vs)):
            if not len(space.table.ranks):
                sparse_times(sinks, sources, system, vs[r, there:], out[r, here:], space.columns)
            add_side_terms(sinks, sources, system, links, vs[r, there:], out[r, here:])
    return out
