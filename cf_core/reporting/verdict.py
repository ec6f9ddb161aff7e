"""A duel between two models, in words."""

from dataclasses import asdict, dataclass
from math import isnan
from typing import Any

from cf_core.data import Ratings
from cf_core.evaluation.metrics import RMSE, Metric, Result
from cf_core.evaluation.outcomes import FEWEST_RATINGS, FEWEST_USERS, Duel, Gap, Outcome
from cf_core.text import mid_sentence

SIMPLE_WAYS = {
    "bias": "a simple guess from usual ratings",
    "mean": "guessing the average rating",
    "popular": "listing the bestsellers",
    "trending": "listing the recent bestsellers",
    "usual": "listing each one's usual ones",
}


@dataclass(frozen=True)
class Verdict:
    """`difference` is `first` minus `second`, in RMSE or in nDCG, on what was `hidden`."""

    first: str
    second: str
    winner: str | None
    difference: float
    low: float
    high: float
    hidden: str
    headline: str
    detail: str

    @property
    def text(self) -> str:
        return f"{self.headline} {self.detail}"

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self) | {"text": self.text}
        return {
            name: None if isinstance(value, float) and isnan(value) else value
            for name, value in fields.items()
            if name not in ("headline", "detail")
        }


def judge(duel: Duel, ratings: Ratings) -> Verdict:
    gap, names, on_ratings = duel.gap, duel.names, duel.metric is RMSE
    ahead, behind = names[gap.ahead], mid_sentence(names[1 - gap.ahead])
    best, rest = (duel.outcome.pair[place].on(duel.metric) for place in (gap.ahead, 1 - gap.ahead))
    size = fine(abs(gap.difference))
    both = f"{names[0]} or {mid_sentence(names[1])}"
    if on_ratings:
        figures = f"is typically off by {best.overall:.3f} {ratings.unit}"
        margin = f"its predictions are about {size} {ratings.unit} closer"
        counted = "test ratings"
    else:
        figures = f"scores {best.overall:.3f} for its lists"
        margin = f"its lists score about {size} higher"
        counted = "lists to check"
    figures = f"{ahead} {figures}, against {rest.overall:.3f} for {behind}."
    if duel.state == "alone":
        headline = f"{ahead} is the simple way itself."
        detail = "Name another model to set against it."
    elif duel.state == "too few":
        headline = f"Too few {ratings.noun}s to name a winner."
        detail = (
            f"A verdict needs {FEWEST_RATINGS} {counted} from at least {FEWEST_USERS} users; here "
            f"there are {len(best.values)} from {len(set(best.users))}."
        )
    elif duel.state == "futile":
        headline = f"Neither clearly beats {SIMPLE_WAYS[duel.yardstick.model]}."
        detail = standing(duel, ratings) + _without_neighbors(duel.best, duel.metric)
    elif duel.state == "too close":
        headline = f"{both}: too close to call."
        detail = f"{figures} A gap that small could be chance ({interval(gap)})."
    elif duel.state == "too small":
        headline = f"{both}: the gap is too small to matter."
        detail = f"{figures} That is under {duel.metric.negligible:.1%} ({interval(gap)})."
    else:
        headline = f"{ahead} wins: {margin}."
        detail = f"{figures} That is more than chance ({interval(gap)})."
    return _verdict(duel.outcome, duel.winner, headline, detail)


def subject(metric: Metric) -> str:
    return "predicted ratings" if metric is RMSE else "lists"


def does_better(metric: Metric) -> str:
    return "predicts ratings better" if metric is RMSE else "makes better lists"


def standing(duel: Duel, ratings: Ratings) -> str:
    """The better of the two against the best simple yardstick."""
    outcome, name = duel.standing, mid_sentence(duel.names[duel.gap.ahead])
    own, theirs = outcome.figures
    what = f"is off by {own:.3f} {ratings.unit}" if duel.metric is RMSE else f"scores {own:.3f}"
    return (
        f"For {subject(duel.metric)}, tested on {outcome.hidden}, {name} {what}, against "
        f"{theirs:.3f} for {SIMPLE_WAYS[duel.yardstick.model]}: {relation(outcome)} "
        f"({interval(outcome.gap)})."
    )


def relation(outcome: Outcome) -> str:
    """How the first of the two stands to the second, in a few words."""
    if outcome.gap.leader is None:
        words = {"too few": "tested too little to tell", "too close": "not clearly different"}
        return words.get(outcome.gap.outcome, "about level")
    return lead_in_words(*outcome.figures, outcome.won)


def lead_in_words(own: float, theirs: float, better: bool) -> str:
    if better and own >= 1.5 * theirs > 0:
        return f"{own / theirs:.1f} times as good"
    if not better and own < theirs / 10:
        return "far worse"
    share = abs(own - theirs) / (theirs or own)
    return f"{share:.{0 if share >= 0.095 else 1}%} {'better' if better else 'worse'}"


def against_yardstick(duel: Duel) -> list[Verdict]:
    verdicts = []
    for outcome in duel.standings:
        own, simple = outcome.pair
        headline = f"{own.label} against {mid_sentence(simple.label)}:"
        detail = relation(outcome)
        if outcome.gap.outcome != "too few":
            detail += f" ({interval(outcome.gap)})"
        if not own.is_yardstick:
            verdicts.append(_verdict(outcome, outcome.winner, headline, f"{detail}."))
    return verdicts


def interval(gap: Gap) -> str:
    """Of the lead of whichever is ahead."""
    low, high = (gap.low, gap.high) if gap.difference >= 0 else (-gap.high, -gap.low)
    return f"95% interval of the gap: {fine(low)} to {fine(high)}"


def fine(value: float) -> str:
    return f"{round(value, 4) + 0:.4f}" if abs(value) < 0.001 else f"{value:.3f}"


def _verdict(outcome: Outcome, winner: Result | None, *words: str) -> Verdict:
    (first, second), gap = outcome.pair, outcome.gap
    figures = gap.difference, gap.low, gap.high
    name = winner.model if winner else None
    return Verdict(first.model, second.model, name, *figures, outcome.hidden, *words)


def _without_neighbors(result: Result, metric: Metric) -> str:
    if metric is not RMSE or 2 * (result.fallbacks or 0) <= result.n:
        return ""
    return f" {result.fallbacks:,} of {result.n:,} predictions had no neighbor to go by."
