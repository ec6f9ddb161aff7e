"""Which linear systems answer a batch of queries, and how they are solved.

Products come from a table of all rows' where that pays, and else from the ratings.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cf_core.caching import cached, cached_large
from cf_core.data import Floats, Ints, Mask, Ratings, Side, Sparse, other_side, unsigned
from cf_core.models.centers import Transform, View, height, transformed
from cf_core.models.kernels import solver
from cf_core.models.kernels.neighbors import look_up
from cf_core.models.kernels.solver import FeatureRows, PairTable, fill_table
from cf_core.models.limits import (
    LEAST_FOR_TABLE,
    LONGEST_MULTIPLE,
    LONGEST_NEIGHBOR,
    QUICK_TABLE,
    TABLE_LIMIT,
)
from cf_core.models.queries import Cells
from cf_core.models.similarity import Similarity, walks
from cf_core.parallel import in_chunks

PASSES = 30  # About how many sparse passes a solve takes.
NO_TABLE = PairTable(np.empty(0, np.float32), unsigned([]))


class Batch(NamedTuple):
    """Some systems, with a line for each. An entry is a row's residual in the system's column."""

    columns: Ints
    neighbors: Sparse
    targets: Sparse  # NaN where the target has no rating there.
    cells: Ints  # Each target's position among the cells.


class Systems:
    """Cells in one column share a system, whose neighbors are that column's pool.

    A cell has a system of its own if it is rated already, as that rating must stay out of it, or if
    it keeps only its `k` nearest by `similarity`. A system's targets come in the order of their
    `ranking`.
    """

    def __init__(
        self, view: View, cells: Cells, k: int | None, similarity: Callable[[], Similarity]
    ) -> None:
        pools, rows, columns = view.pools, unsigned(cells.rows), unsigned(cells.columns)
        if view.new_targets:
            own = look_up(view.targets, rows, columns)
        else:
            own = look_up(pools, columns, rows)
        ranks = np.r_[ranking(view.train, view.side)[0], 2**31].take(cells.rows, mode="clip")
        in_own_pool = ~np.isnan(own) & (not view.new_targets)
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
        self._nearest = None
        if k:
            candidates = without_bots(view.train, view.side, pools)
            self._nearest = similarity().nearest(rows, k, candidates, columns)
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


def without_bots(train: Ratings, side: Side, lines: Sparse) -> Sparse:
    """Lines over the rows of that side, less any user who has far more ratings than the others."""
    usual = _usual_users(train) if side == "user" else None
    return lines if usual is None else lines.where(usual[lines.indices])


@cached
def _usual_users(train: Ratings) -> Mask | None:
    counts = train.by_user.counts
    typical = np.quantile(counts, 0.5, weights=counts, method="inverted_cdf")
    usual = counts <= max(LONGEST_NEIGHBOR, LONGEST_MULTIPLE * typical)
    return None if usual.all() else usual


class Solver(NamedTuple):
    width: int
    table: PairTable = NO_TABLE

    def solve(self, f: FeatureRows, x: Floats, ridges: Sequence[float], tolerance: float) -> Floats:
        """α in (A + ridge·Id)·α = x for each system, in a line for each of the rising `ridges`."""
        return solver.solve(f, x, np.array(ridges, dtype=float), tolerance, self._workspace())

    def multiply(self, sinks: FeatureRows, sources: FeatureRows, vs: Floats) -> Floats:
        """A[sinks, sources]·v for each system, and each line of `vs`."""
        return solver.multiply(sinks, sources, vs, self._workspace())

    def _workspace(self) -> solver.Workspace:
        return solver.Workspace(self.table, np.zeros(2 * self.width))


def solver_for(view: View, sizes: Ints, columns: Ints) -> tuple[Solver, Floats]:
    """For systems of these sizes on these columns, with the cost of each."""
    train, across = view.train, other_side(view.side)
    rows, others = train.by(view.side).counts, train.by(across).counts
    reach = (
        rows @ rows / len(train)
        if view.new_pools
        else walks(train, across)[columns] / others[columns]
    )
    sparse = float(PASSES) * sizes * reach + 2000
    build = others @ others / 2 + len(rows) ** 2
    pays = PASSES * (rows @ rows) > max(6 * build, LEAST_FOR_TABLE)
    if len(rows) > TABLE_LIMIT or not pays or build > max(QUICK_TABLE, 2 * sparse.sum()):
        return Solver(len(others)), sparse
    unrated = height(train, view.side) - len(rows)
    ranks = np.pad(ranking(train, view.side)[0], (0, unrated), constant_values=len(rows))
    table = PairTable(_pairs(train, view.side, view.transform), ranks)
    return Solver(len(others), table), 2.0 * sizes**2 + 200 * sizes + 2000


@cached
def ranking(train: Ratings, side: Side) -> tuple[Ints, Ints]:
    """Each row's rank by its count, and the row at each rank."""
    return unsigned(np.argsort(train.most_rated(side))), unsigned(train.most_rated(side))


@cached_large
def _pairs(train: Ratings, side: Side, transform: Transform) -> Floats:
    """With a last line of zeros, for the rows that have no rating."""
    rows = transformed(train, side, transform).take(train.most_rated(side))
    columns = rows.transposed()
    pairs = np.zeros((rows.height + 1) * (rows.height + 2), np.float32)

    def work(part: slice) -> None:
        fill_table(rows, columns, part.start, part.stop, pairs)

    before = np.cumsum(rows.counts) / len(train)
    in_chunks("Comparing", work, walks(train, side)[train.most_rated(side)] * before + rows.height)
    return pairs
