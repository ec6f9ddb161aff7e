"""Closer looks at a comparison: who wins where, and how quality grows with what is known."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cf_core.caching import cached
from cf_core.data import SIDES, Floats, Ints, Mask, Ratings, Sparse
from cf_core.data.catalog import genres, item_genres
from cf_core.data.holdout import Holdout, discounts
from cf_core.data.splitting import BY_TIME, Fold
from cf_core.data.times import periods
from cf_core.errors import InputError, require_choice
from cf_core.evaluation.experiment import Experiment
from cf_core.evaluation.metrics import RMSE, Result, Scores
from cf_core.evaluation.outcomes import FEWEST_USERS, Duel, Gap, Outcome, paired_gap
from cf_core.models.base import Model
from cf_core.models.parts import ByPrediction, ListMaker, top_items
from cf_core.models.queries import Queries, Users
from cf_core.models.registry import Spec
from cf_core.parallel import report

GROUPINGS = ("activity", "popularity", "genre", "time", "rating", "neighbors")
MOST_GROUPS = 8  # Of genres. More would not fit on a phone, and each makes the intervals wider.
SMALLEST_GROUP = 5  # Smaller groups are noise, and would come close to showing single ratings.
COUNT_EDGES = (2, 3, 5, 10, 20, 40, 100, 200, 500, 1000, 2000, 5000, 10000, 20000)

HISTORIES = (0, 1, 3, 5, 10, 20)
SHARES = (0.25, 0.5, 0.75, 1.0)
MOST_NEWCOMERS = 400  # Each is tried at every step, so more would be slow.
MOST_TESTED = 30  # For each newcomer's predictions; lists are judged on all their test ratings.


def groupings(duel: Duel) -> tuple[str, ...]:
    return GROUPINGS if duel.metric is RMSE else GROUPINGS[:4]


@cached
def by_group(duel: Duel, by: str) -> dict[str, tuple[Scores, Scores, Gap]]:
    """Both models' scores in each group, and their gap, corrected for the many groups."""
    require_choice("breakdown", by, groupings(duel))
    groups, found = _groups(duel.outcome, by), {}
    for label, rows in groups.items():
        first, second = (_within(duel.outcome, place, rows) for place in (0, 1))
        if len(first.values) >= SMALLEST_GROUP:
            found[label] = (
                first,
                second,
                paired_gap(first, second, len(groups) * len(groupings(duel))),
            )
    return found


def _within(outcome: Outcome, place: int, rows: Mask) -> Scores:
    """One model's scores on some test ratings. Lists are judged as if only those were relevant."""
    scores = outcome.pair[place].on(outcome.metric)
    if outcome.metric is RMSE:
        return scores.where(rows)
    liked = _found_places(outcome, place)
    liked = liked[rows[liked.index]]
    per_list = liked.groupby(["fold", "person"])["discount"].agg(["sum", "size"])
    ideal = np.cumsum(discounts(outcome.pair[place].lists[0].shape[1]))
    gains = per_list["sum"] / ideal[np.minimum(per_list["size"].to_numpy(), len(ideal)) - 1]
    return Scores(outcome.metric, gains.to_numpy(), gains.index.get_level_values(1).to_numpy())


@cached
def _found_places(outcome: Outcome, place: int) -> pd.DataFrame:
    """For each liked test rating, what its place on the list is worth: 0 if it is not listed."""
    frames, start = [], 0
    for fold, (held, lists) in enumerate(
        zip(outcome.holdouts, outcome.pair[place].lists, strict=True)
    ):
        lines = np.searchsorted(held.listed_users, held.users[held.liked])
        discount = np.zeros(len(lines))
        for items, worth in zip(lists.T, discounts(lists.shape[1]), strict=True):
            discount[items[lines] == held.items[held.liked]] = worth
        columns = {"fold": fold, "person": held.people[held.liked], "discount": discount}
        frames.append(pd.DataFrame(columns, start + held.liked))
        start += len(held.actual)
    return pd.concat(frames)


def _groups(outcome: Outcome, by: str) -> dict[str, Mask]:
    """Which test ratings each group has. An item can be in several genres."""

    def column(of: Callable[[Holdout], Any]) -> Any:
        return np.concatenate([of(held) for held in outcome.holdouts])

    match by:
        case "genre":
            names = genres(outcome.holdouts[0].test)[:MOST_GROUPS]
            return {name: column(partial(_in_genre, name)) for name in names}
        case "time" if outcome.holdouts[0].times is None:
            return {}
        case "time":
            return periods(column(lambda held: held.times))
        case "rating":
            groups = _rating_groups(column(lambda held: held.actual))
        case "neighbors":
            counts = [result.estimates.neighbors for result in outcome.pair if result.estimates]
            groups = _count_groups(np.min([n for n in counts if n.any()] or counts, axis=0))
        case "activity":  # The ranges go by users, or the few busiest would fill most of them.
            counts = column(lambda held: held.support("user"))
            each_user = np.unique(column(lambda held: held.people), return_index=True)[1]
            groups = _count_groups(counts, counts[each_user])
        case _:
            groups = _count_groups(column(lambda held: held.support("item")))
    return {label: groups == label for label in groups.categories}


def _in_genre(genre: str, held: Holdout) -> Mask:
    found = item_genres(held.test)
    return np.isin(held.ids("item").codes, found.index[found == genre])


@cached
def by_user(duel: Duel) -> pd.DataFrame:
    """Each tested `user`, the size of their `history`, and the first model's `lead` for them."""
    metric, holdouts = duel.metric, duel.outcome.holdouts
    first, second = (result.on(metric) for result in duel.outcome.pair)
    losses = [metric.loss(metric.from_mean(np.divide(*s.by_user()))) for s in (first, second)]
    history, people = np.zeros(len(holdouts[0].scored), int), np.unique(first.users)
    for held in holdouts:
        history[held.people] = held.support("user")
    columns = {"user": holdouts[0].scored[people], "history": history[people]}
    return pd.DataFrame(columns).assign(lead=np.round(losses[1] - losses[0], 9))


def guesses(duel: Duel) -> pd.DataFrame:
    """For each test rating: the `actual` one, its `group`, and the `first` and `second` guess."""
    first, second = (result.estimates for result in duel.pair)
    if duel.metric is not RMSE or not (first and second):
        raise InputError("This takes two models that predict ratings.")
    actual = np.concatenate([held.actual for held in duel.outcome.holdouts])
    columns = {"actual": actual, "first": first.ratings, "second": second.ratings}
    return pd.DataFrame(columns).assign(group=_rating_groups(actual))


def disputes(duel: Duel, count: int = 8) -> pd.DataFrame:
    """The `guesses` that lie furthest apart, one for each user at most, with `user` and `item`."""
    table, holdouts = guesses(duel), duel.outcome.holdouts
    for side in SIDES:
        table[side] = np.concatenate([np.asarray(held.ids(side)) for held in holdouts])
    apart = (table["first"] - table["second"]).abs().sort_values(ascending=False, kind="stable")
    return table.loc[apart.index[apart > 1e-9]].drop_duplicates("user").head(count)


def shared_items(first: Result, second: Result) -> float:
    """How many items two models' lists have in common, for the average user."""
    shared = []
    for ours, theirs in zip(first.lists, second.lists, strict=True):
        both = np.sort(np.hstack([ours, theirs]), axis=1)
        shared.append(((both[:, 1:] == both[:, :-1]) & (both[:, 1:] >= 0)).sum(axis=1))
    return float(np.concatenate(shared).mean())


def times_listed(duel: Duel) -> pd.DataFrame:
    """For each item's label, the share of the `first` and of the `second` model's lists with it."""
    held = duel.outcome.holdouts[0]
    counts = {
        name: np.bincount(lists[lists >= 0], minlength=held.train.n_items) / max(len(lists), 1)
        for name, lists in zip(
            ("first", "second"), (r.lists[0] for r in duel.outcome.pair), strict=True
        )
    }
    return pd.DataFrame(counts, held.train.labels("item"))


def _count_groups(counts: Ints, typical: Ints | None = None) -> pd.Categorical:
    """Round ranges; each holds a tenth of the `typical` counts, or of all. 0 stands alone."""
    edges, typical = [0, 1], counts if typical is None else typical
    for edge in COUNT_EDGES:
        inside = (typical >= edges[-1]) & (typical < edge)
        beyond = typical >= edge
        if min(inside.sum(), beyond.sum()) >= max(len(typical) / 10, 1):
            edges.append(int(edge))
    labels = [f"{a:,}" if b - a == 1 else f"{a:,}–{b - 1:,}" for a, b in pairwise(edges)]
    codes = np.searchsorted(edges, counts, side="right") - 1
    return pd.Categorical.from_codes(codes, [*labels, f"{edges[-1]:,}+"])


def _rating_groups(actual: Floats) -> pd.Categorical:
    distinct, codes = np.unique(actual, return_inverse=True)
    if len(distinct) <= 11:
        return pd.Categorical.from_codes(codes, [f"{value:.10g}" for value in distinct])
    codes, edges = pd.cut(actual, 8, labels=False, retbins=True)
    edges[0] = distinct[0]
    labels = [f"{a:.4g} to {b:.4g}" for a, b in pairwise(edges)]
    return pd.Categorical.from_codes(codes, labels if len(set(labels)) == 8 else list("12345678"))


class Point(NamedTuple):
    """One model's scores at one step of a curve."""

    step: float
    spec: Spec
    scores: Scores


def newcomers(experiment: Experiment, specs: list[Spec]) -> Iterator[Point]:
    """People left out of training reveal more and more of their ratings, and are tested as before.

    The same people and the same test ratings serve at every step. Under a split by time their
    latest ratings are revealed first, and otherwise random ones.
    """
    held, random = experiment.holdouts[0], np.random.default_rng(experiment.seed)
    whole, candidates = held.train, np.unique(held.users[held.known])
    counts = whole.by_user.counts[candidates]
    enough = max(FEWEST_USERS, min(len(candidates) // 20, 100))
    longest = max((n for n in HISTORIES if np.sum(counts >= n) >= enough), default=0)
    size = min(
        MOST_NEWCOMERS, max(whole.n_users // 5, FEWEST_USERS), int(np.sum(counts >= longest))
    )
    if not longest or size > whole.n_users / 2:
        raise InputError("Too few users have enough history to stand in for newcomers.")
    chosen = np.sort(random.choice(candidates[counts >= longest], size, replace=False))
    is_new = np.isin(whole.users, chosen)
    train, theirs = whole.subset(~is_new), whole.subset(is_new)
    codes = train.item_ids.get_indexer(theirs.item_ids)[theirs.items]
    known = Sparse.from_counts(theirs.by_user.counts, codes, theirs.values, train.n_items)
    ages = -theirs.times if whole.cut in BY_TIME and theirs.times is not None else None
    order = _ranks(theirs, random, ages)
    later = Holdout(Fold(train, held.test.subset(held.is_scored)), theirs.user_ids)
    later.users = later.people  # They are lines of the newcomers, and no training users.
    tested = later.known & (
        random.random(len(later.users)) * np.bincount(later.users)[later.users] < MOST_TESTED
    )
    seen = known.where(codes >= 0).take(later.listed_users)
    models = [spec.build().fit(train) for spec in specs]
    steps = [n for n in HISTORIES if n <= longest]
    for done, n in enumerate(steps):
        report("Trying newcomers", done / len(steps))
        users = Users(np.arange(size), known.where((codes >= 0) & (order < n)))
        for spec, model in zip(specs, models, strict=True):
            if model.predictor_:
                found = model.answer(Queries(users[later.users[tested]], later.items[tested]))
                misses = found.ratings - later.actual[tested]
                yield Point(n, spec, Scores(RMSE, misses**2, later.users[tested]))
            if maker := _list_score(model):
                top = top_items(train, maker, users[later.listed_users], experiment.top, seen=seen)
                yield Point(n, spec, Scores.of_lists(top.items, later, experiment.list_metric))


def more_data(experiment: Experiment, specs: list[Spec]) -> Iterator[Point]:
    """The same test ratings, after training on a growing share of each user's ratings."""
    holdout, train = experiment.holdouts[0], experiment.folds[0].train
    order = _ranks(train, np.random.default_rng(experiment.seed), None)
    jitter = np.random.default_rng(experiment.seed).random(train.n_users)[train.users]
    places = (order + jitter) / train.by_user.counts[train.users] * (order > 0)
    users = holdout.listed_users
    for done, share in enumerate(SHARES):
        report("Training on less", done / len(SHARES))
        part = train if share == 1 else train.subset(places < share)
        fewer = Holdout(Fold(part, holdout.test), holdout.scored)
        codes = part.item_ids.get_indexer(train.item_ids)
        rated = train.by_user.take(users)
        seen = rated._replace(indices=codes[rated.indices].astype(np.uint32)).where(
            codes[rated.indices] >= 0
        )
        for spec in specs:
            model = spec.build().fit(part)
            if model.predictor_:
                yield Point(share, spec, Scores.of_errors(model.estimates_for(fewer), fewer))
            if (maker := _list_score(model)) and len(users):
                top = top_items(part, maker, Users(users), experiment.top, seen=seen).items
                lists = np.where(top >= 0, np.flatnonzero(codes >= 0)[top], -1)
                yield Point(share, spec, Scores.of_lists(lists, holdout, experiment.list_metric))


def _list_score(model: Model) -> ListMaker | None:
    """Lists by predicted rating would take most of the time, to say nothing new."""
    return None if isinstance(model.list_maker_, ByPrediction) else model.list_maker_


def _ranks(ratings: Ratings, random: np.random.Generator, times: Floats | None) -> Ints:
    """Each rating's place, from 0, among its user's."""
    keys = [random.random(len(ratings)), *([] if times is None else [times]), ratings.users]
    ranks = np.empty(len(ratings), dtype=np.int64)
    ranks[np.lexsort(keys)] = np.arange(len(ratings)) - ratings.by_user.indptr[ratings.users]
    return ranks
