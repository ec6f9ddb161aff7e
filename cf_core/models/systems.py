"""Which linear systems answer a batch of queries."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cf_core.data.arrays import Floats, Ints
from cf_core.data.sparse import Sparse, unsigned
from cf_core.models.kernels.selection import look_up
from cf_core.models.queries import Cells
from cf_core.models.similarity import Similarity


class Batch(NamedTuple):
    """Some systems, with a line for each. An entry is a row's residual in the system's column."""

    columns: Ints
    neighbors: Sparse
    targets: Sparse  # NaN where the target has no rating there.
    cells: Ints  # Each target's position among the cells.


class Systems:
    """Cells in one column share a system, whose neighbors are that column's line of `pools`.

    A cell has a system of its own if it is rated already, as that rating must stay out of it, or if
    it keeps only its `k` nearest by `similarity`. `own` is each cell's residual, or NaN. A system's
    targets come in the order of the cells' `ranks`.
    """

    def __init__(
        self,
        *,
        cells: Cells,
        own: Floats,
        ranks: Ints,
        pools: Sparse,
        k: int | None,
        similarity: Callable[[], Similarity],
    ) -> None:
        in_own_pool = ~np.isnan(own) & (cells.new_rows is None)  # A newcomer is in no pool.
        alone = in_own_pool | (k is not None)
        if k:  # Nearest neighbors are found target by target; shared systems go column by column.
            self._order = np.lexsort((cells.columns, cells.rows))
        else:
            self._order = np.argsort((2 * cells.columns.astype(np.int64) + alone) * 2**32 + ranks)
        order = self._order
        rows, columns = cells.rows[order], cells.columns[order]
        # A system starts at each cell that is alone, and at each change of column.
        firsts = np.flatnonzero(alone[order] | (np.diff(columns, prepend=-1) != 0))
        counts = np.diff(firsts, append=len(rows))
        self._targets = Sparse.from_counts(counts, rows, own[order], pools.width)
        self._excluded = np.where(in_own_pool[order], rows, -1)[firsts]
        self._pools = pools
        self._nearest = similarity().nearest(rows, k, pools, columns) if k else None
        self.columns = columns[firsts]
        self.sizes = np.minimum(pools.counts[self.columns], k or pools.width)

    def batch(self, part: slice) -> Batch:
        systems, columns = np.arange(part.start, part.stop), self.columns[part]
        if self._nearest:
            nearest = self._nearest.take(systems)
            at = unsigned(columns[nearest.owners()])
            neighbors = nearest.with_data(look_up(self._pools, at, nearest.indices))
        else:
            neighbors = self._pools.take(columns)
            if (self._excluded[part] >= 0).any():
                excluded = self._excluded[part][neighbors.owners()]
                neighbors = neighbors.where(neighbors.indices != excluded)
        cells = self._order[self._targets.indptr[part.start] : self._targets.indptr[part.stop]]
        return Batch(columns, neighbors, self._targets.take(systems), cells)
