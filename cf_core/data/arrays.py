"""The array types that the library passes around."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Texts: TypeAlias = NDArray[np.object_]


class Sparse(NamedTuple):
    """CSR arrays. The indices are unsigned, which spares Numba its negative-index checks."""

    starts: Ints
    others: Ints
    values: Floats

    def take(self, lines: Ints) -> "Sparse":
        """The chosen lines, in the order given."""
        first = self.starts[lines].astype(np.int64)
        counts = self.starts[lines + 1] - first
        starts = starts_of(counts)
        entries = np.repeat(first - starts[:-1], counts) + np.arange(starts[-1])
        return Sparse(starts, self.others[entries], self.values[entries])

    def where(self, keep: Mask) -> "Sparse":
        """The same lines with only the entries marked in `keep`."""
        return Sparse(starts_of(keep)[self.starts], self.others[keep], self.values[keep])

    def owners(self) -> Ints:
        """The line of each entry."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))


def unsigned(indices: Any) -> Ints:
    return np.array(indices, dtype=np.uint32)


def starts_of(counts: Any) -> Ints:
    starts = np.zeros(len(counts) + 1, dtype=np.uint32)
    np.cumsum(counts, out=starts[1:], dtype=np.uint32)
    return starts
