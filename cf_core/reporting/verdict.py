"""A duel between two models, in words."""

from dataclasses import asdict, dataclass
from math import isnan
from typing import Any

from cf_core.data.ratings import Ratings
from cf_core.evaluation.intervals import FEWEST_RATINGS, FEWEST_USERS, Gap
from cf_core.evaluation.metrics import RMSE
from cf_core.evaluation.results import Result
from cf_core.evaluation.scoreboard import Duel
from cf_core.text import mid_sentence

SIMPLE_WAYS = {
    "bias": "a simple guess from each user's and item's usual rating",
    "mean": "guessing the average rating",
    "popular": "listing the bestsellers",
}


@dataclass(frozen=True)
class Verdict:
    """`difference` is `first` minus `second`, in RMSE or in nDCG."""

    first: str
    second: str
    winner: str | None
    difference: float
    low: float
    high: float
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
    best, rest = (duel.pair[place].on(duel.metric) for place in (gap.ahead, 1 - gap.ahead))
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
    if gap.outcome == "too few":
        headline = f"Too few {ratings.noun}s to name a winner."
        detail = (
            f"A verdict needs {FEWEST_RATINGS} {counted} from at least {FEWEST_USERS} users; here "
            f"there are {len(best.values)} from {len(set(best.users))}."
        )
    elif duel.futile:
        headline = f"Neither clearly beats {SIMPLE_WAYS[duel.yardstick.model]}."
        detail = f"{standing(duel, ratings)} {why_futile(duel, ratings)}"
    elif gap.outcome == "too close":
        headline = f"{both}: too close to call."
        detail = f"{figures} A gap that small could be chance ({interval(gap)})."
    elif gap.outcome == "too small":
        headline = f"{both}: the gap is too small to matter."
        detail = f"{figures} That is under {duel.metric.negligible:.1%} ({interval(gap)})."
    else:
        headline = f"{ahead} wins: {margin}."
        detail = f"{figures} That is more than chance ({interval(gap)})."
    return _verdict(duel.pair, duel.winner, gap, headline, detail)


def standing(duel: Duel, ratings: Ratings) -> str:
    """The better of the two against the best simple yardstick."""
    gap, name = duel.standings[duel.gap.ahead], duel.names[duel.gap.ahead]
    if gap.outcome == "too few" or duel.best.spec == duel.yardstick.spec:
        return ""
    own, theirs = (result.on(duel.metric).overall for result in (duel.best, duel.yardstick))
    simple = SIMPLE_WAYS[duel.yardstick.model]
    what = (
        f"is off by {own:.3f} {ratings.unit}" if duel.metric is RMSE else f"lists score {own:.3f}"
    )
    return (
        f"{name} {what}, against {theirs:.3f} for {simple}: {relation(gap, own, theirs)} "
        f"({interval(gap)})."
    )


def relation(gap: Gap, own: float, theirs: float) -> str:
    """How the first of a gap's two figures stands to the second, in a few words."""
    if gap.leader is None:
        return "about level"
    if gap.leader == 0 and own >= 1.5 * theirs > 0:
        return f"{own / theirs:.1f} times as good"
    share = abs(own - theirs) / (theirs or own)
    if gap.leader == 1 and own < theirs / 10:
        return "far worse"
    return f"{share:.{0 if share >= 0.095 else 1}%} {'better' if gap.leader == 0 else 'worse'}"


def against_yardstick(duel: Duel) -> list[Verdict]:
    verdicts = []
    for result, gap in zip(duel.pair, duel.standings, strict=True):
        pair, metric = (result, duel.yardstick), duel.metric
        words = relation(gap, result.on(metric).overall, duel.yardstick.on(metric).overall)
        headline = f"{result.label} against {mid_sentence(duel.yardstick.label)}:"
        detail = "too few to tell." if gap.outcome == "too few" else f"{words} ({interval(gap)})."
        if not result.is_yardstick:
            winner = None if gap.leader is None else pair[gap.leader]
            verdicts.append(_verdict(pair, winner, gap, headline, detail))
    return verdicts


def interval(gap: Gap) -> str:
    """Of the lead of whichever is ahead."""
    low, high = (gap.low, gap.high) if gap.difference >= 0 else (-gap.high, -gap.low)
    return f"95% interval of the gap: {fine(low)} to {fine(high)}"


def fine(value: float) -> str:
    return f"{round(value, 4) + 0:.4f}" if abs(value) < 0.001 else f"{value:.3f}"


def _verdict(pair: tuple[Result, Result], winner: Result | None, gap: Gap, *words: str) -> Verdict:
    first, second = (result.model for result in pair)
    return Verdict(
        first, second, winner.model if winner else None, gap.difference, gap.low, gap.high, *words
    )


def why_futile(duel: Duel, ratings: Ratings) -> str:
    best, noun = duel.best, ratings.noun
    per_user = len(ratings) / ratings.n_users
    per_item = len(ratings) / ratings.n_items
    if duel.metric is RMSE and 2 * (best.fallbacks or 0) > best.n:
        reason = f"{best.fallbacks:,} of {best.n:,} predictions had no neighbor to go by."
    elif best.spec.method.role != "main":
        return "Another method, Learned weights, may do better."
    elif min(per_user, per_item) < 8:
        reason = (
            f"There are only {per_user:.1f} {noun}s for each user, and {per_item:.1f} for each "
            "item."
        )
    else:
        return (
            "Either tastes differ too little here, or there is too little data to show it. More "
            f"{noun}s may help; until then, the simple way will do."
        )
    return (
        f"{reason} What would help is more {noun}s from each user, on items that others have too."
    )
