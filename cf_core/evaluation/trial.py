"""One fold, ready for any model to be scored on it."""

from functools import cached_property

import numpy as np
import pandas as pd

from cf_core.data.arrays import Ints
from cf_core.data.splitting import Fold
from cf_core.evaluation.metrics import LIST_LENGTH, list_metrics
from cf_core.models.base import Model

FULL_WORK = 1e9
FEWEST_SAMPLED = 500


def choose_users(folds: list[Fold], seed: int, work: float = FULL_WORK) -> tuple[pd.Index, int]:
    """The test users to score, and how many there are in all.

    All of them, unless that would pass `work` steps: a user costs the ratings of all their items,
    plus the catalog. The sample depends on the data and the seed alone, never on the clock.
    """
    everyone = folds[0].test.user_ids
    for fold in folds[1:]:
        everyone = everyone.union(fold.test.user_ids, sort=False)
    train = folds[0].train
    counts = train.by_item.counts.astype(float)
    affordable = max(int(work / (counts @ counts / train.n_users + train.n_items)), FEWEST_SAMPLED)
    if affordable >= len(everyone):
        return everyone, len(everyone)
    chosen = np.random.default_rng(seed).choice(len(everyone), affordable, replace=False)
    return everyone[np.sort(chosen)], len(everyone)


class Trial:
    """The test ratings of the `scored` users. `users` and `items` are training codes, or -1;
    `people` are positions in `scored`, which mean the same in every fold.
    """

    def __init__(self, fold: Fold, scored: pd.Index) -> None:
        self.train, self.test = train, test = fold
        people = scored.get_indexer(test.user_ids).astype(np.int32)[test.users]
        self.rows: Ints = np.flatnonzero(people >= 0)
        self.people: Ints = people[self.rows]
        self.users: Ints = train.user_ids.get_indexer(test.user_ids)[test.users[self.rows]]
        self.items: Ints = train.item_ids.get_indexer(test.item_ids)[test.items[self.rows]]
        self.actual = test.values[self.rows]

    def support(self, side: str) -> Ints:
        """For each test rating, how many training ratings its user or its item has."""
        codes = self.items if side == "item" else self.users
        return np.where(codes >= 0, self.train.profiles(side).counts[codes], 0)

    @cached_property
    def relevant(self) -> Ints:
        """The test ratings that a list should find: in the top quarter of the scale, ids known."""
        lowest, highest = self.train.scale
        liked = self.train.implicit | (self.actual >= lowest + 0.75 * (highest - lowest) - 1e-9)
        return np.flatnonzero(liked & (self.users >= 0) & (self.items >= 0))

    def rank(self, model: Model) -> tuple[pd.DataFrame, float]:
        """List metrics for each user with a relevant item, and the share of the catalog listed."""
        train, relevant = self.train, self.relevant
        users, firsts, counts = np.unique(
            self.users[relevant], return_index=True, return_counts=True
        )
        lists = model.top_codes(users, LIST_LENGTH)
        listed = lists >= 0
        pairs = self.users[relevant] * train.n_items + self.items[relevant]
        hits = np.isin(users[:, None] * train.n_items + lists, pairs) & listed
        shares = np.where(listed, train.by_item.counts[lists] / train.n_users, 0.0)
        per_user = list_metrics(hits, counts).assign(
            popularity=shares.sum(axis=1) / np.maximum(listed.sum(axis=1), 1),
            person=self.people[relevant][firsts],
            activity=train.by_user.counts[users],
        )
        return per_user, len(np.unique(lists[listed])) / train.n_items
