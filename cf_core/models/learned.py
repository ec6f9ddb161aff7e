"""Neighbors whose weights are solved together, so that repeated evidence counts once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from cf_core.data.arrays import Floats, Ints
from cf_core.data.ratings import Ratings, Side
from cf_core.data.sparse import Sparse, unsigned
from cf_core.explanation import Neighbors, Terms
from cf_core.models.centers import Center, biases, residual_variance
from cf_core.models.features import Features, Solver
from cf_core.models.kernels import neighbors as neighbor_kernels
from cf_core.models.kernels import solver as solver_kernels
from cf_core.models.lists.linear import NOVELTY
from cf_core.models.lists.regression import ByRegression, usual_ridge
from cf_core.models.neighborhood import Neighborhood
from cf_core.models.parts import ListMaker, Predictor, Shortcut
from cf_core.models.queries import Cells, Estimates, Queries
from cf_core.models.settings import candidates
from cf_core.models.similarity import Similarity
from cf_core.models.systems import Batch, Systems
from cf_core.models.view import DENSE_LIMIT, View
from cf_core.parallel import in_chunks

RIDGE = 3.0
# User-based, a popular item's system spans most of the data. Past this Σ count² over users, each
# prediction is solved among its nearest neighbors only.
MOST_EXACT_WORK = 6e8
NEAREST_ON_LARGE_DATA = 60


@dataclass(frozen=True)
class KernelRegression(Predictor):
    """For a user's rated items I with residuals x (user-based is the transpose):

        (A[I,I] + ridge·Id)·α = x          prediction(j) = bias estimate + A[j,I]·α

    A = F·Fᵀ, with F as in `Features`. With a number for `k`, I is the k most similar to j.
    """

    train: Ratings
    side: Side
    ridge: float
    caution: float
    traits: float
    k: int | Literal["all"]
    reg_user: float
    reg_item: float
    k_is_forced: bool

    def predict(self, queries: Queries) -> Estimates:
        cells = queries.seen_from(self.side)
        systems, solver = self._systems(cells), Solver(self.train, self.side, self.biases)
        features = self._features(cells)

        def work(part: slice) -> tuple[Floats, Ints]:
            batch = systems.batch(part)
            f_neighbors, f_targets = features(batch)
            alpha = solver.solve(f_neighbors, batch.neighbors.data, self.ridge)
            offsets = solver.multiply(f_targets, f_neighbors, alpha)
            return offsets, np.repeat(batch.neighbors.counts, batch.targets.counts)

        costs = solver.costs(systems.sizes, systems.columns, cells.new_columns)
        solved = in_chunks("Learning weights", work, costs)
        places = np.flatnonzero(queries.known)[systems.order]
        ratings, neighbors = self.biases.at(queries), np.zeros(len(queries), dtype=int)
        ratings[places] += np.concatenate([offsets for offsets, _ in solved])
        neighbors[places] = np.concatenate([counts for _, counts in solved])
        return Estimates(ratings, neighbors, neighbors == 0)

    def terms(self, query: Queries) -> Terms:
        """The same prediction as Σ w·x, with w = (A[I,I] + ridge·Id)⁻¹·A[I,j]."""
        cell = query.seen_from(self.side)
        batch, solver = (
            self._systems(cell).batch(slice(0, 1)),
            Solver(self.train, self.side, self.biases),
        )
        rows, x = batch.neighbors.line(0)
        f_neighbors, f_target = self._features(cell)(batch)
        links = solver.multiply(f_neighbors, f_target, np.ones(1))
        w, alpha = (solver.solve(f_neighbors, right, self.ridge) for right in (links, x))
        if x.any():  # The two solves round differently; this makes Σ w·x the prediction exactly.
            w += x * (links @ alpha - w @ x) / (x @ x)
        neighbors = Neighbors(
            side=self.side,
            codes=rows,
            ratings=cell.ratings_of(rows, self.train),
            deviations=x,
            weights=w,
            similarities=self.similarities(cell.new_rows).between(cell.rows, rows)[0][0],
        )
        return Terms(self.biases.terms(query), neighbors)

    def similarities(self, new_rows: Sparse | None = None) -> Similarity:
        """A, without the traits and with no rating left out."""
        prior = self.caution * residual_variance(self.train, self.biases)
        return Similarity(self.residuals, neighbor_kernels.LEARNED, new_rows, prior=prior)

    def shortcuts(self) -> list[Shortcut]:
        return [Shortcut("nearest users", int(self.k))] if self.k_is_forced else []

    @property
    def biases(self) -> Center:
        return biases(self.train, self.reg_user, self.reg_item)

    @property
    def residuals(self) -> View:
        return View(self.train, self.side, self.biases)

    def _features(
        self, cells: Cells
    ) -> Callable[[Batch], tuple[solver_kernels.FeatureRows, solver_kernels.FeatureRows]]:
        """Gives F for a batch's neighbors, and for its targets."""
        features = partial(
            Features,
            train=self.train,
            side=self.side,
            biases=self.biases,
            reg=self.reg_item if self.side == "item" else self.reg_user,
            caution=self.caution,
            traits=self.traits,
        )
        neighbors, targets = features(), features(new_rows=cells.new_rows)

        def of(batch: Batch) -> tuple[solver_kernels.FeatureRows, solver_kernels.FeatureRows]:
            # A new column is in no row's features, so there is nothing to leave out.
            left_out = np.where(cells.new_columns is None, batch.columns.astype(np.int64), -1)
            return neighbors.of(batch.neighbors, left_out), targets.of(batch.targets, left_out)

        return of

    def _systems(self, cells: Cells) -> Systems:
        rows, columns = unsigned(cells.rows), unsigned(cells.columns)
        pools = self.residuals.columns(cells.new_columns)
        if cells.new_rows:
            own = solver_kernels.look_up(self.residuals.rows(cells.new_rows), rows, columns)
        else:
            own = solver_kernels.look_up(pools, columns, rows)
        k = None if self.k == "all" else self.k
        similarity = self.similarities(cells.new_rows)
        return Systems(cells=cells, own=own, pools=pools, k=k, similarity=similarity)


class Learned(Neighborhood):
    """Ratings by `KernelRegression`, and lists `ByRegression`, with `list_ridge` and `novelty`.

    Left at None, `ridge` is 3, and `k` is all unless the data is too large for that.
    """

    def __init__(
        self,
        side: Side = "item",
        *,
        ridge: float | None = None,
        caution: float = 16.0,
        traits: float = 1.0,
        k: int | Literal["all"] | None = None,
        clip: bool = True,
        reg_user: float = 5.0,
        reg_item: float = 5.0,
        list_ridge: float | None = None,
        novelty: float = NOVELTY,
    ) -> None:
        self.side = side
        self.ridge = ridge
        self.caution = caution
        self.traits = traits
        self.k = k
        self.clip = clip
        self.reg_user = reg_user
        self.reg_item = reg_item
        self.list_ridge = list_ridge
        self.novelty = novelty

    def make_predictor(self, train: Ratings) -> KernelRegression:
        counts = train.by_user.counts
        too_large = train.n_users > DENSE_LIMIT and counts @ counts > MOST_EXACT_WORK
        forced = bool(self.k is None and self.side == "user" and too_large)
        return KernelRegression(
            train=train,
            side=self.side,
            ridge=self.ridge or RIDGE,
            caution=self.caution,
            traits=self.traits,
            k=NEAREST_ON_LARGE_DATA if forced else self.k or "all",
            reg_user=self.reg_user,
            reg_item=self.reg_item,
            k_is_forced=forced,
        )

    def make_list_maker(self, train: Ratings) -> ListMaker:
        ridge = self.list_ridge or usual_ridge(train, self.side)
        return ByRegression(train, self.side, self.novelty, ridge)

    def search_space(self, implicit: bool) -> dict[str, Sequence[Any]]:
        if implicit:
            return candidates("list_ridge")
        return candidates("ridge", "reg_item", "reg_user", "traits", "list_ridge")
