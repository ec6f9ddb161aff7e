"""The list score of `combined`."""

from dataclasses import dataclass

import numpy as np

from cf_core.data.arrays import Floats
from cf_core.data.ratings import SIDES, Ratings
from cf_core.data.sparse import Sparse
from cf_core.explanation import Terms
from cf_core.models.kernels.lists import Evidence, Prior, Product
from cf_core.models.lists.regression import ByRegression, usual_list_ridge
from cf_core.models.parts import ListMaker, Shortcut
from cf_core.models.queries import Queries, Users
from cf_core.models.similarity import Similarity

SHARES = np.array([0.6, 0.4])


@dataclass(frozen=True)
class ByBothSides(ListMaker):
    """score = 0.6·the item-based score of `learned` + 0.4·its user-based score"""

    train: Ratings
    novelty: float

    def scores(self, users: Users) -> Evidence:
        by_item, by_user = (side.scores(users) for side in self._sides)
        products = (
            _scaled(by_item.products[0], SHARES[0]),
            _scaled(by_user.products[0], SHARES[1]),
        )
        table = SHARES[0] * by_item.table + SHARES[1] * by_user.table
        return by_item._replace(table=table, products=products)

    def terms(self, query: Queries) -> Terms:
        sides = [side.terms(query) for side in self._sides]
        return Terms.joined(sides[0].start, sides, SHARES)

    def prior(self) -> Prior:
        return self._sides[0].prior()

    def prior_weights(self, ratings: Sparse) -> Floats:
        return self._sides[0].prior_weights(ratings)

    def costs(self, users: Users) -> Floats:
        return self._sides[0].costs(users) + self._sides[1].costs(users)

    def similarities(self, new_rows: Sparse | None = None) -> Similarity:
        return self._sides[0].similarities()

    def shortcuts(self) -> list[Shortcut]:
        return self._sides[0].shortcuts()

    @property
    def _sides(self) -> list[ByRegression]:
        train = self.train
        return [ByRegression(train, s, self.novelty, usual_list_ridge(train, s)) for s in SIDES]


def _scaled(product: Product, share: float) -> Product:
    return product._replace(left=product.left.with_data(share * product.left.data))
