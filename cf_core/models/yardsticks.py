"""Models without neighbors, which any method must beat to be worth its cost."""

import numpy as np

from cf_core.data.arrays import Ints
from cf_core.errors import InputError
from cf_core.models.base import Estimates, Model
from cf_core.models.grid import Axis
from cf_core.models.lists.ranking import Scorer


class Mean(Model):
    """Predicts the training mean μ. It has no view on order, so its lists are `popular`'s."""

    makes_lists = False

    def _estimate(self, axis: Axis, users: Ints, items: Ints) -> Estimates:
        none = np.zeros(len(users), dtype=int)
        return Estimates(none + self.train_.mean, none, none > 0)

    def _scorer(self, axis: Axis, users: Ints) -> Scorer:
        return Scorer(lambda codes: np.zeros((len(codes), self.train_.n_items)))


class Bias(Model):
    """Predicts μ + b_user + b_item, and ranks by that."""

    def __init__(self, reg_user: float = 5.0, reg_item: float = 5.0) -> None:
        self.reg_user = reg_user
        self.reg_item = reg_item

    def _estimate(self, axis: Axis, users: Ints, items: Ints) -> Estimates:
        ratings = self._bias_estimate(axis, users, items).clip(*self.train_.scale)
        return Estimates(ratings, np.zeros(len(users), dtype=int), (users < 0) | (items < 0))

    def _scorer(self, axis: Axis, users: Ints) -> Scorer:
        return self._prediction_scorer(axis)


class Popular(Model):
    """Ranks by number of ratings."""

    predicts_ratings = False

    def suits_implicit(self) -> bool:
        return True

    def _estimate(self, axis: Axis, users: Ints, items: Ints) -> Estimates:
        raise InputError("popular only ranks items. To predict ratings, choose another model.")

    def _scorer(self, axis: Axis, users: Ints) -> Scorer:
        counts = self.train_.by_item.counts.astype(float)
        return Scorer(lambda codes: np.tile(counts, (len(codes), 1)))
