"""Kernels that stream one row's similarities at a time and pick the best of them.

For a target row, walking its ratings and each of their columns adds up its sums with every other
row in a scratch vector. No similarity matrix is stored.
"""

from typing import NamedTuple

import numpy as np

from cf_core.data import Floats, Ints, Sparse
from cf_core.models.kernels.compiling import add_pair, kernel, signed

# Formulas. Those from SHARED_COSINE on need sums over the shared ratings.
COSINE, JACCARD, LEARNED, SHARED_COSINE, PEARSON, MSD = range(6)

SMALLEST = 1e-9  # A similarity or score must exceed this to count as evidence.
ID_RANGE = 2.0**28  # A tie-breaker is overlap·ID_RANGE − id, so one comparison settles both.

TIE = 1e-12  # Scores this close differ by rounding alone.


class Norms(NamedTuple):
    """For each row, what its Σxy is multiplied by, and what its overlap is set against."""

    values: Floats
    counts: Floats


class Space(NamedTuple):
    """What it takes to compare target rows with the training rows."""

    formula: int
    shrinkage: float
    min_overlap: int
    targets: Sparse
    target_norms: Norms
    columns: Sparse
    row_norms: Norms
    targets_are_rows: bool


class Scratch(NamedTuple):
    """One thread's working memory, sized by the number of rows."""

    sums: Floats  # Σxy and the overlap, next to each other
    shared: Floats  # Σx², Σy², Σx and Σy over the shared ratings
    scores: Floats
    ties: Floats
    kept: Ints
    work: Floats


def scratch_for(rows: int, formula: int = COSINE) -> Scratch:
    shared = np.zeros(4 * rows if formula >= SHARED_COSINE else 0)
    kept = np.empty(rows + 1, dtype=np.uint32)
    return Scratch(
        np.zeros(2 * rows), shared, np.empty(rows), np.empty(rows), kept, np.empty(2 * rows + 2)
    )


@kernel
def _add_up(space: Space, target: int, scratch: Scratch) -> int:
    """Fills the sums of `target` with every row. Returns the number of steps taken."""
    targets, sums, shared = space.targets, scratch.sums, scratch.shared
    starts, rows, values, _ = space.columns
    steps = 0
    for entry in range(targets.indptr[target], targets.indptr[target + 1]):
        column, x = targets.indices[entry], targets.data[entry]
        steps += starts[column + 1] - starts[column]
        if space.formula < SHARED_COSINE:
            for p in range(starts[column], starts[column + 1]):
                add_pair(sums, rows[p], x * values[p], 1.0)
        else:
            for p in range(starts[column], starts[column + 1]):
                row, y = rows[p], values[p]
                add_pair(sums, row, x * y, 1.0)
                add_pair(shared, 2 * row, x * x, y * y)
                add_pair(shared, 2 * row + 1, x, y)
    return steps


@kernel
def _reset(space: Space, target: int, steps: int, scratch: Scratch) -> None:
    targets, columns, sums, shared = space.targets, space.columns, scratch.sums, scratch.shared
    if 16 * steps > len(sums):  # Wiping everything is quicker than finding what was touched.
        sums.fill(0.0)
        shared.fill(0.0)
        return
    for entry in range(targets.indptr[target], targets.indptr[target + 1]):
        column = targets.indices[entry]
        for p in range(columns.indptr[column], columns.indptr[column + 1]):
            row = columns.indices[p]
            sums[2 * row] = sums[2 * row + 1] = 0.0
            if len(shared):
                shared[4 * row] = shared[4 * row + 1] = 0.0
                shared[4 * row + 2] = shared[4 * row + 3] = 0.0


@kernel
def _over_shared(
    formula: int, n: float, xy: float, xx: float, yy: float, x: float, y: float
) -> float:
    if n == 0:
        return 0.0
    if formula == MSD:
        return 1 / (1 + max(xx + yy - 2 * xy, 0.0) / n)
    if formula == PEARSON:
        spread_x, spread_y = n * xx - x * x, n * yy - y * y
        if spread_x <= TIE * n * xx or spread_y <= TIE * n * yy:
            return 0.0
        return (n * xy - x * y) / np.sqrt(spread_x * spread_y)
    return xy / np.sqrt(xx * yy) if xx * yy > 0 else 0.0


@kernel
def _score(space: Space, target: int, rows: Ints, own: int, scratch: Scratch) -> None:
    """Turns the sums into the similarity and tie-breaker of each of `rows`; `own` gets 0."""
    sums, shared, scores, ties = scratch.sums, scratch.shared, scratch.scores, scratch.ties
    formula, shrinkage, norms = space.formula, space.shrinkage, space.row_norms
    own_norm = space.target_norms.values[target]
    own_count = space.target_norms.counts[target]
    for p in range(len(rows)):
        row = rows[p]
        xy, n = sums[2 * row], sums[2 * row + 1]
        if formula == COSINE:
            s = xy * own_norm * norms.values[row]
        elif formula == LEARNED:
            s = xy * own_norm * norms.values[row] + n * own_count * norms.counts[row]
        elif formula == JACCARD:
            s = n / (own_count + norms.counts[row] - n)
        else:
            at = 4 * row
            s = _over_shared(
                formula, n, xy, shared[at], shared[at + 1], shared[at + 2], shared[at + 3]
            )
        if shrinkage > 0:
            s *= max(n - 1, 0.0) / (max(n - 1, 0.0) + shrinkage)
        scores[p] = s if (n >= space.min_overlap) & (row != own) else 0.0
        ties[p] = n * ID_RANGE - row


@kernel
def sum_neighbors(
    space: Space, targets: Ints, pools: Sparse, asked: Ints, ks: Ints, scratch: Scratch
) -> Floats:
    """For each query and each k (falling): Σ s·value, Σ s and the number of neighbors.

    Query q looks for neighbors of `targets[q]` in the pool `asked[q]`. Queries come sorted by
    target, so that each target's sums are added up once.
    """
    out = np.zeros((len(ks), 3, len(targets)))
    scores, ties, kept = scratch.scores, scratch.ties, scratch.kept
    values = np.empty(len(scores))
    steps = 0
    for q in range(len(targets)):
        target = signed(targets[q])
        if q == 0 or target != targets[q - 1]:
            steps = _add_up(space, target, scratch)
        start, stop = pools.indptr[asked[q]], pools.indptr[asked[q] + 1]
        own = target if space.targets_are_rows else -1
        _score(space, target, pools.indices[start:stop], own, scratch)
        source, count = pools.data[start:stop], signed(stop - start)
        for step in range(len(ks)):
            count = best(scores, ties, kept, scratch.work, count, ks[step], SMALLEST)
            weighted = total = 0.0
            for p in range(count):
                place = kept[p]
                scores[p] = scores[place]
                ties[p] = ties[place]
                values[p] = source[place]
                weighted += scores[p] * values[p]
                total += scores[p]
            source = values
            out[step, 0, q], out[step, 1, q], out[step, 2, q] = weighted, total, count
        if q + 1 == len(targets) or target != targets[q + 1]:
            _reset(space, target, steps, scratch)
    return out


@kernel
def _touched(space: Space, target: int, scratch: Scratch, rows: Ints) -> int:
    """Lists in `rows` those that share a rating with `target`."""
    targets, columns, sums = space.targets, space.columns, scratch.sums
    count = 0
    for entry in range(targets.indptr[target], targets.indptr[target + 1]):
        column = targets.indices[entry]
        for p in range(columns.indptr[column], columns.indptr[column + 1]):
            row = rows[count] = columns.indices[p]
            overlap = sums[2 * row + 1]
            count += overlap > 0
            sums[2 * row + 1] = -abs(overlap)  # The sign marks a row as listed.
    for p in range(count):
        sums[2 * rows[p] + 1] *= -1
    return count


@kernel
def nearest(
    space: Space,
    targets: Ints,
    pools: Sparse,
    asked: Ints,
    k: int,
    opposites: bool,
    scratch: Scratch,
) -> tuple[Ints, Ints, Floats]:
    """For each query: how many neighbors it has (up to `k`), then their rows and similarities.

    As `sum_neighbors`; but if `asked` is empty, every row is a candidate. With `opposites`, a
    negative similarity is as near as a positive one.
    """
    counts = np.zeros(len(targets), dtype=np.int64)
    found = np.empty(len(targets) * k, np.uint32)
    similarities = np.empty(len(targets) * k)
    every_row = np.empty(len(scratch.scores), np.uint32)
    for row in range(len(every_row)):
        every_row[row] = row
    touched = np.empty(len(every_row) + 1, np.uint32)
    steps = filled = 0
    for q in range(len(targets)):
        target = signed(targets[q])
        if q == 0 or target != targets[q - 1]:
            steps = _add_up(space, target, scratch)
        if len(asked):
            rows = pools.indices[pools.indptr[asked[q]] : pools.indptr[asked[q] + 1]]
        elif 2 * steps < len(every_row):
            rows = touched[: _touched(space, target, scratch, touched)]
        else:
            rows = every_row
        _score(space, target, rows, target if space.targets_are_rows else -1, scratch)
        sizes = scratch.scores
        if opposites:
            sizes = np.abs(scratch.scores[: len(rows)])
        counts[q] = best(sizes, scratch.ties, scratch.kept, scratch.work, len(rows), k, SMALLEST)
        for place in scratch.kept[: counts[q]]:
            found[filled] = rows[place]
            similarities[filled] = scratch.scores[place]
            filled += 1
        if q + 1 == len(targets) or target != targets[q + 1]:
            _reset(space, target, steps, scratch)
    return counts, found[:filled], similarities[:filled]


@kernel
def compare_rows(space: Space, targets: Ints, rows: Ints, scratch: Scratch) -> Floats:
    """The similarities, then the overlaps, of each target with each of `rows`."""
    out = np.empty((2, len(targets), len(rows)))
    for q in range(len(targets)):
        target = signed(targets[q])
        steps = _add_up(space, target, scratch)
        _score(space, target, rows, signed(-1), scratch)
        for p in range(len(rows)):
            out[0, q, p] = scratch.scores[p]
            out[1, q, p] = scratch.sums[2 * rows[p] + 1]
        _reset(space, target, steps, scratch)
    return out


@kernel
def count_shared(lines: Sparse, targets: Ints, rows: Sparse, others: Sparse) -> Ints:
    """For each entry of `others`: the columns that its row shares with its target's line."""
    counts = np.zeros(len(others.indices), np.int64)
    marks = np.full(rows.width, -1)
    for q, target in enumerate(targets):
        for column in lines.indices[lines.indptr[target] : lines.indptr[target + 1]]:
            marks[column] = q
        for entry in range(others.indptr[q], others.indptr[q + 1]):
            row = others.indices[entry]
            for column in rows.indices[rows.indptr[row] : rows.indptr[row + 1]]:
                counts[entry] += marks[column] == q
    return counts


@kernel
def _kth_largest(work: Floats, count: int, k: int) -> float:
    """Quickselect on `work[:count]` without branches, which the processor would mispredict."""
    here, spare = np.uint32(0), np.uint32(count + 1)
    while True:
        a, b, c = work[here], work[here + count // 2], work[here + count - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        above, below = here, spare
        for p in range(here, np.uint32(here + count)):
            value = work[p]
            work[above] = work[below] = value
            above = np.uint32(above + (value > pivot))
            below = np.uint32(below + (value < pivot))
        larger, smaller = signed(above) - here, signed(below) - spare
        if k <= larger:
            count = int(larger)
        elif k <= count - smaller:
            return pivot
        else:
            k -= count - int(smaller)
            count, here, spare = int(smaller), spare, here


@kernel
def best(
    scores: Floats, ties: Floats, kept: Ints, work: Floats, count: int, k: int, floor: float
) -> int:
    """Puts the places of the `k` best scores above `floor` in `kept`, and says how many.

    Of equal scores, the larger in `ties` wins. `work` needs twice the room of the scores.
    """
    if count >= 8 * k:
        # At least k scores reach the k-th largest of 2k group maxima; few others do.
        groups = max(2 * k, min(64, count))
        work[:groups] = floor
        for start in range(0, count - groups + 1, groups):
            part = scores[start : start + groups]
            for p in range(groups):
                work[p] = max(work[p], part[p])
        bar = _kth_largest(work, groups, k)
        floor = max(floor, bar - 2 * TIE * (1 + abs(bar)))
    found = np.uint32(0)
    for p in range(count):
        kept[found] = p
        found = np.uint32(found + (scores[p] > floor))
    if found <= k:
        return int(found)
    for p in range(found):
        work[p] = scores[kept[p]]
    edge = _kth_largest(work, signed(found), k)
    clear = level = 0
    for p in range(found):
        score = scores[kept[p]]
        clear += score > edge + TIE
        work[level] = ties[kept[p]]
        level += (score >= edge - TIE) & (score <= edge + TIE)
    tie_edge = _kth_largest(work, level, k - clear)
    count = 0
    for p in range(found):
        place = kept[count] = kept[p]
        score = scores[place]
        count += (score > edge + TIE) | ((score >= edge - TIE) & (ties[place] >= tie_edge))
    return count


@kernel
def look_up(lines: Sparse, owners: Ints, others: Ints) -> Floats:
    """The entry of sorted `lines` at each (owner, other), or NaN."""
    entries = np.empty(len(owners))
    for q in range(len(owners)):
        low = signed(lines.indptr[owners[q]])
        end = signed(lines.indptr[owners[q] + 1])
        high = end
        while low < high:
            middle = (low + high) // 2
            if lines.indices[middle] < others[q]:
                low = middle + 1
            else:
                high = middle
        entries[q] = lines.data[low] if low < end and lines.indices[low] == others[q] else np.nan
    return entries
