"""Figures of why an item got its prediction and its place on a list."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cf_core.explanation import Explanation
from cf_core.figures.style import GRAY, NEGATIVE, SIDE_COLORS, axis, figure
from cf_core.text import for_plotly


def prediction_waterfall(receipt: Explanation, named: int = 6) -> go.Figure:
    """From the starting estimate, through the neighbors, to the prediction."""
    terms = condensed(receipt.terms, named)
    return _waterfall(terms, receipt.side or "item", "Predicted rating", 2, receipt.sentence)


def score_waterfall(receipt: Explanation, named: int = 4) -> go.Figure:
    terms = condensed(receipt.score_terms, named)
    if receipt.terms.empty:  # Implicit data has no ratings to show.
        terms = terms.assign(rating=np.nan)
    digits = 3 if receipt.score >= 0.05 else 4
    return _waterfall(terms, receipt.side or "item", "List score", digits, receipt.score_sentence)


def _waterfall(terms: pd.DataFrame, side: str, total: str, digits: int, alt: str) -> go.Figure:
    values = terms["value"].to_numpy(dtype=float)
    running = np.cumsum(values)
    starts = len(terms) > 0 and terms["kind"].iloc[0] == "start"
    seen = running if starts else np.r_[0.0, running]
    pad = max(float(np.ptp(seen)), 10.0**-digits)
    left = seen.min() - 0.3 * pad if starts or seen.min() < 0 else 0.0
    # Rounding the running totals, not the steps, makes the printed steps add up to the total.
    steps = np.diff(np.r_[0.0, running].round(digits)) + 0.0
    labels = [
        for_plotly(label, 24) + (f" · rated {rating:g}" if np.isfinite(rating) else "")
        for label, rating in zip(terms["label"], terms["rating"].astype(float), strict=True)
    ]
    texts = [f"{step:{'' if starts and n == 0 else '+'}.{digits}f}" for n, step in enumerate(steps)]
    bars = {
        "type": "waterfall",
        "orientation": "h",
        "y": list(range(len(terms) + 1)),
        "x": [*values, 0],
        "measure": ["absolute" if starts and n == 0 else "relative" for n in range(len(terms))]
        + ["total"],
        "text": [*texts, f"<b>{values.sum():.{digits}f}</b>"],
        "textposition": "outside",
        "cliponaxis": False,
        "increasing": {"marker": {"color": SIDE_COLORS[side]}},
        "decreasing": {"marker": {"color": NEGATIVE}},
        "totals": {"marker": {"color": GRAY}},
        "connector": {"line": {"color": GRAY, "width": 1}},
        "hovertext": [*map(for_plotly, terms["label"]), total],
        "hoverinfo": "text",
    }
    return figure(
        [bars],
        alt,
        height=95 + 25 * len(terms),
        xaxis=axis(total, range=[left, seen.max() + 0.3 * pad], nticks=5),
        yaxis=axis(
            tickvals=bars["y"],
            ticktext=[*labels, f"<b>{total}</b>"],
            autorange="reversed",
            showgrid=False,
        ),
    )


def condensed(terms: pd.DataFrame, named: int) -> pd.DataFrame:
    """The same sum, with all but the `named` largest neighbors folded into one term."""
    rest = terms[terms["kind"] == "neighbor"].index[named:]
    if len(rest) < 2:
        return terms
    terms = terms.copy()
    terms.loc[rest[0], ["label", "rating"]] = f"{len(rest):,} more neighbors", np.nan
    terms.loc[rest[0], "value"] = terms.loc[rest, "value"].sum()
    return terms.drop(rest[1:])
