"""Models without neighbors, which any method must beat to be worth its cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cf_core.data import Floats, Ratings, Sparse
from cf_core.data.splitting import is_dated
from cf_core.errors import InputError
from cf_core.models.base import Model
from cf_core.models.centers import biases
from cf_core.models.kernels.lists import Evidence, Prior
from cf_core.models.lists.score import best_half_life, recent
from cf_core.models.parts import ListMaker, Predictor, in_order
from cf_core.models.queries import Estimates, Queries, Users
from cf_core.models.search import Settings
from cf_core.models.settings import BuiltIn, candidates


@dataclass(frozen=True)
class MeanRating(Predictor):
    """prediction = μ"""

    train: Ratings

    def predict(self, queries: Queries) -> Estimates:
        return Estimates.plain(np.full(len(queries), self.train.mean))


@dataclass(frozen=True)
class BiasEstimate(Predictor):
    """prediction = μ + b_user + b_item"""

    train: Ratings
    reg_user: float | None
    reg_item: float | None

    fits = ("reg_user", "reg_item")

    def fit_settings(self) -> Settings:
        center = biases(self.train, self.reg_user, self.reg_item)
        return {"reg_user": center.reg_user, "reg_item": center.reg_item}

    def predict(self, queries: Queries) -> Estimates:
        center = biases(self.train, self.reg_user, self.reg_item)
        return Estimates.plain(center.at(queries), fallbacks=~queries.known)


@dataclass(frozen=True)
class ByPopularity(ListMaker):
    """score = the item's number of ratings"""

    train: Ratings

    def scores(self, users: Users) -> Evidence:
        return Evidence.nothing(len(users), self.train.n_items)

    def prior(self) -> Prior:
        return in_order(self.train.by_item.counts.astype(float), np.ones(self.train.n_items))

    def prior_weights(self, ratings: Sparse) -> Floats:
        return np.ones(ratings.height)

    def costs(self, users: Users) -> Floats:
        return np.full(len(users), 500.0)


@dataclass(frozen=True)
class ByRecentPopularity(ByPopularity):
    """score = the item's count in `Recent`. Left at None, the `half_life` is fitted."""

    half_life: float | None

    fits = ("half_life",)

    def prior(self) -> Prior:
        return in_order(recent(self.train, self.half_life).counts, np.ones(self.train.n_items))

    def fit_settings(self) -> Settings:
        return {"half_life": best_half_life(self.train)}


@dataclass(frozen=True)
class ByHabit(ByPopularity):
    """With `repeats`, a user's own items come before all others, by how often and how lately."""

    habit_weight = 1e6


class Mean(Model):
    def make_predictor(self, train: Ratings) -> Predictor:
        return MeanRating(train)

    def make_list_maker(self, train: Ratings) -> None:
        """It has no view on order."""


@dataclass(eq=False, repr=False)
class Bias(BuiltIn):
    reg_user: float | None = None
    reg_item: float | None = None

    def make_predictor(self, train: Ratings) -> Predictor:
        return self.with_own_settings(BiasEstimate, train)

    def search_space(self, implicit: bool) -> dict[str, Sequence[Any]]:
        return candidates("reg_item", "reg_user")


class Popular(Model):
    def make_list_maker(self, train: Ratings) -> ListMaker:
        return ByPopularity(train)


class Usual(Model):
    def make_list_maker(self, train: Ratings) -> ListMaker:
        return ByHabit(train)


@dataclass(eq=False, repr=False)
class Trending(BuiltIn):
    half_life: float | None = None

    def make_list_maker(self, train: Ratings) -> ListMaker:
        if not is_dated(train):
            raise InputError(f"trending needs the time of each {train.noun}. Use popular.")
        return ByRecentPopularity(train, self.half_life)
