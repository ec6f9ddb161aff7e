"""Further questions about a comparison, each answered by a table, a sentence and a chart."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cf_core.data import Ratings
from cf_core.data.catalog import has_content
from cf_core.errors import InputError
from cf_core.evaluation import studies
from cf_core.evaluation.experiment import Comparison
from cf_core.evaluation.metrics import RMSE
from cf_core.evaluation.outcomes import Duel, paired_gap
from cf_core.figures import breakdowns as figures
from cf_core.figures.comparison import bars
from cf_core.figures.curves import growth
from cf_core.figures.ladder import coverage, ladder
from cf_core.models.queries import Queries
from cf_core.models.registry import Spec
from cf_core.reporting.answers import MF, headline
from cf_core.reporting.verdict import interval, lead_in_words, relation
from cf_core.text import counted, mid_sentence

BOTH, CONTENT = "Both sides", "+ genres and years"
BANDS, FEWEST_IN_A_BAND = 5, 100  # A share of fewer ratings would be mostly noise.
MOST_FOR_FOLLOW_UPS = 500_000  # Ratings. With more, the questions would take minutes.


@dataclass(frozen=True, eq=False)
class Finding:
    """A table, what it shows in one sentence, and a function that draws it."""

    title: str
    table: pd.DataFrame
    sentence: str
    draw: Callable[[], go.Figure]

    def to_dict(self) -> dict[str, object]:
        return {
            "sentence": self.sentence,
            "rows": self.table.astype(object).where(self.table.notna(), None).to_dict("records"),
        }


def findings(comparison: Comparison) -> dict[str, Finding]:
    """Every breakdown that this data has enough ratings for."""
    found: dict[str, Finding | None] = {"activity": breakdown(comparison, "activity")}
    if comparison.metric is RMSE:
        found |= {by: breakdown(comparison, by) for by in ("popularity", "rating", "neighbors")}
        found["calibration"] = _calibration(comparison)
    found["users"] = _users_served(comparison)
    return {name: finding for name, finding in found.items() if finding and len(finding.table)}


def breakdown(comparison: Comparison, by: str) -> Finding:
    """Each model's RMSE (nDCG for implicit data) by group: `group`, `model`, `score`, `n`."""
    found = studies.by_group(comparison, by)
    names = comparison.duel.names
    sentence = _leaders(found.leaders, names, by)
    draw = partial(figures.by_group, comparison, found, sentence)
    return Finding(studies.GROUPINGS[by], found.table, sentence, draw)


def _calibration(comparison: Comparison) -> Finding | None:
    table = studies.calibration(comparison)
    if table["actual"].nunique() < 2:
        return None
    spans = [
        f"{mid_sentence(name)} moves from {predicted.iloc[0]:.1f} to {predicted.iloc[-1]:.1f}"
        for name, predicted in table.groupby("model", sort=False)["predicted"]
    ]
    low, high = table["actual"].iloc[[0, -1]]
    sentence = f"As true ratings rise from {low:.3g} to {high:.3g}, {' and '.join(spans)}."
    draw = partial(figures.calibration, comparison, table, sentence)
    return Finding("Predicted against actual", table, sentence, draw)


def _users_served(comparison: Comparison) -> Finding | None:
    counts = studies.users_served(comparison)
    first, second = comparison.duel.names
    if counts.sum() < studies.SMALLEST_GROUP:
        return None
    shares = counts / counts.sum()
    table = pd.DataFrame({"model": [first, "No difference", second], "share": shares})
    sentence = (
        f"{first} serves {shares[0]:.0%} of {counts.sum():,} users better, and "
        f"{mid_sentence(second)} {shares[2]:.0%}."
    )
    draw = partial(figures.users_served, comparison, table, sentence)
    return Finding("Users served better", table, sentence, draw)


def _leaders(leaders: dict[str, int | None], names: tuple[str, str], by: str) -> str:
    phrase = {
        "activity": "for users with a history of {}",
        "popularity": "on items with {} ratings",
        "neighbors": "with {} neighbors",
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


def ingredients(board: Comparison) -> Finding:
    experiment = board.experiment
    ratings = experiment.ratings
    if ratings.implicit:
        raise InputError("Implicit data has no ratings to predict.")
    content = has_content(ratings)
    models = {
        "Guess the average": "mean",
        "+ usual ratings": "bias",
        "Item-based": "item:learned",
        "User-based": "user:learned",
        BOTH: "combined,genres=false" if content else "combined",
    }
    if content:
        models[CONTENT] = "combined"
    steps = {name: experiment.result(model, lists=False) for name, model in models.items()}
    mf = experiment.result("mf", lists=False)
    better = min(list(steps.values())[2:4], key=lambda r: r.rmse or 0)
    if board.outcome(better, mf, RMSE).gap.outcome == "too few":
        raise InputError("There is too little data to tell what each ingredient is worth.")
    names = {BOTH: "Using both sides, not just the better one,", CONTENT: "Adding genres and years"}
    claims = []
    for (_, before), (name, after) in pairwise([("", better), *list(steps.items())[4:]]):
        gap = board.outcome(after, before, RMSE).gap
        share = f"{abs(gap.difference) / (before.rmse or 1):.1%}"
        effect = {
            0: f"cuts the error by {share}",
            1: f"raises the error by {share}",
            None: "makes no clear difference",
        }
        claims.append(f"{names[name]} {effect[gap.leader]}.")
    rows = [(name, result.model, result.rmse) for name, result in (steps | {mf.label: mf}).items()]
    sentence = " ".join(claims)
    table = pd.DataFrame(rows, columns=["step", "model", "rmse"])
    return Finding("Why not both?", table, sentence, partial(ladder, steps, mf, sentence))


def range_check(board: Comparison) -> Finding:
    """Of the better model, in the first fold."""
    experiment, held = board.experiment, board.experiment.holdouts[0]
    ranked = (board.duel.best, *board.pair)
    result = next((r for r in ranked if r.spec.trainable), None)
    if result is None or result.estimates is None:
        raise InputError("Ranges take a model that predicts ratings, and can be trained again.")
    ranges = experiment.fitted(result.ran[0], 0).ranges()
    predictions = result.estimates.ratings
    low, high = ranges.around(held.train, Queries.of(held), predictions[: len(held.actual)])
    pairs = pd.DataFrame(
        {"width": high - low, "inside": (low <= held.actual) & (held.actual <= high)}
    )
    bands = np.clip(len(pairs) // FEWEST_IN_A_BAND, 1, BANDS)
    table = pairs.groupby(pairs["width"].rank(method="first") * bands // (len(pairs) + 1)).mean()
    name = mid_sentence(board.duel.names[board.pair.index(result)])
    sentence = (
        f"Each prediction comes with a range that should hold the true rating 8 times in 10. For "
        f"{name} it held {pairs['inside'].mean():.0%} of the hidden ratings"
    )
    if bands > 1:
        narrow, wide = table["inside"].iloc[[0, -1]]
        sentence += f": {narrow:.0%} in the narrowest ranges, and {wide:.0%} in the widest"
    sentence += "."
    draw = partial(coverage, table, result.spec, experiment.ratings.unit, sentence)
    return Finding("How sure is a prediction?", table.reset_index(drop=True), sentence, draw)


def against_mf(board: Comparison) -> Finding:
    claims, rows = [], []
    for duel in board.judged:
        outcome = board.outcome(duel.best, MF, duel.metric)
        gap, (ours, theirs) = outcome.gap, outcome.figures
        lead = f"On {'ratings' if duel.metric is RMSE else 'lists'}"
        if outcome.hidden != board.experiment.hidden:
            lead += f" (tested on {outcome.hidden})"
        claims.append(
            f"{lead}, {'matrix factorization wins: ' * (gap.leader == 1)}"
            f"{mid_sentence(duel.names[duel.gap.ahead])} is {relation(outcome)}, at {ours:.3f} "
            f"against {theirs:.3f} ({interval(gap)})."
        )
        winner = outcome.winner.model if outcome.winner else None
        rows.append((duel.metric.key, duel.best.model, ours, theirs, gap.low, gap.high, winner))
    if not claims:
        raise InputError("There is too little data to tell.")
    table = pd.DataFrame(rows, columns=["metric", "model", "score", "mf", "low", "high", "winner"])
    draw = partial(bars, board, [*board.pair, MF])
    return Finding("Is it better than matrix factorization?", table, " ".join(claims), draw)


def on_latest(board: Comparison) -> Finding:
    experiment = board.experiment
    if experiment.split not in ("random", "kfold") or experiment.ratings.times is None:
        raise InputError("This takes data with times, and a random split to set it against.")
    later = experiment.by_latest().compare(_specs(board), lists=board.list_duel is not None)
    rows = [(d.metric.key, r.model, r.on(d.metric).overall) for d in later.duels for r in d.pair]
    sentence = (
        f"Tested on each user's latest {experiment.ratings.noun}s: {mid_sentence(headline(later))}"
    )
    if board.list_duel and later.list_duel and later.list_duel.best.ndcg is not None:
        now, then = board.list_duel.best.ndcg or 0, later.list_duel.best.ndcg
        simple = later.list_duel.yardstick.ndcg
        sentence += (
            f" Lists score {then:.3f} there ({simple:.3f} for the simple way), against {now:.3f} "
            "on a random split"
        )
        sentence += ", which flatters them." if then < 0.9 * now else "."
    table = pd.DataFrame(rows, columns=["metric", "model", "score"])
    return Finding(
        "Does it hold for what comes next?", table, sentence, partial(bars, later, list(later.pair))
    )


def newcomers(board: Comparison) -> Finding:
    points = list(studies.newcomers(board.experiment.proof, _with_yardsticks(board)))
    claims = []
    for duel, spec, simple in _best_and_yardstick(board):
        own, theirs = (studies.on_metric(points, duel.metric, each) for each in (spec, simple))
        wins = {n: paired_gap(own[n], theirs[n]).leader == 0 for n in own}
        first = min(
            (n for n in wins if all(won for m, won in wins.items() if m >= n)), default=None
        )
        name = mid_sentence(duel.names[duel.gap.ahead])
        noun = board.experiment.ratings.noun
        rival = "a simple guess" if duel.metric is RMSE else mid_sentence(simple.label)
        if wins and first is None:
            claims.append(
                f"Even after {counted(int(max(wins)), noun)}, {name} does not clearly beat {rival} "
                f"for the {len(set(own[max(wins)].users))} people tried."
            )
        elif wins:
            start = f"From {counted(int(first), noun)} on" if first else "From the start"
            claims.append(f"{start}, {name} beats {rival}.")
    title = "What about new customers?"
    across = f"{board.experiment.ratings.noun.capitalize()}s so far"
    return _curve(title, points, " ".join(reversed(claims)), across, "d")


def more_data(board: Comparison) -> Finding:
    points = list(studies.more_data(board.experiment, _with_yardsticks(board)))
    claims = []
    for duel, spec, _ in _best_and_yardstick(board):
        if own := studies.on_metric(points, duel.metric, spec):
            gap = paired_gap(own[1.0], own[0.75])
            what = "predictions" if duel.metric is RMSE else "lists"
            if gap.leader == 0:
                gain = lead_in_words(own[1.0].overall, own[0.75].overall, better=True)
                claims.append(
                    f"The last quarter of the data made {what} {gain}, so more should help."
                )
            elif gap.outcome != "too few":
                claims.append(f"The last quarter of the data did not clearly improve {what}.")
    return _curve(
        "Would more data help?", points, " ".join(claims), "Share of the training data", ".0%"
    )


FOLLOW_UPS: dict[str, Callable[[Comparison], Finding]] = {
    "mf": against_mf,
    "latest": on_latest,
    "ingredients": ingredients,
    "ranges": range_check,
    "newcomers": newcomers,
    "more-data": more_data,
}


def affordable_questions(ratings: Ratings, questions: Iterable[str]) -> list[str]:
    """Those that are answered without being asked: on larger data they would take minutes."""
    return list(questions) if len(ratings) <= MOST_FOR_FOLLOW_UPS else []


def _specs(board: Comparison) -> list[Spec]:
    """The duels' models as they ran, less any from outside, which cannot be trained again."""
    specs = dict.fromkeys(result.ran[0] for duel in board.duels for result in duel.pair)
    if not (own := [spec for spec in specs if spec.trainable]):
        raise InputError("This takes a model that CF Lab can train again.")
    return own


def _with_yardsticks(board: Comparison) -> list[Spec]:
    return list(dict.fromkeys([*_specs(board), *(duel.yardstick.spec for duel in board.duels)]))


def _best_and_yardstick(board: Comparison) -> list[tuple[Duel, Spec, Spec]]:
    return [(duel, duel.best.ran[0], duel.yardstick.spec) for duel in board.duels]


def _curve(
    title: str, points: list[studies.Point], sentence: str, across: str, form: str
) -> Finding:
    if not sentence:
        raise InputError("There is too little data to tell.")
    points = [point for point in points if len(point.scores.values)]
    rows = [(p.step, str(p.spec), p.scores.metric.key, p.scores.overall) for p in points]
    table = pd.DataFrame(rows, columns=["step", "model", "metric", "score"])
    return Finding(title, table, sentence, partial(growth, points, across, form, sentence))
