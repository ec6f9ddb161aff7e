"""Held-out ratings, coded as their training ratings are, and how well lists find them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from cf_core.caching import cached, forget
from cf_core.data.arrays import Floats, Ints, Mask
from cf_core.data.ratings import Ratings, Side
from cf_core.data.splitting import SEED, Fold, split

LIKED, DISLIKED = 0.75, 0.4  # Places on the scale: from here up, and from here down.
FEWEST_SAMPLED = 500
VALIDATION_SHARE = 0.1
FEWEST_TO_VALIDATE = 300
VALIDATION_WORK = 1.5e8
MOST_KEPT = 450_000  # Ratings


class Holdout:
    """The test ratings of the `scored` users. `users` and `items` are training codes, or -1;
    `people` are positions in `scored`, which mean the same in every fold.
    """

    def __init__(self, fold: Fold, scored: pd.Index) -> None:
        self.train, self.test = train, test = fold
        self.scored = scored
        people = scored.get_indexer(test.user_ids).astype(np.int32)[test.users]
        self.rows: Ints = np.flatnonzero(people >= 0)
        self.people: Ints = people[self.rows]
        self.users: Ints = train.user_ids.get_indexer(test.user_ids)[test.users[self.rows]]
        self.items: Ints = train.item_ids.get_indexer(test.item_ids)[test.items[self.rows]]
        self.actual = test.values[self.rows]
        self.times = None if test.times is None else test.times[self.rows]

    def ids(self, side: Side) -> pd.Categorical:
        codes = (self.test.items if side == "item" else self.test.users)[self.rows]
        return pd.Categorical.from_codes(codes, self.test.ids(side), validate=False)

    def support(self, side: Side) -> Ints:
        """For each test rating, how many training ratings its user or its item has."""
        codes = self.items if side == "item" else self.users
        return np.where(codes >= 0, self.train.by(side).counts[codes], 0)

    def placed(self, least: float, most: float) -> Ints:
        """The test ratings with known ids whose place on the scale is in this range."""
        places = self.train.places(self.actual)
        inside = (places >= least) & (places <= most)
        return np.flatnonzero(inside & (self.users >= 0) & (self.items >= 0))

    def listed_users(self) -> Ints:
        """Those with a relevant test item, for whom a list can be judged."""
        return np.unique(self.users[self.placed(LIKED, np.inf)])

    def judge_lists(self, lists: Ints) -> pd.DataFrame:
        """Figures for each of `listed_users`, from a line of item codes each, padded with -1."""
        train, liked = self.train, self.placed(LIKED, np.inf)
        users, firsts, counts = np.unique(self.users[liked], return_index=True, return_counts=True)
        listed, slots = lists >= 0, users[:, None] * train.n_items + lists

        def among(tested: Ints) -> Mask:
            return np.isin(slots, self.users[tested] * train.n_items + self.items[tested]) & listed

        def share(per_slot: Floats | Mask) -> Floats:
            return np.asarray((per_slot * listed).sum(axis=1) / np.maximum(listed.sum(axis=1), 1))

        figures = list_metrics(among(liked), counts).assign(
            popularity=share(train.by_item.counts[lists] / train.n_users),
            bestsellers=share(np.isin(lists, bestsellers(train))),
            person=self.people[liked][firsts],
            activity=train.by_user.counts[users],
        )
        if not train.implicit:
            figures["duds"] = share(among(self.placed(-np.inf, DISLIKED)))
        return figures

    def release(self, function: Callable[..., Any] | None = None) -> None:
        """On large data, frees what was built on the training part: by `function`, or all."""
        if len(self.train) > MOST_KEPT:
            forget(self.train, function)

    def thinned(self, most: int, seed: int = SEED) -> "Holdout":
        """With about `most` test ratings, by whole items, as user-based work grows with those."""
        if len(self.actual) <= most:
            return self
        draws = np.random.default_rng(seed).random(self.test.n_items)[self.test.items]
        kept = self.test.subset(draws <= np.sort(draws[self.rows])[most])
        return Holdout(Fold(self.train, kept), self.scored)


def validation(train: Ratings, seed: int = SEED) -> Holdout:
    """A seeded tenth of `train` held out from the rest; on large data, a sample of its users."""
    return _validation(train, seed)


@cached()
def _validation(train: Ratings, seed: int) -> Holdout:
    fold = split(train, VALIDATION_SHARE, seed)
    return Holdout(
        fold, sample_users(fold.test.user_ids, affordable_users(fold.train, VALIDATION_WORK), seed)
    )


def affordable_users(train: Ratings, work: float) -> int:
    """A user costs the ratings of all their items, plus the catalog. The clock plays no part."""
    counts = train.by_item.counts.astype(float)
    return max(int(work / (counts @ counts / train.n_users + train.n_items)), FEWEST_SAMPLED)


def sample_users(everyone: pd.Index, size: int, seed: int) -> pd.Index:
    if size >= len(everyone):
        return everyone
    return everyone[np.sort(np.random.default_rng(seed).choice(len(everyone), size, replace=False))]


def list_metrics(hits: Mask, relevant: Ints) -> pd.DataFrame:
    """Precision, recall and nDCG (binary gains) for each line of hits, best rank first."""
    top = hits.shape[1]
    discounts = 1 / np.log2(np.arange(top) + 2)
    ideal = np.cumsum(discounts)[np.minimum(relevant, top) - 1]
    found = hits.sum(axis=1)
    columns = {
        "precision": found / top,
        "recall": found / relevant,
        "ndcg": hits @ discounts / ideal,
    }
    return pd.DataFrame(columns)


def bestsellers(ratings: Ratings) -> Ints:
    """The 100 most-rated items or, in a small catalog, the most-rated tenth."""
    return ratings.most_rated("item")[: min(100, max(ratings.n_items // 10, 1))]
