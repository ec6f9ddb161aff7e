"""The two parts of a model: a predictor of ratings, and a maker of lists.

A part is light. It holds the training ratings and its settings, and asks cached functions for
anything that takes work, so that a list costs nothing until one is wanted.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np

from cf_core.caching import cached
from cf_core.data.arrays import Floats
from cf_core.data.ratings import Ratings
from cf_core.data.sparse import Sparse
from cf_core.errors import InputError
from cf_core.explanation import Terms
from cf_core.models.kernels.lists import Evidence, Prior
from cf_core.models.queries import Estimates, Queries, Users
from cf_core.models.search import Settings
from cf_core.models.similarity import Similarity

NO_NEIGHBORS = "This model has no neighbors to show or explain. Try item:learned."


@dataclass(frozen=True)
class Shortcut:
    """Where the size of the data makes a part depart from its plain formula."""

    kind: Literal["nearest users", "local lists", "local tail"]
    size: int = 0


class Part:
    fits: ClassVar[tuple[str, ...]] = ()  # The fields that are fitted if they are left at None.

    def fit_settings(self) -> Settings:
        """A value for each of `fits`."""
        return {}

    def for_fitting(self) -> Self:
        """The part whose fitted settings this one takes."""
        return self

    def fitted(self) -> Self:
        """With a value for every setting. The search for those is run once, on first use."""
        part: Any = self
        is_open = any(getattr(self, name) is None for name in self.fits)
        return replace(part, **self._found) if is_open else self

    @cached_property
    def _found(self) -> Settings:
        part: Any = self.for_fitting()
        return _fit_settings(part.train, replace(part, train=None))

    def terms(self, query: Queries) -> Terms:
        """What adds up to the answer for one pair."""
        raise InputError(NO_NEIGHBORS)

    def similarities(self, new_rows: Sparse | None = None) -> Similarity:
        raise InputError(NO_NEIGHBORS)

    def shortcuts(self) -> list[Shortcut]:
        return []


@cached(32)
def _fit_settings(train: Ratings, part: Any) -> Settings:
    """Shared by equal parts. The part comes without its ratings, or the cache would hold them."""
    return dict(replace(part, train=train).fit_settings())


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
