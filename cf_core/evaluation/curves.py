"""How quality grows: with what a newcomer has rated, and with the amount of data."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cf_core.data.arrays import Floats, Ints
from cf_core.data.holdout import LIKED, Holdout, list_metrics
from cf_core.data.ratings import Ratings
from cf_core.data.sparse import Sparse
from cf_core.data.splitting import BY_TIME, Fold
from cf_core.errors import InputError
from cf_core.evaluation import scoring
from cf_core.evaluation.evaluator import Evaluator
from cf_core.evaluation.metrics import RMSE, Metric, Scores
from cf_core.evaluation.outcomes import FEWEST_USERS
from cf_core.models.base import Model, on_holdout
from cf_core.models.lists.baselines import ByPrediction
from cf_core.models.lists.top import top_items
from cf_core.models.queries import Queries, Users
from cf_core.models.registry import Spec
from cf_core.parallel import report

HISTORIES = (0, 1, 3, 5, 10, 20)
SHARES = (0.25, 0.5, 0.75, 1.0)
MOST_NEWCOMERS = 400
MOST_TESTED = 30  # For each newcomer's predictions; lists are judged on all their test ratings.


@dataclass(frozen=True, eq=False)
class Point:
    """One model's scores at one step of a curve."""

    step: float
    spec: Spec
    scores: Scores


def newcomers(experiment: Evaluator, specs: list[Spec]) -> Iterator[Point]:
    """People left out of training reveal more and more of their ratings, and are tested as before.

    The same people and the same test ratings serve at every step. Under a split by time their
    latest ratings are revealed first, and otherwise random ones.
    """
    held, random = experiment.holdouts[0], np.random.default_rng(experiment.seed)
    whole, usable = held.train, (held.users >= 0) & (held.items >= 0)
    candidates = np.unique(held.users[usable])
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
    items = train.item_ids.get_indexer(whole.item_ids)[held.items]
    rows = np.flatnonzero(usable & (items >= 0) & np.isin(held.users, chosen))
    lines = np.searchsorted(chosen, held.users[rows])
    rows, lines = rows[np.argsort(lines, kind="stable")], np.sort(lines)
    sizes = np.bincount(lines, minlength=size)
    later = Sparse.from_counts(sizes, items[rows], held.actual[rows], train.n_items)
    tested = later.where(random.random(len(rows)) * sizes[lines] < MOST_TESTED)
    revealable = known.where(codes >= 0)
    models = [spec.build().fit(train) for spec in specs]
    steps = [n for n in HISTORIES if n <= longest]
    for done, n in enumerate(steps):
        report("Trying newcomers", done / len(steps))
        users = Users(np.arange(size), known.where((codes >= 0) & (order < n)))
        for spec, model in zip(specs, models, strict=True):
            if model.predictor_:
                queries = Queries(users[tested.owners()], tested.indices.astype(int))
                misses = model.clipped(model.predictor_.predict(queries)).ratings - tested.data
                yield Point(n, spec, Scores(RMSE, misses**2, tested.owners()))
            if _has_list_score(model):
                yield Point(n, spec, _list_gains(model, users, revealable, later, experiment))


def more_data(experiment: Evaluator, specs: list[Spec]) -> Iterator[Point]:
    """The same test ratings, after training on a growing share of each user's ratings."""
    holdout, train = experiment.holdouts[0], experiment.folds[0].train
    order = _ranks(train, np.random.default_rng(experiment.seed), None)
    jitter = np.random.default_rng(experiment.seed).random(train.n_users)[train.users]
    places = (order + jitter) / train.by_user.counts[train.users] * (order > 0)
    users, liked = holdout.listed_users(), holdout.placed(LIKED, np.inf)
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
                yield Point(share, spec, scoring.errors(on_holdout(model, fewer), fewer))
            if model.list_maker_ and _has_list_score(model) and len(liked):
                top = top_items(
                    part, model.list_maker_, Users(users), experiment.top, seen=seen
                ).items
                lists = np.where(top >= 0, np.flatnonzero(codes >= 0)[top], -1)
                yield Point(
                    share, spec, Scores.of_lists(experiment.list_metric, holdout.judge_lists(lists))
                )


def on_metric(points: list[Point], metric: Metric, spec: Spec) -> dict[float, Scores]:
    return {p.step: p.scores for p in points if p.spec == spec and p.scores.metric is metric}


def _has_list_score(model: Model) -> bool:
    """Lists by predicted rating would take most of the time, to say nothing new."""
    return bool(model.list_maker_) and not isinstance(model.list_maker_, ByPrediction)


def _ranks(ratings: Ratings, random: np.random.Generator, times: Floats | None) -> Ints:
    """Each rating's place, from 0, among its user's."""
    keys = [random.random(len(ratings)), *([] if times is None else [times]), ratings.users]
    ranks = np.empty(len(ratings), dtype=np.int64)
    ranks[np.lexsort(keys)] = np.arange(len(ratings)) - ratings.by_user.indptr[ratings.users]
    return ranks


def _list_gains(
    model: Model, users: Users, seen: Sparse, later: Sparse, experiment: Evaluator
) -> Scores:
    train = model.train_
    assert model.list_maker_ is not None
    liked = later.where(train.places(later.data) >= LIKED)
    judged = np.flatnonzero(liked.counts)
    lists = top_items(
        train, model.list_maker_, users[judged], experiment.top, seen=seen.take(judged)
    ).items
    wanted = liked.owners().astype(np.int64) * train.n_items + liked.indices
    hits = np.isin(judged[:, None] * train.n_items + lists, wanted) & (lists >= 0)
    gains = list_metrics(hits, liked.counts[judged])["ndcg"].to_numpy()
    return Scores(experiment.list_metric, gains, judged)
