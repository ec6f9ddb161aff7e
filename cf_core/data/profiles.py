"""Ratings grouped by user, or by item."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from cf_core.data.arrays import Floats, Ints, Mask, Sparse
from cf_core.memo import Memo


class Profiles:
    """One sorted, non-empty line of ratings for each user (or each item)."""

    def __init__(self, lines: Sparse, width: int) -> None:
        self.lines = lines
        self.width = width
        self.counts: Ints = np.diff(lines.starts).astype(np.int64)
        # Holds transformed copies of the ratings, which models on the same data share.
        self.memo = Memo(2)
        self._reach: Floats | None = None

    def __len__(self) -> int:
        return len(self.counts)

    def totals(self, per_rating: Floats | Ints | Mask) -> Floats:
        return np.add.reduceat(per_rating, self.lines.starts[:-1], dtype=np.float64)

    @cached_property
    def means(self) -> Floats:
        return self.totals(self.lines.values) / self.counts

    @cached_property
    def sigmas(self) -> Floats:
        """Population standard deviations; exactly 0 for a line of equal ratings."""
        deviations = self.lines.values - np.repeat(self.means, self.counts)
        sigmas = np.sqrt(self.totals(deviations**2) / self.counts)
        return np.where(sigmas > 1e-9 * np.abs(self.means), sigmas, 0.0)

    def reach(self, across: "Profiles") -> Floats:
        """For each line, the number of ratings in all the lines of `across` that it touches."""
        if self._reach is None:
            self._reach = self.totals(across.counts.astype(np.int32)[self.lines.others])
        return self._reach

    def line(self, code: int) -> tuple[Ints, Floats]:
        entries = slice(self.lines.starts[code], self.lines.starts[code + 1])
        return self.lines.others[entries], self.lines.values[entries]

    def most_rated(self) -> Ints:
        """All codes, by falling number of ratings; ties go to the smaller id."""
        return np.argsort(-self.counts, kind="stable")

    def transposed(self) -> "Profiles":
        return Profiles(transposed(self.lines, self.width), len(self))


def as_matrix(lines: Sparse, width: int) -> csr_array:
    """A SciPy view of the same memory. Stored zeros stay stored."""
    arrays = lines.values, lines.others.view(np.int32), lines.starts.view(np.int32)
    return csr_array(arrays, shape=(len(lines.starts) - 1, width))


def transposed(lines: Sparse, width: int) -> Sparse:
    flipped = as_matrix(lines, width).tocsc()
    starts, others = (
        indices.astype(np.int32, copy=False).view(np.uint32)
        for indices in (flipped.indptr, flipped.indices)
    )
    return Sparse(starts, others, flipped.data)
