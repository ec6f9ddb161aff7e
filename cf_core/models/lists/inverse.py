"""The one dense inverse behind exact learned lists."""

import numpy as np

from cf_core.caching import cached, cached_large
from cf_core.data import Floats, Ints, Ratings, Side, Sparse, unsigned
from cf_core.models.kernels import lists as kernels
from cf_core.models.limits import DENSE_LIMIT, LONG_HISTORY, SMALLEST_SHARE
from cf_core.models.lists.score import balanced, typical_count
from cf_core.parallel import in_chunks, progress, report

SMALL_BLOCK = 128  # Rows, which LAPACK inverts directly.
# Single precision is twice as quick. It is used from so many rows on, if the condition number can
# be no larger than this, which keeps scores right to about four digits.
FEWEST_FOR_SINGLE, WORST_CONDITION = 2000, 2e4
BLOCK = 1_000_000  # So many ratings stay in the processor's cache.


@cached
def head_items(train: Ratings) -> Ints:
    """The items that the inverse covers: all of them, if either axis is within `DENSE_LIMIT`.

    Otherwise they are the most-rated ones, or none.
    """
    if min(train.n_users, train.n_items) <= DENSE_LIMIT:
        return np.arange(train.n_items)
    head = np.sort(train.most_rated("item")[:DENSE_LIMIT])
    covers = train.by_item.counts[head].sum() >= SMALLEST_SHARE * len(train)
    return head if covers and typical_count(train, "user") >= LONG_HISTORY else head[:0]


class Inverse:
    """P = (ZᵀZ + ridge·Id)⁻¹ over the head items, from one dense inverse on the smaller axis.

    With fewer users than items, P = (Id − Zᵀ·(ZZᵀ + ridge·Id)⁻¹·Z) / ridge.
    """

    def __init__(self, train: Ratings, ridge: float) -> None:
        self.ridge = ridge
        self.items = head_items(train)
        self.places = _places(train)
        self.by_item = None
        if train.n_users < len(self.items):
            self.by_item = balanced(train).apply(train.by_item, "item")
        gram = _gram(train)
        large = len(gram) >= FEWEST_FOR_SINGLE and self.by_item is None
        single = large and gram.trace() <= WORST_CONDITION * ridge
        self.inverse = gram.astype(np.float32 if single else float)
        self.inverse[np.diag_indices(len(gram))] += ridge
        _invert(self.inverse)
        own = self._diagonal(self.by_item) if self.by_item else self.inverse.diagonal()
        self.diagonal = own.astype(float)

    def times(self, lines: Sparse) -> Floats:
        """lines·P."""
        if self.by_item is None:
            return kernels.times_table(lines, self.inverse)
        mixed = (lines.to_scipy() @ self.by_item.to_scipy()).toarray() @ self.inverse
        explained = (self.by_item.to_scipy() @ mixed.T).T
        return np.asarray((lines.to_scipy().toarray() - explained) / self.ridge)

    def _diagonal(self, by_item: Sparse) -> Floats:
        def work(part: slice) -> Floats:
            chunk = by_item.take(self.items[part])
            mixed = kernels.times_table(chunk, self.inverse)
            return chunk.totals(chunk.data * mixed[chunk.owners(), chunk.indices])

        costs = np.full(len(self.items), len(self.inverse))
        explained = in_chunks("Learning list weights", work, costs, longest=2_000_000)
        return (1 - np.concatenate(explained)) / self.ridge


@cached_large
def inverse_for(train: Ratings, ridge: float) -> Inverse:
    return Inverse(train, ridge)


def _invert(matrix: Floats) -> None:
    """In place, from the lower triangle of a positive definite matrix, by Schur complements.

    It is nearly all matrix products, which leave other threads free; SciPy's LAPACK does not.
    """
    if len(matrix) <= SMALL_BLOCK:
        matrix[:] = np.linalg.inv(_mirrored(matrix))
        _mirrored(matrix)
        return
    half = len(matrix) // 2
    first = matrix[:half, :half]
    across = matrix[half:, :half]
    last = matrix[half:, half:]
    _invert(first)
    solved = across @ first
    last -= solved @ across.T
    _invert(last)
    np.negative(last @ solved, out=across)
    first -= solved.T @ across
    _mirrored(first)
    matrix[:half, half:] = across.T


def _mirrored(matrix: Floats) -> Floats:
    """Copies the lower triangle to the upper, as a receipt adds up only if the two are equal."""
    for row in range(0, len(matrix), SMALL_BLOCK):
        rows, before = slice(row, row + SMALL_BLOCK), slice(row)
        matrix[before, rows] = matrix[rows, before].T
        matrix[rows, rows] = np.tril(matrix[rows, rows]) + np.tril(matrix[rows, rows], -1).T
    return matrix


def _places(train: Ratings) -> Ints:
    """Each item's position among the head, or -1."""
    items = head_items(train)
    places = np.full(train.n_items, -1, dtype=np.int32)
    places[items] = np.arange(len(items))
    return places


def narrow(lines: Sparse, places: Ints) -> Sparse:
    """Lines over all items as lines over the head."""
    if places.min() >= 0:
        return lines
    found = places[lines.indices]
    return lines._replace(indices=unsigned(found), width=int(places.max()) + 1).where(found >= 0)


@cached
def _gram(train: Ratings) -> Floats:
    """The lower triangle of ZᵀZ (or ZZᵀ), over the smaller axis."""
    size = min(train.n_users, len(head_items(train)))
    places = _places(train)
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
