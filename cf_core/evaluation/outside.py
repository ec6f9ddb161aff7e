"""Models trained elsewhere: the split goes out as files, and their answers come back as a model."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from cf_core.caching import cached
from cf_core.data import Floats, Ints, Ratings
from cf_core.data.ids import as_id
from cf_core.data.splitting import Fold
from cf_core.errors import InputError
from cf_core.models.base import Model
from cf_core.models.registry import METHODS, Method, Spec
from cf_core.reading import read_pairs
from cf_core.reading.sources import held, name_of
from cf_core.text import counted, to_csv

PAIR = ["user", "item"]

ROWS = 1_000_000  # Written at a time, which bounds the memory


class Outside(Model):
    """Nothing is dropped in its favor: whatever does not match the split is an error."""

    trainable = False

    def __init__(self, predictions: Any = None, lists: Any = None) -> None:
        self.predictions = predictions
        self.lists = lists

    def __sklearn_clone__(self) -> Self:
        return type(self)(self.predictions, self.lists)

    def fit(self, train: Ratings) -> Self:
        self.train_, self.predictor_, self.list_maker_ = train, None, None
        return self

    @property
    def predicts_ratings(self) -> bool:
        return self.predictions is not None

    @property
    def makes_lists(self) -> bool:
        return self.lists is not None

    @property
    def settings_(self) -> dict[str, Any]:
        return {}

    def check_split(self, folds: list[Fold]) -> None:
        """The predictions must be for the test pairs: all that are scored, and no others."""
        ratings, tests = folds[0].train, [fold.test for fold in folds]
        if self.lists is not None and len(tests) > 1:
            raise InputError("Lists are judged on one split. Leave out the folds.")
        if self.predictions is None:
            return
        if ratings.implicit:
            raise InputError("Implicit data has nothing to predict. Bring lists instead.")
        predicted = self._predicted(ratings)
        given = predicted.index
        tested = pd.MultiIndex.from_frame(pd.concat([test.to_frame()[PAIR] for test in tests]))
        advice = (
            "Make the split with the same data and options, and predict each of its test pairs."
        )
        scored = tested[np.concatenate([train.find(test) < 0 for train, test in folds])]
        _refuse(self.predictions, scored[~scored.isin(given)], "lacks", "test pair", advice)
        _refuse(self.predictions, given[~given.isin(tested)], "has", "extra pair", advice)
        actual = np.concatenate([test.values for test in tests])
        named = predicted.attrs["name"].lower() == "prediction"
        if not named and np.array_equal(predicted.reindex(tested), actual):
            raise InputError(
                f"The predictions in {name_of(self.predictions)} are the test ratings themselves. "
                "Put your model's in a column called “prediction”."
            )

    def predict(self, users: Any, items: Any, times: Any = None) -> Floats:
        asked = pd.MultiIndex.from_arrays([users, items])
        return np.asarray(self._predicted(self.train_).reindex(asked), dtype=float)

    def recommend(
        self,
        user: Any,
        n: int = 10,
        among: Iterable[Any] | None = None,
        predictions: bool = True,
        **rules: Any,
    ) -> pd.DataFrame:
        """The list that was brought for a user: `rank` and `item`."""
        if isinstance(user, Mapping):
            raise InputError("A model that was brought as a file has no list for someone new.")
        table = self._listed(self.train_).sort_values("rank")
        items = table.loc[table["user"] == as_id(user), "item"]
        if (allowed := self.rules_.given(among, **rules).allowed(self.train_)) is not None:
            items = items[items.isin(self.train_.item_ids[allowed])]
        return pd.DataFrame({"rank": range(1, len(items) + 1), "item": items.to_numpy()})[:n]

    def lists_for(self, users: Ints, top: int, repeats: bool = False) -> Ints:
        """An item keeps its rank, so an unknown or already rated one wastes a place."""
        train, table = self.train_, self._listed(self.train_)
        places = table["rank"] - min(table["rank"].min(), 1)
        if (places % 1 != 0).any() or table["rank"].min() < 0:
            raise InputError(f"The ranks in {name_of(self.lists)} must be whole numbers from 1.")
        twice = pd.MultiIndex.from_frame(table.loc[table.duplicated(["user", "rank"]), PAIR])
        _refuse(self.lists, twice, "has", "repeated rank", "Give each place in a list one item.")
        wanted = train.user_ids[users]
        lacking = wanted[~wanted.isin(table["user"])]
        advice = "Make the split with the same data and options, and a list for each test user."
        _refuse(self.lists, lacking, "lacks", "list", advice)
        lines = wanted.get_indexer(table["user"])
        items = train.item_ids.get_indexer(table["item"])
        if (items < 0).all():
            raise InputError(f"No item in {name_of(self.lists)} is in the training data.")
        lists = np.full((len(users), top), -1)
        kept = (lines >= 0) & (places < top).to_numpy()
        lists[lines[kept], places.to_numpy(dtype=int)[kept]] = items[kept]
        return lists

    def notes(self, top: int | None = 10) -> list[str]:
        if not top or (most := self._listed(self.train_).groupby("user").size().max()) >= top:
            return []
        return [
            f"The lists in {name_of(self.lists)} have at most {most} items, and {top} places are "
            f"scored. For a fair test, bring longer lists or score {most}."
        ]

    @cached
    def _listed(self, like: Ratings) -> pd.DataFrame:
        return _read(self.lists, like, "rank")

    @cached
    def _predicted(self, like: Ratings) -> pd.Series:
        return _read(self.predictions, like, "prediction").set_index(PAIR)["prediction"]


def outside(name: str, predictions: Any = None, lists: Any = None) -> Spec:
    """A model that was trained elsewhere, on the same split.

    Args:
        name: What results call it.
        predictions: A file or a DataFrame with `user,item,prediction` for every test pair.
        lists: Likewise, with `user,item,rank` for every tested user.

    Returns:
        A model for `compare`.
    """
    if predictions is None and lists is None:
        raise InputError(f"Give predictions or lists for {name}.")
    if not name.strip() or name.partition(",")[0].rpartition(":")[2].lower() in METHODS:
        raise InputError(
            f"{name!r} is no name for a model of your own. Choose one that is not taken."
        )
    return Spec(Method(name, name, Outside(held(predictions), held(lists)), "unnamed"))


def _read(source: Any, like: Ratings, values: str) -> pd.DataFrame:
    table = read_pairs(source, like, values)
    pairs = pd.MultiIndex.from_frame(table[PAIR])
    _refuse(source, pairs[pairs.duplicated()], "has", "repeated pair", "Give each pair once.")
    advice = f"Every {values} must be a number."
    _refuse(source, pairs[~(table[values].abs() < 1e100)], "has", f"unreadable {values}", advice)
    return table


def _refuse(source: Any, faulty: pd.Index, verb: str, noun: str, advice: str) -> None:
    if len(faulty):
        first = faulty[0]
        where = (
            f"user {first[0]} and item {first[1]}" if isinstance(first, tuple) else f"user {first}"
        )
        raise InputError(
            f"{name_of(source)} {verb} {counted(len(faulty), noun)}, such as for {where}. {advice}"
        )


def split_files(folds: list[Fold]) -> Iterator[tuple[str, Iterator[str]]]:
    """Each file's name, and its text in pieces. Ids are exactly as written, to be joined on."""
    for number, fold in enumerate(folds, 1):
        for name, ratings in fold._asdict().items():
            yield f"fold-{number}/{name}.csv" if len(folds) > 1 else f"{name}.csv", _pieces(ratings)


def earlier_files(folder: Path) -> list[Path]:
    """Those in the folder that some split would have written."""
    places = [folder, *(path for path in folder.glob("fold-*") if path.name[5:].isdecimal())]
    paths = (place / f"{name}.csv" for place in places for name in Fold._fields)
    return [path for path in paths if path.is_symlink() or path.exists()]


def _pieces(ratings: Ratings) -> Iterator[str]:
    for start in range(0, len(ratings), ROWS):
        frame = ratings.to_frame(slice(start, start + ROWS)).rename(columns={"count": "rating"})
        yield to_csv(frame, ("user", "item"), header=start == 0)
