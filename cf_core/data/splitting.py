"""Ways to divide ratings into a part to learn from and a part to test on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import KFold, train_test_split

from cf_core.data.arrays import Floats, Mask
from cf_core.data.ratings import Ratings
from cf_core.errors import InputError, require_choice

SEED = 1234
SPLITS = ("random", "kfold", "time", "latest")
FOLDS, MOST_FOLDS = 5, 20


class Fold(NamedTuple):
    train: Ratings
    test: Ratings


def split(ratings: Ratings, test_size: float = 0.2, seed: int = SEED, by: str = "random") -> Fold:
    """Holds out `test_size` of the ratings: at `random`, by `time`, or each user's `latest`."""
    require_choice("split", by, ("random", "time", "latest"))
    _require_seed(seed)
    if not 0 < test_size < 1:
        raise InputError(f"test_size must lie between 0 and 1, not {test_size}.")
    if np.ceil(test_size * len(ratings)) >= len(ratings):
        raise InputError(f"There are too few ratings ({len(ratings)}) to hold some out.")
    if by == "random":
        rows = np.arange(len(ratings), dtype=np.int32)
        held_out = np.zeros(len(ratings), dtype=bool)
        held_out[train_test_split(rows, test_size=test_size, random_state=seed)[1]] = True
    else:
        ratings, times = _timed(ratings)
        if by == "time":
            held_out = _after_a_moment(times, test_size)
        else:
            held_out = _latest_of_each_user(ratings, times, test_size, seed)
    return Fold(ratings.subset(~held_out), ratings.subset(held_out))


def make_folds(
    ratings: Ratings, by: str = "random", folds: int | None = None, seed: int = SEED
) -> list[Fold]:
    """The folds of any of `SPLITS`. A number of `folds` by itself asks for `kfold`."""
    by = by.replace("k-fold", "kfold")
    require_choice("split", by, SPLITS)
    if by != "kfold" and folds is None:
        return [split(ratings, seed=seed, by=by)]
    if by in ("time", "latest"):
        raise InputError(f"The {by} split has one fold. Leave out the number of folds.")
    _require_seed(seed)
    folds = FOLDS if folds is None else folds
    if not 2 <= folds <= min(MOST_FOLDS, len(ratings)):
        raise InputError(
            f"Choose 2 to {MOST_FOLDS} folds, and no more than there are ratings, not {folds}."
        )
    fold_of = np.empty(len(ratings), dtype=np.int8)
    for fold, (_, rows) in enumerate(KFold(folds, shuffle=True, random_state=seed).split(fold_of)):
        fold_of[rows] = fold
    return [Fold(ratings.subset(fold_of != n), ratings.subset(fold_of == n)) for n in range(folds)]


def without_leaks(train: Ratings, test: Ratings) -> Fold:
    """Takes the pairs of `test` out of `train`: no model is tested on what it has seen."""
    if train.kind != test.kind:
        raise InputError(f"The training data is {train.kind}, but the test data is {test.kind}.")
    users = train.user_ids.get_indexer(test.user_ids)[test.users]
    items = train.item_ids.get_indexer(test.item_ids)[test.items]
    tested = (users * train.n_items + items)[(users >= 0) & (items >= 0)]
    trained = train.users.astype(np.int64) * train.n_items + train.items
    places = np.searchsorted(trained, tested).clip(max=len(train) - 1)
    keep = np.ones(len(train), dtype=bool)
    keep[places[trained[places] == tested]] = False
    if not keep.any():
        raise InputError("Every training rating is also a test rating. Give separate ratings.")
    catalog = train.catalog if test.catalog is None else test.catalog
    return Fold(train if keep.all() else train.subset(keep), replace(test, catalog=catalog))


def _require_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise InputError(f"The seed must lie between 0 and {2**32 - 1}, not {seed}.")


def _timed(ratings: Ratings) -> tuple[Ratings, Floats]:
    """The ratings whose time is known, since any other could be later than a test rating."""
    if ratings.times is None or np.isnan(ratings.times).all():
        cause = ratings.account.plan["dates"].note if ratings.account else ""
        raise InputError(
            "A split by time needs the time of each rating, and these ratings have no times. "
            + (cause or "Name a time column, or use the random split.")
        )
    known = ~np.isnan(ratings.times)
    times = ratings.times[known]
    if times.min() == times.max():
        raise InputError("All ratings have the same time, so they cannot be split by time.")
    return ratings if known.all() else ratings.subset(known), times


def _after_a_moment(times: Floats, test_size: float) -> Mask:
    first_tested = len(times) - int(np.ceil(test_size * len(times)))
    moment = np.partition(times, first_tested)[first_tested]
    return times >= moment if moment > times.min() else times > moment


def _latest_of_each_user(ratings: Ratings, times: Floats, test_size: float, seed: int) -> Mask:
    # Equal times are ordered at random; by id, the newest items would always be the tested ones.
    order = np.lexsort((np.random.default_rng(seed).random(len(times)), times, ratings.users))
    counts, ends = ratings.by_user.counts, ratings.by_user.indptr[1:]
    tested = np.minimum(np.maximum(np.round(counts * test_size), 1), counts - 1)
    if not tested.any():
        raise InputError("No user has two ratings, so none has a latest rating to hold out.")
    held_out = np.empty(len(times), dtype=bool)
    held_out[order] = np.arange(len(times)) >= (ends - tested)[ratings.users]
    return held_out
