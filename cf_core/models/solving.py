"""Runs the solver: from a table of all rows' products where that pays, else from the ratings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cf_core.caching import cached
from cf_core.data.arrays import Floats, Ints
from cf_core.data.ratings import Ratings, Side, other_side
from cf_core.data.sparse import Sparse, unsigned
from cf_core.models.kernels import solver
from cf_core.models.kernels.products import FeatureRows, Table, fill_table
from cf_core.models.similarity import walks
from cf_core.models.view import Transform, View
from cf_core.parallel import in_chunks

TABLE_LIMIT = 6500  # Rows, which take 170 MB.
PASSES = 30  # About how many sparse passes a solve takes.
# In steps. Below the first, no table is worth its single precision; past the second, one is built
# only for a request that earns it.
LEAST_FOR_TABLE, QUICK_TABLE = 5e6, 5e7
NO_TABLE = Table(np.empty(0, np.float32), unsigned([]))


class Solver(NamedTuple):
    width: int
    table: Table = NO_TABLE

    def solve(self, f: FeatureRows, x: Floats, ridges: Sequence[float], tolerance: float) -> Floats:
        """α in (A + ridge·Id)·α = x for each system, in a line for each of the rising `ridges`."""
        return solver.solve(f, x, np.array(ridges, dtype=float), tolerance, self._workspace())

    def multiply(self, sinks: FeatureRows, sources: FeatureRows, vs: Floats) -> Floats:
        """A[sinks, sources]·v for each system, and each line of `vs`."""
        return solver.multiply(sinks, sources, vs, self._workspace())

    def _workspace(self) -> solver.Workspace:
        return solver.Workspace(self.table, np.zeros(2 * self.width))


def solver_for(
    view: View, height: int, sizes: Ints, columns: Ints, are_new: bool
) -> tuple[Solver, Floats]:
    """For systems of these sizes on these columns, with the cost of each."""
    train, across = view.train, other_side(view.side)
    rows, others = train.by(view.side).counts, train.by(across).counts
    reach = rows @ rows / len(train) if are_new else walks(train, across)[columns] / others[columns]
    sparse = float(PASSES) * sizes * reach + 2000
    build = others @ others / 2 + len(rows) ** 2
    pays = PASSES * (rows @ rows) > max(6 * build, LEAST_FOR_TABLE)
    if len(rows) > TABLE_LIMIT or not pays or build > max(QUICK_TABLE, 2 * sparse.sum()):
        return Solver(len(others)), sparse
    ranks = np.pad(ranking(train, view.side)[0], (0, height - len(rows)), constant_values=len(rows))
    table = Table(_pairs(train, view.side, view.transform), ranks)
    return Solver(len(others), table), 2.0 * sizes**2 + 200 * sizes + 2000


@cached(2)
def ranking(train: Ratings, side: Side) -> tuple[Ints, Ints]:
    """Each row's rank by its count, and the row at each rank."""
    return unsigned(np.argsort(train.most_rated(side))), unsigned(train.most_rated(side))


@cached(2)
def _pairs(train: Ratings, side: Side, transform: Transform) -> Floats:
    """With a last line of zeros, for the rows that have no rating."""
    rows: Sparse = View(train, side, transform).rows().take(train.most_rated(side))
    columns = rows.transposed()
    pairs = np.zeros((rows.height + 1) * (rows.height + 2), np.float32)

    def work(part: slice) -> None:
        fill_table(rows, columns, part.start, part.stop, pairs)

    before = np.cumsum(rows.counts) / len(train)
    in_chunks("Comparing", work, walks(train, side)[train.most_rated(side)] * before + rows.height)
    return pairs
