"""The method `learned`: ratings and lists from weights that are solved together."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from cf_core.data.ratings import Ratings, Side, other_side
from cf_core.models.lists.linear import NOVELTY
from cf_core.models.lists.regression import ByRegression, usual_list_ridge
from cf_core.models.lists.weights import typical_count
from cf_core.models.neighborhood import Neighborhood
from cf_core.models.parts import ListMaker
from cf_core.models.regression import KernelRegression
from cf_core.models.settings import candidates
from cf_core.models.solving import TABLE_LIMIT

# User-based, a popular item's system spans most of the data. Past this Σ count² over users, each
# prediction is solved among its nearest neighbors only.
MOST_EXACT_WORK = 6e8
NEAREST_ON_LARGE_DATA = 60


def usual_ridge(train: Ratings, side: Side) -> float:
    """Well-known rows need less, as their similarities are sure; large systems need more."""
    crowding = (typical_count(train, other_side(side)) + 300) / (typical_count(train, side) + 100)
    ridge = np.exp(np.interp(np.log(crowding), np.log([0.8, 1.5, 6, 100]), np.log([1, 3, 3, 25])))
    return float(f"{ridge:.2g}")


def forced_k(train: Ratings, side: Side) -> int | None:
    counts = train.by_user.counts
    too_large = train.n_users > TABLE_LIMIT and counts @ counts > MOST_EXACT_WORK
    return NEAREST_ON_LARGE_DATA if side == "user" and too_large else None


class Learned(Neighborhood):
    """Ratings by `KernelRegression`, and lists `ByRegression`, with `list_ridge` and `novelty`.

    Left at None, the ridges follow the density, and `k` is all unless the data is too large.
    """

    def __init__(
        self,
        side: Side = "item",
        *,
        ridge: float | None = None,
        caution: float = 16.0,
        traits: float = 1.0,
        k: int | Literal["all"] | None = None,
        clip: bool = True,
        reg_user: float = 5.0,
        reg_item: float = 5.0,
        list_ridge: float | None = None,
        novelty: float = NOVELTY,
    ) -> None:
        self.side = side
        self.ridge = ridge
        self.caution = caution
        self.traits = traits
        self.k = k
        self.clip = clip
        self.reg_user = reg_user
        self.reg_item = reg_item
        self.list_ridge = list_ridge
        self.novelty = novelty

    def make_predictor(self, train: Ratings) -> KernelRegression:
        forced = forced_k(train, self.side)
        return KernelRegression(
            train=train,
            side=self.side,
            ridge=self.ridge or usual_ridge(train, self.side),
            caution=self.caution,
            traits=self.traits,
            k=self.k or forced or "all",
            reg_user=self.reg_user,
            reg_item=self.reg_item,
            k_is_forced=bool(forced and not self.k),
        )

    def make_list_maker(self, train: Ratings) -> ListMaker:
        ridge = self.list_ridge or usual_list_ridge(train, self.side)
        return ByRegression(train, self.side, self.novelty, ridge)

    def search_space(self, implicit: bool) -> dict[str, Sequence[Any]]:
        if implicit:
            return candidates("list_ridge")
        return candidates("ridge", "traits", "reg_item", "reg_user", "list_ridge")
