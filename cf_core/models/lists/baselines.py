"""Lists with no score of their own."""

from dataclasses import dataclass

import numpy as np

from cf_core.data.arrays import Floats
from cf_core.data.ratings import Ratings
from cf_core.data.sparse import Sparse
from cf_core.explanation import Terms
from cf_core.models.kernels.lists import Evidence, Prior
from cf_core.models.lists.top import in_order
from cf_core.models.lists.trend import best_half_life, recent
from cf_core.models.parts import ListMaker, Predictor
from cf_core.models.queries import Queries, Users
from cf_core.models.search import Settings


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
class NoView(ListMaker):
    """Every place is filled with popular items."""

    train: Ratings

    def scores(self, users: Users) -> Floats:
        return np.full((len(users), self.train.n_items), np.nan)


@dataclass(frozen=True)
class ByPrediction(ListMaker):
    """score = the predicted rating, before clipping, which would make the best ones tie"""

    train: Ratings
    predictor: Predictor

    def scores(self, users: Users) -> Floats:
        items = np.arange(self.train.n_items)
        lines = np.tile(np.arange(len(users)), len(items))
        estimates = self.predictor.predict(Queries(users[lines], np.repeat(items, len(users))))
        scores = np.where(estimates.fallbacks & (estimates.ratings == 0), np.nan, estimates.ratings)
        return scores.reshape(len(items), len(users)).T

    def terms(self, query: Queries) -> Terms:
        return self.predictor.terms(query)
