"""Each breakdown of a comparison with its title, its sentence and its chart."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pandas as pd
import plotly.graph_objects as go

from cf_core.evaluation import breakdowns
from cf_core.evaluation.metrics import RMSE
from cf_core.evaluation.scoreboard import Scoreboard
from cf_core.figures import breakdowns as figures
from cf_core.text import mid_sentence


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


def findings(comparison: Scoreboard) -> dict[str, Finding]:
    """Every breakdown that this data has enough ratings for."""
    found: dict[str, Finding | None] = {"activity": breakdown(comparison, "activity")}
    if comparison.metric is RMSE:
        found |= {by: breakdown(comparison, by) for by in ("popularity", "rating", "neighbors")}
        found["calibration"] = _calibration(comparison)
    found["users"] = _users_served(comparison)
    return {name: finding for name, finding in found.items() if finding and len(finding.table)}


def breakdown(comparison: Scoreboard, by: str) -> Finding:
    """Each model's RMSE (nDCG for implicit data) by group: `group`, `model`, `score`, `n`."""
    found = breakdowns.by_group(comparison, by)
    names = comparison.duel.names
    sentence = _leaders(found.leaders, names, by)
    draw = partial(figures.by_group, comparison, found, sentence)
    return Finding(breakdowns.GROUPINGS[by], found.table, sentence, draw)


def _calibration(comparison: Scoreboard) -> Finding | None:
    table = breakdowns.calibration(comparison)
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


def _users_served(comparison: Scoreboard) -> Finding | None:
    counts = breakdowns.users_served(comparison)
    first, second = comparison.duel.names
    if counts.sum() < breakdowns.SMALLEST_GROUP:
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
