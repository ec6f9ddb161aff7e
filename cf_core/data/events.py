"""A log of who did what to which item and when, in which a pair may come back."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cf_core.data.ids import in_id_order
from cf_core.data.sparse import Floats, Ints, Mask
from cf_core.errors import InputError
from cf_core.parallel import each


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """Rows sorted by user, then item, then time, then their order in the file.

    `users` and `items` are positions in `user_ids` and `item_ids`, which hold only ids in use.
    `times` are NaN where unknown.
    """

    user_ids: pd.Index
    item_ids: pd.Index
    users: Ints
    items: Ints
    values: Floats
    times: Floats | None

    def __len__(self) -> int:
        return len(self.values)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """joblib hands its workers read-only arrays, for which the kernels are not compiled."""
        for name, value in state.items():
            is_fixed = isinstance(value, np.ndarray) and not value.flags.writeable
            vars(self)[name] = np.array(value) if is_fixed else value

    def where(self, keep: Mask) -> Events:
        if not keep.any():
            raise InputError("No ratings are left.")
        users, user_ids = _without_unused(self.users[keep], self.user_ids)
        items, item_ids = _without_unused(self.items[keep], self.item_ids)
        times = None if self.times is None else self.times[keep]
        return Events(user_ids, item_ids, users, items, self.values[keep], times)

    def find(self, other: Events) -> Ints:
        """For each row of `other`, the first row here with the same user and item, or -1."""
        users = self.user_ids.get_indexer(other.user_ids)[other.users]
        items = self.item_ids.get_indexer(other.item_ids)[other.items]
        own, wanted = self._pairs(self.users, self.items), self._pairs(users, items)
        rows = np.searchsorted(own, wanted).clip(max=len(self) - 1)
        return np.where((items >= 0) & (own[rows] == wanted), rows, -1)

    def last_of_pair(self) -> Mask:
        return np.r_[(np.diff(self.users) != 0) | (np.diff(self.items) != 0), True]

    def merged(self, add_up: bool) -> Events:
        """One row for each pair, at its latest time: with its latest value, or else their sum.

        In a sum, returns are negative, and a pair that they cancel is left out.
        """
        last, pairs = self.last_of_pair(), self
        if not last.all():
            pairs = self.where(last)
            if add_up:
                firsts = np.flatnonzero(np.r_[True, last[:-1]])
                pairs = replace(pairs, values=np.add.reduceat(self.values, firsts))
        return pairs.where(pairs.values > 0) if add_up and self.values.min() < 0 else pairs

    def _pairs(self, users: Ints, items: Ints) -> Ints:
        return np.multiply(users, len(self.item_ids), dtype=np.int64) + items


def sorted_events(
    users: tuple[Ints, pd.Index], items: tuple[Ints, pd.Index], values: Floats, times: Floats | None
) -> tuple[Events, Ints]:
    """Events from coded rows in any order, and the rows that a later one of their pair follows."""
    if not len(users[0]) == len(items[0]) == len(values) > 0 or not np.isfinite(values).all():
        raise InputError("Give as many users and items as ratings, all of them finite numbers.")
    (user_codes, user_ids), (item_codes, item_ids) = each(lambda c: in_id_order(*c), [users, items])
    columns = [user_codes, item_codes, values, times]
    followed = np.empty(0, dtype=np.int64)
    next_item = (user_codes[1:] == user_codes[:-1]) & (item_codes[1:] > item_codes[:-1])
    if not (next_item | (user_codes[1:] > user_codes[:-1])).all():
        pairs = np.multiply(user_codes, len(item_ids), dtype=np.int64)
        pairs += item_codes
        order, last = _pair_order(pairs, times)
        del pairs
        followed = np.sort(order[~last])
        columns = list(each(lambda c: None if c is None else c.take(order), columns))
    # Arrow lends its memory read-only, and it may belong to the caller's DataFrame.
    owned: list = [None if c is None else np.require(c, requirements="W") for c in columns]
    return Events(user_ids, item_ids, *owned), followed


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
    if used.all():
        return codes, ids
    return (np.cumsum(used, dtype=np.int32) - 1)[codes], ids[used]
