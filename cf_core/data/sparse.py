"""The array types, and the one sparse matrix type that NumPy code and the kernels share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

type Floats = NDArray[np.float64 | Any]  # Some large ones are in single precision.
type Ints = NDArray[np.integer[Any]]
type Mask = NDArray[np.bool_]
type Texts = NDArray[np.object_]


class Sparse(NamedTuple):
    """A CSR matrix, read as a *line* of entries for each user, item or query.

    A stored 0 is an entry. The indices are unsigned, which spares Numba its checks for negatives.
    """

    indptr: Ints
    indices: Ints
    data: Floats
    width: int

    @staticmethod
    def from_counts(counts: ArrayLike, indices: ArrayLike, data: ArrayLike, width: int) -> Sparse:
        return Sparse(_offsets(counts), unsigned(indices), np.asarray(data, float), width)

    @staticmethod
    def empty(height: int, width: int) -> Sparse:
        return Sparse.from_counts(np.zeros(height, dtype=int), [], [], width)

    @staticmethod
    def stacked(parts: Sequence[Sparse]) -> Sparse:
        return Sparse.from_counts(
            np.concatenate([part.counts for part in parts]),
            np.concatenate([part.indices for part in parts]),
            np.concatenate([part.data for part in parts]),
            parts[0].width,
        )

    @property
    def height(self) -> int:
        return len(self.indptr) - 1

    @property
    def counts(self) -> Ints:
        return np.diff(self.indptr).astype(np.int64)

    def owners(self) -> Ints:
        """The line of each entry."""
        return np.repeat(np.arange(self.height, dtype=np.int32), self.counts)

    def line(self, number: int) -> tuple[Ints, Floats]:
        entries = slice(self.indptr[number], self.indptr[number + 1])
        return self.indices[entries], self.data[entries]

    def with_data(self, data: Floats) -> Sparse:
        return self._replace(data=data)

    def take(self, lines: Ints) -> Sparse:
        """The chosen lines, in the order given."""
        first = self.indptr[lines].astype(np.int64)
        counts = self.indptr[lines + 1] - first
        indptr = _offsets(counts)
        entries = np.repeat(first - indptr[:-1], counts) + np.arange(indptr[-1])
        return Sparse(indptr, self.indices[entries], self.data[entries], self.width)

    def where(self, keep: Mask) -> Sparse:
        """The same lines with only the entries marked in `keep`."""
        return Sparse(_offsets(keep)[self.indptr], self.indices[keep], self.data[keep], self.width)

    def sorted_by(self, ranks: Ints, ranked: Ints) -> Sparse:
        """Each line in the order of its indices' `ranks`, whose inverse is `ranked`."""
        lines = self._replace(indices=ranks[self.indices], data=self.data.copy())
        lines.to_scipy().sort_indices()
        return lines._replace(indices=ranked[lines.indices])

    def padded(self, height: int) -> Sparse:
        """With empty lines at the end."""
        return self._replace(indptr=np.pad(self.indptr, (0, height - self.height), "edge"))

    def totals(self, per_entry: Floats | Ints | Mask) -> Floats:
        filled, totals = self.counts > 0, np.zeros(self.height)
        totals[filled] = np.add.reduceat(per_entry, self.indptr[:-1][filled], dtype=np.float64)
        return totals

    def means(self) -> Floats:
        return self.totals(self.data) / np.maximum(self.counts, 1)

    def to_scipy(self) -> csr_array:
        """A view of the same memory."""
        arrays = self.data, self.indices.view(np.int32), self.indptr.view(np.int32)
        return csr_array(arrays, shape=(self.height, self.width))

    def transposed(self) -> Sparse:
        flipped = self.to_scipy().tocsc()
        return Sparse(
            unsigned(flipped.indptr), unsigned(flipped.indices), flipped.data, self.height
        )


def unsigned(indices: ArrayLike) -> Ints:
    array = np.ascontiguousarray(indices)
    if array.dtype == np.int32:
        return array.view(np.uint32)
    return array.astype(np.uint32, copy=False)


def _offsets(counts: ArrayLike) -> Ints:
    offsets = np.zeros(np.size(counts) + 1, dtype=np.uint32)
    np.cumsum(counts, out=offsets[1:], dtype=np.uint32)
    return offsets
