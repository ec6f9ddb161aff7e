"""What every model does: fit, predict and recommend, for known users and for newcomers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from cf_core.data.arrays import Floats, Ints, Mask, Sparse, unsigned
from cf_core.data.ids import locate
from cf_core.data.profiles import Profiles
from cf_core.data.ratings import Ratings
from cf_core.errors import InputError
from cf_core.models.biases import Biases, or_zero
from cf_core.models.grid import Axis
from cf_core.models.kernels import neighbors as kernels
from cf_core.models.lists.ranking import Scorer
from cf_core.models.settings import check_settings
from cf_core.parallel import in_chunks

NO_EVIDENCE = -1e300  # As a list score, where real scores may be negative.


@dataclass(frozen=True, eq=False)
class Estimates:
    """Predictions, the number of neighbors behind each, and which of them are fallbacks."""

    ratings: Floats
    neighbors: Ints
    fallbacks: Mask


def at_least_one(n: Any) -> int:
    if not isinstance(n, int | np.integer) or n < 1:
        raise InputError(f"n must be a whole number, 1 or more, not {n!r}.")
    return int(n)


class Model(BaseEstimator, ABC):
    """Wherever a user is asked for, a newcomer's ratings will do: a dict `{item: rating, ...}`."""

    predicts_ratings = True
    makes_lists = True
    implicit_settings: tuple[str, ...] = ()  # The others are about ratings.
    reg_user: float = 5.0
    reg_item: float = 5.0

    def fit(self, train: Ratings) -> Self:
        self.check(train)
        self.train_ = train
        regs = self.reg_user, self.reg_item
        self.biases_ = train.memo.get(("biases", *regs), lambda: Biases(train, *regs))
        return self

    def check(self, train: Ratings) -> None:
        """Raises an `InputError` unless the settings are valid and suit the data."""
        if not isinstance(train, Ratings):
            raise InputError("A model is fitted on Ratings. Get them from cf_core.read_ratings.")
        check_settings(self.get_params())
        if train.implicit and not self.suits_implicit():
            raise InputError(
                "This data is implicit (clicks, purchases or plays), so it has no ratings to "
                "predict. Use learned, knn with the cosine or jaccard similarity, or popular."
            )
        if train.implicit:
            defaults = type(self)().get_params()
            for name, value in self.get_params().items():
                if name not in ("side", *self.implicit_settings) and value != defaults[name]:
                    valid = ", ".join(self.implicit_settings)
                    raise InputError(f"{name} has no effect on implicit data. Valid: {valid}.")

    def suits_implicit(self) -> bool:
        return False

    def limits(self, lists: bool = True) -> list[str]:
        """Where the size of the data makes the fitted model depart from its plain formula."""
        return []

    def predict(self, users: Any, items: Any) -> Floats:
        """A rating for each pair; for implicit data, the list score. Unknown ids fall back."""
        return self.estimate(users, items).ratings

    def estimate(self, users: Any, items: Any) -> Estimates:
        """As `predict`, with the evidence behind each prediction counted."""
        if isinstance(users, Mapping):
            axis, user_codes = self._newcomer(users), np.zeros(1, dtype=int)
        else:
            axis, user_codes = self._users, locate(users, self._train.user_ids)
        item_codes = locate(items, self.train_.item_ids)
        if len(user_codes) != len(item_codes) and 1 not in (len(user_codes), len(item_codes)):
            raise InputError(f"There are {len(user_codes)} users for {len(item_codes)} items.")
        user_codes, item_codes = np.broadcast_arrays(user_codes, item_codes)
        if self.train_.implicit:
            return self._score_pairs(axis, user_codes, item_codes)
        return self._estimate(axis, user_codes, item_codes)

    def estimate_codes(self, users: Ints, items: Ints) -> Estimates:
        """As `estimate`, for positions in the training ids (-1 when unknown)."""
        return self._estimate(self._users, users, items)

    def recommend(self, user: Any, n: int = 10, among: Iterable[Any] | None = None) -> pd.DataFrame:
        """The `n` best items that the user has not rated, optionally only `among` some.

        Columns: `rank`, `item`, `title`, `score`, `prediction`, and `source`, which is `popular`
        where the model ran out of evidence.
        """
        axis, code = self._find(user)
        return self._lists(axis, np.array([code]), n, among).drop(columns="user")

    def recommend_all(self, n: int = 10, predictions: bool = True) -> pd.DataFrame:
        """As `recommend`, for every user, with a `user` column."""
        everyone = np.arange(self._train.n_users)
        return self._lists(self._users, everyone, n, None, predictions)

    def top_codes(self, users: Ints, n: int) -> Ints:
        """Each coded user's list as a line of item codes, padded with -1."""
        return self._top(self._users, users, n, None)[0]

    @abstractmethod
    def _estimate(self, axis: Axis, users: Ints, items: Ints) -> Estimates: ...

    @abstractmethod
    def _scorer(self, axis: Axis, users: Ints) -> Scorer: ...

    @property
    def _train(self) -> Ratings:
        if not hasattr(self, "train_"):
            raise NotFittedError("Call fit(ratings) before using the model.")
        return self.train_

    @property
    def _users(self) -> Axis:
        return Axis(self._train.by_user, self.biases_)

    def _find(self, user: Any) -> tuple[Axis, int]:
        if isinstance(user, Mapping):
            return self._newcomer(user), 0
        return self._users, self._train.code("user", user)

    def _newcomer(self, ratings: Mapping[Any, Any]) -> Axis:
        train, (lowest, highest) = self._train, self._train.scale
        if not ratings:
            raise InputError("A newcomer needs at least one rating.")
        for item, rating in ratings.items():
            on_scale = isinstance(rating, Real) and lowest <= float(rating) <= highest
            if not (on_scale or train.implicit):
                raise InputError(
                    f"The rating {rating!r} of item {item!r} is not on the scale, which runs "
                    f"from {lowest:g} to {highest:g}."
                )
        given = {
            train.code("item", item): 1.0 if train.implicit else float(rating)
            for item, rating in ratings.items()
        }
        items = sorted(given)
        line = Sparse(
            unsigned([0, len(items)]), unsigned(items), np.array([given[i] for i in items])
        )
        return Axis(Profiles(line, train.n_items), self.biases_)

    def _bias_estimate(self, axis: Axis, users: Ints, items: Ints) -> Floats:
        return self.biases_.mean + (or_zero(axis.bias, users) + or_zero(self.biases_.item, items))

    def _top(self, axis: Axis, users: Ints, n: int, allowed: Mask | None) -> tuple[Ints, Floats]:
        train, scorer = self.train_, self._scorer(axis, users)
        n, popular = min(n, train.n_items), unsigned(train.by_item.most_rated())

        def work(part: slice) -> tuple[Ints, Floats]:
            scores = np.ascontiguousarray(scorer.scores(users[part]))
            if allowed is not None:
                scores[:, ~allowed] = -np.inf
            seen, scratch = (
                axis.profiles.lines.take(users[part]),
                kernels.scratch_for(train.n_items),
            )
            items, best = kernels.top_items(scores, scorer.floor, seen, popular, n, scratch)
            tie_breakers = np.where(np.isfinite(best), items, 0)  # Fillers keep their order.
            order = np.lexsort((tie_breakers, -best.round(11)))
            return np.take_along_axis(items, order, 1), np.take_along_axis(best, order, 1)

        costs = np.full(len(users), train.n_items)
        items, scores = zip(*in_chunks("Making lists", work, costs, scorer.cells), strict=True)
        return np.concatenate(items), np.concatenate(scores)

    def _lists(
        self, axis: Axis, users: Ints, n: int, among: Iterable[Any] | None, predictions: bool = True
    ) -> pd.DataFrame:
        train, allowed = self.train_, None
        if among is not None:
            allowed = np.isin(np.arange(train.n_items), locate(among, train.item_ids))
            if not allowed.any():
                raise InputError("`among` takes item ids, and none of these is a known one.")
        items, scores = self._top(axis, users, at_least_one(n), allowed)
        lines, ranks = np.nonzero(items >= 0)
        users, items, scores = users[lines], items[lines, ranks], scores[lines, ranks]
        predicted = np.full(len(items), np.nan)
        if predictions and self.predicts_ratings and not train.implicit:
            predicted = self._estimate(axis, users, items).ratings
        filled = np.isinf(scores)
        scores[filled] = predicted[filled] if self._ranks_by_prediction else 0.0
        columns = {
            "user": train.user_ids[users],
            "rank": ranks + 1,
            "item": train.item_ids[items],
            "title": pd.Index(train.titles[items], dtype=object),
            "score": scores,
            "prediction": predicted,
            "source": pd.Categorical.from_codes(filled.astype(np.int8), ["model", "popular"]),
        }
        return pd.DataFrame(columns)

    @property
    def _ranks_by_prediction(self) -> bool:
        return False

    def _prediction_scorer(self, axis: Axis) -> Scorer:
        items = np.arange(self.train_.n_items)

        def scores(users: Ints) -> Floats:
            pairs = np.tile(users, len(items)), np.repeat(items, len(users))
            estimates = self._estimate(axis, *pairs)
            ratings = np.where(estimates.fallbacks, NO_EVIDENCE, estimates.ratings)
            return ratings.reshape(len(items), len(users)).T

        return Scorer(scores, floor=NO_EVIDENCE, cells=2_000_000)

    def _score_pairs(self, axis: Axis, users: Ints, items: Ints) -> Estimates:
        known = np.flatnonzero((users >= 0) & (items >= 0))
        known = known[np.argsort(users[known], kind="stable")]
        distinct, firsts, lines = np.unique(users[known], return_index=True, return_inverse=True)
        scorer, edges = self._scorer(axis, distinct), np.r_[firsts, len(known)]
        scores = np.zeros(len(users))

        def work(part: slice) -> None:
            pairs = slice(edges[part.start], edges[part.stop])
            table = scorer.scores(distinct[part])
            scores[known[pairs]] = table[lines[pairs] - part.start, items[known[pairs]]]

        in_chunks("Scoring", work, np.full(len(distinct), self.train_.n_items), scorer.cells)
        lacking = scores <= scorer.floor
        return Estimates(np.where(lacking, 0.0, scores), np.zeros(len(users), dtype=int), lacking)
