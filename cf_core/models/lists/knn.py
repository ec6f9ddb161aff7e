"""The list score of `knn`. Predicted ratings alone would fill a list with obscure items."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from cf_core.caching import cached, cached_large
from cf_core.data import Floats, Ints, Ratings, Side, Sparse
from cf_core.models.centers import View, transformed
from cf_core.models.kernels.lists import Evidence
from cf_core.models.limits import MOST_NEIGHBORS
from cf_core.models.lists.score import Linear, Weights, in_pool, typical_count, weights
from cf_core.models.queries import Queries, Users
from cf_core.models.similarity import MEASURES, Count, Similarity

# These did best on validation parts of 15 sets, dense and sparse, explicit and implicit.
LIST_NEIGHBORS = {"item": 50, "user": 100}
COLUMN_POWER = 0.25
LIFTS = {"item": (0.5, 0.2), "user": (0.05, -0.15)}  # The power on sparse and on crowded data
NORM_PRIOR = {"item": 1.0, "user": 0.4}  # Added to each squared norm


class Linker(ABC):
    """Gives each row links to a few others. It is a value, so its table can be cached."""

    side: Side
    k: int

    @abstractmethod
    def links(self, train: Ratings, targets: Ints, newcomers: Sparse | None) -> Sparse:
        """A line for each target."""

    def evidence(self, train: Ratings, users: Users, w: Weights) -> Evidence:
        """Σ link·W, as a product that touches only the items that the links reach."""
        if self.side == "item":
            return Evidence.product(w.apply(users.ratings(train), "user"), _item_links(train, self))
        links = self.links(train, users.lines, users.newcomers)
        return Evidence.product(links, transformed(train, "user", w))

    def costs(self, train: Ratings, users: Users) -> Floats:
        counts = (users.newcomers or train.by_user).counts[users.lines]
        if self.side == "item":
            return 5.0 * self.k * counts + 500
        compared = counts * typical_count(train, "item")
        return compared + 5.0 * self.k * typical_count(train, "user") + 500


@dataclass(frozen=True)
class Nearest(Linker):
    """link = the similarity to each of a row's `k` nearest, on W.

    Each column is first divided by the fourth root of its count, so that a user who rates
    everything, or an item that everyone has, makes nothing alike. User-based, opposites in taste
    are neighbors too, with a negative link, and the sizes of a user's links add up to 1.
    """

    side: Side
    similarity: str
    k: int
    shrinkage: float
    min_overlap: int

    def links(self, train: Ratings, targets: Ints, newcomers: Sparse | None) -> Sparse:
        by_users = self.side == "user"
        links = self.similarities(train, newcomers).nearest(targets, self.k, opposites=by_users)
        if by_users:
            scale = 1 / np.maximum(links.totals(np.abs(links.data)), 1e-300)
            return links.with_data(links.data * np.repeat(scale, links.counts))
        return links

    def similarities(self, train: Ratings, newcomers: Sparse | None) -> Similarity:
        powers = (COLUMN_POWER, 0) if self.side == "item" else (0, COLUMN_POWER)
        return Similarity(
            View(train, self.side, weights(train, *powers), newcomers),
            MEASURES[self.similarity].formula,
            NORM_PRIOR[self.side],
            self.shrinkage,
            self.min_overlap,
        )


@dataclass(frozen=True, kw_only=True)
class ByNeighbors(Linear):
    """The links are those of `Nearest`, each times (count / typical count) to a small power.

    Without that, they favor obscure items where data is sparse and bestsellers where it is crowded.
    """

    side: Side
    list_similarity: str
    list_k: Count
    list_shrinkage: float
    list_min_overlap: int

    def lift(self) -> Floats:
        return super().lift() * _lift(self.train, self.side)

    def evidence(self, users: Users) -> Evidence:
        return self._nearest.evidence(self.train, users, weights(self.train))

    def links(self, query: Queries) -> dict[Side, tuple[Ints, Floats]]:
        cell = query.seen_from(self.side)
        links = self._nearest.links(self.train, cell.rows, cell.newcomers)
        return {self.side: in_pool(links, cell, self.train)}

    def costs(self, users: Users) -> Floats:
        return self._nearest.costs(self.train, users)

    def similarities(self, newcomers: Sparse | None = None) -> Similarity:
        return self._nearest.similarities(self.train, newcomers)

    @property
    def _nearest(self) -> Nearest:
        k = MOST_NEIGHBORS if self.list_k == "all" else min(self.list_k, MOST_NEIGHBORS)
        return Nearest(
            self.side, self.list_similarity, k, self.list_shrinkage, self.list_min_overlap
        )


@cached
def _lift(train: Ratings, side: Side) -> Floats:
    """Data goes from sparse to crowded as two typical users go from sharing 2 items to 20."""
    per_item = typical_count(train, "item")
    shared = typical_count(train, "user") * per_item / train.n_users
    return (train.by_item.counts / per_item) ** np.interp(np.log10(shared / 2), (0, 1), LIFTS[side])


@cached_large
def _item_links(train: Ratings, linker: Linker) -> Sparse:
    """For each item, the items that have a link to it."""
    return linker.links(train, np.arange(train.n_items), None).transposed()
