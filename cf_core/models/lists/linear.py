"""What the list scores of the neighborhood methods share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from cf_core.data.arrays import Floats, Ints
from cf_core.data.ratings import Ratings, Side
from cf_core.data.sparse import Sparse
from cf_core.explanation import Neighbors, Start, Terms
from cf_core.models.lists.trend import Scored
from cf_core.models.lists.weights import weights
from cf_core.models.queries import Cells, Queries


@dataclass(frozen=True, kw_only=True)
class Linear(Scored, ABC):
    """evidence = Σ link·W, over the user's items (item-based) or the item's raters (user-based)"""

    @abstractmethod
    def links(self, query: Queries) -> dict[Side, tuple[Ints, Floats]]:
        """For each side in use: the rows of the pair's pool that link to it, and those links."""

    def terms(self, query: Queries) -> Terms:
        maker, item = self.fitted(), query.items[0]
        prior = maker.prior()
        neighbors = []
        for side, (rows, links) in maker.links(query).items():
            ratings = query.seen_from(side).ratings_of(rows, self.train)
            links = links * maker.lift()[item] * prior.factors[item]
            neighbors.append(Neighbors(side, rows, ratings, weights(self.train).of(ratings), links))
        beta = maker.prior_weights(query.users.ratings(self.train))[0]
        name: Start = "recent liking" if maker.trend else "liking"
        start = {name: beta * prior.liking[item] * prior.factors[item]}
        return Terms(start, tuple(neighbors), rise=float(maker.lately.rise[item]))


def in_pool(links: Sparse, cell: Cells, train: Ratings) -> tuple[Ints, Floats]:
    """Those of one row's links that lead into the cell's pool, less a negative one to a dislike."""
    links = links.where(np.isin(links.indices, cell.pool(train).indices))
    disliked = weights(train).of(cell.ratings_of(links.indices, train)) < 0
    return links.where(~(disliked & (links.data < 0))).line(0)
