"""The ratings, or numbers made from them, as one side's rows and columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cf_core.caching import cached
from cf_core.data.ratings import Ratings, Side, other_side
from cf_core.data.sparse import Sparse

DENSE_LIMIT = 4000  # The most rows that a dense square array may have.


class Transform:
    """Turns each rating into the number that a formula works on. This one leaves it as it is."""

    def apply(self, lines: Sparse, by: Side) -> Sparse:
        return lines

    def for_newcomers(self, newcomers: Sparse | None) -> Self:
        """The same, with any newcomers in place of the training users."""
        return self


class Presence(Transform):
    def apply(self, lines: Sparse, by: Side) -> Sparse:
        return lines.with_data(np.ones(len(lines.data)))


RATINGS, PRESENCE = Transform(), Presence()


@dataclass(frozen=True)
class View:
    """Given newcomers' ratings, `rows` and `columns` give theirs in place of the training ones."""

    train: Ratings
    side: Side
    transform: Transform

    def rows(self, new: Sparse | None = None) -> Sparse:
        return self._lines(self.side, new)

    def columns(self, new: Sparse | None = None) -> Sparse:
        return self._lines(other_side(self.side), new)

    def _lines(self, by: Side, new: Sparse | None) -> Sparse:
        if new:
            return self.transform.for_newcomers(new).apply(new, by)
        return transformed(self.train, by, self.transform)


@cached(6)
def transformed(train: Ratings, by: Side, transform: Transform) -> Sparse:
    return transform.apply(train.by(by), by)
