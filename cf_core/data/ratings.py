"""A set of ratings: who gave what to which item."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from cf_core.caching import cached
from cf_core.data.account import Account
from cf_core.data.events import Events, sorted_events
from cf_core.data.ids import as_id, encode
from cf_core.data.sparse import Floats, Ints, Mask, Sparse, Texts
from cf_core.errors import InputError, require_choice

type Side = Literal["item", "user"]
SIDES: tuple[Side, Side] = ("item", "user")
LIKED, DISLIKED = 0.75, 0.4  # Places on the scale: from here up, and from here down.

SHOP = re.compile(r"cust|buyer|shopper|product|sku|stock|order|invoice|basket|purchas|quantity|qty")


class Words(NamedTuple):
    """What to call the users, the items and what they did: a shop's customers buy products."""

    user: str
    item: str
    choose: str
    chose: str
    entry: str
    genre: str = "genre"

    def of(self, side: Side) -> str:
        return self.item if side == "item" else self.user


def other_side(side: Side) -> Side:
    return "user" if side == "item" else "item"


@dataclass(frozen=True, eq=False, repr=False)
class Ratings(Events):
    """One rating for each pair, merged from its events. In implicit data, `values` are counts.

    `log` has the events, unless each pair has just one. `cut` names the split that these are the
    training part of. `catalog` has the columns `title`, `genres` and `year`, indexed by item id,
    and `names` the users' names by id. `account` says how a file was read.
    """

    scale: tuple[float, float]
    kind: str = "explicit"
    log: Events | None = None
    cut: str | None = None
    catalog: pd.DataFrame | None = None
    names: pd.Series | None = None
    account: Account | None = None

    @classmethod
    def from_columns(
        cls, users: Any, items: Any, values: Any, times: Any = None, kind: str = "explicit"
    ) -> Ratings:
        """From clean columns of equal length. `read_ratings` handles anything less tidy."""
        times = None if times is None else np.array(times, dtype=float)
        events, _ = sorted_events(encode(users), encode(items), np.array(values, float), times)
        return cls.from_events(events, kind)

    @classmethod
    def from_events(cls, events: Events, kind: str) -> Ratings:
        """Of a repeated pair the latest rating wins; implicit counts are summed."""
        require_choice("kind", kind, ("explicit", "implicit"))
        pairs = events.merged(add_up=kind == "implicit")
        scale = float(pairs.values.min()), float(pairs.values.max())
        return cls(**vars(pairs), scale=scale, kind=kind, log=None if pairs is events else events)

    def __repr__(self) -> str:
        return (
            f"<{len(self):,} {self.kind} ratings: {self.n_users:,} users × {self.n_items:,} items>"
        )

    @property
    def events(self) -> Events:
        return self.log or self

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
        return self.words.entry

    @property
    @cached
    def words(self) -> Words:
        if not self.implicit:
            return Words("user", "item", "like", "liked", "rating")
        if self.account and SHOP.search(" ".join(self.account.sheet.names).lower()):
            return Words("customer", "product", "buy", "bought", "purchase", "category")
        return Words("user", "item", "choose", "chose", "choice")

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
    @cached
    def mean(self) -> float:
        return float(self.values.mean())

    @property
    @cached
    def by_user(self) -> Sparse:
        starts = np.searchsorted(self.users, np.arange(self.n_users + 1, dtype=np.int32))
        return Sparse.from_counts(np.diff(starts), self.items, self.values, self.n_items)

    @property
    @cached
    def by_item(self) -> Sparse:
        return self.by_user.transposed()

    @property
    @cached
    def titles(self) -> Texts:
        """For each item, its title, or its id where it has none."""
        return _named(self.item_ids, None if self.catalog is None else self.catalog["title"])

    @property
    @cached
    def genres(self) -> Texts:
        """For each item, its genres with `|` between them."""
        return self.fact("genres").to_numpy(dtype=object)[: self.n_items]

    @property
    @cached
    def all_items(self) -> pd.Index:
        """The rated items in the order of their codes, then the catalog's others."""
        if self.catalog is None:
            return self.item_ids
        listed = self.catalog.index
        return self.item_ids.append(listed[self.item_ids.get_indexer(listed) < 0])

    def fact(self, name: str) -> pd.Series:
        """A column of the catalog for each of `all_items`, with empty text where it is unknown."""
        known = pd.Series(dtype=object) if self.catalog is None else self.catalog[name]
        return known.reindex(self.all_items).fillna("").astype("str").reset_index(drop=True)

    @property
    @cached
    def user_names(self) -> Texts:
        """For each user, their name, or their id where they have none."""
        return _named(self.user_ids, self.names)

    def with_facts(self, facts: Mapping[str, pd.Series]) -> Ratings:
        """With a `title`, `genres` or `year` by item id, or a `name` by user id."""
        unique = {
            fact: known[~known.index.duplicated()] for fact, known in facts.items() if len(known)
        }
        names, catalog = unique.pop("name", None), None
        if unique:
            catalog = (
                pd.DataFrame(unique)
                .reindex(columns=["title", "genres", "year"])
                .astype(object)
                .fillna("")
            )
        return replace(self, catalog=catalog, names=names)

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

    @cached
    def times_by(self, side: Side) -> Sparse:
        """As `by`, with each rating's time as its entry."""
        lines = self.by_user.with_data(
            np.full(len(self), np.nan) if self.times is None else self.times
        )
        return lines.transposed() if side == "item" else lines

    @cached
    def most_rated(self, side: Side) -> Ints:
        """All codes, by falling number of ratings; ties go to the smaller id."""
        return np.argsort(-self.by(side).counts, kind="stable")

    @cached
    def labels(self, side: Side) -> Texts:
        """A readable and unique name for each item or user."""
        if side == "user":
            who = self.words.user.capitalize()
            names = [f"{who} {name}" if name.isdecimal() else name for name in self.user_names]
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
        """The marked ratings with all their events, on the same scale."""
        pairs, log = self.where(keep), self.log
        if log:
            rows = self.find(log)
            # A pair that returns cancel has no row, but it had one before the return.
            ids_stay = log.user_ids.isin(pairs.user_ids)[log.users]
            ids_stay &= log.item_ids.isin(pairs.item_ids)[log.items]
            log = log.where(np.where(rows >= 0, keep[rows], ids_stay))
        return self._part(pairs, log)

    def from_some_events(self, keep: Mask) -> Ratings:
        """What the marked `events` alone amount to, on the same scale."""
        events = self.events.where(keep)
        return self._part(events.merged(add_up=self.implicit), events)

    def _part(self, pairs: Events, log: Events | None) -> Ratings:
        return replace(
            self,
            **vars(pairs),
            log=log if log and len(log) > len(pairs) else None,
            account=self.account and replace(self.account, repeatable=False, files={}),
        )

    def at_least(self, per_user: int = 1, per_item: int = 1) -> Ratings:
        """Leaves out users and items with few ratings, until none is left that has too few.

        Args:
            per_user, per_item: The fewest ratings that each must have.

        Returns:
            The largest part of the ratings in which both hold.
        """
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
        """The ratings as a table.

        Args:
            rows: Which ratings, by position or as a mask.

        Returns:
            The columns `user`, `item`, `rating` (or `count`) and, if known, `time`.
        """
        frame = pd.DataFrame(
            {
                "user": self.user_ids[self.users[rows]],
                "item": self.item_ids[self.items[rows]],
                "count" if self.implicit else "rating": self.values[rows],
            }
        )
        return frame if self.times is None else frame.assign(time=self.times[rows])


def _named(ids: pd.Index, names: pd.Series | None) -> Texts:
    found = "" if names is None else names.reindex(ids).fillna("").to_numpy(dtype=object)
    return np.where(found == "", ids.to_numpy(), found)
