"""`combined`: item- and user-based kernel ridge regression with side features, stacked.

    prediction = μ + m₁·user's bias + m₂·item's bias + m₃·item-based offset + m₄·user-based offset

Each offset is that of `learned`, whose similarities here also know embeddings, genres, years and
times (`SideRegression`). The multipliers m vary with how much is known of the pair (`Blend`), as in
Sill and others, 2009, "Feature-weighted linear stacking". `BothSides` puts them together.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from cf_core.caching import cached_arrays
from cf_core.data import SIDES, Floats, Mask, Ratings, Side, Sparse, other_side, unsigned
from cf_core.data.catalog import genre_shares, has_content, years
from cf_core.data.holdout import FEWEST_TO_VALIDATE, Holdout, validations
from cf_core.data.times import DAY
from cf_core.explanation import Reason, Terms
from cf_core.models.centers import Center, height
from cf_core.models.kernels.neighbors import look_up
from cf_core.models.kernels.solver import FeatureRows
from cf_core.models.learned import ROUGHEST, TRAITS, USUAL_RIDGE, KernelRegression, usual_k
from cf_core.models.linear_systems import Batch
from cf_core.models.lists.learned import ByBothSides
from cf_core.models.parts import ListMaker, Predictor
from cf_core.models.queries import Cells, Estimates, Queries
from cf_core.models.ranges import reliability
from cf_core.models.search import Settings, neighbors_help, search
from cf_core.models.settings import RIDGES, WithLists
from cf_core.models.side_features import embeddings, feature_biases
from cf_core.models.similarity import Similarity
from cf_core.parallel import one_blas_thread

# These weights and reaches did best on validation parts of the sets in docs/methods.md.
EMBEDDING_WEIGHT, GENRE_WEIGHT = 0.5, 0.35
ERA = 0.22, 10  # A weight, and the distance at which it has fallen to 1/e
PERIODS: dict[Side, dict[Reason, tuple[float, float]]] = {
    "item": {
        Reason("sitting"): (0.6, 120),
        Reason("day"): (0.3, DAY),
        Reason("season"): (0.4, 300 * DAY),
    },
    "user": {Reason("fashion"): (0.1, 30 * DAY)},
}
USUAL_WEIGHTS = np.array([1, 1, 0.7, 0.7])  # The two offsets overlap, so each counts less than 1.
# How far the data may move each kind of number: the spread that is expected of it beforehand.
WEIGHT_SPREAD, SLOPE_SPREAD = 0.35, 0.06
TRIED_RIDGES = RIDGES[3:]  # Each side has company, so it needs no less than it would alone.


@dataclass(frozen=True, kw_only=True)
class SideRegression(KernelRegression):
    """Around `feature_biases`. For a user's ratings of items i and j at times s and t, A adds

        0.5·e(i)·e(j) + 0.35·cosine of their genres + 0.22·exp(−|year_i − year_j| / 10)
        + 0.6·exp(−|s − t| / 2 minutes) + 0.3·exp(−|s − t| / 1 day) + 0.4·exp(−|s − t| / 300 days)

    and for two users' ratings of an item, 0.5·e(u)·e(v) + 0.1·exp(−|s − t| / 30 days), where e is
    an embedding.
    """

    content: bool  # Whether genres and years are in the biases
    genres: bool
    times: bool

    @staticmethod
    def of(
        train: Ratings, side: Side, ridge: float, content: bool, genres: bool, times: bool
    ) -> SideRegression:
        used = {"content": content, "genres": genres and side == "item", "times": times}
        return SideRegression(train, side, ridge, TRAITS[side], usual_k(train, side), **used)

    @property
    def center(self) -> Center:
        return feature_biases(self.train, self.content)

    def extended(self, f: FeatureRows, batch: Batch, cells: Cells, of_targets: bool) -> FeatureRows:
        train, rows = self.train, f.members.indices
        decays: list[tuple[float, float, Floats]] = []
        profiles = _profiles(train, self.side, self.genres)
        if of_targets and cells.newcomers and self.side == "user":
            profiles = embeddings(train).of("user", cells.newcomers) * EMBEDDING_WEIGHT**0.5
        if self.genres and np.isfinite(years(train)).any():
            decays.append((*ERA, years(train)[rows]))
        if self.times and cells.times is not None and not (cells.newcomers and self.side == "item"):
            times = cells.times[batch.cells]
            if not of_targets:
                columns = unsigned(batch.columns[f.members.owners()])
                times = look_up(train.times_by(other_side(self.side)), columns, rows)
            decays += [(*period, times) for period in PERIODS[self.side].values()]
        places, loads = np.empty((2, len(decays), len(rows)))
        for line, (weight, reach, values) in enumerate(decays):
            known = np.isfinite(values)
            places[line], loads[line] = np.where(known, values, 0) / reach, known * weight**0.5
        return f._replace(profiles=profiles, places=places, loads=loads)

    def named_links(self, neighbors: FeatureRows, target: FeatureRows) -> dict[Reason, Floats]:
        named: dict[Reason, Floats] = {}
        decays = list(PERIODS[self.side]) if self.times else []
        if self.genres:
            shares, item = genre_shares(self.train), target.members.indices[0]
            for genre in shares.columns[shares.to_numpy()[item] > 0]:
                column = shares[genre].to_numpy(dtype=float)
                links = GENRE_WEIGHT * column[item] * column[neighbors.members.indices]
                named[Reason("genre", genre)] = links
            if np.isfinite(years(self.train)).any():
                decays.insert(0, Reason("era", f"{years(self.train)[item]:.0f}"))
        nearness = (
            np.exp(-np.abs(neighbors.places - target.places)) * neighbors.loads * target.loads
        )
        named |= dict(zip(decays, nearness, strict=False))
        return {reason: links for reason, links in named.items() if links.any()}


@cached_arrays
def _profiles(train: Ratings, side: Side, genres: bool) -> Floats:
    points = embeddings(train).of(side) * EMBEDDING_WEIGHT**0.5
    points = np.pad(points, ((0, height(train, side) - len(points)), (0, 0)))
    if genres:
        return np.hstack([points, genre_shares(train).to_numpy() * GENRE_WEIGHT**0.5])
    return points


@dataclass(frozen=True, eq=False)
class Blend:
    """part p counts max(0, weights[p] + slopes[p]·circumstances) times.

    The circumstances are 1, some `facts` of the pair, the plain weighted sum and its square. Each
    is kept within the `limits` that validation saw, and is then standardized by `moments`.
    """

    weights: Floats
    slopes: Floats
    limits: Floats
    moments: Floats

    @staticmethod
    def plain(weights: Floats = USUAL_WEIGHTS) -> Blend:
        return Blend(weights, np.zeros((4, 1)), np.empty(0), np.empty(0))

    @staticmethod
    def fitted(weights: Floats, parts: Floats, facts: Floats, excess: Floats) -> Blend:
        """To `excess`, the true ratings less the mean, by ridge regression."""
        found = _circumstances(weights, parts, facts)
        limits = np.quantile(found, [0.002, 0.998], axis=1, keepdims=True)
        found = found.clip(*limits)
        spread = found.std(axis=1, keepdims=True)
        moments = np.array([found.mean(axis=1, keepdims=True), np.where(spread > 1e-9, spread, 1)])
        standard = np.vstack([np.ones(len(excess)), (found - moments[0]) / moments[1]])
        columns = (parts[:, None] * standard).reshape(-1, len(excess))
        misses = excess - weights @ parts
        penalty = (float(misses.var()) or 1.0) / SLOPE_SPREAD**2 * np.eye(len(columns))
        slopes = np.linalg.solve(columns @ columns.T + penalty, columns @ misses)
        return Blend(weights, slopes.reshape(len(parts), -1), limits, moments)

    def multipliers(self, parts: Floats, facts: Floats) -> Floats:
        multipliers = (self.weights + self.slopes[:, 0])[:, None] + np.zeros(parts.shape)
        if self.limits.size:
            found = _circumstances(self.weights, parts, facts).clip(*self.limits)
            multipliers += self.slopes[:, 1:] @ ((found - self.moments[0]) / self.moments[1])
        return multipliers.clip(min=0)


def best_weights(offsets: Floats, residuals: Floats) -> tuple[float, Floats]:
    """The loss, and the weight for each line of `offsets`, that best fit the `residuals`."""
    usual = USUAL_WEIGHTS[2 : 2 + len(offsets)]
    penalty = (float(residuals.var()) or 1.0) / WEIGHT_SPREAD**2
    gram = offsets @ offsets.T + penalty * np.eye(len(offsets))
    pull = offsets @ residuals + penalty * usual
    weights = np.linalg.solve(gram, pull).clip(min=0)
    return float(weights @ gram @ weights - 2 * weights @ pull), weights


def _circumstances(weights: Floats, parts: Floats, facts: Floats) -> Floats:
    total = weights @ parts
    return np.vstack([facts, total, total**2])


@dataclass(frozen=True, eq=False)
class Recipe:
    """What validation chose."""

    ridges: dict[Side, float]
    genres: bool
    times: bool
    blend: Blend

    @staticmethod
    def plain(ridge: float) -> Recipe:
        return Recipe(dict.fromkeys(SIDES, ridge), False, False, Blend.plain())


@dataclass(frozen=True)
class BothSides(Predictor):
    """`genres` (with years) and `times` are each kept only if they help on validation ratings.

    Times count only for a pair that comes with one; for the others, nothing depends on `times`.
    """

    train: Ratings
    genres: bool
    times: bool
    recipe: Recipe | None = None
    timed: bool = False

    fits = ("recipe",)

    def for_fitting(self) -> BothSides:
        return replace(self, times=self.timed)

    @one_blas_thread()
    def fit_settings(self) -> Settings:
        if len(self.train) < FEWEST_TO_VALIDATE:
            return {"recipe": Recipe.plain(USUAL_RIDGE)}
        return {"recipe": _chosen(validations(self.train), self._content, self.timed)}

    def predict(self, queries: Queries) -> Estimates:
        with_time = self._with_time(queries)
        estimates = (self._timed if with_time.any() else self)._predict(queries)
        if with_time.any() and not with_time.all():
            estimates.ratings[~with_time] = self._predict(queries).ratings[~with_time]
        return estimates

    def terms(self, query: Queries) -> Terms:
        return (self._timed if self._with_time(query).any() else self)._terms(query)

    def _with_time(self, queries: Queries) -> Mask:
        if not self.times or self.train.times is None or queries.times is None:
            return np.zeros(len(queries), dtype=bool)
        return np.isfinite(queries.times)

    @property
    def _timed(self) -> BothSides:
        return replace(self, timed=True, recipe=None)

    @property
    def _recipe(self) -> Recipe:
        return self.recipe or self.fitted()._recipe

    def _predict(self, queries: Queries) -> Estimates:
        parts, counts = self._parts(queries)
        multipliers = self._recipe.blend.multipliers(parts, _facts(self.train, queries))
        return Estimates(self.train.mean + (multipliers * parts).sum(axis=0), counts, counts == 0)

    def _terms(self, query: Queries) -> Terms:
        sides = [side.terms(query) for side in self._sides]
        start = sides[0].start
        parts = [
            start["user bias"],
            start["item bias"],
            *(t.total - sum(start.values()) for t in sides),
        ]
        m = self._recipe.blend.multipliers(np.array(parts)[:, None], _facts(self.train, query))[
            :, 0
        ]
        start = start | {"user bias": m[0] * parts[0], "item bias": m[1] * parts[1]}
        return Terms.joined(start, sides, m[2:])

    def similarities(self, newcomers: Sparse | None = None) -> Similarity:
        return self._plain("item").similarities()

    def notes(self) -> list[str]:
        return self._plain("user").notes()

    def _plain(self, side: Side) -> SideRegression:
        return SideRegression.of(self.train, side, 1, self._content, False, False)

    @property
    def _content(self) -> bool:
        return self.genres and has_content(self.train)

    @property
    def _sides(self) -> list[SideRegression]:
        r = self._recipe
        return [
            SideRegression.of(self.train, s, r.ridges[s], self._content, r.genres, r.times)
            for s in SIDES
        ]

    def _parts(self, queries: Queries) -> tuple[Floats, Any]:
        found = [side.offsets(queries, [side.ridge or 0], side.tolerance) for side in self._sides]
        own = feature_biases(self.train, self._content).parts(queries)
        return np.vstack([*own, *(offsets for offsets, _ in found)]), found[0][1] + found[1][1]


@dataclass(eq=False, repr=False, kw_only=True)
class Combined(WithLists):
    """Ratings by `BothSides`, and lists by `lists.learned.ByBothSides`.

    Args:
        genres: Whether genres and years may be used.
        times: Whether the times of ratings may be used, for pairs that come with one.
        clip: Whether predictions are kept on the scale.
    """

    genres: bool = True
    times: bool = True
    clip: bool = True

    def make_predictor(self, train: Ratings) -> BothSides:
        return self.with_own_settings(BothSides, train)

    def make_list_maker(self, train: Ratings) -> ListMaker:
        return self.with_own_settings(ByBothSides, train)


def _chosen(holdouts: list[Holdout], content: bool, timed: bool) -> Recipe:
    asked = [replace(Queries.of(held), times=held.times if timed else None) for held in holdouts]
    rounds = [(held.train, queries) for held, queries in zip(holdouts, asked, strict=True)]
    own = np.hstack([feature_biases(train, content).parts(queries) for train, queries in rounds])
    excess = np.concatenate([held.actual - held.train.mean for held in holdouts])
    if not len(excess):
        return Recipe.plain(USUAL_RIDGE)
    residuals = excess - own.sum(axis=0)

    @cache
    def offsets(side: Side, genres: bool, times: bool) -> dict[float, Floats]:
        found = [
            SideRegression.of(train, side, 1, content, genres, times).offsets(
                queries, TRIED_RIDGES, ROUGHEST
            )[0]
            for train, queries in rounds
        ]
        return dict(zip(TRIED_RIDGES, np.hstack(found), strict=True))

    def lines(s: Settings) -> Floats:
        """The offsets of each side that has a ridge in these settings."""
        sides = [side for side in SIDES if side in s]
        return np.array(
            [offsets(side, s["genres"] and side == "item", s["times"])[s[side]] for side in sides]
        )

    def loss(settings: Settings) -> float:
        return best_weights(lines(settings), residuals)[0]

    # What is used is settled on the item side alone, which is the quicker one.
    uses = {"times": sorted({False, timed}), "genres": sorted({False, content})}
    best: Settings = {"item": USUAL_RIDGE, "genres": content, "times": timed}
    best = search(loss, best, {"item": TRIED_RIDGES, **uses})
    best = search(loss, best | {"user": USUAL_RIDGE}, dict.fromkeys(SIDES, TRIED_RIDGES), rounds=2)
    weights = np.r_[1, 1, best_weights(lines(best), residuals)[1]]
    if not neighbors_help(residuals**2 - (residuals - weights[2:] @ lines(best)) ** 2, len(rounds)):
        return Recipe.plain(RIDGES[-1])
    facts = np.hstack([_facts(train, queries) for train, queries in rounds])
    blend = Blend.fitted(weights, np.vstack([own, lines(best)]), facts, excess)
    holdouts[0].release()
    return Recipe({side: best[side] for side in SIDES}, best["genres"], best["times"], blend)


def _facts(train: Ratings, queries: Queries) -> Floats:
    """How thin the user's and the item's ratings are, and how erratic the user is."""
    return reliability(train, queries)[[0, 2, 1]]
