"""Picks the k best of many scores."""

import numpy as np

from cf_core.data.arrays import Floats, Ints
from cf_core.data.sparse import Sparse
from cf_core.models.kernels.compiling import kernel, signed

TIE = 1e-12  # Scores this close differ by rounding alone.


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
