"""The two parts of a model: a predictor of ratings, and a maker of lists.

A part is light. It holds the training ratings and its settings, and asks cached functions for
anything that takes work, so that a list costs nothing until one is wanted.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from cf_core.data.arrays import Floats
from cf_core.data.sparse import Sparse
from cf_core.errors import InputError
from cf_core.explanation import Terms
from cf_core.models.kernels.lists import Evidence, Prior
from cf_core.models.queries import Estimates, Queries, Users
from cf_core.models.similarity import Similarity

NO_NEIGHBORS = "This model has no neighbors to show or explain. Try item:learned."


@dataclass(frozen=True)
class Shortcut:
    """Where the size of the data makes a part depart from its plain formula."""

    kind: Literal["nearest users", "local lists", "local tail"]
    size: int = 0


class Part:
    def terms(self, query: Queries) -> Terms:
        """What adds up to the answer for one pair."""
        raise InputError(NO_NEIGHBORS)

    def similarities(self, new_rows: Sparse | None = None) -> Similarity:
        raise InputError(NO_NEIGHBORS)

    def shortcuts(self) -> list[Shortcut]:
        return []


class Predictor(Part, ABC):
    swept: ClassVar[tuple[str, ...]] = ()  # Settings whose every value `sweep` gives in one pass.

    @abstractmethod
    def predict(self, queries: Queries) -> Estimates:
        """A finite rating for every pair, known or not. The model clips it to the scale."""

    def sweep(
        self, queries: Queries, grid: Mapping[str, Sequence[Any]]
    ) -> Iterator[tuple[dict[str, Any], Estimates]]:
        """`predict` at each combination of the `swept` settings' values."""
        yield {}, self.predict(queries)


class ListMaker(Part, ABC):
    @abstractmethod
    def scores(self, users: Users) -> Floats | Evidence:
        """Every item's score in a line for each user, with NaN for no view; or a sparse form."""

    def prior(self) -> Prior | None:
        """What is known of the items before asking who the list is for."""
        return None

    def prior_weights(self, ratings: Sparse) -> Floats:
        """How much the prior counts, for users with these ratings."""
        return np.zeros(ratings.height)

    def costs(self, users: Users) -> Floats | None:
        """The steps that each user's scores take, if that is not one for every item."""
        return None
