"""Neighbors whose weights are solved together, so that repeated evidence counts once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from cf_core.data.arrays import Floats, Ints
from cf_core.data.content import all_items
from cf_core.data.holdout import FEWEST_TO_VALIDATE, sampled, validations
from cf_core.data.ratings import Ratings, Side, other_side
from cf_core.data.sparse import Sparse, unsigned
from cf_core.explanation import Neighbors, Reason, Terms
from cf_core.models.centers import Center, biases, residual_variance
from cf_core.models.features import Context, Features
from cf_core.models.kernels import neighbors as neighbor_kernels
from cf_core.models.kernels.products import FeatureRows
from cf_core.models.kernels.selection import look_up
from cf_core.models.parts import Predictor, Shortcut
from cf_core.models.queries import Cells, Estimates, Queries
from cf_core.models.search import Settings, neighbors_help, search
from cf_core.models.similarity import Similarity
from cf_core.models.solving import Solver, ranking, solver_for
from cf_core.models.systems import Batch, Systems
from cf_core.models.view import View
from cf_core.parallel import in_chunks

# The solver's tolerances: for small data, for large data, and for scoring ridges on large data,
# where it moves an RMSE by about 0.00002.
EXACT, ROUGH, ROUGHEST = 1e-6, 1e-3, 1e-2
MOST_FOR_EXACT = 300_000  # Ratings
RIDGES = (0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 8, 12, 20, 30, 60, 150, 1000)
USUAL_RIDGE = 3  # Where there is too little data to fit one
SAMPLED_RATINGS, ENOUGH_TESTED = 1_000_000, 10_000  # What the ridge is fitted on, at most


@dataclass(frozen=True)
class KernelRegression(Predictor):
    """For a user's rated items I with residuals x (user-based is the transpose):

        (A[I,I] + ridge·Id)·α = x          prediction(j) = bias estimate + A[j,I]·α

    with A as in `Features`. With a number for `k`, I is the k most similar to j. The `ridge`
    and the biases' penalties are fitted if they are left at None.
    """

    train: Ratings
    side: Side
    ridge: float | None
    caution: float
    traits: float
    k: int | Literal["all"]
    reg_user: float | None
    reg_item: float | None
    k_is_forced: bool

    swept = ("ridge",)
    fits = ("ridge", "reg_user", "reg_item")

    def fit_settings(self) -> Settings:
        penalties: Settings = {"reg_user": self.center.reg_user, "reg_item": self.center.reg_item}
        if self.ridge or len(self.train) < FEWEST_TO_VALIDATE:
            return penalties | {"ridge": self.ridge or USUAL_RIDGE}
        misses = []
        for held in validations(sampled(self.train, SAMPLED_RATINGS)):
            held = held.thinned(ENOUGH_TESTED, other_side(self.side))
            rehearsal, queries = replace(self, train=held.train, **penalties), Queries.of(held)
            offsets, _ = rehearsal.offsets(queries, RIDGES, ROUGHEST)
            predictions = (rehearsal.center.at(queries) + offsets).clip(*self.train.scale)
            misses.append(predictions - held.actual)
        errors = dict(zip(RIDGES, np.hstack(misses) ** 2, strict=True))
        best = search(lambda s: errors[s["ridge"]].sum(), {"ridge": USUAL_RIDGE}, {"ridge": RIDGES})
        # The largest ridge all but turns the neighbors off, which is safest if they may not help.
        helps = neighbors_help(errors[RIDGES[-1]] - errors[best["ridge"]], len(misses))
        return penalties | (best if helps else {"ridge": RIDGES[-1]})

    def predict(self, queries: Queries) -> Estimates:
        offsets, neighbors = self.offsets(queries, [self._ridge], self.tolerance)
        return Estimates(self.center.at(queries) + offsets[0], neighbors, neighbors == 0)

    def sweep(
        self, queries: Queries, grid: Mapping[str, Sequence[Any]]
    ) -> Iterator[tuple[dict[str, Any], Estimates]]:
        ridges, center = sorted(grid["ridge"]), self.center.at(queries)
        tolerance = ROUGH if self.tolerance == EXACT else ROUGHEST
        offsets, neighbors = self.offsets(queries, ridges, tolerance)
        for ridge, offset in zip(ridges, offsets, strict=True):
            yield {"ridge": ridge}, Estimates(center + offset, neighbors, neighbors == 0)

    def offsets(
        self, queries: Queries, ridges: Sequence[float], tolerance: float
    ) -> tuple[Floats, Ints]:
        """A[j,I]·α in a line for each of the rising `ridges`, and each pair's number of neighbors.

        An item with no rating has no neighbors, but its traits and its context still say something.
        Of an unknown user nothing is known, not even that they rate little.
        """
        by_all_items = self.side == "item" and self.k == "all"
        asked = queries.with_unrated(self.height) if by_all_items else queries
        problem = _Problem(self, asked.seen_from(self.side))
        places = np.flatnonzero(asked.known)
        offsets = np.zeros((len(ridges), len(queries)))
        neighbors = np.zeros(len(queries), int)

        def work(part: slice) -> None:
            batch, f_neighbors, f_targets = problem.part(part)
            alphas = problem.solver.solve(f_neighbors, batch.neighbors.data, ridges, tolerance)
            offsets[:, places[batch.cells]] = problem.across.multiply(
                f_targets, f_neighbors, alphas
            )
            neighbors[places[batch.cells]] = np.repeat(batch.neighbors.counts, batch.targets.counts)

        in_chunks("Learning weights", work, problem.costs)
        return offsets, neighbors * queries.known

    def terms(self, query: Queries) -> Terms:
        """The same prediction as Σ w·x, with w = (A[I,I] + ridge·Id)⁻¹·A[I,j].

        Any part of A[I,j] that has a name of its own is taken out, and shown as one term.
        """
        cell = query.seen_from(self.side)
        problem = _Problem(self, cell)
        batch, f_neighbors, f_target = problem.part(slice(0, 1))
        rows, x = batch.neighbors.line(0)
        alpha = problem.solver.solve(f_neighbors, x, [self._ridge], self.tolerance)[0]
        named = self.named_links(f_neighbors, f_target)
        links = problem.across.multiply(f_neighbors, f_target, np.ones((1, 1)))[0] - sum(
            named.values()
        )
        w = problem.solver.solve(f_neighbors, links, [self._ridge], EXACT)[0]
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
        reasons = {reason: float(part @ alpha) for reason, part in named.items()}
        return Terms(self.center.terms(query), (neighbors,), reasons=reasons)

    def similarities(self, new_rows: Sparse | None = None) -> Similarity:
        """Half of F·Fᵀ, so that it runs to 1, without the traits and with no rating left out."""
        prior = self.caution * residual_variance(self.train, self.center)
        return Similarity(self.residuals, neighbor_kernels.LEARNED, new_rows, prior=prior)

    def shortcuts(self) -> list[Shortcut]:
        return [Shortcut("nearest users", int(self.k))] if self.k_is_forced else []

    def context(self, new_rows: Sparse | None) -> Context:
        return Context()

    def named_links(self, neighbors: FeatureRows, target: FeatureRows) -> dict[Reason, Floats]:
        return {}

    @property
    def _ridge(self) -> float:
        return self.ridge or self.fitted()._ridge

    @property
    def center(self) -> Center:
        return biases(self.train, self.reg_user, self.reg_item)

    @property
    def residuals(self) -> View:
        return View(self.train, self.side, self.center)

    @property
    def height(self) -> int:
        """The rated rows, the catalog's unrated items, and one row for any unknown id."""
        return 1 + len(all_items(self.train) if self.side == "item" else self.train.user_ids)

    @property
    def tolerance(self) -> float:
        return EXACT if len(self.train) <= MOST_FOR_EXACT else ROUGH


class _Problem:
    """The systems for some cells, with a `solver`, and one for products `across` to the targets."""

    def __init__(self, model: KernelRegression, cells: Cells) -> None:
        train, side, view = model.train, model.side, model.residuals
        rows, columns = unsigned(cells.rows), unsigned(cells.columns)
        pools = view.columns(cells.new_columns)
        self.ranking = ranking(train, side)
        if cells.new_rows:
            own = look_up(view.rows(cells.new_rows), rows, columns)
        else:
            own = look_up(pools, columns, rows)
        self.systems = systems = Systems(
            cells=cells,
            own=own,
            ranks=np.r_[self.ranking[0], 2**31].take(cells.rows, mode="clip"),
            pools=pools,
            k=None if model.k == "all" else model.k,
            similarity=partial(model.similarities, cells.new_rows),
        )
        self.solver, self.costs = solver_for(
            view, model.height, systems.sizes, systems.columns, cells.new_columns is not None
        )
        self.across = Solver(self.solver.width) if cells.new_rows else self.solver
        features = partial(
            Features,
            view=view,
            center=model.center,
            height=model.height,
            caution=model.caution,
            traits=model.traits,
        )
        self.of_neighbors = self.of_targets = features(context=model.context(None))
        if cells.new_rows:
            self.of_targets = features(
                context=model.context(cells.new_rows), new_rows=cells.new_rows
            )
        self.cells, self.times = cells, None
        if self.of_neighbors.context.periods and not cells.new_columns:
            self.times = train.times_by(other_side(side))

    def part(self, part: slice) -> tuple[Batch, FeatureRows, FeatureRows]:
        """Some of the systems, with the features of their neighbors and of their targets."""
        batch = self.systems.batch(part)
        if len(self.solver.table.ranks):
            batch = batch._replace(neighbors=batch.neighbors.sorted_by(*self.ranking))
        # A new column is in no row's features, so there is nothing to leave out.
        left_out = np.where(self.cells.new_columns is None, batch.columns.astype(np.int64), -1)
        earlier, asked = self._times(batch)
        f_neighbors = self.of_neighbors.of(batch.neighbors, left_out, earlier)
        return batch, f_neighbors, self.of_targets.of(batch.targets, left_out, asked)

    def _times(self, batch: Batch) -> tuple[Floats | None, Floats | None]:
        """Of the neighbors' ratings, and of the targets'."""
        if self.times is None or self.cells.times is None:
            return None, None
        neighbors, owners = batch.neighbors, batch.neighbors.owners()
        earlier = look_up(self.times, unsigned(batch.columns[owners]), neighbors.indices)
        return earlier, self.cells.times[batch.cells]
