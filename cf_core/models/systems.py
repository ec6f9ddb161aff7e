"""Sets up the linear systems of `learned` and hands them to the solver."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cf_core.data.arrays import Floats, Ints, Mask, starts_of, unsigned
from cf_core.models.grid import DENSE_LIMIT, Axis, Grid
from cf_core.models.kernels import neighbors as neighbor_kernels
from cf_core.models.kernels import solver as solver_kernels
from cf_core.models.measures import COUNT_PRIOR, inverse_root
from cf_core.parallel import in_chunks

if TYPE_CHECKING:
    from cf_core.models.learned import Learned

QUALITY_WEIGHT = 0.2
POPULARITY_WEIGHT = 0.04
PASSES = 30  # About how many sparse passes a solve takes.


class Systems:
    """The linear systems behind some queries.

    Queries on one column share a system. A query has its own if its pair is in the training set,
    whose rating must stay out of it, or if it picks its nearest neighbors.
    """

    def __init__(self, model: Learned, axis: Axis, users: Ints, items: Ints) -> None:
        self.model, self.grid = model, model.grid_
        self.targets, self.pools = self.grid.asked_by(axis)
        self.pool_lines = self.pools.by_column("bias")
        rows, columns = self.grid.orient(users, items)
        own, rated = self._own_residuals(rows, columns)
        self.k = model.neighbors_used
        alone = (rated & (self.targets is self.grid)) | (self.k is not None)
        # Nearest neighbors are found target by target; shared systems go column by column.
        self.order = np.lexsort((columns, rows) if self.k else (alone, columns))
        self.rows, columns, alone = rows[self.order], columns[self.order], alone[self.order]
        leaves_out = self.pools is self.grid
        self.target_factors = self._factors(
            self.targets, self.rows, own[self.order] * leaves_out, rated[self.order] * leaves_out
        )
        firsts = np.flatnonzero(alone | (np.diff(columns, prepend=-1) != 0))
        self.query_starts = np.r_[firsts, len(columns)]
        self.columns, self.alone = columns[firsts], alone[firsts]
        self.left_out = self.columns.astype(np.int64) if leaves_out else np.full(len(firsts), -1)
        self.chosen = None
        if self.k:
            similarity = model.similarity_(self.targets)
            self.chosen = similarity.nearest(self.rows, self.k, self.pool_lines, columns)
        self.table = self._table()

    def predict(self, ridge: float) -> tuple[Floats, Ints]:
        """A[j,I]·α for each query, and its number of neighbors."""

        def work(part: slice) -> tuple[Floats, Ints]:
            members, targets, x = self._groups(part)
            z = self._scratch()
            alpha = solver_kernels.solve(members, x, x, float(ridge), self.table, z)
            offsets = solver_kernels.multiply(targets, members, alpha, z)
            return offsets, np.repeat(np.diff(members.starts), np.diff(targets.starts))

        offsets, counts = zip(*in_chunks("Learning weights", work, self._costs()), strict=True)
        back = np.argsort(self.order)
        return np.concatenate(offsets)[back], np.concatenate(counts)[back]

    def weights(self, ridge: float) -> tuple[Ints, Floats, Floats]:
        """For a single query: its neighbors, w = (A[I,I] + ridge·Id)⁻¹·A[I,j], and x."""
        members, target, x = self._groups(slice(0, 1))
        z = self._scratch()
        links = solver_kernels.multiply(members, target, np.ones(1), z)
        alpha, w = (
            solver_kernels.solve(members, side, x, float(ridge), self.table, z)
            for side in (x, links)
        )
        if x.any():  # The two solves round differently; this makes Σ w·x the prediction exactly.
            w += x * (links @ alpha - w @ x) / (x @ x)
        return members.members, w, x

    def _groups(self, part: slice) -> tuple[solver_kernels.Groups, solver_kernels.Groups, Floats]:
        """The members and the targets of some systems, and the members' residuals."""
        starts, left_out = self.query_starts[part.start : part.stop + 1], self.left_out[part]
        if self.chosen is not None:
            pool = self.chosen.take(np.arange(part.start, part.stop))
            at = pool.others.astype(np.int64), self.columns[part][pool.owners()]
            pool = pool._replace(values=self._lookup(self.pools, *at)[0])
        else:
            pool = self.pool_lines.take(self.columns[part])
            if self.alone[part].any():
                excluded = np.where(self.alone[part], self.rows[starts[:-1]], -1)
                pool = pool.where(pool.others != excluded[pool.owners()])
        leaves_out = self.pools is self.grid
        factors = self._factors(self.grid, pool.others, pool.values * leaves_out, leaves_out)
        members = solver_kernels.Groups(
            self.grid.by_row("bias"), pool.starts, pool.others, factors, left_out
        )
        queries = slice(starts[0], starts[-1])
        targets = solver_kernels.Groups(
            self.targets.by_row("bias"),
            starts_of(np.diff(starts)),
            unsigned(self.rows[queries]),
            self.target_factors[queries],
            left_out,
        )
        return members, targets, pool.values

    def _factors(self, of: Grid, rows: Ints, own: Floats, rated: Mask | bool) -> Floats:
        """What F scales each row by, and its traits, with the rating `own` left out if `rated`."""
        model, variance = self.model, self.grid.residual_variance
        counts = of.rows.profiles.counts[rows] - rated
        reg = model.reg_item if model.side == "item" else model.reg_user
        bias = np.where(counts > 0, of.rows.bias[rows] - own / np.maximum(counts + reg, 1), 0.0)
        typical, spread = self.grid.log_count_moments
        factors = np.empty((len(rows), 4))
        squares = (of.squares("bias")[rows] - own**2).clip(min=0) * (counts > 0)
        factors[:, 0] = inverse_root(squares + model.caution * variance)
        factors[:, 1] = inverse_root(counts + COUNT_PRIOR)
        factors[:, 2] = bias * np.sqrt(model.traits * QUALITY_WEIGHT / variance if variance else 0)
        factors[:, 3] = (np.log1p(counts) - typical) / spread
        factors[:, 3] *= np.sqrt(model.traits * POPULARITY_WEIGHT)
        return factors

    def _own_residuals(self, rows: Ints, columns: Ints) -> tuple[Floats, Mask]:
        return self._lookup(
            self.pools if self.targets is self.grid else self.targets, rows, columns
        )

    @staticmethod
    def _lookup(grid: Grid, rows: Ints, columns: Ints) -> tuple[Floats, Mask]:
        """The residual of each pair (0 if unrated), and whether it is rated."""
        if grid.side == "item":
            lines, at = grid.by_column("bias"), (columns, rows)
        else:
            lines, at = grid.by_row("bias"), (rows, columns)
        places = solver_kernels.find(lines, unsigned(at[0]), unsigned(at[1]))
        return np.where(places >= 0, lines.values[places], 0.0), places >= 0

    def _scratch(self) -> Floats:
        return np.zeros(2 * len(self.grid.columns.profiles) + 2)

    def _costs(self) -> Floats:
        rows = self.grid.rows.profiles
        pools = self.pools.columns.profiles
        sizes = np.minimum(pools.counts[self.columns], self.k or len(rows))
        if len(self.table):
            return 4.0 * sizes**2 + 2000
        reach = pools.reach(rows)[self.columns] / pools.counts[self.columns]
        return PASSES * sizes * reach + 2000

    def _table(self) -> Floats:
        """Σxy and the overlap of every two rows, where that fits and beats the sparse passes."""
        grid = self.grid
        rows, columns = grid.rows.profiles.counts, grid.columns.profiles.counts
        if len(rows) > DENSE_LIMIT or 5 * (columns @ columns) + 4 * len(rows) ** 2 > PASSES * (
            rows @ rows
        ):
            return np.empty(0)

        def compute() -> Floats:
            similarity, table = self.model.similarity_(), np.empty(len(rows) * (len(rows) + 1))

            def work(part: slice) -> None:
                neighbor_kernels.fill_triangle(
                    similarity.space, part.start, part.stop, table, similarity.scratch()
                )

            in_chunks("Comparing", work, grid.walk_costs)
            return table

        key = "products", grid.side, self.model.reg_user, self.model.reg_item
        return grid.train.dense_memo.get(key, compute)
