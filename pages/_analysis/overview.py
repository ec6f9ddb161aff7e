"""What the Data page shows of a set of ratings."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cf_core.data.arrays import Floats
from cf_core.data.ratings import SIDES, Ratings, Side
from cf_core.figures.data import NEUTRAL
from cf_core.figures.style import FAINT, GRAY, SIDE_COLORS, axis, figure, tint

SPARSE_PICTURE = 150


def preview(ratings: Ratings, rows: int = 30) -> pd.DataFrame:
    """Ratings from all over the set, with titles and readable times."""
    spread = np.unique(np.linspace(0, len(ratings) - 1, rows).astype(int))
    table = ratings.to_frame(spread)
    if ratings.catalog is not None:
        table.insert(2, "title", ratings.titles[ratings.items[spread]])
    if "time" in table and table["time"].dropna().between(1e7, 5e9).all():
        table["time"] = pd.to_datetime(table["time"], unit="s")
    return table


def counts_by_rank(ratings: Ratings, side: Side) -> pd.DataFrame:
    """The `count` of ratings at each `rank`, from the most rated down, at up to 300 ranks."""
    counts = np.sort(ratings.by(side).counts)[::-1]
    ranks = np.r_[np.geomspace(1, len(counts), 150), np.linspace(1, len(counts), 150)]
    ranks = np.unique(ranks.round().astype(int))
    return pd.DataFrame({"rank": ranks, "count": counts[ranks - 1]})


def head_share(ratings: Ratings, side: Side) -> float:
    """The share of all ratings that the most-rated tenth of the items or users holds."""
    counts = np.sort(ratings.by(side).counts)[::-1]
    return float(counts[: max(len(counts) // 10, 1)].sum() / len(ratings))


def filled_cells(ratings: Ratings) -> Floats:
    """The matrix shrunk to blocks, most active users and items first: the share of each filled."""
    blocks, sizes = {}, {}
    for side in SIDES:
        order = ratings.most_rated(side)
        blocks[side] = (np.argsort(order) * min(len(order), SPARSE_PICTURE) // len(order)).astype(
            np.int32
        )
        sizes[side] = np.bincount(blocks[side])
    cells = np.outer(sizes["user"], sizes["item"])
    flat = blocks["user"][ratings.users] * cells.shape[1] + blocks["item"][ratings.items]
    return np.bincount(flat, minlength=cells.size).reshape(cells.shape) / cells


def long_tail(ratings: Ratings, side: Side) -> go.Figure:
    table, color = counts_by_rank(ratings, side), SIDE_COLORS[side]
    area = {
        "type": "scatter",
        "mode": "lines",
        "x": table["rank"],
        "y": table["count"],
        "fill": "tozeroy",
        "line": {"color": color},
        "fillcolor": tint(color, 0.2),
        "hovertemplate": "Number %{x:,} has %{y:,}<extra></extra>",
    }
    return figure(
        [area],
        f"The top tenth of {side}s has {head_share(ratings, side):.0%} of the {ratings.noun}s.",
        height=260,
        xaxis=axis(f"{side.capitalize()}s, busiest first"),
        yaxis=axis(f"{ratings.noun.capitalize()}s", rangemode="tozero"),
    )


def sparse_matrix(ratings: Ratings) -> go.Figure:
    shares = filled_cells(ratings).astype(np.float32)
    users = ratings.n_users / shares.shape[0]
    items = ratings.n_items / shares.shape[1]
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
        f"{ratings.density * 100:.3g}% of the matrix is filled. Stronger color means fuller.",
        height=260,
        xaxis=axis("Items, busiest first", showgrid=False),
        yaxis=axis("Users", autorange="reversed", showgrid=False),
    )
