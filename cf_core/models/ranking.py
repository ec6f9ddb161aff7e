"""The scores that order a list. Predicted ratings alone would fill it with obscure items."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg import lapack

from cf_core.arrays import Floats, Ints, Sparse
from cf_core.models import neighbor_kernels as kernels
from cf_core.models.grid import Axis, Grid, weights
from cf_core.models.measures import Measure, Similarity
from cf_core.parallel import in_chunks
from cf_core.profiles import as_matrix, transposed
from cf_core.ratings import Ratings

DENSE_LIMIT = 4000  # The most rows that a dense square array may have.


@dataclass(frozen=True)
class Reasons:
    """A list score is Σ link·weight over `neighbors`; `weight` is the neighbor's entry of W."""

    neighbors: Ints
    links: Floats
    weights: Floats


class Ranker(Protocol):
    def scores(self, codes: Ints) -> Floats:
        """Every item's score, in a line for each of the users coded."""

    def reasons(self, user: int, item: int) -> Reasons: ...


def _product(left: Sparse, right: Sparse, width: int) -> Floats:
    out = np.zeros((len(left.starts) - 1, width))
    kernels.sparse_product(left, right, out)
    return out


def _shared(links: Sparse, rated: Sparse) -> Reasons:
    rows, in_links, in_rated = np.intersect1d(links.others, rated.others, return_indices=True)
    return Reasons(rows, links.values[in_links], rated.values[in_rated])


class NeighborRanker:
    """score = Σ s·w over a row's `k` most similar rows overall.

    Item-based: those of the item's k that the user rated. User-based: those of the user's k who
    rated the item.
    """

    def __init__(
        self,
        grid: Grid,
        users: Axis,
        asked: Ints,
        measure: Measure,
        k: int,
        shrinkage: float = 0.0,
        min_overlap: int = 1,
    ) -> None:
        targets, self.pools = grid.asked_by(users)
        self.grid = grid
        rows = np.arange(len(targets.rows.profiles))

        def nearest(of: Ints) -> Sparse:
            return Similarity(measure, grid, targets, shrinkage, min_overlap).nearest(of, k)

        def table() -> tuple[Sparse, Sparse]:
            links = nearest(rows)
            return links, transposed(links, len(rows))

        if grid.side == "item":  # Any item may be listed, so every item needs its neighbors.
            self.rows = rows
            key = "nearest items", measure, k, shrinkage, min_overlap
            self.links, self.right = grid.train.memo.get(key, table)
            self.left = self.pools.by_column("weights")
        else:
            self.rows = np.unique(asked)
            self.left = self.links = nearest(self.rows)
            self.right = grid.by_row("weights")

    def scores(self, codes: Ints) -> Floats:
        lines = codes if self.grid.side == "item" else np.searchsorted(self.rows, codes)
        return _product(self.left.take(lines), self.right, self.grid.train.n_items)

    def reasons(self, user: int, item: int) -> Reasons:
        target, column = self.grid.orient(np.array([user]), np.array([item]))
        links = self.links.take(np.searchsorted(self.rows, target))
        return _shared(links, self.pools.by_column("weights").take(column))


class Precision:
    """P = (WᵀW + ridge·Id)⁻¹ over the items, from one dense inverse on the smaller axis.

    With fewer users than items, P = (Id − Wᵀ·(WWᵀ + ridge·Id)⁻¹·W) / ridge. When both axes pass
    `DENSE_LIMIT`, W keeps only the most-rated items.
    """

    def __init__(self, train: Ratings, ridge: float) -> None:
        self.ridge = ridge
        self.items = learned_items(train)
        self.places = np.full(train.n_items, -1, dtype=np.int32)
        self.places[self.items] = np.arange(len(self.items))
        self.by_item = weights(train.by_item, train)
        if len(self.items) < train.n_items:
            self.by_item = self.by_item.take(self.items)
        self.by_user = self.narrow(weights(train.by_user, train))
        self.through_users = train.n_users < len(self.items)
        if self.through_users:
            self.inverse = _regularized_inverse(self.by_user, self.by_item, ridge)
            self.diagonal = (1 - self._explained()) / ridge
        else:
            self.inverse = _regularized_inverse(self.by_item, self.by_user, ridge)
            self.diagonal = self.inverse.diagonal()

    def narrow(self, lines: Sparse) -> Sparse:
        """Lines over all items as lines over the learned ones."""
        if len(self.items) == len(self.places):
            return lines
        places = self.places[lines.others]
        return lines._replace(others=places.view(np.uint32)).where(places >= 0)

    def times(self, lines: Sparse) -> Floats:
        """lines·P."""
        matrix = as_matrix(lines, len(self.items))
        if not self.through_users:
            return np.asarray(matrix @ self.inverse)
        mixed = _product(lines, self.by_item, len(self.inverse)) @ self.inverse
        explained = (as_matrix(self.by_item, len(self.inverse)) @ mixed.T).T
        return np.asarray((matrix.toarray() - explained) / self.ridge)

    def _explained(self) -> Floats:
        """The diagonal of Wᵀ·inverse·W."""

        def work(part: slice) -> Floats:
            chunk = as_matrix(self.by_item.take(self.items[part]), len(self.inverse))
            return np.asarray(chunk.multiply(chunk @ self.inverse).sum(axis=1))

        costs = np.full(len(self.items), len(self.inverse))
        return np.concatenate(in_chunks("Learning list weights", work, costs, longest=2_000_000))


def learned_items(train: Ratings) -> Ints:
    """The items that `RegressionRanker` learns among."""
    if min(train.n_users, train.n_items) <= DENSE_LIMIT:
        return np.arange(train.n_items)
    return np.sort(train.by_item.most_rated()[:DENSE_LIMIT])


def _regularized_inverse(lines: Sparse, across: Sparse, ridge: float) -> Floats:
    size = len(lines.starts) - 1
    gram = np.zeros((size, size))

    def work(part: slice) -> None:
        some = lines._replace(starts=lines.starts[part.start : part.stop + 1])
        kernels.sparse_product(some, across, gram[part])

    reach = len(across.values) / (len(across.starts) - 1)
    in_chunks("Learning list weights", work, np.diff(lines.starts) * reach)
    gram[np.diag_indices(size)] += ridge
    factor = lapack.dpotrf(gram.T, overwrite_a=True)[0]
    inverse = lapack.dpotri(factor, overwrite_c=True)[0].T
    inverse += np.tril(inverse, -1).T
    return np.asarray(inverse)


class RegressionRanker:
    """EASE (Steck, 2019): each row of W is regressed on all the others, with a ridge.

    Both sides follow from P. With w the user's line of W, item j scores w[j] − (w·P)[j] / d, where
    d is P[j, j] item-based, and user-based (1 − w·P·w) / ridge, or 1 / ridge for a newcomer.
    """

    def __init__(self, grid: Grid, users: Axis, ridge: float) -> None:
        train = grid.train
        self.grid, self.known = grid, users.profiles is train.by_user
        self.precision = train.dense_memo.get(("precision", ridge), lambda: Precision(train, ridge))
        self.rated = weights(users.profiles, train)

    def _regress(self, codes: Ints) -> tuple[Floats, Floats, Floats]:
        """w, w·P and d."""
        precision = self.precision
        lines = precision.narrow(self.rated.take(codes))
        own, mixed = as_matrix(lines, len(precision.items)).toarray(), precision.times(lines)
        if self.grid.side == "item":
            return own, mixed, precision.diagonal
        explained = (own * mixed).sum(axis=1, keepdims=True) * self.known
        return own, mixed, (1 - explained) / precision.ridge

    def scores(self, codes: Ints) -> Floats:
        own, mixed, divisor = self._regress(codes)
        own -= mixed / divisor
        if own.shape[1] == self.grid.train.n_items:
            return own
        scores = np.zeros((len(codes), self.grid.train.n_items))
        scores[:, self.precision.items] = own
        return scores

    def reasons(self, user: int, item: int) -> Reasons:
        precision, place = self.precision, self.precision.places[item]
        if place < 0:
            return Reasons(np.empty(0, dtype=int), np.empty(0), np.empty(0))
        if self.grid.side == "item":
            rated = precision.narrow(self.rated.take(np.array([user])))
            unit = Sparse(np.array([0, 1], np.uint32), np.array([place], np.uint32), np.ones(1))
            links = -precision.times(unit)[0, rated.others] / precision.diagonal[place]
            others = rated.others != place
            return Reasons(
                precision.items[rated.others][others], links[others], rated.values[others]
            )
        _, mixed, divisor = self._regress(np.array([user]))
        raters = precision.by_item.take(np.array([place]))
        if self.known:
            raters = raters.where(raters.others != user)
        lines = as_matrix(precision.by_user.take(raters.others), len(precision.items))
        links = lines @ mixed[0] / (divisor[0, 0] * precision.ridge)
        return Reasons(raters.others, links, raters.values)


@dataclass(frozen=True)
class Scorer:
    """What a list is ordered by. A score above `floor` is evidence; others defer to `popular`."""

    scores: Callable[[Ints], Floats]
    floor: float = kernels.SMALLEST
    cells: int = 500_000  # How many scores to work out at a time.
