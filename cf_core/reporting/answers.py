"""The questions that settle a decision, each with its answer from the table of outcomes."""

from typing import NamedTuple

from cf_core.evaluation.metrics import RMSE
from cf_core.evaluation.outcomes import Duel, Outcome
from cf_core.evaluation.results import Result
from cf_core.evaluation.scoreboard import Scoreboard
from cf_core.models.registry import Spec
from cf_core.reporting.verdict import SIMPLE_WAYS, does_better, judge, relation, standing, subject
from cf_core.text import capitalized, mid_sentence

NOTICEABLE = 0.05  # As a share of the larger figure.
MF = Spec.of("mf")
SHORT_WAYS = {
    "bias": "a simple guess",
    "mean": "the average",
    "popular": "bestsellers",
    "trending": "recent bestsellers",
}


class Answer(NamedTuple):
    question: str
    text: str


def summary(board: Scoreboard) -> str:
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


def advice(board: Scoreboard) -> str:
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
            why = "its lists are easier to explain" if pick.spec.side == "item" else "it is ahead"
            return f"Either will do. Take {_name(duel, pick)}: {why}."
    uses = (f"{_name(duel, pick)} for {subject(duel.metric)}" for duel, pick in picks.items())
    return f"Use {', and '.join(uses)}."


def _pick(duel: Duel) -> Result:
    """The winner; with none, item-based if it works, or the one ahead; else the simple way."""
    working = [result for result, own in zip(duel.pair, duel.standings, strict=True) if own.won]
    working.sort(key=lambda result: (result.spec.side != "item", result is not duel.best))
    return duel.winner or next(iter(working), duel.yardstick)


def _will_do(board: Scoreboard, model: Result, duel: Duel) -> bool:
    """Whether nothing is lost by using the model for what this duel is about."""
    pick = _pick(duel)
    if not model.has(duel.metric) or duel.state == "futile":
        return False
    return model is pick or not board.outcome(pick, model, duel.metric).won


def _name(duel: Duel, result: Result) -> str:
    return mid_sentence(dict(zip(duel.pair, duel.names, strict=True)).get(result, result.label))


def stakes(board: Scoreboard) -> str:
    """Whether the choice between the two matters."""
    leads = [abs(d.gap.difference) / max(d.outcome.figures) for d in board.judged if d.winner]
    if not leads:
        return ""
    return "The choice matters." if max(leads) >= NOTICEABLE else "The gap is real, but small."


def hit_rate(board: Scoreboard) -> str:
    """How many of the better model's lists held something that was wanted."""
    duel, experiment = board.list_duel, board.experiment
    if duel is None or duel not in board.judged:
        return ""
    own, simple = (round(100 * (result.hit_rate or 0)) for result in duel.standing.pair)
    words, length = experiment.ratings.words, "ten" if experiment.top == 10 else experiment.top
    found = f"went on to {words.choose} something from their {length}"
    if experiment.proof.cut == "random":
        found = f"had something hidden that they {words.chose} among their {length}"
    rival = mid_sentence(duel.yardstick.label)
    text = f"With {_name(duel, duel.best)}, {own} of 100 {words.user}s {found}"
    return f"{text}." if duel.best.is_simple else f"{text}; with {rival}, {simple}."


def worth(board: Scoreboard, with_mf: bool) -> list[Answer]:
    """What the better model gains on the simple way, and on `mf`."""
    if not board.judged:
        return []

    def claim(duel: Duel, outcome: Outcome) -> str:
        return f"{_name(duel, duel.best)} is {relation(outcome)} on {subject(duel.metric)}"

    last = board.judged[-1]
    found = [Answer(f"Against {SHORT_WAYS[last.yardstick.model]}", claim(last, last.standing))]
    if with_mf:
        claims = (claim(d, board.outcome(d.best, MF, d.metric)) for d in reversed(board.judged))
        found.append(Answer("Against matrix factorization", ", and ".join(claims)))
    return found


def lead_of_mf(board: Scoreboard) -> str:
    """Said beside the advice where `mf` clearly beats both, and the simple way too."""
    leads = [
        does_better(duel.metric)
        for duel in board.judged
        if all(board.outcome(MF, rival, duel.metric).won for rival in (duel.best, duel.yardstick))
    ]
    return f"Matrix factorization {' and '.join(leads)} than either." if leads else ""


def gain_of_both(board: Scoreboard, combined: Spec) -> str:
    """Said only where combining the sides clearly beats the better one."""
    outcome = board.outcome(combined, board.duel.best, board.metric)
    if not outcome.won or board.duel.state == "futile":
        return ""
    return f"Both sides combined is {relation(outcome)} still on {subject(board.metric)}."


def answers(board: Scoreboard) -> list[Answer]:
    experiment = board.experiment
    found = [
        Answer("What was hidden?", f"{capitalized(experiment.hidden)}. {experiment.repeats_note}"),
        Answer("Does it work on this data?", f"{_works(board)} {hit_rate(board)}"),
    ]
    for duel in board.duels:
        text = judge(duel, experiment.ratings).text + _spread(duel)
        found.append(Answer(f"Which {does_better(duel.metric)}?", text))
    return [Answer(question, text.strip()) for question, text in found if text.strip()]


def _works(board: Scoreboard) -> str:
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
