"""The method `learned`: ratings and lists from weights that are solved together."""

from collections.abc import Sequence
from typing import Any, Literal

from cf_core.data.ratings import Ratings, Side
from cf_core.models.lists.regression import ByRegression
from cf_core.models.lists.trend import NOVELTY
from cf_core.models.neighborhood import Neighborhood
from cf_core.models.parts import ListMaker
from cf_core.models.regression import KernelRegression
from cf_core.models.settings import candidates
from cf_core.models.solving import TABLE_LIMIT

# User-based, a popular item's system spans most of the data. Past this Σ count² over users, each
# prediction is solved among its nearest neighbors only.
MOST_EXACT_WORK = 6e8
NEAREST_ON_LARGE_DATA = 60
CAUTION = 16.0
TRAITS = {"item": 1.5, "user": 0.4}  # An item's quality and fame say more than a user's.


def forced_k(train: Ratings, side: Side) -> int | None:
    counts = train.by_user.counts
    too_large = train.n_users > TABLE_LIMIT and counts @ counts > MOST_EXACT_WORK
    return NEAREST_ON_LARGE_DATA if side == "user" and too_large else None


class Learned(Neighborhood):
    """Ratings by `KernelRegression`, and lists `ByRegression`, with `list_ridge` and `novelty`.

    Left at None, `k` is all unless the data is too large, and the other settings are fitted.
    """

    def __init__(
        self,
        side: Side = "item",
        *,
        ridge: float | None = None,
        caution: float = CAUTION,
        traits: float | None = None,
        k: int | Literal["all"] | None = None,
        clip: bool = True,
        reg_user: float | None = None,
        reg_item: float | None = None,
        list_ridge: float | None = None,
        novelty: float = NOVELTY,
        trend: float | None = None,
        half_life: float | None = None,
        list_liking: float | None = None,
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
        self.trend = trend
        self.half_life = half_life
        self.list_liking = list_liking

    def make_predictor(self, train: Ratings) -> KernelRegression:
        forced = forced_k(train, self.side)
        return KernelRegression(
            train=train,
            side=self.side,
            ridge=self.ridge,
            caution=self.caution,
            traits=TRAITS[self.side] if self.traits is None else self.traits,
            k=self.k or forced or "all",
            reg_user=self.reg_user,
            reg_item=self.reg_item,
            k_is_forced=bool(forced and not self.k),
        )

    def make_list_maker(self, train: Ratings) -> ListMaker:
        return ByRegression(
            train=train, side=self.side, list_ridge=self.list_ridge, **self.score_settings()
        )

    def search_space(self, implicit: bool) -> dict[str, Sequence[Any]]:
        return candidates("list_ridge") if implicit else candidates("ridge", "traits", "list_ridge")
