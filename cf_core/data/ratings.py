"""A set of ratings: who gave what to which item."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from cf_core.caching import cached
from cf_core.data.account import Account
from cf_core.data.arrays import Floats, Ints, Mask, Texts
from cf_core.data.ids import as_id, encode, in_id_order
from cf_core.data.sparse import Sparse
from cf_core.errors import InputError, require_choice
from cf_core.parallel import each

Side = Literal["item", "user"]
SIDES: tuple[Side, Side] = ("item", "user")


def other_side(side: Side) -> Side:
    return "user" if side == "item" else "item"


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """One rating for each pair, sorted by user and then item.

    `users` and `items` are positions in `user_ids` and `item_ids`, which hold only ids that have a
    rating. In implicit data, `values` are counts. `times` are NaN where unknown. `catalog` has the
    columns `title`, `genres` and `year`, indexed by item id, and `names` the users' names by id.
    `account` says how a file was read.
    """

    user_ids: pd.Index
    item_ids: pd.Index
    users: Ints
    items: Ints
    values: Floats
    scale: tuple[float, float]
    kind: str = "explicit"
    times: Floats | None = None
    catalog: pd.DataFrame | None = None
    names: pd.Series | None = None
    account: Account | None = None

    @classmethod
    def from_columns(
        cls, users: Any, items: Any, values: Any, times: Any = None, kind: str = "explicit"
    ) -> Ratings:
        """From clean columns of equal length. `read_ratings` handles anything less tidy."""
        times = None if times is None else np.array(times, dtype=float)
        return assemble(encode(users), encode(items), np.array(values, float), times, kind)[0]

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return (
            f"<{len(self):,} {self.kind} ratings: {self.n_users:,} users × {self.n_items:,} items>"
        )

    @property
    def n_users(self) -> int:
        return len(self.user_ids)

    @property
    def n_items(self) -> int:
        return len(self.item_ids)

    @property
    def implicit(self) -> bool:
        return self.kind == "implicit"

    @property
    def in_stars(self) -> bool:
        return not self.implicit and 0 <= self.scale[0] <= 1 and self.scale[1] == 5

    @property
    def noun(self) -> str:
        """What one entry is called."""
        return "choice" if self.implicit else "rating"

    @property
    def unit(self) -> str:
        return "stars" if self.in_stars else "points"

    @property
    def density(self) -> float:
        return len(self) / (self.n_users * self.n_items)

    @property
    def matrix(self) -> csr_array:
        """A copy, with users in the rows and items in the columns."""
        return self.by_user.to_scipy().copy()

    @property
    @cached()
    def mean(self) -> float:
        return float(self.values.mean())

    @property
    @cached()
    def by_user(self) -> Sparse:
        starts = np.searchsorted(self.users, np.arange(self.n_users + 1, dtype=np.int32))
        return Sparse.from_counts(np.diff(starts), self.items, self.values, self.n_items)

    @property
    @cached()
    def by_item(self) -> Sparse:
        return self.by_user.transposed()

    @property
    def titles(self) -> Texts:
        """For each item, its title, or its id where it has none."""
        titles = self._from_catalog("title")
        return np.where(titles == "", self.item_ids.to_numpy(), titles)

    @property
    def genres(self) -> Texts:
        """For each item, its genres with `|` between them."""
        return self._from_catalog("genres")

    @property
    @cached()
    def user_names(self) -> Texts:
        """For each user, their name, or their id where they have none."""
        names = pd.Series(dtype=object) if self.names is None else self.names
        found = names.reindex(self.user_ids).fillna("").to_numpy(dtype=object)
        return np.where(found == "", self.user_ids.to_numpy(), found)

    def with_facts(self, facts: Mapping[str, pd.Series]) -> Ratings:
        """With a `title`, `genres` or `year` by item id, or a `user name` by user id."""
        unique = {
            fact: known[~known.index.duplicated()] for fact, known in facts.items() if len(known)
        }
        names, catalog = unique.pop("user name", None), None
        if unique:
            catalog = (
                pd.DataFrame(unique)
                .reindex(columns=["title", "genres", "year"])
                .astype(object)
                .fillna("")
            )
        return replace(self, catalog=catalog, names=names)

    @cached(3)
    def _from_catalog(self, column: str) -> Texts:
        if self.catalog is None:
            return np.full(self.n_items, "", dtype=object)
        return self.catalog[column].reindex(self.item_ids).fillna("").to_numpy(dtype=object)

    def places(self, values: Floats) -> Floats:
        """Where ratings lie on the scale, from 0 to 1. Where there is no scale, at the top."""
        lowest, highest = self.scale
        if self.implicit or lowest == highest:
            return np.ones(len(values))
        return ((values - lowest) / (highest - lowest)).round(9)

    def ids(self, side: Side) -> pd.Index:
        return self.item_ids if side == "item" else self.user_ids

    def by(self, side: Side) -> Sparse:
        """A sorted line of ratings for each item, or for each user."""
        return self.by_item if side == "item" else self.by_user

    @cached(2)
    def times_by(self, side: Side) -> Sparse:
        """As `by`, with each rating's time as its entry."""
        lines = self.by_user.with_data(
            np.full(len(self), np.nan) if self.times is None else self.times
        )
        return lines.transposed() if side == "item" else lines

    @cached(2)
    def most_rated(self, side: Side) -> Ints:
        """All codes, by falling number of ratings; ties go to the smaller id."""
        return np.argsort(-self.by(side).counts, kind="stable")

    @cached(2)
    def labels(self, side: Side) -> Texts:
        """A readable and unique name for each item or user."""
        if side == "user":
            names = [f"User {name}" if name.isdecimal() else name for name in self.user_names]
        else:
            names = self.titles.tolist()
        labels = np.array(names, dtype=object)
        while (repeats := pd.Index(labels).duplicated(keep=False)).any():
            labels[repeats] += " [" + self.ids(side).to_numpy()[repeats] + "]"
        return labels

    def examples(self, side: Side) -> list[str]:
        """A few names, or ids, from all over the set."""
        names = self.titles if side == "item" else self.user_names
        return [
            name[:40] for name in names[np.unique(np.linspace(0, len(names) - 1, 3).astype(int))]
        ]

    def code(self, side: Side, name: object) -> int:
        """The position of an id that must be known."""
        if as_id(name) not in self.ids(side):
            examples = ", ".join(map(repr, self.ids(side)[:3]))
            raise InputError(
                f"Unknown {side} {as_id(name)!r}: there are no ratings with that id. "
                f"Ids here look like {examples}."
            )
        return int(self.ids(side).get_loc(as_id(name)))

    def subset(self, keep: Mask) -> Ratings:
        """The marked ratings, on the same scale."""
        if not keep.any():
            raise InputError("No ratings are left.")
        users, user_ids = _without_unused(self.users[keep], self.user_ids)
        items, item_ids = _without_unused(self.items[keep], self.item_ids)
        return replace(
            self,
            user_ids=user_ids,
            item_ids=item_ids,
            users=users,
            items=items,
            values=self.values[keep],
            times=None if self.times is None else self.times[keep],
            account=self.account and replace(self.account, repeatable=False),
        )

    def at_least(self, per_user: int = 1, per_item: int = 1) -> Ratings:
        """The largest part in which every user and every item has that many ratings."""
        keep = np.ones(len(self), dtype=bool)
        while True:
            active = np.bincount(self.users[keep], minlength=self.n_users) >= per_user
            known = np.bincount(self.items[keep], minlength=self.n_items) >= per_item
            still = keep & active[self.users] & known[self.items]
            if not still.any():
                raise InputError(
                    f"No ratings are left with at least {per_user} per user and {per_item} per "
                    "item. Lower one of the two."
                )
            if np.array_equal(still, keep):
                return self.subset(keep)
            keep = still

    def to_frame(self, rows: slice | Ints | Mask = slice(None)) -> pd.DataFrame:
        """The columns `user`, `item`, `rating` (or `count`) and, if known, `time`."""
        frame = pd.DataFrame(
            {
                "user": self.user_ids[self.users[rows]],
                "item": self.item_ids[self.items[rows]],
                "count" if self.implicit else "rating": self.values[rows],
            }
        )
        return frame if self.times is None else frame.assign(time=self.times[rows])


def assemble(
    users: tuple[Ints, pd.Index],
    items: tuple[Ints, pd.Index],
    values: Floats,
    times: Floats | None,
    kind: str,
) -> tuple[Ratings, Ints]:
    """Ratings from coded rows in any order, and the rows that a repeat of their pair replaced.

    Of a repeated pair the latest wins, by time and then by position; implicit counts are summed.
    """
    require_choice("kind", kind, ("explicit", "implicit"))
    if not len(users[0]) == len(items[0]) == len(values) > 0 or not np.isfinite(values).all():
        raise InputError("Give as many users and items as ratings, all of them finite numbers.")
    (user_codes, user_ids), (item_codes, item_ids) = each(lambda c: in_id_order(*c), [users, items])
    columns: list[Any] = [user_codes, item_codes, values]
    if times is not None:
        columns.append(times)
    replaced = np.empty(0, dtype=np.int64)
    next_item = (user_codes[1:] == user_codes[:-1]) & (item_codes[1:] > item_codes[:-1])
    if not (next_item | (user_codes[1:] > user_codes[:-1])).all():
        pairs = np.multiply(user_codes, len(item_ids), dtype=np.int64)
        pairs += item_codes
        order, last = _pair_order(pairs, times)
        del pairs
        winners = order if last.all() else order[last]
        replaced = np.sort(order[~last])
        columns = list(each(lambda column: column.take(winners), columns))
        if kind == "implicit":
            columns[2] = np.add.reduceat(values[order], np.flatnonzero(np.r_[True, last[:-1]]))
    # Arrow lends its memory read-only, and it may belong to the caller's DataFrame.
    values, *timed = (np.require(column, requirements="W") for column in columns[2:])
    scale = float(values.min()), float(values.max())
    times = timed[0] if timed else None
    return Ratings(user_ids, item_ids, columns[0], columns[1], values, scale, kind, times), replaced


def _pair_order(pairs: Ints, times: Floats | None) -> tuple[Ints, Mask]:
    """Rows sorted by pair, then time, then position; and which is the last of its pair.

    Overwrites `pairs`.
    """
    bits = len(pairs).bit_length()
    if int(pairs.max()).bit_length() + bits < 64:
        # With its row packed into each pair, a plain sort does what argsort does, much faster.
        pairs <<= bits
        order = np.arange(len(pairs))
        pairs |= order
        pairs.sort()
        np.bitwise_and(pairs, 2**bits - 1, out=order)
        pairs >>= bits
    else:
        order = np.argsort(pairs, kind="stable")
        pairs = pairs[order]
    last = np.r_[pairs[1:] != pairs[:-1], True]
    if times is not None and not last.all():
        repeats = np.flatnonzero(~last | np.r_[False, ~last[:-1]])
        rows = order[repeats]
        order[repeats] = rows[np.lexsort((np.nan_to_num(times[rows], nan=-np.inf), pairs[repeats]))]
    return order, last


def _without_unused(codes: Ints, ids: pd.Index) -> tuple[Ints, pd.Index]:
    used = np.zeros(len(ids), dtype=bool)
    used[codes] = True
    return (np.cumsum(used, dtype=np.int32) - 1)[codes], ids[used]
