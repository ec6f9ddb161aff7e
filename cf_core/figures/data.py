"""What is in a set of ratings: their values, who has what, and the long tails."""

from itertools import pairwise

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cf_core.data import SIDES, Floats, Ratings, Side
from cf_core.figures.style import FAINT, GRAY, SIDE_COLORS, axis, figure, tint

NEUTRAL = "#4E9A8F"
SPARSE_PICTURE = 150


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
        xaxis=axis(f"{ratings.words.item.capitalize()}s, best known first", showgrid=False),
        yaxis=axis(
            f"{ratings.words.user.capitalize()}s, busiest first",
            autorange="reversed",
            showgrid=False,
        ),
    )
