"""The list score of `knn`. Predicted ratings alone would fill a list with obscure items."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cf_core.caching import cached
from cf_core.data.arrays import Floats
from cf_core.data.ratings import Ratings, Side
from cf_core.data.sparse import Sparse
from cf_core.explanation import Neighbors, Terms
from cf_core.models.kernels import neighbors as kernels
from cf_core.models.lists.weights import Weights
from cf_core.models.parts import ListMaker, Shortcut
from cf_core.models.queries import Queries, Users
from cf_core.models.similarity import MEASURES, Similarity
from cf_core.models.view import View

MOST_NEIGHBORS = 1000  # More would amount to storing the similarity matrix.


@dataclass(frozen=True)
class ByNeighbors(ListMaker):
    """score = Σ s·W over a row's `list_k` most similar rows overall.

    Item-based: those of the item's k that the user rated. User-based: those of the user's k who
    rated the item.
    """

    train: Ratings
    side: Side
    list_similarity: str = "cosine"
    list_k: int | Literal["all"] = 40
    list_shrinkage: float = 0.0
    list_min_overlap: int = 1
    stands_in: bool = False

    def scores(self, users: Users) -> Floats:
        if self.side == "item":
            return product(self._weights.columns(users.newcomers).take(users.lines), self._table)
        links = self.similarities(users.newcomers).nearest(users.lines, self._k)
        return product(links, self._weights.rows())

    def terms(self, query: Queries) -> Terms:
        cell = query.seen_from(self.side)
        links = self.similarities(cell.new_rows).nearest(cell.rows, self._k)
        pool = self._weights.columns(cell.new_columns).take(cell.columns)
        rows, in_links, in_pool = np.intersect1d(links.indices, pool.indices, return_indices=True)
        ratings = cell.ratings_of(rows, self.train)
        return Terms(
            {}, Neighbors(self.side, rows, ratings, pool.data[in_pool], links.data[in_links])
        )

    def similarities(self, new_rows: Sparse | None = None) -> Similarity:
        return _similarity(self._weights, *self._measure, new_rows)

    def shortcuts(self) -> list[Shortcut]:
        return [Shortcut("neighbor lists")] if self.stands_in else []

    @property
    def _weights(self) -> View:
        return View(self.train, self.side, Weights.of(self.train))

    @property
    def _measure(self) -> tuple[str, float, int]:
        return self.list_similarity, self.list_shrinkage, self.list_min_overlap

    @property
    def _k(self) -> int:
        return MOST_NEIGHBORS if self.list_k == "all" else min(self.list_k, MOST_NEIGHBORS)

    @property
    def _table(self) -> Sparse:
        return _item_links(self.train, self._measure, self._k)


def product(left: Sparse, right: Sparse) -> Floats:
    out = np.zeros((left.height, right.width))
    kernels.sparse_product(left, right, out, -1)
    return out


def _similarity(
    view: View, measure: str, shrinkage: float, min_overlap: int, new_rows: Sparse | None = None
) -> Similarity:
    formula = MEASURES[measure].formula
    return Similarity(view, formula, new_rows, shrinkage=shrinkage, min_overlap=min_overlap)


@cached(2)
def _item_links(train: Ratings, measure: tuple[str, float, int], k: int) -> Sparse:
    """For each item, the items that have it among their k nearest."""
    similarity = _similarity(View(train, "item", Weights.of(train)), *measure)
    return similarity.nearest(np.arange(train.n_items), k).transposed()
