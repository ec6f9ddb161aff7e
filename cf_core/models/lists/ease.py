"""The list score of `learned`: EASE (Steck, 2019), for both sides."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from cf_core.caching import cached
from cf_core.data.arrays import Floats, Ints
from cf_core.data.ratings import Ratings, Side
from cf_core.data.sparse import Sparse, unsigned
from cf_core.explanation import Neighbors, Terms
from cf_core.models.kernels import neighbors as kernels
from cf_core.models.lists.neighbors import ByNeighbors, product
from cf_core.models.lists.weights import Weights
from cf_core.models.parts import ListMaker, Shortcut
from cf_core.models.queries import Queries, Users
from cf_core.models.similarity import Similarity
from cf_core.models.view import DENSE_LIMIT
from cf_core.parallel import in_chunks, progress, report

RIDGE = 100.0
SMALLEST_SHARE = 0.8
BLOCK = 1_000_000  # So many ratings stay in the processor's cache.


def learned_lists(train: Ratings, side: Side, ridge: float | None) -> ListMaker:
    """EASE, unless the items that it can learn hold too few of the ratings."""
    counts = train.by_item.counts
    if counts[learned_items(train)].sum() < SMALLEST_SHARE * len(train):
        return ByNeighbors(train, side, stands_in=True)
    # User-based, a ridge far below the items' counts fills lists with obscure items.
    typical = float(counts @ counts) / len(train)
    usual = RIDGE if side == "item" else max(RIDGE, 5 * (typical - 130))
    return ByRegression(train, side, ridge or usual)


def learned_items(train: Ratings) -> Ints:
    """All items; or, when both axes pass `DENSE_LIMIT`, the most-rated ones."""
    if min(train.n_users, train.n_items) <= DENSE_LIMIT:
        return np.arange(train.n_items)
    return np.sort(train.most_rated("item")[:DENSE_LIMIT])


@dataclass(frozen=True)
class ByRegression(ListMaker):
    """Each row of W is regressed on all the others, with a ridge.

    Both sides follow from P. With w the user's line of W, item j scores w[j] − (w·P)[j] / d, where
    d is P[j, j] item-based, and user-based (1 − w·P·w) / ridge, or 1 / ridge for a newcomer.
    """

    train: Ratings
    side: Side
    list_ridge: float

    def scores(self, users: Users) -> Floats:
        own, mixed, divisor = self._regress(users)
        own -= mixed / divisor
        if own.shape[1] == self.train.n_items:
            return own
        scores = np.zeros((len(users), self.train.n_items))
        scores[:, self._precision.items] = own
        return scores

    def terms(self, query: Queries) -> Terms:
        cell, precision = query.seen_from(self.side), self._precision
        pool = cell.pool(self.train)
        if cell.new_rows is None:
            pool = pool.where(pool.indices != cell.rows[0])
        place = precision.places[query.items[0]]
        if place < 0:
            pool, links = pool.where(np.zeros(len(pool.data), dtype=bool)), np.empty(0)
        elif self.side == "item":
            pool = pool.where(precision.places[pool.indices] >= 0)
            column = precision.times(Sparse.from_counts([1], [place], [1], len(precision.items)))[0]
            links = -column[precision.places[pool.indices]] / precision.diagonal[place]
        else:
            _, mixed, divisor = self._regress(query.users)
            raters = self._lines(Users(pool.indices)).to_scipy()
            links = raters @ mixed[0] / (divisor[0, 0] * self.list_ridge)
        weights = Weights.of(self.train).apply(pool, "user").data
        return Terms(
            {}, Neighbors(self.side, pool.indices, pool.data, deviations=weights, weights=links)
        )

    def similarities(self, new_rows: Sparse | None = None) -> Similarity:
        return ByNeighbors(self.train, self.side).similarities(new_rows)

    def shortcuts(self) -> list[Shortcut]:
        learned = len(learned_items(self.train))
        return [Shortcut("most-rated items", learned)] if learned < self.train.n_items else []

    @property
    def _precision(self) -> "Precision":
        return _precision(self.train, self.list_ridge)

    def _lines(self, users: Users) -> Sparse:
        weights = Weights.of(self.train).apply(users.ratings(self.train), "user")
        return _narrow(weights, self._precision.places)

    def _regress(self, users: Users) -> tuple[Floats, Floats, Floats]:
        """w, w·P and d."""
        lines = self._lines(users)
        own, mixed = lines.to_scipy().toarray(), self._precision.times(lines)
        if self.side == "item":
            return own, mixed, self._precision.diagonal
        explained = (own * mixed).sum(axis=1, keepdims=True) * (users.newcomers is None)
        return own, mixed, (1 - explained) / self.list_ridge


class Precision:
    """P = (WᵀW + ridge·Id)⁻¹ over the learned items, from one dense inverse on the smaller axis.

    With fewer users than items, P = (Id − Wᵀ·(WWᵀ + ridge·Id)⁻¹·W) / ridge.
    """

    def __init__(self, train: Ratings, ridge: float) -> None:
        self.ridge, self.items, self.places = ridge, learned_items(train), _places(train)
        self.by_item = None
        if train.n_users < len(self.items):
            self.by_item = Weights.of(train).apply(train.by_item, "item")
        gram = _gram(train).copy()
        gram[np.diag_indices(len(gram))] += ridge
        factor = lapack.dpotrf(gram.T, overwrite_a=True)[0]
        self.inverse = lapack.dpotri(factor, overwrite_c=True)[0].T
        for row in range(len(gram)):  # LAPACK fills one triangle.
            self.inverse[:row, row] = self.inverse[row, :row]
        self.diagonal = self._diagonal(self.by_item) if self.by_item else self.inverse.diagonal()

    def times(self, lines: Sparse) -> Floats:
        """lines·P."""
        if self.by_item is None:
            return np.asarray(lines.to_scipy() @ self.inverse)
        mixed = product(lines, self.by_item) @ self.inverse
        explained = (self.by_item.to_scipy() @ mixed.T).T
        return np.asarray((lines.to_scipy().toarray() - explained) / self.ridge)

    def _diagonal(self, by_item: Sparse) -> Floats:
        def work(part: slice) -> Floats:
            chunk = by_item.take(self.items[part]).to_scipy()
            return np.asarray(chunk.multiply(chunk @ self.inverse).sum(axis=1))

        costs = np.full(len(self.items), len(self.inverse))
        explained = in_chunks("Learning list weights", work, costs, longest=2_000_000)
        return (1 - np.concatenate(explained)) / self.ridge


@cached(2)
def _precision(train: Ratings, ridge: float) -> Precision:
    return Precision(train, ridge)


def _places(train: Ratings) -> Ints:
    """Each item's position among the learned ones, or -1."""
    items, places = learned_items(train), np.full(train.n_items, -1, dtype=np.int32)
    places[items] = np.arange(len(items))
    return places


def _narrow(lines: Sparse, places: Ints) -> Sparse:
    """Lines over all items as lines over the learned ones."""
    if places.min() >= 0:
        return lines
    found = places[lines.indices]
    return lines._replace(indices=unsigned(found), width=int(places.max()) + 1).where(found >= 0)


@cached()
def _gram(train: Ratings) -> Floats:
    """The lower triangle of WᵀW (or WWᵀ), added up over blocks of the larger axis."""
    size, places = min(train.n_users, len(learned_items(train))), _places(train)
    larger: Side = "user" if size == len(learned_items(train)) else "item"
    gram, height = np.zeros((size, size)), train.by(larger).height
    blocks = np.array_split(np.arange(height), min(len(train) // BLOCK + 1, height))
    for done, block in enumerate(blocks):
        report("Learning list weights", done / len(blocks))
        lines = Weights.of(train).apply(train.by(larger).take(block), larger)
        with progress(None):
            _add_products(_narrow(lines, places) if larger == "user" else lines, gram)
    return gram


def _add_products(lines: Sparse, gram: Floats) -> None:
    across = lines.transposed()

    def work(part: slice) -> None:
        some = across._replace(indptr=across.indptr[part.start : part.stop + 1])
        kernels.sparse_product(some, lines, gram[part], part.start)

    reach = len(lines.data) / lines.height * np.linspace(0.1, 1, len(gram))
    in_chunks("Learning list weights", work, across.counts * reach)
