"""An order's items, written together in one cell."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from cf_core.data.account import Decision
from cf_core.data.sparse import Sparse
from cf_core.reading.entries import Entries

BETWEEN = re.compile(r"\s*[,;|]\s*")
FEWEST_BASKETS, MOST_SAMPLED = 5, 2000


def with_baskets_split(entries: Entries) -> Entries:
    """Unless the rows are rated, or a matrix's cells."""
    codes, texts = entries.items
    may_be = entries.values is None or entries.values_named == "count"
    if not may_be or entries.rows is not None or not _are_baskets(texts[:MOST_SAMPLED]):
        return entries
    baskets = [BETWEEN.split(text) for text in texts]
    parts, names = pd.factorize(pd.Index([part for basket in baskets for part in basket], object))
    split = Sparse.from_counts(list(map(len, baskets)), parts, parts, len(names)).take(codes)
    rows = split.owners()
    note = "Cells that list several items were split, and each item counts once."
    return replace(
        entries,
        users=(entries.users[0][rows], entries.users[1]),
        items=(split.indices.astype(np.int32), names),
        values=None,
        rows=rows,
        times=[times[rows] for times in entries.times],
        faults={reason: mask[rows] for reason, mask in entries.faults.items()},
        decisions=(*entries.decisions, Decision("oddity", "baskets", "assumed", note)),
    )


def _are_baskets(texts: pd.Index) -> bool:
    """The same parts come first and later. Those of "Shirt, red" and "Matrix, The" do not."""
    baskets = [BETWEEN.split(text) for text in texts]
    first = {parts[0] for parts in baskets}
    later = [part for parts in baskets for part in parts[1:]]
    several = sum(len(parts) > 1 for parts in baskets)
    enough = several >= max(FEWEST_BASKETS, 0.2 * len(baskets))
    return enough and 2 * sum(part in first for part in set(later)) > len(set(later))
