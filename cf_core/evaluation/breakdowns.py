"""Who wins where: the two models of a verdict, compared group by group."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from cf_core.data.arrays import Floats, Ints
from cf_core.errors import InputError, require_choice
from cf_core.evaluation.results import Comparison, Result
from cf_core.evaluation.verdict import paired_gap
from cf_core.text import mid_sentence

GROUPINGS = {
    "activity": "Training ratings by the user",
    "popularity": "Training ratings of the item",
    "rating": "True rating",
    "neighbors": "Neighbors behind the prediction",
}
SMALLEST_GROUP = 5  # Smaller groups are noise, and would come close to showing single ratings.
COUNT_EDGES = (2, 3, 5, 10, 20, 40, 100, 200, 500, 1000, 2000, 5000, 10000, 20000)
NEIGHBOR_EDGES = (3, 10, 40, 200)


@dataclass(frozen=True, eq=False)
class Finding:
    """A table behind a chart, and what it shows in one sentence."""

    title: str
    table: pd.DataFrame
    sentence: str

    def to_dict(self) -> dict[str, object]:
        return {"sentence": self.sentence, "rows": self.table.to_dict("records")}


def findings(comparison: Comparison) -> dict[str, Finding]:
    """Every breakdown that this data has enough ratings for."""
    groupings = ["activity"] if comparison.pair[0].estimates is None else list(GROUPINGS)
    found = {by: breakdown(comparison, by) for by in groupings}
    if len(groupings) > 1:
        found["calibration"] = calibration(comparison)
    found["users"] = users_served(comparison)
    return {name: finding for name, finding in found.items() if len(finding.table)}


def breakdown(comparison: Comparison, by: str) -> Finding:
    """Each model's RMSE (nDCG for implicit data) by group: `group`, `model`, `score`, `n`."""
    require_choice("breakdown", by, GROUPINGS)
    scores, names = comparison.scores, comparison.names
    groups = [_groups(comparison, result, by) for result in comparison.pair]
    labels = _ordered_labels(groups)
    rows, leaders = [], {}
    for label in labels:
        parts = [score.where(group == label) for score, group in zip(scores, groups, strict=True)]
        for name, part in zip(names, parts, strict=True):
            if len(part.values) >= SMALLEST_GROUP:
                rows.append((label, name, part.overall, len(part.values)))
        if by != "neighbors" and len(parts[0].values) >= SMALLEST_GROUP:
            leaders[label] = paired_gap(parts[0], parts[1]).leader
    table = pd.DataFrame(rows, columns=["group", "model", "score", "n"])
    sentence = _trend(table) if by == "neighbors" else _leaders(leaders, names, by)
    return Finding(GROUPINGS[by], table, sentence)


def calibration(comparison: Comparison) -> Finding:
    """The mean and the middle half of the predictions for each true rating."""
    actual = comparison.experiment.actual
    frames = []
    for name, result in zip(comparison.names, comparison.pair, strict=True):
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
    table = pd.concat(frames, ignore_index=True)
    if len(frames[0]) < 2:
        return Finding("Predicted against actual", table[:0], "")
    spans = [
        f"{mid_sentence(name)} moves from {frame['predicted'].iloc[0]:.1f} to "
        f"{frame['predicted'].iloc[-1]:.1f}"
        for name, frame in zip(comparison.names, frames, strict=True)
    ]
    low, high = frames[0]["actual"].iloc[[0, -1]]
    sentence = f"As true ratings rise from {low:.3g} to {high:.3g}, {' and '.join(spans)}."
    return Finding("Predicted against actual", table, sentence)


def users_served(comparison: Comparison) -> Finding:
    """The share of users on whom each model does better: `model`, `share`."""
    first, second = comparison.scores
    gains = (second.by_user()[0] - first.by_user()[0]) * (1 if first.metric == "rmse" else -1)
    title, names = "Users served better", comparison.names
    if len(gains) < SMALLEST_GROUP:
        return Finding(title, pd.DataFrame(), "")
    shares = [np.mean(gains > 1e-9), np.mean(np.abs(gains) <= 1e-9), np.mean(gains < -1e-9)]
    table = pd.DataFrame({"model": [names[0], "No difference", names[1]], "share": shares})
    sentence = (
        f"{names[0]} serves {shares[0]:.0%} of {len(gains):,} users better, and "
        f"{mid_sentence(names[1])} {shares[2]:.0%}."
    )
    return Finding(title, table, sentence)


def lists_sentence(comparison: Comparison) -> str:
    """Who ranks best, and whether that is the best predictor too."""
    ranked = [result for result in comparison.everything if result.ndcg is not None]
    if not ranked:
        return "No test user has a well-rated item that the models know, so lists cannot be scored."
    top, popular = max(ranked, key=lambda r: r.ndcg or 0), comparison["popular"]
    sentence = f"{top.label} makes the best lists (nDCG@10 {top.ndcg:.3f}"
    if top.spec != popular.spec and popular.ndcg:
        sentence += f", {(top.ndcg or 0) / popular.ndcg:.1f} times that of the most popular items"
    predictors = [result for result in ranked if result.rmse is not None]
    if len(predictors) < 2:
        return sentence + ")."
    closest = min(predictors, key=lambda r: r.rmse or 0)
    if closest is top:
        return sentence + ") and also predicts ratings best."
    return sentence + f"), but {mid_sentence(closest.label)} predicts ratings best."


def _groups(comparison: Comparison, result: Result, by: str) -> pd.Categorical:
    experiment = comparison.experiment
    if comparison.scores[0].metric == "ndcg":
        if by != "activity" or result.lists is None:
            raise InputError("Lists can be broken down by activity only.")
        return _count_groups(result.lists["activity"].to_numpy())
    if by == "rating":
        return _rating_groups(experiment.actual)
    if by == "neighbors" and result.estimates is not None:
        return _count_groups(result.estimates.neighbors, merge=False)
    side = "user" if by == "activity" else "item"
    return _count_groups(np.concatenate([trial.support(side) for trial in experiment.trials]))


def _count_groups(counts: Ints, merge: bool = True) -> pd.Categorical:
    """Round ranges; with `merge`, each holds at least a tenth of the counts (0 stands alone)."""
    edges = [0, 1]
    for edge in COUNT_EDGES if merge else NEIGHBOR_EDGES:
        inside, beyond = (counts >= edges[-1]) & (counts < edge), counts >= edge
        if not merge or min(inside.sum(), beyond.sum()) >= max(len(counts) / 10, 1):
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


def _ordered_labels(groups: list[pd.Categorical]) -> list[str]:
    return [label for label in groups[0].categories if any(label in group for group in groups)]


def _leaders(leaders: dict[str, int | None], names: tuple[str, str], by: str) -> str:
    phrase = {
        "activity": "for users with {} ratings",
        "popularity": "on items with {} ratings",
        "rating": "on true ratings of {}",
    }[by]
    claims = []
    for index, name in enumerate(names):
        won = [label for label, leader in leaders.items() if leader == index]
        if won and len(won) == len(leaders):
            return f"{name} is clearly better in every group."
        if won:
            listed = " or ".join(filter(None, [", ".join(won[:-1]), won[-1]]))
            claims.append(f"{name} is clearly better {phrase.format(listed)}.")
    return " ".join(claims) or "Neither is clearly better in any group."


def _trend(table: pd.DataFrame) -> str:
    claims = []
    for name, rows in table.groupby("model", sort=False):
        first, last = rows.iloc[0], rows.iloc[-1]
        claim = f"{name} is off by {first['score']:.2f} with {first['group']} neighbors"
        claims.append(
            claim + f" and by {last['score']:.2f} with {last['group']}" * (len(rows) > 1) + "."
        )
    return " ".join(claims)
