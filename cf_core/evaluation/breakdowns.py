"""Who wins where: the two models of a verdict, compared group by group."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from cf_core.data.arrays import Floats, Ints
from cf_core.errors import InputError, require_choice
from cf_core.evaluation.metrics import RMSE
from cf_core.evaluation.outcomes import paired_gap
from cf_core.evaluation.scoreboard import Scoreboard

GROUPINGS = {
    "activity": "Size of the user's history",
    "popularity": "Ratings of the item",
    "rating": "True rating",
    "neighbors": "Neighbors on the side with fewer",
}
SMALLEST_GROUP = 5  # Smaller groups are noise, and would come close to showing single ratings.
COUNT_EDGES = (2, 3, 5, 10, 20, 40, 100, 200, 500, 1000, 2000, 5000, 10000, 20000)


@dataclass(frozen=True, eq=False)
class Breakdown:
    """`table` has `group`, `model`, `score` and `n`. `leaders` has each group's, as in a `Gap`."""

    by: str
    table: pd.DataFrame
    leaders: dict[str, int | None]


def by_group(board: Scoreboard, by: str) -> Breakdown:
    require_choice("breakdown", by, GROUPINGS)
    groups, rows, leaders = _groups(board, by), [], {}
    for label in groups.categories:
        first, second = (result.on(board.metric).where(groups == label) for result in board.pair)
        if len(first.values) >= SMALLEST_GROUP:
            for name, part in zip(board.duel.names, (first, second), strict=True):
                rows.append((label, name, part.overall, len(part.values)))
            leaders[label] = paired_gap(first, second).leader
    return Breakdown(by, pd.DataFrame(rows, columns=["group", "model", "score", "n"]), leaders)


def calibration(board: Scoreboard) -> pd.DataFrame:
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


def users_served(board: Scoreboard) -> Ints:
    """How many users the first model serves better, equally, and worse."""
    first, second = (result.on(board.metric).by_user()[0] for result in board.pair)
    gains = first - second if board.metric.higher_is_better else second - first
    return np.array([np.sum(gains > 1e-9), np.sum(np.abs(gains) <= 1e-9), np.sum(gains < -1e-9)])


def _groups(board: Scoreboard, by: str) -> pd.Categorical:
    """The same groups for both models, so that they are compared on the same ratings."""
    experiment, result = board.experiment, board.pair[0]
    if board.metric is not RMSE:
        if by != "activity" or result.lists is None:
            raise InputError("Lists can be broken down by activity only.")
        return _count_groups(result.lists["activity"].to_numpy())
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
