"""What every model does: fit, predict, recommend and explain.

`Model` turns ids into codes and answers into tables. The arithmetic is in its two parts, which each
method supplies: a `Predictor` of ratings, and a `ListMaker`, since the items with the highest
predicted ratings make a poor list. Read `similarity` next, and then `knn` and `learned`.
"""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from cf_core.data import Floats, Ints, Ratings, Side, Sparse
from cf_core.data.catalog import Rules
from cf_core.data.holdout import Holdout
from cf_core.data.ids import locate
from cf_core.data.splitting import Fold
from cf_core.data.times import times_like
from cf_core.errors import InputError
from cf_core.explanation import Explanation, explain
from cf_core.models.lists.again import top_with_repeats
from cf_core.models.parts import ByPrediction, ListMaker, NoView, Predictor, score_pairs, top_items
from cf_core.models.queries import Estimates, Queries, Users
from cf_core.models.ranges import Ranges, fit_ranges
from cf_core.models.similarity import Similarity, neighbor_table

FIRST_PART, LARGEST_PART = 20_000, 1_000_000  # Rows: the first come at once, and none fills memory.


class Model(BaseEstimator):
    """A predictor of ratings and a list maker, either of which may be missing.

    A subclass stores its settings in `__init__`, and overrides `make_predictor`, `make_list_maker`
    or both. Wherever a user is asked for, a newcomer's ratings will do: `{item: rating, ...}`.
    """

    side: Side | None = None
    clip = True
    trainable = True  # False for results that were brought as files
    rules_ = Rules()  # Those of its project, which hold unless a call gives others

    def make_predictor(self, train: Ratings) -> Predictor | None:
        return None

    def make_list_maker(self, train: Ratings) -> ListMaker | None:
        """Unless overridden, lists go by predicted rating."""
        return ByPrediction(train, self.predictor_) if self.predictor_ else None

    def search_space(self, implicit: bool) -> dict[str, Sequence[Any]]:
        """The settings that tuning tries, in order, each with its values in rising order."""
        return {}

    def check(self) -> None:
        """Raises an `InputError` if a setting is not valid."""

    def fit(self, train: Ratings) -> Self:
        """Gives the model its ratings. The work is done later, when something first needs it.

        Args:
            train: From `load`, `read_ratings` or `split`.

        Returns:
            The model itself.
        """
        if not isinstance(train, Ratings):
            raise InputError("A model is fitted on Ratings. Get them from cf_core.read_ratings.")
        self.check()
        self.train_ = train
        self.ranges_: Ranges | None = None
        self.predictor_ = None if train.implicit else self.make_predictor(train)
        self.list_maker_ = self.make_list_maker(train)
        if train.implicit and not self.list_maker_:
            raise InputError(
                "This data is implicit (clicks, purchases or plays), so it has no ratings to "
                "predict. Use learned, knn or popular."
            )
        return self

    @property
    def settings_(self) -> dict[str, Any]:
        """The settings that act on this data, with the values in use."""
        return dict(self.get_params(deep=False))

    def predict(self, users: Any, items: Any, times: Any = None) -> Floats:
        """A rating for each pair; for implicit data, the list score. Unknown ids fall back.

        Args:
            users: Ids, one id, or a newcomer's `{item: rating}`.
            items: Ids, or one id. A single user or item is paired with each of the others.
            times: When each rating is given, as seconds or dates. Only `combined` uses them.

        Returns:
            A float array with one value for each pair.
        """
        queries = self.queries(users, items, times)
        for side, codes in {"user": queries.users.lines, "item": queries.catalog_items}.items():
            if len(codes) and (codes < 0).all():
                warnings.warn(f"No {side} id here is known, so these only fall back.", stacklevel=2)
        return self.answer(queries).ratings

    def estimate(self, users: Any, items: Any, times: Any = None) -> Estimates:
        """As `predict`, with the same arguments.

        Returns:
            For each pair its `ratings`, its number of `neighbors`, and in `fallbacks` whether it
            had none to go by.
        """
        return self.answer(self.queries(users, items, times))

    def predict_range(self, users: Any, items: Any, times: Any = None) -> pd.DataFrame:
        """As `predict`, with the same arguments, and with how sure each prediction is.

        Returns:
            Each `prediction`, with a `low` and a `high` that hold the true rating 8 times in 10.
        """
        ranges = self.ranges()
        predicted = np.asarray(
            self.predict(users, items, *([] if times is None else [times])), float
        )
        low, high = ranges.around(self.train_, self.queries(users, items), predicted)
        return pd.DataFrame({"prediction": predicted, "low": low, "high": high})

    def ranges(self) -> Ranges:
        """They are learned on first use, from a copy that is fitted without a tenth of the data."""
        train = self._train
        if getattr(self, "ranges_", None) is None:
            self.ranges_ = fit_ranges(train, self._rehearse)
        assert self.ranges_ is not None
        return self.ranges_

    def _rehearse(self, held: Holdout, newcomers: Queries) -> Iterator[Floats]:
        """A copy's predictions for held-out pairs and, if it can make those, for newcomers."""
        copy = clone(self).fit(held.train)
        if (
            self.predictor_ and self.predictor_.fits
        ):  # Fitting the settings again would gain nothing.
            fitted: Any = self.predictor_.fitted()
            copy.predictor_ = replace(fitted, train=held.train)
        yield copy.estimates_for(held).ratings
        if not self._overrides("predict"):
            yield copy.answer(newcomers).ratings

    def recommend(
        self,
        user: Any,
        n: int = 10,
        among: Iterable[Any] | None = None,
        predictions: bool = True,
        **rules: Any,
    ) -> pd.DataFrame:
        """The best items that the user has not rated.

        Args:
            user: An id, or a newcomer's `{item: rating}`. `{}` is someone with no ratings at all.
            n: How many items.
            among: If given, only these item ids are listed.
            predictions: False leaves that column blank, which is quicker.
            **rules: `exclude`, ids that are never listed; `genre`, the only one that is; and
                `repeats`, whether the list may hold what the user has had before.

        Returns:
            A row for each item: `rank`, `item`, `title`, `score`, `prediction`, and `source`, which
            is `popular` where no neighbor speaks for the item.
        """
        asking, given = Users.one(self._train, user), self.rules_.given(among, **rules)
        return self._lists(asking, n, given, predictions).drop(columns="user")

    def recommend_all(
        self,
        n: int = 10,
        predictions: bool = True,
        among: Iterable[Any] | None = None,
        **rules: Any,
    ) -> pd.DataFrame:
        """As `recommend` for every user, with its arguments, and a `user` column in the result."""
        everyone = Users(np.arange(self._train.n_users))
        return self._lists(everyone, n, self.rules_.given(among, **rules), predictions)

    def recommend_in_parts(
        self,
        n: int = 10,
        predictions: bool = True,
        among: Iterable[Any] | None = None,
        **rules: Any,
    ) -> Iterator[pd.DataFrame]:
        """`recommend_all` for some users at a time: the first come soon, and memory is bounded."""
        everyone = Users(np.arange(self._train.n_users))
        given = self.rules_.given(among, **rules)
        start, rows = 0, FIRST_PART
        while start < len(everyone):
            size = max(rows // at_least_one(n), 1)
            yield self._lists(everyone[start : start + size], n, given, predictions)
            start, rows = start + size, min(8 * rows, LARGEST_PART)

    def audience(self, item: Any, n: int = 10, repeats: bool | None = None) -> pd.DataFrame:
        """The users who would want an item most: those for whom it has the highest list score.

        Args:
            item: An id that has ratings.
            n: How many users.
            repeats: Whether those who have had it already count too.

        Returns:
            A row for each user: `rank`, `user`, `name`, `score` and `prediction`.
        """
        train, count = self._train, at_least_one(n)
        code, users = train.code("item", item), np.arange(train.n_users)
        if not self.rules_.given(repeats=repeats).repeats:
            users = np.delete(users, train.by_item.line(code)[0])
        scores = score_pairs(
            train, self._list_maker, Queries(Users(users), np.full(len(users), code))
        )
        best = np.argsort(-scores.ratings.round(11), stable=True)[:count]
        asked = Queries(Users(users[best]), np.full(len(best), code))
        columns = {
            "rank": np.arange(len(best)) + 1,
            "user": train.user_ids[users[best]],
            "name": train.labels("user")[users[best]],
            "score": scores.ratings[best],
            "prediction": self.answer(asked).ratings if self.predictor_ else np.nan,
        }
        return pd.DataFrame(columns)

    def explain(self, user: Any, item: Any, time: Any = None) -> Explanation:
        """The terms that add up to one prediction, and those that add up to its list score.

        Args:
            user: An id, or a newcomer's `{item: rating}`.
            item: An id that has ratings.
            time: As in `predict`.

        Returns:
            Both sums as tables, and each in a sentence.
        """
        train = self._train
        times = None if time is None else times_like(time, train.times)
        query = Queries(Users.one(train, user), np.array([train.code("item", item)]), times)
        return explain(
            train,
            item=int(query.items[0]),
            rating=self.predictor_.terms(query) if self.predictor_ else None,
            listing=self._list_maker.terms(query),
            by_rating=isinstance(self.list_maker_, ByPrediction),
            clip=self.clip,
            newcomer=isinstance(user, Mapping),
        )

    def similarities(self, newcomers: Sparse | None = None) -> Similarity:
        """The predictor's similarity or, on implicit data, the list maker's."""
        maker = self._list_maker
        return (self.predictor_ or maker).similarities(newcomers)

    def neighbors(self, item_or_user: Any, n: int = 10, **rules: Any) -> pd.DataFrame:
        """The most similar items or, user-based, users.

        Args:
            item_or_user: An id. User-based, a newcomer's `{item: rating}` will do too.
            n: How many neighbors.
            **rules: For items, `among`, `exclude` and `genre`, as in `recommend`.

        Returns:
            A row for each, best first: `neighbor`, `title`, `similarity`, and the `overlap` of
            shared ratings.
        """
        train, similarity = self._train, self.similarities()
        if similarity.side == "user":
            user = Users.one(train, item_or_user)
            target, similarity = user.lines, self.similarities(user.newcomers)
        else:
            target = np.array([train.code("item", item_or_user)])
        table = self._neighbors(similarity, target, n, rules)
        return table[["neighbor", "title", "similarity", "overlap"]]

    def all_neighbors(self, n: int = 10, **rules: Any) -> pd.DataFrame:
        """As `neighbors` for every item or user, led by its id and title, and the `rank`."""
        train, similarity = self._train, self.similarities()
        table = self._neighbors(similarity, np.arange(similarity.size), n, rules)
        table = table.rename(columns={"title": "neighbor_title"})
        targets, side = table.pop("target"), similarity.side
        table.insert(0, "title", train.labels(side)[targets])
        table.insert(0, side, train.ids(side)[targets])
        return table

    def neighbor_matrix(self, n: int = 100) -> csr_array:
        """Every item's or user's `n` highest similarities, as a square sparse matrix.

        Its rows and columns are in the order of the training ids.
        """
        similarity = self.similarities()
        return similarity.nearest(np.arange(similarity.size), at_least_one(n)).to_scipy()

    # What follows works on codes, for evaluation and the pages.

    def queries(self, users: Any, items: Any, times: Any = None) -> Queries:
        """Ids as codes. One user, or one item, is paired with all of the others."""
        train = self._train
        if isinstance(users, Mapping):
            asking = Users.one(train, users)
        else:
            asking = Users(locate(users, train.user_ids))
        codes = locate(items, train.all_items)
        if len(asking) != len(codes) and 1 not in (len(asking), len(codes)):
            raise InputError(f"There are {len(asking)} users for {len(codes)} items.")
        user_codes, item_codes = np.broadcast_arrays(asking.lines, codes)
        if times is not None:
            times = times_like(times, train.times)
            if len(times) not in (1, len(item_codes)):
                raise InputError(f"There are {len(times)} times for {len(item_codes)} pairs.")
            times = np.broadcast_to(times, item_codes.shape)
        rated = np.where(item_codes < train.n_items, item_codes, -1)
        return Queries(replace(asking, lines=user_codes), rated, times, item_codes)

    def answer(self, queries: Queries) -> Estimates:
        if self.predictor_:
            return self.clipped(self.predictor_.predict(queries))
        if self.train_.implicit and self.list_maker_:
            return score_pairs(self.train_, self.list_maker_, queries)
        raise InputError("This model only ranks items. To predict ratings, choose another.")

    @property
    def predicts_ratings(self) -> bool:
        return bool(self.predictor_) or (self._overrides("predict") and not self.train_.implicit)

    @property
    def makes_lists(self) -> bool:
        return bool(self.list_maker_) or self._overrides("recommend")

    def check_split(self, folds: list[Fold]) -> None:
        """Raises an `InputError` if the model cannot be tested on these."""

    def estimates_for(self, held: Holdout) -> Estimates:
        if not self._overrides("predict"):
            estimates = self.estimate(held.ids("user"), held.ids("item"))
        else:
            ratings = self.predict(np.asarray(held.ids("user")), np.asarray(held.ids("item")))
            estimates = Estimates.plain(np.asarray(ratings, dtype=float))
        if estimates.ratings.shape != held.actual.shape or not np.isfinite(estimates.ratings).all():
            raise InputError(f"{type(self).__name__} must give one finite rating for every pair.")
        return estimates

    def lists_for(self, users: Ints, top: int, repeats: bool = False) -> Ints:
        """A line of `top` item codes for each user, padded with -1."""
        train, lists = self.train_, np.full((len(users), top), -1)
        if not self._overrides("recommend"):
            best = top_with_repeats if repeats else top_items
            lists[:, : train.n_items] = best(train, self._list_maker, Users(users), top).items
            return lists
        for line, user in zip(lists, train.user_ids[users], strict=True):
            items = locate(self.recommend(user, top)["item"].unique()[:top], train.item_ids)
            line[: len(items)] = items
        return lists

    def notes(self, top: int | None = 10) -> list[str]:
        """What to know of its predictions and, unless `top` is None, its lists of that length."""
        parts = [self.predictor_, self.list_maker_ if top else None]
        return [note for part in parts if part for note in part.notes()]

    def _overrides(self, method: str) -> bool:
        """A user's subclass is judged on what its public methods give, whatever its parts would."""
        return getattr(type(self), method) is not getattr(Model, method)

    def clipped(self, estimates: Estimates) -> Estimates:
        if not self.clip:
            return estimates
        return replace(estimates, ratings=estimates.ratings.clip(*self.train_.scale))

    @property
    def _train(self) -> Ratings:
        if not hasattr(self, "train_"):
            raise NotFittedError("Call fit(ratings) before using the model.")
        return self.train_

    @property
    def _list_maker(self) -> ListMaker:
        train = self._train
        return self.list_maker_ or NoView(train)

    def _neighbors(
        self, similarity: Similarity, targets: Ints, n: int, rules: dict[str, Any]
    ) -> pd.DataFrame:
        allowed = None
        if similarity.side == "item":
            allowed = self.rules_.given(**rules).allowed(self.train_)
        elif Rules().given(**rules)[:3] != Rules()[:3]:
            raise InputError("Rules are about items, and these neighbors are users.")
        return neighbor_table(self.train_, similarity, targets, at_least_one(n), allowed)

    def _lists(self, users: Users, n: int, rules: Rules, predictions: bool) -> pd.DataFrame:
        train, best = self.train_, top_with_repeats if rules.repeats else top_items
        top = best(train, self._list_maker, users, at_least_one(n), rules.allowed(train))
        lines, ranks = np.nonzero(top.items >= 0)
        listed = Queries(users[lines], top.items[lines, ranks])
        scores = top.scores[lines, ranks]
        predicted = np.full(len(listed), np.nan)
        if predictions and self.predictor_:
            predicted = self.answer(listed).ratings
        filled = ~top.backed[lines, ranks]
        columns = {
            "user": train.user_ids[listed.users.lines],
            "rank": ranks + 1,
            "item": train.item_ids[listed.items],
            "title": pd.Index(train.titles[listed.items], dtype=object),
            "score": scores,
            "prediction": predicted,
            "source": pd.Categorical.from_codes(filled.astype(np.int8), ["model", "popular"]),
        }
        return pd.DataFrame(columns)


def at_least_one(n: Any) -> int:
    if not isinstance(n, int | np.integer) or n < 1:
        raise InputError(f"n must be a whole number, 1 or more, not {n!r}.")
    return int(n)
