"""A whole comparison in words: its headline, advice, answers and notes, read off its outcomes."""

import html
from typing import Any, NamedTuple

import numpy as np

from cf_core.data.holdout import FEWEST_TO_VALIDATE
from cf_core.evaluation.experiment import Comparison
from cf_core.evaluation.metrics import FOR_FILES_ONLY, RMSE, Result
from cf_core.evaluation.outcomes import Duel
from cf_core.models.lists.score import Linear
from cf_core.models.registry import Spec
from cf_core.reporting.verdict import (
    SIMPLE_WAYS,
    against_yardstick,
    does_better,
    judge,
    standing,
    subject,
)
from cf_core.text import capitalized, mid_sentence

NOTICEABLE = 0.05  # As a share of the larger figure.
MF = Spec.of("mf")
SHORT_WAYS = {
    "bias": "a simple guess",
    "mean": "the average",
    "popular": "bestsellers",
    "trending": "recent bestsellers",
    "usual": "their usual ones",
}


class Answer(NamedTuple):
    question: str
    text: str


def headline(board: Comparison) -> str:
    """One sentence on ratings and lists together."""
    judged = board.judged
    if board.duel not in judged or all(duel.state == "futile" for duel in judged):
        return judge(board.duel, board.experiment.ratings).headline
    first, last = judged[0], judged[-1]
    if first is last:
        return f"{capitalized(_clause(first, named=True))}."
    if first.winner and first.winner is last.winner:
        return f"{first.names[first.gap.ahead]} predicts ratings better and makes better lists."
    level = [duel.state in ("too close", "too small") for duel in judged]
    if first.pair == last.pair and all(level):
        both = f"{first.names[0]} and {mid_sentence(first.names[1])}"
        return f"{both} are level, on ratings and on lists."
    contrast = last.winner or (first.state == "futile") != (last.state == "futile")
    then = _clause(last, named=first.pair != last.pair)
    return f"{capitalized(_clause(first, named=True))}{', but' if contrast else ';'} {then}."


def advice(board: Comparison) -> str:
    """What to do. People see lists, so those come first."""
    if not board.judged:
        return "" if board.duel.state == "alone" else "Collect more data before choosing."
    picks = {duel: _pick(duel) for duel in reversed(board.judged)}
    if all(pick.is_simple for pick in picks.values()):
        return f"For now, keep to {SIMPLE_WAYS[next(iter(picks.values())).spec.method.name]}."
    for duel, pick in sorted(picks.items(), key=lambda entry: entry[0].winner is None):
        if not pick.is_simple and all(_will_do(board, pick, other) for other in picks):
            if any(other.winner for other in picks):
                return f"Use {_name(duel, pick)}."
            sides = [result.spec.side for result in duel.pair]
            explains = pick.spec.side == "item" and sides[0] != sides[1]
            why = "its lists are easier to explain" if explains else "it is a shade ahead"
            return f"Either will do. Take {_name(duel, pick)}: {why}."
    uses = (f"{_name(duel, pick)} for {subject(duel.metric)}" for duel, pick in picks.items())
    return f"Use {', and '.join(uses)}."


def _pick(duel: Duel) -> Result:
    """The winner; with none, item-based if it works, or the one ahead; else the simple way."""
    working = [result for result, own in zip(duel.pair, duel.standings, strict=True) if own.won]
    working.sort(key=lambda result: (result.spec.side != "item", result is not duel.best))
    return duel.winner or next(iter(working), duel.yardstick)


def _will_do(board: Comparison, model: Result, duel: Duel) -> bool:
    """Whether nothing is lost by using the model for what this duel is about."""
    pick = _pick(duel)
    if not model.has(duel.metric) or duel.state == "futile":
        return False
    return model is pick or not board.outcome(pick, model, duel.metric).won


def _name(duel: Duel, result: Result) -> str:
    return mid_sentence(dict(zip(duel.pair, duel.names, strict=True)).get(result, result.label))


def stakes(board: Comparison) -> str:
    """Whether the choice between the two matters."""
    leads = [abs(d.gap.difference) / max(d.outcome.figures) for d in board.judged if d.winner]
    if not leads:
        return ""
    return "The choice matters." if max(leads) >= NOTICEABLE else "The gap is real, but small."


def spoken_of(board: Comparison, duel: Duel) -> int:
    """The place in the pair of the model that figures are given for: the one that is advised."""
    leaders = (d.gap.leader for d in (duel, *board.duels) if d.pair == duel.pair)
    pick = _pick(duel)
    usual = duel.pair.index(pick) if pick in duel.pair else duel.gap.ahead
    return next((leader for leader in leaders if leader is not None), usual)


def hit_rate(board: Comparison) -> str:
    """How many of the better model's lists held something that was wanted."""
    duel, experiment = board.list_duel, board.experiment
    if duel is None or duel not in board.judged:
        return ""
    place = spoken_of(board, duel)
    own, simple = (round(100 * (result.hit_rate or 0)) for result in duel.standings[place].pair)
    words, length = experiment.ratings.words, "ten" if experiment.top == 10 else experiment.top
    found = f"went on to {words.choose} something from their {length}"
    if duel.standing.holdouts[0].train.cut == "random":
        found = f"had something hidden that they {words.chose} among their {length}"
    rival = mid_sentence(duel.yardstick.label)
    text = f"With {mid_sentence(duel.names[place])}, {own} of 100 {words.user}s {found}"
    return f"{text}." if duel.pair[place].is_simple else f"{text}; with {rival}, {simple}."


def lead_of_mf(board: Comparison) -> str:
    """Said beside the advice where `mf` clearly beats both, and the simple way too."""
    leads = [
        does_better(duel.metric)
        for duel in board.judged
        if all(board.outcome(MF, rival, duel.metric).won for rival in (duel.best, duel.yardstick))
    ]
    return f"Matrix factorization {' and '.join(leads)} than either." if leads else ""


def answers(board: Comparison) -> list[Answer]:
    experiment = board.experiment
    found = [
        Answer("What was hidden?", f"{capitalized(experiment.hidden)}. {experiment.repeats_note}"),
        Answer("Does it work on this data?", f"{_works(board)} {hit_rate(board)}"),
    ]
    for duel in board.duels:
        text = judge(duel, experiment.ratings).text + _spread(duel)
        found.append(Answer(f"Which {does_better(duel.metric)}?", text))
    return [Answer(question, text.strip()) for question, text in found if text.strip()]


def _works(board: Comparison) -> str:
    """Of each model that is judged: whether it beats the simple way."""
    beats: dict[str, set[bool]] = {}
    for duel in board.judged:
        for result, own in zip(duel.pair, duel.standings, strict=True):
            if not result.is_simple:
                beats.setdefault(_name(duel, result), set()).add(own.won)
    words = {(True,): "yes", (False,): "not clearly", (False, True): "in part"}
    verdicts = {name: words[tuple(sorted(won))] for name, won in beats.items()}
    if not verdicts:
        return ""
    lead = "; ".join(f"{word} for {name}" for name, word in verdicts.items())
    if len(set(verdicts.values())) == 1:
        lead = next(iter(verdicts.values()))
    rivals = [duel for duel in board.judged if not duel.best.is_simple]
    details = (standing(duel, board.experiment.ratings) for duel in rivals)
    return " ".join([f"{capitalized(lead)}.", *details])


def _clause(duel: Duel, named: bool) -> str:
    what = "ratings" if duel.metric is RMSE else "lists"
    both = [mid_sentence(name) for name in duel.names]
    if duel.state == "futile":
        who = f"neither {both[0]} nor {both[1]}" if named else "neither"
        return f"{who} clearly beats {SHORT_WAYS[duel.yardstick.model]} on {what}"
    if duel.winner:
        return f"{both[duel.gap.ahead]} {does_better(duel.metric)}"
    return f"{' and '.join(both) if named else 'the two'} are level on {what}"


def _spread(duel: Duel) -> str:
    ahead, behind = (
        duel.pair[n].on(duel.metric).by_fold() for n in (duel.gap.ahead, 1 - duel.gap.ahead)
    )
    if len(ahead) < 2 or duel.state in ("too few", "alone"):
        return ""
    won = sum(duel.metric.loss(a) < duel.metric.loss(b) for a, b in zip(ahead, behind, strict=True))
    return (
        f" {duel.names[duel.gap.ahead]} is ahead in {won} of {len(ahead)} folds, with figures from "
        f"{min(ahead):.3f} to {max(ahead):.3f}."
    )


def notes(board: Comparison) -> list[str]:
    """What a reader should know before trusting the figures."""
    lines = _split_notes(board)
    for result in board.results:
        lines += result.fitted[0].notes(board.experiment.top if result.gains else None)
    return list(dict.fromkeys(lines + _same_lists(board) + _caveats(board)))


def _split_notes(board: Comparison) -> list[str]:
    experiment, lines = board.experiment, []
    (train, test), noun = experiment.folds[0], experiment.ratings.noun
    if experiment.sampled:
        lines.append(
            f"Scored on a seeded sample of {len(experiment.scored):,} of "
            f"{len(experiment.test_users):,} "
            "test users, the same for every model; the interval allows for that."
        )
    if board.list_duel and len(part := experiment.proof.ratings) < len(experiment.ratings):
        lines.append(f"Against bestsellers, lists are trained and tested on {len(part):,} {noun}s.")
    if experiment.test and (leaks := len(experiment.ratings.events) - len(train.events)):
        lines.append(
            f"{leaks:,} test {noun}s were also in the training data, and were taken out of it."
        )
    elif (
        not experiment.test
        and experiment.cut != "random"
        and (untimed := len(experiment.ratings.events) - len(train.events) - len(test.events))
    ):
        lines.append(f"{untimed:,} {noun}s have no time, so they were left out.")
    if board.tune and len(train) < FEWEST_TO_VALIDATE:
        lines.append(f"Nothing was tuned: that takes {FEWEST_TO_VALIDATE} training {noun}s.")
    unknown = np.mean(np.concatenate([(h.users < 0) | (h.items < 0) for h in experiment.holdouts]))
    if unknown > 0.25:
        words = experiment.ratings.words
        lines.append(
            f"In {unknown:.0%} of the hidden {noun}s, the {words.user} or the {words.item} is new, "
            "so no model has neighbors for them."
        )
    return lines


def _same_lists(board: Comparison) -> list[str]:
    """Equal list figures would otherwise suggest that a setting was tried on lists."""
    makers: dict[object, list[str]] = {}
    for result in board.results:
        maker = result.fitted[0].list_maker_
        if result.gains and not result.tuned and isinstance(maker, Linear):
            makers.setdefault(maker, []).append(result.label)
    return [
        f"{' and '.join(models)} make the same lists: "
        "the settings that differ act only on predicted ratings."
        for models in makers.values()
        if len(set(models)) > 1
    ]


def _caveats(board: Comparison) -> list[str]:
    pulled = [r for r in board.results if r.spec.method.name == "textbook"]
    if not any((result.rmse or 0) > (board["mean"].rmse or 0) for result in pulled):
        return []
    return [
        "A tutorial's formula does worse than guessing the average. It pulls a prediction toward 0 "
        "wherever few or weak neighbors support it."
    ]


def as_dict(board: Comparison) -> dict[str, Any]:
    experiment = board.experiment
    return {
        "verdict": board.verdict.to_dict(),
        "list_verdict": board.list_verdict and board.list_verdict.to_dict(),
        "summary": board.summary,
        "results": [result.figures() | {"folds": result.folds} for result in board.results],
        "against_yardstick": [standing.to_dict() for standing in against_yardstick(board.duel)],
        "metric": board.metric.key,
        "split": experiment.hidden,
        "split_name": experiment.split,
        "repeats": experiment.repeats,
        "repeats_scored": experiment.with_repeats,
        "seed": experiment.seed,
        "top": experiment.top,
        "users": {
            "scored": len(experiment.scored),
            "total": len(experiment.test_users),
            "sampled": experiment.sampled,
        },
        "notes": board.notes,
    }


def as_lines(board: Comparison) -> str:
    table = (
        board.table().drop(columns=["label", *FOR_FILES_ONLY], errors="ignore").rename_axis(None)
    )
    if "fallbacks" in table:
        table["fallbacks"] = table["fallbacks"].astype("str").fillna("")
    figures = table.to_string(float_format="{:.4f}".format, na_rep="")
    lines = [f"{question} {text}" for question, text in answers(board)]
    return "\n\n".join([board.summary, *lines, figures])


def as_html(board: Comparison) -> str:
    table = board.display_table().to_html(index=False, float_format="{:.4f}".format, na_rep="")
    lines = [board.summary, *map(" ".join, answers(board)), *board.notes]
    return "".join(f"<p>{html.escape(line)}</p>" for line in lines) + table
