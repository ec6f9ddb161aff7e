"""Figures of a set of ratings."""

from itertools import pairwise

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cf_core.data.ratings import Ratings
from cf_core.figures.style import axis, figure

NEUTRAL = "#4E9A8F"


def distribution(ratings: Ratings) -> go.Figure:
    table = value_counts(ratings)
    bars = {
        "type": "bar",
        "x": table["value"],
        "y": table["count"],
        "marker": {"color": NEUTRAL},
        "hovertemplate": "%{x}: %{y:,}<extra></extra>",
    }
    what = "count" if ratings.implicit else "rating"
    commonest = table["value"][table["count"].idxmax()]
    return figure(
        [bars],
        f"The commonest {what} is {commonest}, and the mean is {ratings.mean:.2f}.",
        height=260,
        xaxis=axis(what.capitalize(), type="category"),
        yaxis=axis("Pairs" if ratings.implicit else "Ratings"),
    )


def value_counts(ratings: Ratings) -> pd.DataFrame:
    """How often each `value` (or range of values) occurs."""
    counts = pd.Series(ratings.values).value_counts().sort_index()
    if len(counts) <= 21:
        return pd.DataFrame(
            {"value": [f"{v:.10g}" for v in counts.index], "count": counts.to_numpy()}
        )
    lowest, highest = counts.index[[0, -1]]
    if ratings.implicit and lowest >= 1 and (counts.index % 1 == 0).all():
        edges = np.unique(np.geomspace(lowest, highest + 1, 13).round())
        labels = [f"{a:,.0f}" + f"–{b - 1:,.0f}" * bool(b - a > 1) for a, b in pairwise(edges)]
    else:
        edges = np.linspace(lowest, highest, 13)
        digits = ",.0f" if highest - lowest > 50 else ".3g"
        labels = [f"{a:{digits}} to {b:{digits}}" for a, b in pairwise(edges)]
    totals = np.histogram(counts.index, edges, weights=counts)[0]
    return pd.DataFrame({"value": labels, "count": totals})
