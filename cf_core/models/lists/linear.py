"""What the list scores of the neighborhood methods share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cf_core.caching import cached
from cf_core.data.arrays import Floats, Ints
from cf_core.data.ratings import Ratings, Side
from cf_core.data.sparse import Sparse, unsigned
from cf_core.explanation import Neighbors, Terms
from cf_core.models.kernels.lists import Evidence, Prior
from cf_core.models.lists.weights import typical_count, weights
from cf_core.models.parts import ListMaker
from cf_core.models.queries import Cells, Queries, Users

NOVELTY = 0.2
PRIOR_WEIGHT = 0.05


@dataclass(frozen=True)
class Linear(ListMaker, ABC):
    """score = (lift·Σ link·W + β·liking) / (count / typical count)^novelty

    The sum is over the user's items (item-based) or the item's raters (user-based); subclasses say
    what the links are. An item's `liking` is its mean W over all users, and is all that someone
    with no ratings gets. β is 0.05, plus the fourth power of the negative share of the user's W:
    dislikes say what to avoid, but not what to offer.

    Links favor obscure items where the data is sparse, and bestsellers where it is crowded. The
    lift, (count / typical count)^power, evens that out: `lifts` has the power for either case.
    """

    train: Ratings
    side: Side
    novelty: float

    lifts: ClassVar[Mapping[str, tuple[float, float]]]

    @abstractmethod
    def evidence(self, users: Users) -> Evidence:
        """Σ link·W for every item."""

    @abstractmethod
    def links(self, query: Queries) -> tuple[Ints, Floats]:
        """The rows of the pair's pool that have a link to it, and those links."""

    def scores(self, users: Users) -> Evidence:
        return self.evidence(users)._replace(lift=_lift(self.train, self.lifts[self.side]))

    def terms(self, query: Queries) -> Terms:
        prior, item = self.prior(), query.items[0]
        beta = self.prior_weights(query.users.ratings(self.train))[0]
        rows, links = self.links(query)
        ratings = query.seen_from(self.side).ratings_of(rows, self.train)
        neighbors = Neighbors(
            side=self.side,
            codes=rows,
            ratings=ratings,
            deviations=weights(self.train).of(ratings),
            weights=links * _lift(self.train, self.lifts[self.side])[item] * prior.factors[item],
        )
        return Terms({"liking": beta * prior.liking[item] * prior.factors[item]}, (neighbors,))

    def prior(self) -> Prior:
        return _prior(self.train, self.novelty)

    def prior_weights(self, ratings: Sparse) -> Floats:
        w = weights(self.train).of(ratings.data)
        negative = ratings.totals(-w.clip(max=0)) / np.maximum(ratings.totals(np.abs(w)), 1e-9)
        return PRIOR_WEIGHT + negative**4


def in_pool(links: Sparse, cell: Cells, train: Ratings) -> tuple[Ints, Floats]:
    """Those of one row's links that lead into the cell's pool, less a negative one to a dislike."""
    links = links.where(np.isin(links.indices, cell.pool(train).indices))
    disliked = weights(train).of(cell.ratings_of(links.indices, train)) < 0
    return links.where(~(disliked & (links.data < 0))).line(0)


@cached(4)
def _prior(train: Ratings, novelty: float) -> Prior:
    items = train.by_item
    liking = _liking(train)
    factors = (items.counts / typical_count(train, "item")) ** -float(novelty)
    return Prior(
        liking, factors, unsigned(np.argsort(-(liking * factors).round(12), kind="stable"))
    )


@cached(4)
def _lift(train: Ratings, powers: tuple[float, float]) -> Floats:
    """Data goes from sparse to crowded as two typical users go from sharing 2 items to 20."""
    per_item = typical_count(train, "item")
    shared = typical_count(train, "user") * per_item / train.n_users
    return (train.by_item.counts / per_item) ** np.interp(np.log10(shared / 2), (0, 1), powers)


@cached()
def _liking(train: Ratings) -> Floats:
    return train.by_item.totals(weights(train).of(train.by_item.data)) / train.n_users
