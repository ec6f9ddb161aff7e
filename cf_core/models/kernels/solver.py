"""Many small systems (A + ridge·Id)·α = x, solved by conjugate gradients without forming A.

The part of A that comes from the ratings is F·Fᵀ for a sparse F, so a product with it takes two
sparse passes. Where all rows' products fit in a table, it is gathered from that instead. The side
terms take time in proportion to the size of the system.
"""

from typing import NamedTuple

import numpy as np

from cf_core.data import Floats, Ints, Sparse
from cf_core.models.kernels.compiling import add_pair, kernel, signed, summing_kernel

MOST_STEPS = 2000  # Only a guard: a solve takes a few dozen.


class FeatureRows(NamedTuple):
    """What A is made of, for a group of rows in each system: `members` has a line for each.

    A[m, n] = by_residual[m]·by_residual[n]·(the product of their lines of `residuals`)
            + by_presence[m]·by_presence[n]·(their overlap)
            + traits[:, m]·traits[:, n]
            + the product of their lines of `profiles`
            + Σ loads[d, m]·loads[d, n]·exp(−|places[d, m] − places[d, n]|)

    Each system ignores its `left_out` column, or -1. A member's entry is its residual there.
    """

    residuals: Sparse
    members: Sparse
    left_out: Ints
    by_residual: Floats
    by_presence: Floats
    traits: Floats = np.empty((0, 0))
    profiles: Floats = np.empty((0, 0), np.float32)
    places: Floats = np.empty((0, 0))
    loads: Floats = np.empty((0, 0))


class PairTable(NamedTuple):
    """Σxy and the overlap of every two rows, as a packed lower triangle in the order of `ranks`.

    The busiest rows come first, which keeps most look-ups in the processor's cache. Members must
    come in the same order.
    """

    pairs: Floats
    ranks: Ints


class Chain(NamedTuple):
    """For each exponential term: sources and sinks by place, their loads, and each step's decay.

    `order` counts the sources first, then the sinks from `first_sink`.
    """

    order: Ints
    loads: Floats
    decays: Floats
    first_sink: int


class Workspace(NamedTuple):
    """An empty `table` asks for sparse passes, which use `columns`: two zeros for each column."""

    table: PairTable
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


@summing_kernel
def dot(first: Floats, second: Floats) -> float:
    """Over the length of the first."""
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@kernel
def fill_table(rows: Sparse, columns: Sparse, first: int, last: int, pairs: Floats) -> None:
    """The lines `first` to `last`, from rows that are in the order of their ranks."""
    sums = np.zeros(2 * last)
    for row in range(first, last):
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            x, p = rows.data[entry], columns.indptr[rows.indices[entry]]
            while True:  # The column holds this row, so the walk ends there.
                add_pair(sums, columns.indices[p], x * columns.data[p], 1.0)
                if columns.indices[p] == row:
                    break
                p += np.uint32(1)
        line = pairs[row * (row + 1) :]
        for place in range(2 * row + 2):
            line[place], sums[place] = sums[place], 0.0


@kernel
def sparse_times(
    sinks: FeatureRows, sources: FeatureRows, system: int, v: Floats, out: Floats, z: Floats
) -> None:
    """out = F·Fᵀ·v. `z` is zero before and after."""
    starts, columns, values, _ = sources.residuals
    first = sources.members.indptr[system]
    last = sources.members.indptr[system + 1]
    steps = 0
    for m in range(first, last):
        row, weight = sources.members.indices[m], v[m - first]
        by_residual = weight * sources.by_residual[m]
        by_presence = weight * sources.by_presence[m]
        for p in range(starts[row], starts[row + 1]):
            add_pair(z, columns[p], by_residual * values[p], by_presence)
        steps += starts[row + 1] - starts[row]
    left_out = sources.left_out[system]
    if left_out >= 0:
        z[2 * left_out] = z[2 * left_out + 1] = 0.0
    _collect(sinks, system, z, out)
    if 16 * steps > len(z):  # Wiping everything is quicker than finding what was touched.
        z.fill(0.0)
        return
    for m in range(first, last):
        row = sources.members.indices[m]
        for p in range(starts[row], starts[row + 1]):
            z[2 * columns[p]] = z[2 * columns[p] + 1] = 0.0


@kernel
def _collect(f: FeatureRows, system: int, z: Floats, out: Floats) -> None:
    starts, columns, values, _ = f.residuals
    first = f.members.indptr[system]
    for m in range(first, f.members.indptr[system + 1]):
        row = f.members.indices[m]
        residual = presence = 0.0
        for p in range(starts[row], starts[row + 1]):
            residual += values[p] * z[2 * columns[p]]
            presence += z[2 * columns[p] + 1]
        out[m - first] = f.by_residual[m] * residual + f.by_presence[m] * presence


@kernel
def _compact(f: FeatureRows, system: int, table: PairTable) -> tuple[Ints, Floats]:
    """The members' ranks, and four lines: both factors, and both left-out features."""
    first = f.members.indptr[system]
    n = f.members.indptr[system + 1] - f.members.indptr[system]
    ranks, factors = np.empty(n, np.uint32), np.empty((4, n), np.float32)
    for i in range(n):
        m = first + i
        rated = f.left_out[system] >= 0 and not np.isnan(f.members.data[m])
        ranks[i] = table.ranks[f.members.indices[m]]
        factors[0, i], factors[1, i] = f.by_residual[m], f.by_presence[m]
        factors[2, i] = f.members.data[m] if rated else 0.0
        factors[3, i] = rated
    return ranks, factors


@kernel
def _line(
    pairs: Floats, rank: int, own: Floats, ranks: Ints, factors: Floats, out: Floats, held: Ints
) -> None:
    """One row's similarities to the first `len(out)` others, which rank no later than it."""
    line = pairs.view(np.uint64)[rank * (rank + 1) // 2 :]
    found = held.view(np.float32)
    for j in range(len(out)):  # A pair in one load, so that the sums below can use vectors.
        held[j] = line[ranks[j]]
    a, b, x, rated = own[0], own[1], own[2], own[3]
    for j in range(len(out)):
        residual = (found[2 * j] - x * factors[2, j]) * a * factors[0, j]
        out[j] = residual + (found[2 * j + 1] - rated * factors[3, j]) * b * factors[1, j]


@kernel
def gather_block(f: FeatureRows, system: int, table: PairTable, block: Floats) -> None:
    """The system's lower triangle of F·Fᵀ, packed."""
    ranks, factors = _compact(f, system, table)
    held = np.empty(len(ranks), np.uint64)
    for i in range(len(ranks)):
        out = block[i * (i + 1) // 2 : (i + 1) * (i + 2) // 2]
        _line(table.pairs, signed(ranks[i]), factors[:, i], ranks, factors, out, held)


@summing_kernel
def block_times(block: Floats, v: Floats, out: Floats) -> None:
    """out = block·v, in single precision, with the end of `block` as working memory."""
    n = len(v)
    given, image = block[len(block) - n :], block[len(block) - 2 * n :]
    for i in range(n):
        given[i] = v[i]
    for i in range(n):
        line = block[i * (i + 1) // 2 :]
        weight, total = given[i], np.float32(0)
        for j in range(i):
            total += line[j] * given[j]
            image[j] += line[j] * weight
        image[i] = total + line[i] * weight
    for i in range(n):
        out[i] = image[i]


@kernel
def table_times(
    sinks: FeatureRows, sources: FeatureRows, system: int, table: PairTable, vs: Floats, out: Floats
) -> None:
    """Adds F·Fᵀ·v for each v. Every pair is looked up in the line of the one that ranks later."""
    near, near_factors = _compact(sinks, system, table)
    far, far_factors = _compact(sources, system, table)
    here = sinks.members.indptr[system]
    there = sources.members.indptr[system]
    longest = max(len(near), len(far))
    line = np.empty(longest, np.float32)
    held = np.empty(longest, np.uint64)
    i = j = 0
    while i < len(near) or j < len(far):
        if j == len(far) or (i < len(near) and near[i] < far[j]):
            _line(
                table.pairs, signed(near[i]), near_factors[:, i], far, far_factors, line[:j], held
            )
            for r in range(len(vs)):
                out[r, here + i] += dot(line[:j], vs[r, there:])
            i += 1
        else:
            _line(
                table.pairs, signed(far[j]), far_factors[:, j], near, near_factors, line[:i], held
            )
            for r in range(len(vs)):
                sums, weight = out[r, here:], vs[r, there + j]
                for p in range(i):
                    sums[p] += line[p] * weight
            j += 1


@kernel
def chain(sinks: FeatureRows, sources: FeatureRows, system: int, same: bool) -> Chain:
    here = signed(sinks.members.indptr[system])
    there = signed(sources.members.indptr[system])
    count = signed(sources.members.indptr[system + 1]) - there
    size = count if same else count + signed(sinks.members.indptr[system + 1]) - here
    terms = len(sources.places)
    order = np.empty((terms, size), np.int64)
    numbers = np.empty((3, terms, size))
    for d in range(terms):
        places, loads = numbers[0, d], np.empty(size)
        for i in range(size):
            f, m = (sources, there + i) if i < count else (sinks, here + i - count)
            places[i], loads[i] = f.places[d, m], f.loads[d, m]
        rising = np.argsort(places)
        for i in range(size):
            order[d, i], numbers[1, d, i] = rising[i], loads[rising[i]]
            numbers[2, d, i] = np.exp(places[rising[max(i - 1, 0)]] - places[rising[i]])
    return Chain(order, numbers[1], numbers[2], 0 if same else count)


@kernel
def add_side_terms(
    sinks: FeatureRows, sources: FeatureRows, system: int, links: Chain, v: Floats, out: Floats
) -> None:
    """Adds the traits', the profiles' and the exponential terms' share of A·v."""
    here = signed(sinks.members.indptr[system])
    there = signed(sources.members.indptr[system])
    receivers = signed(sinks.members.indptr[system + 1]) - here
    givers = signed(sources.members.indptr[system + 1]) - there
    for trait in range(len(sources.traits)):
        of_sinks = sinks.traits[trait, here:]
        total = dot(v[:givers], sources.traits[trait, there:])
        for i in range(receivers):
            out[i] += of_sinks[i] * total
    if sources.profiles.shape[1]:
        totals = np.zeros(sources.profiles.shape[1])
        for i in range(givers):
            profile = sources.profiles[sources.members.indices[there + i]]
            weight = v[i]
            for p in range(len(totals)):
                totals[p] += profile[p] * weight
        for i in range(receivers):
            out[i] += dot(sinks.profiles[sinks.members.indices[here + i]], totals)
    # What reaches each place from the earlier ones and itself, then from the later ones.
    for d in range(len(links.order)):
        order, loads, decays = links.order[d], links.loads[d], links.decays[d]
        earlier = later = 0.0
        for step in range(len(order)):
            i, back = order[step], len(order) - 1 - step
            earlier = earlier * decays[step] + (loads[step] * v[i] if i < givers else 0.0)
            if i >= links.first_sink:
                out[i - links.first_sink] += loads[step] * earlier
            i = order[back]
            if i >= links.first_sink:
                out[i - links.first_sink] += loads[back] * later
            later = (later + (loads[back] * v[i] if i < givers else 0.0)) * decays[back]
