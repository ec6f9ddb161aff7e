"""Held-out ratings, coded as their training ratings are, and how well lists find them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cf_core.caching import cached, forget
from cf_core.data.ratings import DISLIKED, LIKED, Ratings, Side
from cf_core.data.sparse import Floats, Ints, Mask
from cf_core.data.splitting import SEED, TEST_SIZE, Fold, cut_of, split
from cf_core.errors import InputError

FEWEST_SAMPLED = 500  # Users. Fewer would seldom settle a verdict.
VALIDATION_SHARE = 0.1  # Small, so that what is fitted on the rest suits the whole
FEWEST_TO_VALIDATE = 300  # Ratings. A tenth of them is the 30 that a verdict takes.
ENOUGH_TO_VALIDATE, MOST_ROUNDS = 3000, 8  # Smaller tenths are too noisy alone, and are pooled.
VALIDATION_WORK = 1.5e8  # Steps for each try of a setting: about a tenth of a second
MOST_KEPT = 450_000  # Past so many ratings, a validation part's arrays are worth freeing.


class Holdout:
    """The test ratings of the `scored` users. `users` and `items` are training codes, or -1;
    `people` are positions in `scored`, which mean the same in every fold.

    A pair that is in training too is a repeat. It is scored only `with_repeats`, as otherwise
    no list would offer it.
    """

    def __init__(self, fold: Fold, scored: pd.Index, with_repeats: bool = False) -> None:
        self.train, self.test = train, test = fold
        self.scored = scored
        people = scored.get_indexer(test.user_ids).astype(np.int32)[test.users]
        repeats = np.zeros(len(test), bool) if train.times is None else train.find(test) >= 0
        self.repeats = float(repeats.mean())
        self.is_scored: Mask = (people >= 0) & (with_repeats | ~repeats)
        self.rows: Ints = np.flatnonzero(self.is_scored)
        self.people: Ints = people[self.rows]
        self.users: Ints = train.user_ids.get_indexer(test.user_ids)[test.users[self.rows]]
        self.items: Ints = train.item_ids.get_indexer(test.item_ids)[test.items[self.rows]]
        self.actual = test.values[self.rows]

    @property
    def times(self) -> Floats | None:
        return None if self.test.times is None else self.test.times[self.rows]

    def ids(self, side: Side) -> pd.Categorical:
        codes = (self.test.items if side == "item" else self.test.users)[self.rows]
        return pd.Categorical.from_codes(codes, self.test.ids(side), validate=False)

    def support(self, side: Side) -> Ints:
        """For each test rating, how many training ratings its user or its item has."""
        codes = self.items if side == "item" else self.users
        return np.where(codes >= 0, self.train.by(side).counts[codes], 0)

    @property
    def known(self) -> Mask:
        return (self.users >= 0) & (self.items >= 0)

    @cached_property
    def liked(self) -> Ints:
        """The test ratings that a list should find: high on the scale, and with known ids."""
        return np.flatnonzero(self.known & (self.train.places(self.actual) >= LIKED))

    @cached_property
    def listed_users(self) -> Ints:
        """Those with a liked test item, for whom a list can be judged."""
        return np.unique(self.users[self.liked])

    def judge_lists(self, lists: Ints) -> pd.DataFrame:
        """Figures for each of `listed_users`, from a line of item codes each, padded with -1."""
        train, listed = self.train, lists >= 0
        per_slot = {
            "popularity": train.by_item.counts[lists] / train.n_users,
            "bestsellers": np.isin(lists, bestsellers(train)),
        }
        if not train.implicit:
            disliked = self.known & (train.places(self.actual) <= DISLIKED)
            per_slot["duds"] = self.hits(lists, disliked)
        shares = {
            name: (values * listed).sum(axis=1) / listed.sum(axis=1).clip(min=1)
            for name, values in per_slot.items()
        }
        return self.list_metrics(lists).assign(**shares)

    def list_metrics(self, lists: Ints) -> pd.DataFrame:
        """Indexed by `people`."""
        _, firsts, counts = np.unique(self.users[self.liked], return_index=True, return_counts=True)
        table = list_metrics(self.hits(lists, self.liked), counts)
        return table.set_axis(self.people[self.liked][firsts])

    def hits(self, lists: Ints, tested: Ints | Mask) -> Mask:
        """Which places on the lists hold one of those test ratings."""
        width = self.train.n_items
        pairs = self.users[tested] * width + self.items[tested]
        return np.isin(self.listed_users[:, None] * width + lists, pairs) & (lists >= 0)

    def release(self, function: Callable[..., Any] | None = None) -> None:
        """On large data, frees what was built on the training part: by `function`, or all."""
        if len(self.train) > MOST_KEPT:
            forget(self.train, function)

    def thinned(self, most: int, side: Side = "item", seed: int = SEED) -> Holdout:
        """With about `most` test ratings, by whole items or users, which share their work."""
        if len(self.actual) <= most:
            return self
        codes = self.test.items if side == "item" else self.test.users
        draws = np.random.default_rng(seed).random(len(self.test.ids(side)))[codes]
        kept = self.test.subset(draws <= np.sort(draws[self.rows])[most])
        return Holdout(Fold(self.train, kept), self.scored)


@cached
def validation(train: Ratings, seed: int) -> Holdout:
    """A part of `train`, cut as its test is: a tenth or, by `time`, the latest fifth.

    On large data, a sample of its users is scored.
    """
    fold, by = None, cut_of(train)
    with suppress(InputError):  # What is left after one cut by time may not allow another.
        # A trend that is fitted for a shorter time ahead than the test's would not be the test's.
        fold = split(train, TEST_SIZE if by == "time" else VALIDATION_SHARE, seed, by)
    fold = fold or split(train, VALIDATION_SHARE, seed, "random")
    size = affordable_users(fold.train, VALIDATION_WORK)
    return Holdout(fold, sample_users(fold.test.user_ids, size, seed))


def validations(train: Ratings) -> list[Holdout]:
    """One `validation` or, where a random tenth is too small to go by, several."""
    rounds = min(-(-ENOUGH_TO_VALIDATE // int(VALIDATION_SHARE * len(train))), MOST_ROUNDS)
    return [validation(train, SEED + n) for n in range(rounds if cut_of(train) == "random" else 1)]


def sampled(train: Ratings, most: int) -> Ratings:
    """The ratings of a seeded sample of users, about `most` in all, to be cut as `train` is."""
    return train if len(train) <= most else _sampled(train, most)


@cached
def _sampled(train: Ratings, most: int) -> Ratings:
    order = np.random.default_rng(SEED).permutation(train.n_users)
    counts = train.by_user.counts[order]
    chosen = np.isin(np.arange(train.n_users), order[np.cumsum(counts) - counts < most])
    return replace(train.subset(chosen[train.users]), cut=cut_of(train))


def affordable_users(train: Ratings, work: float) -> int:
    """A user costs the ratings of all their items, plus the catalog. The clock plays no part."""
    counts = train.by_item.counts.astype(float)
    return max(int(work / (counts @ counts / train.n_users + train.n_items)), FEWEST_SAMPLED)


def sample_users(everyone: pd.Index, size: int, seed: int) -> pd.Index:
    if size >= len(everyone):
        return everyone
    return everyone[np.sort(np.random.default_rng(seed).choice(len(everyone), size, replace=False))]


def discounts(top: int) -> Floats:
    """What a hit is worth at each place of a list."""
    return 1 / np.log2(np.arange(top) + 2)


def list_metrics(hits: Mask, relevant: Ints) -> pd.DataFrame:
    """Each line's figures, from its hits (best rank first) and its number of relevant items."""
    top = hits.shape[1]
    ranks = np.arange(top) + 1
    ideal = np.cumsum(discounts(top))[np.minimum(relevant, top) - 1]
    found = hits.sum(axis=1)
    columns = {
        "precision": found / top,
        "recall": found / relevant,
        "ndcg": hits @ discounts(top) / ideal,
        "hit_rate": 1.0 * (found > 0),
        "map": (hits * hits.cumsum(axis=1)) @ (1 / ranks) / np.minimum(relevant, top),
        "mrr": (hits / ranks).max(axis=1),
    }
    return pd.DataFrame(columns)


def bestsellers(ratings: Ratings) -> Ints:
    """The 100 most-rated items or, in a small catalog, the most-rated tenth."""
    return ratings.most_rated("item")[: min(100, max(ratings.n_items // 10, 1))]
