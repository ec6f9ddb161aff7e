"""The list score of `combined`."""

from dataclasses import dataclass, replace

from cf_core.data.arrays import Floats, Ints
from cf_core.data.ratings import SIDES, Side
from cf_core.data.sparse import Sparse
from cf_core.models.kernels.lists import Evidence
from cf_core.models.lists.learned import ByRegression, local_lift
from cf_core.models.lists.linear import Linear
from cf_core.models.lists.trend import NO_TREND
from cf_core.models.parts import Shortcut
from cf_core.models.queries import Queries, Users
from cf_core.models.search import Settings
from cf_core.models.similarity import Similarity


@dataclass(frozen=True, kw_only=True)
class ByBothSides(Linear):
    """The evidence is the mean of that of item-based and of user-based `learned`."""

    list_ridges: tuple[float | None, ...] | None = None

    fits = (*Linear.fits, "list_ridges")

    def evidence(self, users: Users) -> Evidence:
        by_item, by_user = (side.evidence(users) for side in self._sides)
        products = by_item.products[0], by_user.products[0]
        return by_item._replace(table=by_item.table + by_user.table, products=products)

    def lift(self) -> Floats:
        return super().lift() * local_lift(self.train) / 2

    def links(self, query: Queries) -> dict[Side, tuple[Ints, Floats]]:
        return self._sides[0].links(query) | self._sides[1].links(query)

    def fit_settings(self) -> Settings:
        ridges: Settings = {"list_ridges": tuple(side.fitted().list_ridge for side in self._sides)}
        return ridges | Linear.fit_settings(replace(self, **ridges))

    def costs(self, users: Users) -> Floats:
        return self._sides[0].costs(users) + self._sides[1].costs(users)

    def similarities(self, new_rows: Sparse | None = None) -> Similarity:
        return self._sides[0].similarities()

    def shortcuts(self) -> list[Shortcut]:
        return self._sides[0].shortcuts()

    @property
    def _sides(self) -> list[ByRegression]:
        shared: Settings = {"train": self.train, "novelty": self.novelty, **NO_TREND}
        ridges = zip(SIDES, self.list_ridges or (None, None), strict=True)
        return [ByRegression(side=side, list_ridge=ridge, **shared) for side, ridge in ridges]
