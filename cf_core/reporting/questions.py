"""Further questions about a comparison. Each trains models again, so each is asked apart."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

import numpy as np
import pandas as pd

from cf_core.data import Ratings
from cf_core.data.catalog import has_content
from cf_core.errors import InputError
from cf_core.evaluation import studies
from cf_core.evaluation.experiment import Comparison
from cf_core.evaluation.metrics import RMSE, Result, Scores
from cf_core.evaluation.outcomes import NO_LEADER, Duel, paired_gap
from cf_core.evaluation.tuning import novelty_curve
from cf_core.figures import comparison as charts
from cf_core.figures.duel import colors
from cf_core.figures.questions import coverage, growth, ladder
from cf_core.models.queries import Queries
from cf_core.models.registry import Spec
from cf_core.reporting.answers import MF, SHORT_WAYS, headline
from cf_core.reporting.findings import Finding, gaps
from cf_core.reporting.verdict import does_better, interval, lead_in_words, relation, subject
from cf_core.text import counted, mid_sentence

SHORT_HISTORY = 5  # With up to so many ratings, someone counts as new.
BANDS, FEWEST_IN_A_BAND = 5, 100  # A share of fewer ratings would be mostly noise.
MOST_FOR_FOLLOW_UPS = 500_000  # Ratings. With more, the questions would take minutes.


def ingredients(board: Comparison) -> Finding:
    """From the average, by way of the two compared models, to `combined`."""
    experiment, duel = board.experiment, board.duel
    if duel.metric is not RMSE:
        raise InputError("This takes two models that predict ratings.")
    if duel.state == "too few":
        raise InputError("There is too little data to tell what each ingredient is worth.")
    result, content = partial(experiment.result, lists=False), has_content(experiment.ratings)
    steps = {"Guess the average": result("mean"), "+ usual ratings": result("bias")}
    for name, own in zip(duel.names, duel.pair, strict=True):
        if not own.is_simple and own.spec not in (MF, Spec.of("combined")):
            steps[name] = own
    name, before = min(steps.items(), key=lambda step: step[1].rmse or 0)
    further = {"Both sides": "combined,genres=false" if content else "combined"}
    further |= {"+ genres and years": "combined"} if content else {}
    causes = (
        f"Against {mid_sentence(name).removeprefix('+ ')}, combining both sides of learned weights",
        "Adding genres and years",
    )
    claims = []
    for (name, model), cause in zip(further.items(), causes, strict=False):
        steps[name] = result(model)
        outcome = board.outcome(steps[name], before, RMSE)
        effect = f"{'cuts' if outcome.won else 'raises'} the error by {abs(outcome.lead[0]):.1%}"
        claims.append(f"{cause} {effect if outcome.winner else 'makes no clear difference'}.")
        before = steps[name]
    mf, sentence = result(MF), " ".join(claims)
    rows = [(name, step.model, step.rmse) for name, step in (steps | {mf.label: mf}).items()]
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
    draw = gaps(board, [MF]).draw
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
        "Does it hold for what comes next?", table, sentence, gaps(later, later.yardsticks).draw
    )


def newcomers(board: Comparison) -> Finding:
    points = list(studies.newcomers(board.experiment.proof, _with_yardsticks(board)))
    ratings, claims = board.experiment.ratings, []
    for duel in reversed(board.duels):
        curves = [_curve_of(points, duel, result) for result in duel.pair]
        ahead, new = int(not curves[0]), f"For new {ratings.words.user}s"
        if all(curves):
            early = [n for n in curves[0] if 0 < n <= SHORT_HISTORY]
            first, second = (Scores.joined([curve[n] for n in early]) for curve in curves)
            gap = paired_gap(first, second)
            ahead, name = gap.ahead, mid_sentence(duel.names[gap.ahead])
            new += f", with up to {counted(int(max(early)), ratings.noun)}"
            if gap.leader is None:
                claims.append(f"{new}, {subject(duel.metric)} are {NO_LEADER[gap.outcome]}.")
            else:
                claims.append(f"{new}, {name} {does_better(duel.metric)}.")
        own, simple = curves[ahead], _curve_of(points, duel, duel.yardstick)
        if own and simple and not duel.pair[ahead].is_simple:
            lost = [n for n in own if paired_gap(own[n], simple[n]).leader != 0]
            since = [n for n in own if n > max(lost, default=-1)]
            name, rival = duel.names[ahead], SHORT_WAYS[duel.yardstick.model]
            if since:
                start = f"{counted(int(since[0]), ratings.noun)} on" if since[0] else "the start"
                claims.append(f"{name} beats {rival} from {start}.")
            else:
                claims.append(f"{name} does not clearly beat {rival}, even after {max(own):g}.")
    across = f"{ratings.noun.capitalize()}s so far"
    return _growth(board, "What about new customers?", points, claims, across, "d")


def more_data(board: Comparison) -> Finding:
    points, claims = list(studies.more_data(board.experiment, _with_yardsticks(board))), []
    for duel in board.duels:
        if own := _curve_of(points, duel, duel.best):
            gap, what = paired_gap(own[1.0], own[0.75]), subject(duel.metric)
            if gap.leader == 0:
                gain = lead_in_words(own[1.0].overall, own[0.75].overall, better=True)
                claims.append(f"The last quarter of the data made {what} {gain}.")
            elif gap.outcome != "too few":
                claims.append(f"The last quarter of the data did not clearly improve {what}.")
    return _growth(
        board, "Would more data help?", points, claims, "Share of the training data", ".0%"
    )


def reach(board: Comparison) -> Finding:
    """What each model's lists lose as `novelty` leads them away from bestsellers."""
    experiment = board.experiment
    if not board.list_duel:
        raise InputError("This takes two models whose lists were scored.")
    if board.list_duel not in board.judged:
        raise InputError("There is too little data to tell.")
    curves = {
        result.ran[0]: novelty_curve(
            result.ran[0], lambda spec: experiment.result(spec, ratings=False).figures()
        )
        for result in board.everything
        if result.gains
    }
    sentence = cost_of_reach(curves)
    table = pd.concat(curve.assign(model=str(spec)) for spec, curve in curves.items())
    draw = partial(charts.reach, curves, experiment.folds[0].train, experiment.top, sentence)
    return Finding(
        "What does it cost to show the rest?", table.reset_index(drop=True), sentence, draw
    )


def cost_of_reach(curves: Mapping[Spec, pd.DataFrame]) -> str:
    """For the first model with a curve: its next step of novelty, against the one in use."""
    for spec, curve in curves.items():
        now = curve[curve["in_use"]].iloc[0]
        if len(further := curve[curve.index > now.name]) and now["ndcg"]:
            then, sign = (
                further.iloc[0],
                "raises" if further["ndcg"].iloc[0] > now["ndcg"] else "lowers",
            )
            return (
                f"{spec.label}: novelty {then['novelty']:g} in place of {now['novelty']:g} takes "
                f"the reach from {now['reach']:.0%} to {then['reach']:.0%}, and {sign} list "
                f"quality by {abs(then['ndcg'] / now['ndcg'] - 1):.0%}."
            )
    return "Each large mark is a model as it is set. Up is better, and right reaches further."


FOLLOW_UPS: dict[str, Callable[[Comparison], Finding]] = {
    "mf": against_mf,
    "latest": on_latest,
    "ingredients": ingredients,
    "ranges": range_check,
    "newcomers": newcomers,
    "more-data": more_data,
    "reach": reach,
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
    if board.experiment.with_repeats:
        raise InputError("This is only answered for lists without repeats.")
    return list(dict.fromkeys([*_specs(board), *(duel.yardstick.spec for duel in board.duels)]))


def _curve_of(points: list[studies.Point], duel: Duel, result: Result) -> dict[float, Scores]:
    return {
        p.step: p.scores
        for p in points
        if (p.spec, p.scores.metric) == (result.ran[0], duel.metric)
    }


def _growth(
    board: Comparison,
    title: str,
    points: list[studies.Point],
    claims: list[str],
    across: str,
    form: str,
) -> Finding:
    if not claims:
        raise InputError("There is too little data to tell.")
    points, sentence = [point for point in points if len(point.scores.values)], " ".join(claims)
    rows = [(p.step, str(p.spec), p.scores.metric.key, p.scores.overall) for p in points]
    table = pd.DataFrame(rows, columns=["step", "model", "metric", "score"])
    looks = {
        result.ran[0]: (name, color)
        for duel in board.duels
        for result, name, color in zip(duel.pair, duel.names, colors(duel), strict=True)
    }
    return Finding(title, table, sentence, partial(growth, points, looks, across, form, sentence))
