"""Figures of a set of ratings."""

import numpy as np
import plotly.graph_objects as go

from cf_core.exploring import summary
from cf_core.figures.style import FAINT, GRAY, SIDE_COLORS, axis, figure, tint
from cf_core.ratings import Ratings

NEUTRAL = "#4E9A8F"


def distribution(ratings: Ratings) -> go.Figure:
    table = summary.distribution(ratings)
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


def long_tail(ratings: Ratings, side: str) -> go.Figure:
    table, color = summary.long_tail(ratings, side), SIDE_COLORS[side]
    area = {
        "type": "scatter",
        "mode": "lines",
        "x": table["rank"],
        "y": table["count"],
        "fill": "tozeroy",
        "line": {"color": color},
        "fillcolor": tint(color, 0.2),
        "hovertemplate": "Number %{x:,} has %{y:,} ratings<extra></extra>",
    }
    return figure(
        [area],
        f"The top tenth of {side}s has {summary.head_share(ratings, side):.0%} of the ratings.",
        height=260,
        xaxis=axis(f"{side.capitalize()}s, most ratings first"),
        yaxis=axis("Ratings", rangemode="tozero"),
    )


def sparse_matrix(ratings: Ratings) -> go.Figure:
    shares = summary.filled_cells(ratings).astype(np.float32)
    users, items = ratings.n_users / shares.shape[0], ratings.n_items / shares.shape[1]
    blocks = {
        "type": "heatmap",
        "z": shares,
        "x0": items / 2 + 0.5,
        "dx": items,
        "y0": users / 2 + 0.5,
        "dy": users,
        "zmin": 0,
        "colorscale": [
            [0, FAINT],
            [0.02, tint(GRAY, 0.3)],
            [0.2, tint(NEUTRAL, 0.75)],
            [1, NEUTRAL],
        ],
        "showscale": False,
        "hovertemplate": "%{z:.1%} filled<extra></extra>",
    }
    return figure(
        [blocks],
        f"{ratings.density * 100:.3g}% of the matrix is filled. Stronger color means more ratings.",
        height=260,
        xaxis=axis("Items, most ratings first", showgrid=False),
        yaxis=axis("Users", autorange="reversed", showgrid=False),
    )
