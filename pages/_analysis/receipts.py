"""Why an item got its place on a list and its prediction, as rows with a bar each."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cf_core.figures.explanation import condensed
from cf_core.figures.style import BOTH_SIDES, GRAY, NEGATIVE, SIDE_COLORS


class Step(NamedTuple):
    """`left` and `width` are shares of the bar's room."""

    label: str
    text: str
    left: float
    width: float
    color: str
    is_total: bool = False


def waterfall(terms: pd.DataFrame, total: str, named: int, rated: bool = True) -> list[Step]:
    terms = condensed(terms, named)
    running = np.cumsum(terms["value"].to_numpy(dtype=float))
    digits = 2 if np.abs(running).max() >= 1 else 3 if np.abs(running).max() >= 0.05 else 4
    # Rounding the running totals, not the steps, makes the printed steps add up to the total.
    printed = np.diff(np.r_[0.0, running].round(digits)) + 0.0
    places = (running - running.min()) / (np.ptp(running) or 1)
    steps = []
    for n, term in enumerate(terms.itertuples()):
        ends = sorted(places[[max(n - 1, 0), n]])
        color = SIDE_COLORS.get(term.side, BOTH_SIDES if term.kind == "context" else GRAY)
        steps.append(
            Step(
                label=f"{term.label}, {gave}"
                if rated and (gave := _gave(term.rating))
                else term.label,
                text=f"{printed[n]:{'+' if n else ''}.{digits}f}",
                left=ends[0],
                width=ends[1] - ends[0],
                color=NEGATIVE if term.value < 0 else color,
            )
        )
    return [
        *steps,
        Step(total, f"{running[-1].round(digits):.{digits}f}", places[-1], 0, GRAY, True),
    ]


def _gave(rating: float) -> str:
    return "" if np.isnan(rating) else f"rated {rating:g}"
