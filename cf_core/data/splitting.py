"""Ways to divide ratings into a part to learn from and a part to test on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import KFold, train_test_split

from cf_core.caching import cached
from cf_core.data.events import Events
from cf_core.data.ratings import Ratings
from cf_core.data.sparse import Floats, Mask
from cf_core.errors import InputError, require_choice

SEED = 1234  # That of the tutorial whose figures `textbook` gives
SPLITS = ("auto", "random", "kfold", "time", "latest")
BY_TIME = ("time", "latest")
FOLDS, MOST_FOLDS = 5, 20
TEST_SIZE = 0.2
NEARLY_ALL = 0.95  # With fewer dated events, a split by time would leave out too many.
FEWEST_RETURNING = 30  # A verdict on lists takes so many.


class Fold(NamedTuple):
    train: Ratings
    test: Ratings


def split(
    ratings: Ratings, test_size: float = TEST_SIZE, seed: int = SEED, by: str = "auto"
) -> Fold:
    """Holds out a part of the ratings to test on.

    Args:
        ratings: From `load` or `read_ratings`.
        test_size: The share that is held out.
        seed: For the random split.
        by: "random", "time" (all after one moment), or "latest" (each user's own). "auto" is
            "time" for a running log, and otherwise "random". The splits by time cut the events
            before repeats are merged, so a pair can be in both parts.

    Returns:
        The training and the test ratings. `train.cut` names the split that was used.
    """
    require_choice("split", by, ("auto", "random", *BY_TIME))
    _require_seed(seed)
    if not 0 < test_size < 1:
        raise InputError(f"test_size must lie between 0 and 1, not {test_size}.")
    by = auto_split(ratings) if by == "auto" else by
    size = len(ratings if by == "random" else ratings.events)
    if np.ceil(test_size * size) >= size:
        raise InputError(f"There are too few ratings ({size}) to hold some out.")
    if by == "random":
        rows = np.arange(size, dtype=np.int32)
        held_out = np.zeros(size, dtype=bool)
        held_out[train_test_split(rows, test_size=test_size, random_state=seed)[1]] = True
        return _random_fold(ratings, held_out)
    times = _times(ratings)
    cuts = _moment(times, test_size) if by == "time" else _own_moments(ratings.events, test_size)
    # An event with no time is on neither side: it could be later than a test rating.
    train, test = ratings.from_some_events(times < cuts), ratings.from_some_events(times >= cuts)
    return Fold(replace(train, cut=by), test)


@cached
def auto_split(ratings: Ratings) -> str:
    """`time` if enough people came back after the cut for something new; otherwise `random`."""
    if not is_dated(ratings):
        return "random"
    events, times = ratings.events, _times(ratings)
    later = times >= _moment(times, TEST_SIZE)
    came_before = np.bincount(events.users[~later], minlength=len(events.user_ids)) > 0
    returning = later & came_before[events.users]
    if later.mean() > 0.5 or 3 * returning.sum() < 2 * later.sum():
        return "random"
    known_item = np.bincount(events.items[~later], minlength=len(events.item_ids)) > 0
    first_of_pair = np.r_[True, events.last_of_pair()[:-1]]
    judged = events.users[returning & first_of_pair & known_item[events.items]]
    return "time" if np.count_nonzero(np.bincount(judged)) >= FEWEST_RETURNING else "random"


def cut_of(train: Ratings) -> str:
    """How these ratings were cut from their test part or, if they were not, how they would be."""
    return train.cut or auto_split(train)


@cached
def is_dated(ratings: Ratings) -> bool:
    """Whether nearly every event has a time, and not all the same one."""
    times = ratings.events.times
    if times is None or np.isfinite(times).mean() < NEARLY_ALL:
        return False
    return bool(np.nanmin(times) < np.nanmax(times))


def make_folds(
    ratings: Ratings, by: str = "auto", folds: int | None = None, seed: int = SEED
) -> list[Fold]:
    """The folds of any of `SPLITS`. A number of `folds` by itself asks for `kfold`."""
    by = by.replace("k-fold", "kfold")
    require_choice("split", by, SPLITS)
    if by != "kfold" and folds is None:
        return [split(ratings, seed=seed, by=by)]
    if by in BY_TIME:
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
    return [_random_fold(ratings, fold_of == n) for n in range(folds)]


def without_leaks(train: Ratings, test: Ratings) -> Fold:
    """Takes the pairs of `test` out of `train`, but for events that are known to be earlier."""
    if train.kind != test.kind:
        raise InputError(f"The training data is {train.kind}, but the test data is {test.kind}.")
    events, tested = train.events, test.events
    firsts = tested.find(events)
    keep = firsts < 0
    if events.times is not None and tested.times is not None:
        keep |= events.times < tested.times[firsts]
    if not keep.any():
        raise InputError("Every training rating is also a test rating. Give separate ratings.")
    if not keep.all():
        train = train.from_some_events(keep)
    if (cut := _cut_between(train, test)) != cut_of(train):
        train = replace(train, cut=cut)
    return Fold(train, replace(test, catalog=train.catalog) if test.catalog is None else test)


def _cut_between(train: Ratings, test: Ratings) -> str:
    """The split that would give two such parts."""
    earlier, later = train.events, test.events
    if earlier.times is None or later.times is None or not is_dated(train):
        return "random"
    if np.isfinite(later.times).mean() < NEARLY_ALL:
        return "random"
    if np.nanmin(later.times) >= np.nanmax(earlier.times):
        return "time"
    last = np.fmax.reduceat(earlier.times, np.flatnonzero(np.diff(earlier.users, prepend=-1)))
    users = earlier.user_ids.get_indexer(later.user_ids)[later.users]
    leads = (later.times - last[users])[users >= 0]
    return "latest" if (leads > 0).any() and not (leads < 0).any() else "random"


def _random_fold(ratings: Ratings, held_out: Mask) -> Fold:
    return Fold(replace(ratings.subset(~held_out), cut="random"), ratings.subset(held_out))


def _require_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise InputError(f"The seed must lie between 0 and {2**32 - 1}, not {seed}.")


def _times(ratings: Ratings) -> Floats:
    times = ratings.events.times
    if times is None or np.isnan(times).all():
        raise InputError(
            "A split by time needs the time of each rating, and these ratings have no times. "
            "Name a time column, or use the random split."
        )
    if np.nanmin(times) == np.nanmax(times):
        raise InputError("All ratings have the same time, so they cannot be split by time.")
    return times


def _moment(times: Floats, test_size: float) -> float:
    """The first time that is tested. The very first never is."""
    times = times[~np.isnan(times)]
    first_tested = len(times) - int(np.ceil(test_size * len(times)))
    second = times.min(initial=np.inf, where=times > times.min())
    return float(max(np.partition(times, first_tested)[first_tested], second))


def _own_moments(events: Events, test_size: float) -> Floats:
    """For each event, `_moment` among its user's own. With a single moment, that is never."""
    assert events.times is not None
    counts = np.bincount(events.users)
    starts = np.cumsum(counts) - counts
    dated = np.add.reduceat(~np.isnan(events.times), starts, dtype=int)
    times = events.times[np.lexsort((events.times, events.users))]
    first_tested = starts + (dated - np.maximum(np.round(dated * test_size), 1).astype(int)).clip(0)
    seconds = np.minimum.reduceat(
        np.where(times > times[starts][events.users], times, np.inf), starts
    )
    if np.isinf(seconds).all():
        raise InputError("No user has ratings at two different times, so none has a latest one.")
    return np.fmax(times[first_tested], seconds)[events.users]
