"""The list score of `learned`: EASE (Steck, 2019), for both sides."""

import numpy as np
from scipy.linalg import lapack

from cf_core.data.arrays import Floats, Ints, Sparse, unsigned
from cf_core.data.profiles import as_matrix, transposed
from cf_core.data.ratings import Ratings
from cf_core.models.grid import DENSE_LIMIT, Axis, Grid, weights
from cf_core.models.kernels import neighbors as kernels
from cf_core.models.lists.ranking import Reasons, product
from cf_core.parallel import in_chunks, progress, report

RIDGE = 100.0
SMALLEST_SHARE = 0.8
BLOCK = 1_000_000  # So many ratings stay in the processor's cache.


def default_ridge(train: Ratings, side: str) -> float:
    """100; but user-based, a ridge far below the items' counts fills lists with obscure items."""
    counts = train.by_item.counts
    typical = float(counts @ counts) / len(train)
    return RIDGE if side == "item" else max(RIDGE, 5 * (typical - 130))


def learned_items(train: Ratings) -> Ints:
    """All items; or, when both axes pass `DENSE_LIMIT`, the most-rated ones."""
    if min(train.n_users, train.n_items) <= DENSE_LIMIT:
        return np.arange(train.n_items)
    return np.sort(train.by_item.most_rated()[:DENSE_LIMIT])


def can_learn_lists(train: Ratings) -> bool:
    """Whether the learned items hold enough of the ratings for lists to be drawn from them."""
    return bool(train.by_item.counts[learned_items(train)].sum() >= SMALLEST_SHARE * len(train))


class Precision:
    """P = (WᵀW + ridge·Id)⁻¹ over the learned items, from one dense inverse on the smaller axis.

    With fewer users than items, P = (Id − Wᵀ·(WWᵀ + ridge·Id)⁻¹·W) / ridge.
    """

    def __init__(self, train: Ratings, ridge: float) -> None:
        self.ridge, self.items = ridge, learned_items(train)
        self.places = np.full(train.n_items, -1, dtype=np.int32)
        self.places[self.items] = np.arange(len(self.items))
        self.by_item = (
            weights(train.by_item.lines, train) if train.n_users < len(self.items) else None
        )
        gram = train.dense_memo.get("gram", lambda: self._gram(train)).copy()
        gram[np.diag_indices(len(gram))] += ridge
        factor = lapack.dpotrf(gram.T, overwrite_a=True)[0]
        self.inverse = lapack.dpotri(factor, overwrite_c=True)[0].T
        for row in range(len(gram)):  # LAPACK fills one triangle.
            self.inverse[:row, row] = self.inverse[row, :row]
        self.diagonal = (
            self.inverse.diagonal() if self.by_item is None else self._diagonal(self.by_item)
        )

    def narrow(self, lines: Sparse) -> Sparse:
        """Lines over all items as lines over the learned ones."""
        if len(self.items) == len(self.places):
            return lines
        places = self.places[lines.others]
        return lines._replace(others=places.view(np.uint32)).where(places >= 0)

    def times(self, lines: Sparse) -> Floats:
        """lines·P."""
        matrix = as_matrix(lines, len(self.items))
        if self.by_item is None:
            return np.asarray(matrix @ self.inverse)
        mixed = product(lines, self.by_item, len(self.inverse)) @ self.inverse
        explained = (as_matrix(self.by_item, len(self.inverse)) @ mixed.T).T
        return np.asarray((matrix.toarray() - explained) / self.ridge)

    def _gram(self, train: Ratings) -> Floats:
        """The lower triangle of WᵀW (or WWᵀ), added up over blocks of the larger axis."""
        over_users = self.by_item is None
        larger = train.by_user if over_users else train.by_item
        size = len(self.items) if over_users else train.n_users
        gram = np.zeros((size, size))
        blocks = np.array_split(np.arange(len(larger)), min(len(train) // BLOCK + 1, len(larger)))
        for done, block in enumerate(blocks):
            report("Learning list weights", done / len(blocks))
            lines = weights(larger.lines.take(block), train)
            with progress(None):
                _add_products(self.narrow(lines) if over_users else lines, gram)
        return gram

    def _diagonal(self, by_item: Sparse) -> Floats:
        def work(part: slice) -> Floats:
            chunk = as_matrix(by_item.take(self.items[part]), len(self.inverse))
            return np.asarray(chunk.multiply(chunk @ self.inverse).sum(axis=1))

        costs = np.full(len(self.items), len(self.inverse))
        explained = in_chunks("Learning list weights", work, costs, longest=2_000_000)
        return (1 - np.concatenate(explained)) / self.ridge


def _add_products(lines: Sparse, gram: Floats) -> None:
    across = transposed(lines, len(gram))

    def work(part: slice) -> None:
        some = across._replace(starts=across.starts[part.start : part.stop + 1])
        kernels.sparse_product(some, lines, gram[part], part.start)

    reach = len(lines.values) / (len(lines.starts) - 1) * np.linspace(0.1, 1, len(gram))
    in_chunks("Learning list weights", work, np.diff(across.starts) * reach)


class RegressionRanker:
    """Each row of W is regressed on all the others, with a ridge.

    Both sides follow from P. With w the user's line of W, item j scores w[j] − (w·P)[j] / d, where
    d is P[j, j] item-based, and user-based (1 − w·P·w) / ridge, or 1 / ridge for a newcomer.
    """

    def __init__(self, grid: Grid, users: Axis, ridge: float) -> None:
        self.train = train = grid.train
        self.side, self.users, self.known = grid.side, users, users.profiles is train.by_user
        self.precision = train.dense_memo.get(("precision", ridge), lambda: Precision(train, ridge))

    def scores(self, codes: Ints) -> Floats:
        own, mixed, divisor = self._regress(codes)
        own -= mixed / divisor
        if own.shape[1] == self.train.n_items:
            return own
        scores = np.zeros((len(codes), self.train.n_items))
        scores[:, self.precision.items] = own
        return scores

    def reasons(self, user: int, item: int) -> Reasons:
        precision, place = self.precision, self.precision.places[item]
        if place < 0:
            return Reasons(np.empty(0, dtype=int), np.empty(0), np.empty(0))
        if self.side == "item":
            rated = self._lines(self.users.profiles.lines, np.array([user]))
            rated = rated.where(rated.others != place)
            column = precision.times(Sparse(unsigned([0, 1]), unsigned([place]), np.ones(1)))[0]
            links = -column[rated.others] / precision.diagonal[place]
            return Reasons(precision.items[rated.others], links, rated.values)
        _, mixed, divisor = self._regress(np.array([user]))
        raters = weights(self.train.by_item.lines.take(np.array([item])), self.train)
        if self.known:
            raters = raters.where(raters.others != user)
        lines = self._lines(self.train.by_user.lines, raters.others)
        links = (
            as_matrix(lines, len(precision.items)) @ mixed[0] / (divisor[0, 0] * precision.ridge)
        )
        return Reasons(raters.others, links, raters.values)

    def _lines(self, by_user: Sparse, codes: Ints) -> Sparse:
        return self.precision.narrow(weights(by_user.take(codes), self.train))

    def _regress(self, codes: Ints) -> tuple[Floats, Floats, Floats]:
        """w, w·P and d."""
        precision, lines = self.precision, self._lines(self.users.profiles.lines, codes)
        own, mixed = as_matrix(lines, len(precision.items)).toarray(), precision.times(lines)
        if self.side == "item":
            return own, mixed, precision.diagonal
        explained = (own * mixed).sum(axis=1, keepdims=True) * self.known
        return own, mixed, (1 - explained) / precision.ridge
