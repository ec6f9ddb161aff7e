"""The method `combined`: both sides together, with whatever else the data has."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from cf_core.data.arrays import Floats, Mask
from cf_core.data.content import has_content
from cf_core.data.holdout import FEWEST_TO_VALIDATE, Holdout, validations
from cf_core.data.ratings import SIDES, Ratings, Side
from cf_core.data.sparse import Sparse
from cf_core.explanation import Terms
from cf_core.models.blas import one_blas_thread
from cf_core.models.blend import Blend, best_weights
from cf_core.models.informed import InformedSide
from cf_core.models.leans import leans
from cf_core.models.learned import forced_k
from cf_core.models.lists.both import ByBothSides
from cf_core.models.lists.trend import NOVELTY
from cf_core.models.neighborhood import TwoParts
from cf_core.models.parts import ListMaker, Predictor, Shortcut
from cf_core.models.queries import Estimates, Queries
from cf_core.models.regression import RIDGES, ROUGHEST, USUAL_RIDGE
from cf_core.models.reliability import reliability
from cf_core.models.search import Settings, neighbors_help, search
from cf_core.models.similarity import Similarity

TRIED_RIDGES = RIDGES[3:]  # Each side has company, so it needs no less than it would alone.


@dataclass(frozen=True, eq=False)
class Recipe:
    """What validation chose."""

    ridges: dict[Side, float]
    genres: bool
    times: bool
    blend: Blend

    @staticmethod
    def plain(ridge: float) -> "Recipe":
        return Recipe(dict.fromkeys(SIDES, ridge), False, False, Blend.plain())


@dataclass(frozen=True)
class BothSides(Predictor):
    """prediction = μ + m₁·user's lean + m₂·item's lean + m₃·item offset + m₄·user offset

    Each offset is an `InformedSide`'s, and the multipliers are the `Blend`'s. `genres` (with years)
    and `times` say what may be used; each is kept only if it helps on validation ratings. Times
    count only for a pair that comes with one; for the others, nothing depends on `times`.
    """

    train: Ratings
    genres: bool
    times: bool
    recipe: Recipe | None = None
    timed: bool = False

    fits = ("recipe",)

    def for_fitting(self) -> "BothSides":
        return replace(self, times=self.timed)

    @one_blas_thread()
    def fit_settings(self) -> Settings:
        if len(self.train) < FEWEST_TO_VALIDATE:
            return {"recipe": Recipe.plain(USUAL_RIDGE)}
        return {"recipe": _chosen(validations(self.train), self._content, self.timed)}

    def predict(self, queries: Queries) -> Estimates:
        with_time = self._with_time(queries)
        if with_time.any():
            timed = self._timed._predict(queries)
            if with_time.all():
                return timed
            return replace(
                timed, ratings=np.where(with_time, timed.ratings, self._predict(queries).ratings)
            )
        return self._predict(queries)

    def terms(self, query: Queries) -> Terms:
        return (self._timed if self._with_time(query).any() else self)._terms(query)

    def _with_time(self, queries: Queries) -> Mask:
        if not self.times or self.train.times is None or queries.times is None:
            return np.zeros(len(queries), dtype=bool)
        return np.isfinite(queries.times)

    @property
    def _timed(self) -> "BothSides":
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

    def similarities(self, new_rows: Sparse | None = None) -> Similarity:
        return InformedSide.of(self.train, "item", 1, self._content, False, False).similarities()

    def shortcuts(self) -> list[Shortcut]:
        k = forced_k(self.train, "user")
        return [Shortcut("nearest users", k)] if k else []

    @property
    def _content(self) -> bool:
        return self.genres and has_content(self.train)

    @property
    def _sides(self) -> list[InformedSide]:
        r = self._recipe
        return [
            InformedSide.of(self.train, s, r.ridges[s], self._content, r.genres, r.times)
            for s in SIDES
        ]

    def _parts(self, queries: Queries) -> tuple[Floats, Any]:
        found = [side.offsets(queries, [side.ridge or 0], side.tolerance) for side in self._sides]
        own = leans(self.train, self._content).leans(queries)
        return np.vstack([*own, *(offsets for offsets, _ in found)]), found[0][1] + found[1][1]


class Combined(TwoParts):
    """Ratings by `BothSides`, and lists `ByBothSides`."""

    def __init__(
        self,
        *,
        genres: bool = True,
        times: bool = True,
        clip: bool = True,
        novelty: float = NOVELTY,
        trend: float | None = None,
        half_life: float | None = None,
        list_liking: float | None = None,
    ) -> None:
        self.genres = genres
        self.times = times
        self.clip = clip
        self.novelty = novelty
        self.trend = trend
        self.half_life = half_life
        self.list_liking = list_liking

    def make_predictor(self, train: Ratings) -> BothSides:
        return BothSides(train, self.genres, self.times)

    def make_list_maker(self, train: Ratings) -> ListMaker:
        return ByBothSides(train=train, **self.score_settings())


def _chosen(holdouts: list[Holdout], content: bool, timed: bool) -> Recipe:
    asked = [replace(Queries.of(held), times=held.times if timed else None) for held in holdouts]
    rounds = [(held.train, queries) for held, queries in zip(holdouts, asked, strict=True)]
    own = np.hstack([leans(train, content).leans(queries) for train, queries in rounds])
    excess = np.concatenate([held.actual - held.train.mean for held in holdouts])
    if not len(excess):
        return Recipe.plain(USUAL_RIDGE)
    residuals = excess - own.sum(axis=0)

    @cache
    def offsets(side: Side, genres: bool, times: bool) -> dict[float, Floats]:
        found = [
            InformedSide.of(train, side, 1, content, genres, times).offsets(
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
    known = reliability(train, queries)
    return np.array([known.user_thinness, known.item_thinness, known.user_spread])
