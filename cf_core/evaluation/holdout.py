"""One fold, ready for any model to be scored on it."""

import numpy as np
import pandas as pd

from cf_core.data.arrays import Floats, Ints, Mask
from cf_core.data.ids import locate
from cf_core.data.ratings import Side
from cf_core.data.splitting import Fold
from cf_core.errors import InputError
from cf_core.evaluation.metrics import RMSE, Scores, bestsellers, list_metrics
from cf_core.models.base import Model
from cf_core.models.lists.top import top_items
from cf_core.models.queries import Estimates, Users

FULL_WORK = 1e9
FEWEST_SAMPLED = 500
LIKED, DISLIKED = 0.75, 0.4  # Places on the scale: from here up, and from here down.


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


class Holdout:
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

    def support(self, side: Side) -> Ints:
        """For each test rating, how many training ratings its user or its item has."""
        codes = self.items if side == "item" else self.users
        return np.where(codes >= 0, self.train.by(side).counts[codes], 0)

    def predict(self, model: Model) -> Estimates:
        test = self.test
        users = pd.Categorical.from_codes(test.users[self.rows], test.user_ids, validate=False)
        items = pd.Categorical.from_codes(test.items[self.rows], test.item_ids, validate=False)
        if _overrides(model, "predict"):
            ratings = model.predict(np.asarray(users), np.asarray(items))
            estimates = Estimates.plain(np.asarray(ratings, dtype=float))
        else:
            estimates = model.estimate(users, items)
        if estimates.ratings.shape != self.actual.shape or not np.isfinite(estimates.ratings).all():
            raise InputError(f"{type(model).__name__} must give one finite rating for every pair.")
        return estimates

    def errors(self, estimates: Estimates) -> Scores:
        return Scores(RMSE, (estimates.ratings - self.actual) ** 2, self.people)

    def rank(self, model: Model, top: int) -> tuple[pd.DataFrame, float]:
        """List metrics for each user with a relevant item, and the share of the catalog listed."""
        train, relevant = self.train, self._placed(LIKED, np.inf)
        users, firsts, counts = np.unique(
            self.users[relevant], return_index=True, return_counts=True
        )
        lists = _lists(model, users, top)
        listed, slots = lists >= 0, users[:, None] * train.n_items + lists

        def among(tested: Ints) -> Mask:
            return np.isin(slots, self.users[tested] * train.n_items + self.items[tested]) & listed

        def share(per_slot: Floats | Mask) -> Floats:
            return np.asarray((per_slot * listed).sum(axis=1) / np.maximum(listed.sum(axis=1), 1))

        per_user = list_metrics(among(relevant), counts).assign(
            popularity=share(train.by_item.counts[lists] / train.n_users),
            bestsellers=share(np.isin(lists, bestsellers(train))),
            person=self.people[relevant][firsts],
            activity=train.by_user.counts[users],
        )
        if not train.implicit:
            per_user["duds"] = share(among(self._placed(-np.inf, DISLIKED)))
        return per_user, len(np.unique(lists[listed])) / train.n_items

    def _placed(self, least: float, most: float) -> Ints:
        """The test ratings with known ids whose place on the scale is in this range."""
        lowest, highest = self.train.scale
        places = np.ones(len(self.actual))
        if lowest < highest and not self.train.implicit:
            places = ((self.actual - lowest) / (highest - lowest)).round(9)
        inside = (places >= least) & (places <= most)
        return np.flatnonzero(inside & (self.users >= 0) & (self.items >= 0))


def predicts_ratings(model: Model) -> bool:
    return bool(model.predictor_) or (_overrides(model, "predict") and not model.train_.implicit)


def makes_lists(model: Model) -> bool:
    return bool(model.list_maker_) or _overrides(model, "recommend")


def _overrides(model: Model, method: str) -> bool:
    """A user's subclass is scored on what its public methods give, whatever its parts would."""
    return getattr(type(model), method) is not getattr(Model, method)


def _lists(model: Model, users: Ints, top: int) -> Ints:
    """A line of `top` item codes for each user, padded with -1."""
    train, lists = model.train_, np.full((len(users), top), -1)
    if model.list_maker_ and not _overrides(model, "recommend"):
        lists[:, : train.n_items] = top_items(train, model.list_maker_, Users(users), top).items
        return lists
    for line, user in zip(lists, train.user_ids[users], strict=True):
        items = locate(model.recommend(user, top)["item"].unique()[:top], train.item_ids)
        line[: len(items)] = items
    return lists
