"""`learned`: kernel ridge regression, also known as Gaussian process regression.

`knn` weighs each neighbor by itself, so five sequels count as five opinions. Here the weights are
solved together, and repeated evidence counts once (Bell and Koren, 2007, "Scalable collaborative
filtering with jointly derived neighborhood interpolation weights"; Rasmussen and Williams, 2006,
chapter 2). For a user's rated items I, with residuals x and the items' similarities A:

    (A[I,I] + ridge·Id)·α = x          prediction(j) = μ + b_user + b_j + A[j,I]·α

User-based is the same on the transpose. In plain NumPy, with R users × items and NaN where unrated:

    def predict(R, u, j, mu, b_user, b_item, reg_item, ridge, caution, traits):
        X = R - mu - b_user[:, None] - b_item
        variance, rated = np.nanvar(X), ~np.isnan(X)
        counts = rated.sum(axis=0)
        logs = np.repeat(np.log1p(counts), counts)
        # The user's own ratings must not make their items look alike.
        others, seen = np.delete(np.nan_to_num(X), u, axis=0).T, np.delete(rated, u, axis=0).T
        n = seen.sum(axis=1)
        quality = (b_item - np.nan_to_num(X[u]) / (n + reg_item)) * (n > 0) / variance**0.5
        log_count = np.log1p(n).clip(min=np.log(counts.min()))
        popularity = (log_count - logs.mean()) / max(logs.std(), 0.5)
        F = np.column_stack([
            others / np.sqrt((others**2).sum(axis=1, keepdims=True) + caution * variance),
            seen / np.sqrt(n[:, None] + 3),
            (0.2 * traits) ** 0.5 * quality,
            (0.04 * traits) ** 0.5 * popularity,
        ])
        A, I = F @ F.T, np.flatnonzero(rated[u])
        alpha = np.linalg.solve(A[np.ix_(I, I)] + ridge * np.eye(len(I)), X[u, I])
        return mu + b_user[u] + b_item[j] + A[j, I] @ alpha

The code below gives the same without ever storing A. `Features` is F, `KernelRegression` solves and
predicts, and `Learned` has the settings.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from cf_core.caching import cached
from cf_core.data import Floats, Ints, Ratings, Side, Sparse, other_side
from cf_core.data.holdout import FEWEST_TO_VALIDATE, sampled, validations
from cf_core.explanation import Neighbors, Reason, Terms
from cf_core.models.centers import Center, View, biases, residual_variance
from cf_core.models.kernels.neighbors import LEARNED
from cf_core.models.kernels.solver import FeatureRows
from cf_core.models.limits import (
    MOST_EXACT_WORK,
    MOST_FOR_EXACT,
    NEAREST_ON_LARGE_DATA,
    RIDGE_SAMPLE,
    RIDGE_TESTED,
    TABLE_LIMIT,
)
from cf_core.models.linear_systems import Batch, Solver, Systems, ranking, solver_for
from cf_core.models.lists.learned import ByRegression
from cf_core.models.parts import ListMaker, Predictor
from cf_core.models.queries import Cells, Estimates, Queries
from cf_core.models.search import Settings, neighbors_help, search
from cf_core.models.settings import RIDGES, SidedModel, candidates
from cf_core.models.similarity import COUNT_PRIOR, Count, Similarity, inverse_root, squared_norms
from cf_core.parallel import in_chunks

# How much the two traits count beside the two cosines. All weights here did best on validation
# parts of the sets in docs/methods.md.
QUALITY_WEIGHT, POPULARITY_WEIGHT = 0.2, 0.04
# The solver's tolerances: for small data, for large data, and for scoring ridges on large data,
# where it moves an RMSE by about 0.00002.
EXACT, ROUGH, ROUGHEST = 1e-6, 1e-3, 1e-2
USUAL_RIDGE = 3  # Where there is too little data to fit one
CAUTION = 16.0  # A row with this many ratings has half the squared length of a busy one.
TRAITS = {"item": 1.5, "user": 0.4}  # An item's quality and popularity say more than a user's.


class Features:
    """A = F·Fᵀ. A row of F has four parts:

        residuals / √(Σ residual² + caution·σ²)        who rated it / √(count + 3)
        √(0.2·traits) · bias / σ                       √(0.04·traits) · standardized log(1 + count)

    where σ² is the variance of all residuals. So F·Fᵀ adds up how alike two rows were rated,
    whether the same people rated them, and whether both are good or bad, well known or obscure.
    Past the rated rows come those with no rating, as in a `Center`.
    """

    def __init__(self, model: KernelRegression, newcomers: Sparse | None = None) -> None:
        """Of the training rows or, given `newcomers`, of those."""
        train, side, center = model.train, model.side, model.center
        rows, own = View(train, side, center, newcomers).targets, center.for_newcomers(newcomers)
        self.caution, self.traits, self.are_new = model.caution, model.traits, bool(newcomers)
        self.bias, self.reg = (
            (own.item, own.reg_item) if side == "item" else (own.user, own.reg_user)
        )
        self.expected = own.expected[side]
        self.residuals = rows.padded(len(self.bias))
        self.counts = self.residuals.counts
        squares = rows.totals(rows.data**2) if newcomers else squared_norms(train, side, center)
        self.squares = np.pad(squares, (0, len(self.bias) - rows.height))
        self.variance = residual_variance(train, center)
        self.fewest, self.typical, self.spread = _log_count_moments(train, side)

    def of(self, members: Sparse, left_out: Ints) -> FeatureRows:
        """F is never built. This gives its scale factors and traits for each line of `members`.

        They are as if nobody had a rating in that line's `left_out` column, or a user's own ratings
        would make their items look alike. The entries of `members` are those residuals, or NaN.
        """
        rows = members.indices.astype(np.intp)
        rated = ~np.isnan(members.data) & np.repeat(left_out >= 0, members.counts)
        own = np.where(rated, members.data, 0.0)
        counts = self.counts[rows] - rated
        squares = (self.squares[rows] - own**2).clip(min=0) * (counts > 0)
        bias = self.bias[rows] - own / np.maximum(counts + self.reg, 1)
        quality = np.where(counts > 0, bias, self.expected[rows]) / np.sqrt(self.variance or np.inf)
        popularity = (np.log1p(counts).clip(min=self.fewest) - self.typical) / self.spread
        if self.are_new:  # What a newcomer has rated so far does not say how much they will.
            popularity[:] = 0
        weights = np.sqrt(self.traits * np.array([[QUALITY_WEIGHT], [POPULARITY_WEIGHT]]))
        return FeatureRows(
            residuals=self.residuals,
            members=members,
            left_out=left_out,
            by_residual=inverse_root(squares + self.caution * self.variance),
            by_presence=(counts + COUNT_PRIOR) ** -0.5,
            traits=weights * [quality, popularity],
        )


@cached
def _log_count_moments(train: Ratings, side: Side) -> tuple[float, float, float]:
    """Of log(1 + count): the least that is learned from, and its mean and spread by rating."""
    counts = train.by(side).counts
    mean = np.average(np.log1p(counts), weights=counts)
    variance = np.average((np.log1p(counts) - mean) ** 2, weights=counts)
    # Where all rows are about as popular, small differences must not be blown up.
    return float(np.log(counts.min())), float(mean), max(float(np.sqrt(variance)), 0.5)


@dataclass(frozen=True)
class KernelRegression(Predictor):
    """The formula at the top. Its fields are the settings of `Learned`, which describes them."""

    train: Ratings
    side: Side
    ridge: float | None
    traits: float
    k: Count
    caution: float = CAUTION
    reg_user: float | None = None
    reg_item: float | None = None

    swept = ("ridge",)
    fits = ("ridge", "reg_user", "reg_item")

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

        An item with no rating has no neighbors, but its traits still say something.
        Of an unknown user nothing is known, not even that they rate little.
        """
        asked = queries
        if self.side == "item" and self.k == "all":  # Unknown items share the last row.
            items, last = queries.catalog_items, len(self.center.item) - 1
            asked = replace(queries, items=np.where(items < 0, last, items))
        problem = _Problem(self, asked.seen_from(self.side))
        places = np.flatnonzero(asked.known)
        offsets = np.zeros((len(ridges), len(queries)))
        neighbors = np.zeros(len(queries), int)

        def work(part: slice) -> None:
            batch, f_neighbors, f_targets = problem.part(part)
            alphas = problem.solver.solve(f_neighbors, batch.neighbors.data, ridges, tolerance)
            offsets[:, places[batch.cells]] = problem.target_solver.multiply(
                f_targets, f_neighbors, alphas
            )
            neighbors[places[batch.cells]] = np.repeat(batch.neighbors.counts, batch.targets.counts)

        in_chunks("Learning weights", work, problem.costs)
        return offsets, neighbors * queries.known

    def fit_settings(self) -> Settings:
        """The ridge with the least error on validation ratings. One solve tries them all."""
        penalties: Settings = {"reg_user": self.center.reg_user, "reg_item": self.center.reg_item}
        if self.ridge or len(self.train) < FEWEST_TO_VALIDATE:
            return penalties | {"ridge": self.ridge or USUAL_RIDGE}
        misses = []
        for held in validations(sampled(self.train, RIDGE_SAMPLE)):
            held = held.thinned(RIDGE_TESTED, other_side(self.side))
            rehearsal, queries = replace(self, train=held.train, **penalties), Queries.of(held)
            offsets, _ = rehearsal.offsets(queries, RIDGES, ROUGHEST)
            predictions = (rehearsal.center.at(queries) + offsets).clip(*self.train.scale)
            misses.append(predictions - held.actual)
        errors = dict(zip(RIDGES, np.hstack(misses) ** 2, strict=True))
        best = search(lambda s: errors[s["ridge"]].sum(), {"ridge": USUAL_RIDGE}, {"ridge": RIDGES})
        # The largest ridge all but turns the neighbors off, which is safest if they may not help.
        helps = neighbors_help(errors[RIDGES[-1]] - errors[best["ridge"]], len(misses))
        return penalties | (best if helps else {"ridge": RIDGES[-1]})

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
        links = problem.target_solver.multiply(f_neighbors, f_target, np.ones((1, 1)))[0] - sum(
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
            similarities=self.similarities(cell.newcomers).between(cell.rows, rows)[0][0],
        )
        reasons = {reason: float(part @ alpha) for reason, part in named.items()}
        return Terms(self.center.terms(query), (neighbors,), reasons=reasons)

    def similarities(self, newcomers: Sparse | None = None) -> Similarity:
        """For showing and picking neighbors, not for the solve: the mean of the two cosines."""
        prior = self.caution * residual_variance(self.train, self.center)
        return Similarity(View(self.train, self.side, self.center, newcomers), LEARNED, prior)

    def notes(self) -> list[str]:
        if self.k == "all" or self.k != usual_k(self.train, self.side):
            return []
        return [
            "On data this large, user-based learned weights are solved among each prediction's "
            f"{self.k} nearest users."
        ]

    def extended(self, f: FeatureRows, batch: Batch, cells: Cells, of_targets: bool) -> FeatureRows:
        """A subclass may add terms to A here, and name them in `named_links`."""
        return f

    def named_links(self, neighbors: FeatureRows, target: FeatureRows) -> dict[Reason, Floats]:
        return {}

    @property
    def _ridge(self) -> float:
        """As stated, or else as `fit_settings` finds it, once."""
        return self.ridge or self.fitted()._ridge

    @property
    def center(self) -> Center:
        return biases(self.train, self.reg_user, self.reg_item)

    @property
    def tolerance(self) -> float:
        return EXACT if len(self.train) <= MOST_FOR_EXACT else ROUGH


class _Problem:
    """The linear systems for some cells: item-based, one for each user.

    The `solver` finds α, and the `target_solver` multiplies it by A[j,I].
    """

    def __init__(self, model: KernelRegression, cells: Cells) -> None:
        self.model, self.cells = model, cells
        self.view = view = View(model.train, model.side, model.center, cells.newcomers)
        k = None if model.k == "all" else model.k
        self.systems = Systems(view, cells, k, partial(model.similarities, cells.newcomers))
        self.solver, self.costs = solver_for(view, self.systems.sizes, self.systems.columns)
        self.target_solver, self.of_neighbors = self.solver, Features(model)
        self.of_targets = self.of_neighbors
        if view.new_targets:  # They are in no table of products.
            self.target_solver, self.of_targets = (
                Solver(self.solver.width),
                Features(model, view.newcomers),
            )

    def part(self, part: slice) -> tuple[Batch, FeatureRows, FeatureRows]:
        """Some of the systems, with the features of their neighbors and of their targets."""
        batch = self.systems.batch(part)
        if len(self.solver.table.ranks):
            batch = batch._replace(
                neighbors=batch.neighbors.sorted_by(*ranking(self.view.train, self.view.side))
            )
        # A new column is in no row's features, so there is nothing to leave out.
        left_out = np.where(self.view.new_pools, -1, batch.columns.astype(np.int64))
        f_neighbors = self.of_neighbors.of(batch.neighbors, left_out)
        f_targets = self.of_targets.of(batch.targets, left_out)
        return (
            batch,
            self.model.extended(f_neighbors, batch, self.cells, of_targets=False),
            self.model.extended(f_targets, batch, self.cells, of_targets=True),
        )


def usual_k(train: Ratings, side: Side) -> Count:
    counts = train.by_user.counts
    too_large = train.n_users > TABLE_LIMIT and counts @ counts > MOST_EXACT_WORK
    return NEAREST_ON_LARGE_DATA if side == "user" and too_large else "all"


@dataclass(eq=False, repr=False, kw_only=True)
class Learned(SidedModel):
    """Ratings by the regression above, and lists by `lists.learned.ByRegression`.

    Args:
        side: "item" or "user": whose weights are learned.
        ridge: The penalty on the weights. None fits it on validation ratings.
        caution: Draws the similarities of thinly rated rows toward 0.
        traits: How much a like quality and popularity make two rows alike. None goes by the side.
        k: Solves among only the k nearest. None is all, unless the data is too large.
        clip: Whether predictions are kept on the scale.
        reg_user, reg_item: The penalties on the biases. None fits them.
        list_ridge: The penalty on the weights behind lists. None fits it.
    """

    ridge: float | None = None
    caution: float = CAUTION
    traits: float | None = None
    k: Count | None = None
    clip: bool = True
    reg_user: float | None = None
    reg_item: float | None = None
    list_ridge: float | None = None

    def make_predictor(self, train: Ratings) -> KernelRegression:
        traits = TRAITS[self.side] if self.traits is None else self.traits
        return self.with_own_settings(
            KernelRegression, train, traits=traits, k=self.k or usual_k(train, self.side)
        )

    def make_list_maker(self, train: Ratings) -> ListMaker:
        return self.with_own_settings(ByRegression, train)

    def search_space(self, implicit: bool) -> dict[str, Sequence[Any]]:
        return candidates("list_ridge") if implicit else candidates("ridge", "traits", "list_ridge")
