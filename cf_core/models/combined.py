"""The method `combined`: both sides together, with whatever else the data has."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np

from cf_core.caching import cached
from cf_core.data.arrays import Floats
from cf_core.data.content import has_content
from cf_core.data.holdout import FEWEST_TO_VALIDATE, validation
from cf_core.data.ratings import SIDES, Ratings, Side
from cf_core.data.sparse import Sparse
from cf_core.explanation import Terms
from cf_core.models.blas import one_blas_thread
from cf_core.models.blend import Blend, best_pair
from cf_core.models.informed import InformedSide
from cf_core.models.leans import leans
from cf_core.models.learned import forced_k, usual_ridge
from cf_core.models.lists.both import ByBothSides
from cf_core.models.lists.linear import NOVELTY
from cf_core.models.neighborhood import TwoParts
from cf_core.models.parts import ListMaker, Predictor, Shortcut
from cf_core.models.queries import Estimates, Queries
from cf_core.models.reliability import reliability
from cf_core.models.similarity import Similarity

RIDGE_STEPS = 1.6 ** np.arange(-1, 5)  # Times the usual ridge of `learned`
USUAL_STEP = 1.6
VALIDATION_TOLERANCE = 1e-2


@dataclass(frozen=True, eq=False)
class Recipe:
    """What validation chose."""

    ridges: dict[Side, float]
    genres: bool
    times: bool
    blend: Blend


@dataclass(frozen=True)
class BothSides(Predictor):
    """prediction = μ + m₁·user's lean + m₂·item's lean + m₃·item offset + m₄·user offset

    Each offset is an `InformedSide`'s, and the multipliers are the `Blend`'s. `genres` (with years)
    and `times` say what may be used; each is kept only if it helps on validation ratings.
    """

    train: Ratings
    genres: bool
    times: bool
    given: Recipe | None = None

    def predict(self, queries: Queries) -> Estimates:
        parts, counts = self._parts(queries)
        multipliers = self.recipe.blend.multipliers(parts, _facts(self.train, queries))
        return Estimates(self.train.mean + (multipliers * parts).sum(axis=0), counts, counts == 0)

    def terms(self, query: Queries) -> Terms:
        sides = [side.terms(query) for side in self._sides]
        start = sides[0].start
        parts = [
            start["user bias"],
            start["item bias"],
            *(t.total - sum(start.values()) for t in sides),
        ]
        m = self.recipe.blend.multipliers(np.array(parts)[:, None], _facts(self.train, query))[:, 0]
        start = start | {"user bias": m[0] * parts[0], "item bias": m[1] * parts[1]}
        return Terms.joined(start, sides, m[2:])

    def similarities(self, new_rows: Sparse | None = None) -> Similarity:
        return InformedSide.of(self.train, "item", 1, self._content, False, False).similarities()

    def shortcuts(self) -> list[Shortcut]:
        k = forced_k(self.train, "user")
        return [Shortcut("nearest users", k)] if k else []

    @property
    def recipe(self) -> Recipe:
        timed = self.times and self.train.times is not None
        return self.given or _chosen(self.train, self._content, timed)

    @property
    def _content(self) -> bool:
        return self.genres and has_content(self.train)

    @property
    def _sides(self) -> list[InformedSide]:
        r = self.recipe
        return [
            InformedSide.of(self.train, s, r.ridges[s], self._content, r.genres, r.times)
            for s in SIDES
        ]

    def _parts(self, queries: Queries) -> tuple[Floats, Any]:
        found = [side.offsets(queries, [side.ridge], side.tolerance) for side in self._sides]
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
    ) -> None:
        self.genres = genres
        self.times = times
        self.clip = clip
        self.novelty = novelty

    def make_predictor(self, train: Ratings) -> BothSides:
        return BothSides(train, self.genres, self.times)

    def make_list_maker(self, train: Ratings) -> ListMaker:
        return ByBothSides(train, self.novelty)

    def refitted(self, train: Ratings) -> Self:
        other = super().refitted(train)
        if isinstance(self.predictor_, BothSides):
            other.predictor_ = replace(self.predictor_, train=train, given=self.predictor_.recipe)
        return other


@cached(3)
@one_blas_thread()
def _chosen(train: Ratings, content: bool, timed: bool) -> Recipe:
    usual = {side: usual_ridge(train, side) for side in SIDES}
    if len(train) < FEWEST_TO_VALIDATE:
        return Recipe(
            {side: USUAL_STEP * usual[side] for side in SIDES}, False, False, Blend.plain()
        )
    held = validation(train)
    queries, distances = Queries.of(held), np.log(RIDGE_STEPS / USUAL_STEP)
    own = np.array(leans(held.train, content).leans(queries))
    excess = held.actual - held.train.mean
    residuals = excess - own.sum(axis=0)

    @cache
    def offsets(side: Side, genres: bool, times: bool) -> Floats:
        one_side = InformedSide.of(held.train, side, usual[side], content, genres, times)
        ridges: Sequence[float] = list(usual[side] * RIDGE_STEPS)
        return one_side.offsets(queries, ridges, VALIDATION_TOLERANCE)[0]

    def helps(option: tuple[bool, bool], over: tuple[bool, bool]) -> bool:
        losses = [
            best_pair([offsets("item", *o)], [distances], residuals)[0] for o in (option, over)
        ]
        return losses[0] < losses[1]

    times = timed and helps((content, True), (content, False))
    genres = content and helps((True, times), (False, times))
    both = [offsets("item", genres, times), offsets("user", False, times)]
    _, lines, weights = best_pair(both, [distances] * 2, residuals)
    parts = np.vstack([own, both[0][lines[0]], both[1][lines[1]]])
    blend = Blend.fitted(np.r_[1, 1, weights], parts, _facts(held.train, queries), excess)
    held.release()
    ridges = {
        side: usual[side] * RIDGE_STEPS[line] for side, line in zip(SIDES, lines, strict=True)
    }
    return Recipe(ridges, genres, times, blend)


def _facts(train: Ratings, queries: Queries) -> Floats:
    known = reliability(train, queries)
    return np.array([known.user_thinness, known.item_thinness, known.user_spread])
