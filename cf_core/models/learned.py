"""Neighbors whose weights are solved together, so that repeated evidence counts once."""

import numpy as np

from cf_core.data.arrays import Ints
from cf_core.models.base import Estimates
from cf_core.models.grid import DENSE_LIMIT, Axis, Grid
from cf_core.models.kernels import neighbors as neighbor_kernels
from cf_core.models.lists.ease import (
    RegressionRanker,
    can_learn_lists,
    default_ridge,
    learned_items,
)
from cf_core.models.lists.ranking import LIST_NEIGHBORS, NeighborRanker, Ranker
from cf_core.models.measures import WEIGHT_COSINE, Measure, Similarity
from cf_core.models.neighborhood import Neighborhood, Weights
from cf_core.models.systems import Systems

RIDGE = 3.0
# User-based, a popular item's system spans most of the data. Past this Σ count² over users, each
# prediction is solved among its nearest neighbors only.
MOST_EXACT_WORK = 6e8
NEAREST_ON_LARGE_DATA = 60


class Learned(Neighborhood):
    """For a user's rated items I with residuals x (user-based is the transpose):

        K[i,j] = residual cosine + overlap / √((count_i + 3)·(count_j + 3))
        A = K + traits·T·Tᵀ
        (A[I,I] + ridge·Id)·α = x          prediction(j) = bias estimate + A[j,I]·α

    T holds two traits of each row, its bias and its popularity, so that a taste for good or for
    obscure items is learned too. The user's own ratings are left out of K and T. With a number for
    `k`, I is the k neighbors with the largest K. Left at None, `k` is all (see `neighbors_used`)
    and `ridge` is 3. Lists have their own score, with its own ridge; on implicit data there is
    nothing else, so `ridge` sets that.
    """

    center = "bias"
    implicit_settings = ("ridge",)

    def __init__(
        self,
        side: str = "item",
        *,
        ridge: float | None = None,
        caution: float = 16.0,
        traits: float = 1.0,
        k: int | str | None = None,
        clip: bool = True,
        reg_user: float = 5.0,
        reg_item: float = 5.0,
    ) -> None:
        self.side = side
        self.ridge = ridge
        self.caution = caution
        self.traits = traits
        self.k = k
        self.clip = clip
        self.reg_user = reg_user
        self.reg_item = reg_item

    def suits_implicit(self) -> bool:
        return True

    @property
    def neighbors_used(self) -> int | None:
        """The most neighbors that a prediction is solved among; None for all."""
        if self.k is not None:
            return None if self.k == "all" else int(self.k)
        rows = self.grid_.rows.profiles
        heavy = self.side == "user" and len(rows) > DENSE_LIMIT
        return (
            NEAREST_ON_LARGE_DATA if heavy and rows.counts @ rows.counts > MOST_EXACT_WORK else None
        )

    def limits(self, lists: bool = True) -> list[str]:
        train, notes = self._train, []
        if self.k is None and self.neighbors_used and not train.implicit:
            notes.append(
                "On data this large, user-based learned weights are solved among each "
                f"prediction's {self.neighbors_used} nearest users."
            )
        if lists and not can_learn_lists(train):
            notes.append(
                "The ratings spread over too many items to learn list weights, so lists use "
                "nearest neighbors."
            )
        elif lists and (among := len(learned_items(train))) < train.n_items:
            notes.append(
                f"Learned lists are drawn from the {among:,} most-rated of {train.n_items:,} items."
            )
        return notes

    def similarity_(self, targets: Grid | None = None) -> Similarity:
        kernel = Measure("Learned kernel", "bias", neighbor_kernels.LEARNED, self.caution)
        return Similarity(WEIGHT_COSINE if self._train.implicit else kernel, self.grid_, targets)

    def _estimate(self, axis: Axis, users: Ints, items: Ints) -> Estimates:
        known = (users >= 0) & (items >= 0)
        ratings, neighbors = (
            self._bias_estimate(axis, users, items),
            np.zeros(len(users), dtype=int),
        )
        systems = Systems(self, axis, users[known], items[known])
        offsets, neighbors[known] = systems.predict(self.ridge or RIDGE)
        ratings[known] += offsets
        return Estimates(self._clipped(ratings), neighbors, neighbors == 0)

    def _weights(self, axis: Axis, user: int, item: int) -> Weights:
        systems = Systems(self, axis, np.array([user]), np.array([item]))
        return Weights(self._bias_terms(axis, user, item), *systems.weights(self.ridge or RIDGE))

    def _ranker(self, axis: Axis, users: Ints) -> Ranker:
        if not can_learn_lists(self.train_):
            return NeighborRanker(self.grid_, axis, users, WEIGHT_COSINE, LIST_NEIGHBORS)
        chosen = self.ridge if self.train_.implicit else None
        return RegressionRanker(self.grid_, axis, chosen or default_ridge(self.train_, self.side))
