"""Lists with no score of their own."""

from dataclasses import dataclass

import numpy as np

from cf_core.data.arrays import Floats
from cf_core.data.ratings import Ratings
from cf_core.explanation import Terms
from cf_core.models.parts import ListMaker, Predictor
from cf_core.models.queries import Queries, Users


@dataclass(frozen=True)
class ByPopularity(ListMaker):
    """score = the item's number of ratings"""

    train: Ratings

    def scores(self, users: Users) -> Floats:
        return np.tile(self.train.by_item.counts.astype(float), (len(users), 1))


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
