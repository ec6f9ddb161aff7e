"""The one dense inverse behind exact learned lists."""

import numpy as np
from scipy.linalg import lapack

from cf_core.caching import cached
from cf_core.data.arrays import Floats, Ints
from cf_core.data.ratings import Ratings, Side
from cf_core.data.sparse import Sparse, unsigned
from cf_core.models.kernels import lists as kernels
from cf_core.models.lists.weights import balanced, typical_count
from cf_core.models.view import DENSE_LIMIT
from cf_core.parallel import in_chunks, progress, report

SMALLEST_SHARE = 0.8
LONG_HISTORY = 100
BLOCK = 1_000_000  # So many ratings stay in the processor's cache.


@cached()
def head_items(train: Ratings) -> Ints:
    """The items that the inverse covers: all of them, if either axis is within `DENSE_LIMIT`.

    Otherwise the most-rated ones; or none, if those hold too few of the ratings, or if histories
    are short, where near neighbors do as well and are much quicker.
    """
    if min(train.n_users, train.n_items) <= DENSE_LIMIT:
        return np.arange(train.n_items)
    head = np.sort(train.most_rated("item")[:DENSE_LIMIT])
    covers = train.by_item.counts[head].sum() >= SMALLEST_SHARE * len(train)
    return head if covers and typical_count(train, "user") >= LONG_HISTORY else head[:0]


class Precision:
    """P = (ZᵀZ + ridge·Id)⁻¹ over the head items, from one dense inverse on the smaller axis.

    With fewer users than items, P = (Id − Zᵀ·(ZZᵀ + ridge·Id)⁻¹·Z) / ridge.
    """

    def __init__(self, train: Ratings, ridge: float) -> None:
        self.ridge, self.items, self.places = ridge, head_items(train), _places(train)
        self.by_item = None
        if train.n_users < len(self.items):
            self.by_item = balanced(train).apply(train.by_item, "item")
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
        mixed = (lines.to_scipy() @ self.by_item.to_scipy()).toarray() @ self.inverse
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
def precision(train: Ratings, ridge: float) -> Precision:
    return Precision(train, ridge)


def _places(train: Ratings) -> Ints:
    """Each item's position among the head, or -1."""
    items, places = head_items(train), np.full(train.n_items, -1, dtype=np.int32)
    places[items] = np.arange(len(items))
    return places


def narrow(lines: Sparse, places: Ints) -> Sparse:
    """Lines over all items as lines over the head."""
    if places.min() >= 0:
        return lines
    found = places[lines.indices]
    return lines._replace(indices=unsigned(found), width=int(places.max()) + 1).where(found >= 0)


@cached()
def _gram(train: Ratings) -> Floats:
    """The lower triangle of ZᵀZ (or ZZᵀ), over the smaller axis."""
    size, places = min(train.n_users, len(head_items(train))), _places(train)
    larger: Side = "user" if size == len(head_items(train)) else "item"
    gram, height = np.zeros((size, size)), train.by(larger).height
    z = balanced(train)
    if larger == "item":
        _add_products(z.apply(train.by_item, "item"), gram)
        return gram
    blocks = np.array_split(np.arange(height), min(len(train) // BLOCK + 1, height))
    for done, block in enumerate(blocks):
        report("Learning list weights", done / len(blocks))
        with progress(None):
            _add_products(narrow(z.apply(train.by_user.take(block), "user"), places), gram)
    return gram


def _add_products(lines: Sparse, gram: Floats) -> None:
    across = lines.transposed()

    def work(part: slice) -> None:
        some = across._replace(indptr=across.indptr[part.start : part.stop + 1])
        kernels.add_product(some, lines, gram[part], part.start)

    reach = len(lines.data) / lines.height * np.linspace(0.1, 1, len(gram))
    in_chunks("Learning list weights", work, across.counts * reach)
