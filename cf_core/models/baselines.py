"""Models without neighbors, which any method must beat to be worth its cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cf_core.data.ratings import Ratings
from cf_core.data.splitting import is_dated
from cf_core.errors import InputError
from cf_core.models.base import Model
from cf_core.models.centers import biases
from cf_core.models.lists.baselines import ByPopularity, ByRecentPopularity
from cf_core.models.parts import ListMaker, Predictor
from cf_core.models.queries import Estimates, Queries
from cf_core.models.search import Settings
from cf_core.models.settings import TwoParts, candidates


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


class Mean(Model):
    def make_predictor(self, train: Ratings) -> Predictor:
        return MeanRating(train)

    def make_list_maker(self, train: Ratings) -> None:
        """It has no view on order."""


@dataclass(eq=False, repr=False)
class Bias(TwoParts):
    reg_user: float | None = None
    reg_item: float | None = None

    def make_predictor(self, train: Ratings) -> Predictor:
        return self.part(BiasEstimate, train)

    def search_space(self, implicit: bool) -> dict[str, Sequence[Any]]:
        return candidates("reg_item", "reg_user")


class Popular(Model):
    def make_list_maker(self, train: Ratings) -> ListMaker:
        return ByPopularity(train)


@dataclass(eq=False, repr=False)
class Trending(TwoParts):
    half_life: float | None = None

    def make_list_maker(self, train: Ratings) -> ListMaker:
        if not is_dated(train):
            raise InputError(f"trending needs the time of each {train.noun}. Use popular.")
        return ByRecentPopularity(train, self.half_life)
