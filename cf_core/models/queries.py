"""What models are asked, and what they answer. Ids are codes here: positions, or -1 if unknown."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from cf_core.data import Floats, Ints, Mask, Ratings, Side, Sparse
from cf_core.data.holdout import Holdout
from cf_core.data.ids import as_id
from cf_core.errors import InputError
from cf_core.text import some


@dataclass(frozen=True, eq=False)
class Users:
    """Who is asking: `lines` of the training users or, if there are any, of `newcomers`."""

    lines: Ints
    newcomers: Sparse | None = None

    @staticmethod
    def one(train: Ratings, user: Any) -> Users:
        """A known user's id, or a newcomer's ratings as `{item: rating}`."""
        if isinstance(user, Mapping):
            return Users(np.array([0]), _newcomer(train, user))
        try:
            return Users(np.array([train.code("user", user)]))
        except InputError as error:
            raise InputError(
                f"{error} For someone new, give their ratings, or {{}} for none."
            ) from None

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, which: slice | Ints | Mask) -> Users:
        return replace(self, lines=self.lines[which])

    @property
    def codes(self) -> Ints:
        """As training users: -1 for an unknown id, and for a newcomer."""
        return np.full(len(self), -1) if self.newcomers else self.lines

    def ratings(self, train: Ratings) -> Sparse:
        """A line for each of them."""
        return (self.newcomers or train.by_user).take(self.lines)


@dataclass(frozen=True, eq=False)
class Queries:
    """Pairs of a user and an item, at `times` that are NaN where unknown.

    `in_catalog` has each item's position among `all_items`, which holds unrated ones too.
    """

    users: Users
    items: Ints
    times: Floats | None = None
    in_catalog: Ints | None = None

    @staticmethod
    def of(held: Holdout) -> Queries:
        """The held-out pairs, without their times: nobody knows those beforehand."""
        in_catalog = held.train.all_items.get_indexer(held.test.item_ids)[held.ids("item").codes]
        return Queries(Users(held.users), held.items, None, in_catalog)

    def __len__(self) -> int:
        return len(self.items)

    @property
    def known(self) -> Mask:
        return (self.users.lines >= 0) & (self.items >= 0)

    @property
    def catalog_items(self) -> Ints:
        return self.items if self.in_catalog is None else self.in_catalog

    def seen_from(self, side: Side) -> Cells:
        """The known pairs. After this, item- and user-based are the same code."""
        known = self.known
        users, items = self.users.lines[known], self.items[known]
        rows, columns = (items, users) if side == "item" else (users, items)
        times = None if self.times is None else self.times[known]
        return Cells(side, rows, columns, times, self.users.newcomers)


@dataclass(frozen=True, eq=False)
class Cells:
    """Queries as one side sees them: *rows* are compared, and *columns* hold the evidence.

    Item-based, rows are items and columns are users; user-based, it is the other way round.
    A cell's *pool* of possible neighbors is the rows that have a rating in its column.
    """

    side: Side
    rows: Ints
    columns: Ints
    times: Floats | None = None
    newcomers: Sparse | None = None

    def pool(self, train: Ratings) -> Sparse:
        """The ratings in each cell's column."""
        pools = train.by_item if self.side == "user" else self.newcomers or train.by_user
        return pools.take(self.columns)

    def ratings_of(self, rows: Ints, train: Ratings) -> Floats:
        """The ratings of some rows of the first cell's pool."""
        members, ratings = self.pool(train).line(0)
        return ratings[np.searchsorted(members, rows)]


@dataclass(frozen=True, eq=False)
class Estimates:
    """Predictions, the number of neighbors behind each, and which of them are fallbacks."""

    ratings: Floats
    neighbors: Ints
    fallbacks: Mask

    @staticmethod
    def plain(ratings: Floats, fallbacks: Mask | None = None) -> Estimates:
        """For a model without neighbors."""
        none = np.zeros(len(ratings), dtype=int)
        return Estimates(ratings, none, none > 0 if fallbacks is None else fallbacks)


def _newcomer(train: Ratings, ratings: Mapping[Any, Any]) -> Sparse:
    lowest, highest = (0, np.inf) if train.implicit else train.scale
    given = {}
    for item, rating in ratings.items():
        if train.implicit and not isinstance(rating, Real):
            rating = 1
        if not (isinstance(rating, Real) and lowest <= float(rating) <= min(highest, 1e300)):
            raise InputError(
                f"The rating {rating!r} of item {item!r} is not on the scale, which runs from "
                f"{lowest:g} to {highest:g}."
            )
        given[as_id(item)] = float(rating)
    codes = train.item_ids.get_indexer(list(given))
    if unknown := [name for name, code in zip(given, codes, strict=True) if code < 0]:
        warnings.warn(f"Skipped items that have no {train.noun}s: {some(unknown)}.", stacklevel=4)
    order = np.argsort(codes)[len(unknown) :]
    values = np.array(list(given.values()))[order]
    return Sparse.from_counts([len(order)], codes[order], values, train.n_items)
