"""The questions that settle a decision, each with its answer."""

from typing import NamedTuple

from cf_core.data.content import has_content
from cf_core.data.ratings import Ratings
from cf_core.evaluation.metrics import RMSE
from cf_core.evaluation.results import Result
from cf_core.evaluation.scoreboard import Duel, Scoreboard
from cf_core.models.learned import Learned
from cf_core.reporting.verdict import SIMPLE_WAYS, judge, relation, standing, why_futile
from cf_core.text import mid_sentence

NOTICEABLE = 0.05  # As a share of the larger figure.


class Answer(NamedTuple):
    question: str
    text: str


def duels(board: Scoreboard) -> list[Duel]:
    lists = board.list_duel
    return [board.duel, lists] if lists and lists is not board.duel else [board.duel]


def summary(board: Scoreboard) -> str:
    """One sentence on ratings and lists together."""
    ratings, (first, *rest) = board.experiment.ratings, duels(board)
    if first.gap.outcome == "too few" or all(duel.futile for duel in duels(board)):
        return judge(first, ratings).headline
    if not rest or rest[0].gap.outcome == "too few":
        return _capital(_clause(first, opening=True)) + "."
    second = rest[0]
    if first.winner and first.winner is second.winner:
        return f"{first.names[first.gap.ahead]} predicts ratings better and makes better lists."
    if first.pair == second.pair and not any(d.winner or d.futile for d in (first, second)):
        return (
            f"{first.names[0]} and {mid_sentence(first.names[1])} are level, on ratings and on "
            "lists."
        )
    joint = ", but" if second.winner or first.futile != second.futile else ";"
    then = _clause(second, opening=first.pair != second.pair)
    return f"{_capital(_clause(first, opening=True))}{joint} {then}."


def advice(board: Scoreboard) -> str:
    """What to do. People see lists, so those come first."""
    judged = [duel for duel in duels(board) if duel.gap.outcome != "too few"]
    if not judged:
        return "Collect more data before choosing."
    lists = next((duel for duel in judged if duel.metric is not RMSE), None)
    if all(duel.futile for duel in judged):
        return f"For now, keep to {SIMPLE_WAYS[judged[-1].yardstick.model]}."
    winners = {duel.metric is RMSE: duel.names[duel.gap.ahead] for duel in judged if duel.winner}
    if lists and lists.futile:
        return (
            f"Show bestsellers as lists, and use {mid_sentence(winners.get(True, 'either'))} for "
            "predicted ratings."
        )
    if len({duel.winner for duel in judged} - {None}) > 1:
        return (
            f"Use {mid_sentence(winners[False])} for lists, and {mid_sentence(winners[True])} for "
            "predicted ratings."
        )
    if not winners:
        return "Either will do, so take the one that is easier to run."
    return f"Use {mid_sentence(next(iter(winners.values())))}."


def stakes(board: Scoreboard) -> str:
    """Whether the choice between the two matters or, where nothing works, why."""
    if board.duel.futile and not any(duel.winner for duel in duels(board)):
        return why_futile(board.duel, board.experiment.ratings)
    leads = [
        abs(duel.gap.difference) / max(result.on(duel.metric).overall for result in duel.pair)
        for duel in duels(board)
        if duel.winner
    ]
    if not leads:
        return ""
    if max(leads) >= NOTICEABLE:
        return "The choice matters."
    return "The gap is real, but small."


def worth(board: Scoreboard, mf: Result | None) -> list[Answer]:
    """What the better model gains on the simple way, and on `mf`."""
    judged = [duel for duel in duels(board) if duel.gap.outcome != "too few"]
    advised = next((duel.winner for duel in judged if duel.winner), None)

    def claim(duel: Duel, rival: Result, earlier: str = "") -> str:
        own = duel.winner or (advised if advised in duel.pair else None) or duel.best
        ours, theirs = own.on(duel.metric), rival.on(duel.metric)
        words = relation(board.experiment.gap(ours, theirs), ours.overall, theirs.overall)
        name = mid_sentence(duel.names[duel.pair.index(own)])
        what = "predicted ratings" if duel.metric is RMSE else "lists"
        subject = "" if earlier.startswith(f"{name} is") else f"{name} is "
        return f"{subject}{words} on {what}"

    if not judged:
        return []
    last = judged[-1]
    simple = "a simple guess" if last.metric is RMSE else "bestsellers"
    found = [Answer(f"Against {simple}", claim(last, last.yardstick))]
    claims: list[str] = []
    for duel in reversed(judged):
        if mf and mf.has(duel.metric):
            claims.append(claim(duel, mf, *claims[:1]))
    if claims:
        found.append(
            Answer("Against matrix factorization, the usual choice", ", and ".join(claims))
        )
    return found


def lead_of_mf(board: Scoreboard, mf: Result | None) -> str:
    """Said beside the advice where `mf` clearly beats both, and the simple way too."""
    leads = []
    for duel in duels(board):
        if mf and mf.has(duel.metric):
            rivals = (rival.on(duel.metric) for rival in (duel.best, duel.yardstick))
            if all(board.experiment.gap(mf.on(duel.metric), r).leader == 0 for r in rivals):
                leads.append(_does_better(duel))
    return f"Matrix factorization {' and '.join(leads)} than either." if leads else ""


def gain_of_both(board: Scoreboard, combined: Result | None) -> str:
    """Said only where combining the sides clearly beats the better one."""
    if combined is None or not combined.has(board.metric):
        return ""
    ours = combined.on(board.metric)
    theirs = board.duel.best.on(board.metric)
    gap = board.experiment.gap(ours, theirs)
    if gap.leader != 0 or board.duel.futile:
        return ""
    what = "ratings" if board.metric is RMSE else "lists"
    extras = (
        [] if isinstance(board.duel.best.spec.method.template, Learned) else ["learned weights"]
    )
    with_genres = combined.settings[0].get("genres") and has_content(board.experiment.ratings)
    if board.metric is RMSE and with_genres:
        extras.append("genres")
    using = f", with {' and '.join(extras)}," if extras else ""
    gain = relation(gap, ours.overall, theirs.overall)
    return f"Both sides combined{using} is {gain} still on {what}."


def answers(board: Scoreboard) -> list[Answer]:
    ratings, both = board.experiment.ratings, duels(board)
    found = [Answer("Does it work on this data?", _works(both, ratings))]
    for duel in both:
        question = f"Which {_does_better(duel)}?"
        found.append(Answer(question, judge(duel, ratings).text + _spread(duel)))
    return [answer for answer in found if answer.text]


def _works(both: list[Duel], ratings: Ratings) -> str:
    judged = [duel for duel in both if standing(duel, ratings)]
    beats = [duel.standings[duel.gap.ahead].leader == 0 for duel in judged]
    if not judged:
        return ""
    word = "Yes." if all(beats) else "In part." if any(beats) else "Not clearly."
    return " ".join([word, *(standing(duel, ratings) for duel in judged if not duel.futile)])


def _does_better(duel: Duel) -> str:
    return "predicts ratings better" if duel.metric is RMSE else "makes better lists"


def _clause(duel: Duel, opening: bool) -> str:
    what = "ratings" if duel.metric is RMSE else "lists"
    if duel.futile:
        return (
            "neither beats "
            f"{'a simple guess on ratings' if duel.metric is RMSE else 'bestsellers on lists'}"
        )
    if duel.winner:
        return f"{mid_sentence(duel.names[duel.gap.ahead])} {_does_better(duel)}"
    who = " and ".join(map(mid_sentence, duel.names)) if opening else "the two"
    return f"{who} are level on {what}"


def _spread(duel: Duel) -> str:
    ahead, behind = (
        duel.pair[n].on(duel.metric).by_fold() for n in (duel.gap.ahead, 1 - duel.gap.ahead)
    )
    if len(ahead) < 2 or duel.gap.outcome == "too few":
        return ""
    won = sum(duel.metric.loss(a) < duel.metric.loss(b) for a, b in zip(ahead, behind, strict=True))
    return (
        f" {duel.names[duel.gap.ahead]} is ahead in {won} of {len(ahead)} folds, with figures from "
        f"{min(ahead):.3f} to {max(ahead):.3f}."
    )


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]
