"""Closer looks at a comparison: who wins where, and how quality grows with what is known."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from cf_core.data import Floats, Ints, Ratings, Sparse
from cf_core.data.holdout import Holdout
from cf_core.data.splitting import BY_TIME, Fold
from cf_core.errors import InputError, require_choice
from cf_core.evaluation.experiment import Comparison, Experiment
from cf_core.evaluation.metrics import RMSE, Metric, Scores
from cf_core.evaluation.outcomes import FEWEST_USERS, paired_gap
from cf_core.models.base import Model
from cf_core.models.parts import ByPrediction, ListMaker, top_items
from cf_core.models.queries import Queries, Users
from cf_core.models.registry import Spec
from cf_core.parallel import report

GROUPINGS = {
    "activity": "Size of the user's history",
    "popularity": "Ratings of the item",
    "rating": "True rating",
    "neighbors": "Neighbors on the side with fewer",
}
SMALLEST_GROUP = 5  # Smaller groups are noise, and would come close to showing single ratings.
COUNT_EDGES = (2, 3, 5, 10, 20, 40, 100, 200, 500, 1000, 2000, 5000, 10000, 20000)

HISTORIES = (0, 1, 3, 5, 10, 20)
SHARES = (0.25, 0.5, 0.75, 1.0)
MOST_NEWCOMERS = 400  # Each is tried at every step, so more would be slow.
MOST_TESTED = 30  # For each newcomer's predictions; lists are judged on all their test ratings.


@dataclass(frozen=True, eq=False)
class Breakdown:
    """`table` has `group`, `model`, `score` and `n`. `leaders` has each group's, as in a `Gap`."""

    by: str
    table: pd.DataFrame
    leaders: dict[str, int | None]


def by_group(board: Comparison, by: str) -> Breakdown:
    require_choice("breakdown", by, GROUPINGS)
    groups, rows, leaders = _groups(board, by), [], {}
    for label in groups.categories:
        first, second = (result.on(board.metric).where(groups == label) for result in board.pair)
        if len(first.values) >= SMALLEST_GROUP:
            for name, part in zip(board.duel.names, (first, second), strict=True):
                rows.append((label, name, part.overall, len(part.values)))
            leaders[label] = paired_gap(first, second).leader
    return Breakdown(by, pd.DataFrame(rows, columns=["group", "model", "score", "n"]), leaders)


def calibration(board: Comparison) -> pd.DataFrame:
    """For each `model` and `actual` rating: the mean `predicted`, and its middle half."""
    actual, frames = board.experiment.actual, []
    for name, result in zip(board.duel.names, board.pair, strict=True):
        if result.estimates is None:
            raise InputError(f"{result.model} predicts no ratings here.")
        pairs = pd.DataFrame({"actual": actual, "predicted": result.estimates.ratings})
        grouped = pairs.groupby(_rating_groups(actual), observed=True)
        predicted = grouped["predicted"]
        summary = grouped.mean().assign(
            low=predicted.quantile(0.25),
            high=predicted.quantile(0.75),
            n=predicted.size(),
            model=name,
        )
        frames.append(summary[summary["n"] >= SMALLEST_GROUP])
    return pd.concat(frames, ignore_index=True)


def users_served(board: Comparison) -> Ints:
    """How many users the first model serves better, equally, and worse."""
    first, second = (result.on(board.metric).by_user()[0] for result in board.pair)
    gains = first - second if board.metric.higher_is_better else second - first
    return np.array([np.sum(gains > 1e-9), np.sum(np.abs(gains) <= 1e-9), np.sum(gains < -1e-9)])


def _groups(board: Comparison, by: str) -> pd.Categorical:
    """The same groups for both models, so that they are compared on the same ratings."""
    experiment = board.experiment
    if board.metric is not RMSE:
        if by != "activity":
            raise InputError("Lists can be broken down by activity only.")
        return _count_groups(
            np.concatenate([h.train.by_user.counts[h.listed_users] for h in experiment.holdouts])
        )
    if by == "rating":
        return _rating_groups(experiment.actual)
    if by == "neighbors":
        counts = [
            r.estimates.neighbors for r in board.pair if r.estimates and r.estimates.neighbors.any()
        ]
        return _count_groups(
            np.min(counts or [np.zeros(len(experiment.actual), dtype=int)], axis=0)
        )
    supports = [h.support("user" if by == "activity" else "item") for h in experiment.holdouts]
    return _count_groups(np.concatenate(supports))


def _count_groups(counts: Ints) -> pd.Categorical:
    """Round ranges; each holds at least a tenth of the counts (0 stands alone)."""
    edges = [0, 1]
    for edge in COUNT_EDGES:
        inside = (counts >= edges[-1]) & (counts < edge)
        beyond = counts >= edge
        if min(inside.sum(), beyond.sum()) >= max(len(counts) / 10, 1):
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


@dataclass(frozen=True, eq=False)
class Point:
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


def on_metric(points: list[Point], metric: Metric, spec: Spec) -> dict[float, Scores]:
    return {p.step: p.scores for p in points if p.spec == spec and p.scores.metric is metric}


def _list_score(model: Model) -> ListMaker | None:
    """Lists by predicted rating would take most of the time, to say nothing new."""
    return None if isinstance(model.list_maker_, ByPrediction) else model.list_maker_


def _ranks(ratings: Ratings, random: np.random.Generator, times: Floats | None) -> Ints:
    """Each rating's place, from 0, among its user's."""
    keys = [random.random(len(ratings)), *([] if times is None else [times]), ratings.users]
    ranks = np.empty(len(ratings), dtype=np.int64)
    ranks[np.lexsort(keys)] = np.arange(len(ratings)) - ratings.by_user.indptr[ratings.users]
    return ranks
