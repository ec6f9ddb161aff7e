"""Two models against each other: user by user, guess by guess, and item by item.

A point that stands for a user has that user's id, and any item's, as its `customdata`.
"""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from scipy.ndimage import gaussian_filter1d

from cf_core.data import Ratings
from cf_core.evaluation.metrics import RMSE
from cf_core.evaluation.outcomes import Duel
from cf_core.figures.style import GRAY, axis, figure, pair_colors, row_axis, tint, wrapped
from cf_core.text import for_plotly, shortened

MOST_DOTS = 2500  # More would only hide each other, and slow the browser.
HISTORY_TICKS = (0, 3, 10, 30, 100, 300, 1000, 3000, 10_000, 100_000)


def colors(duel: Duel) -> tuple[str, str]:
    return pair_colors(duel.pair[0].spec, duel.pair[1].spec)


def users(duel: Duel, table: pd.DataFrame, ratings: Ratings, alt: str) -> go.Figure:
    """`table` is from `studies.by_user`, with each user's `label`."""
    better = "is closer" if duel.metric is RMSE else "has the better list"
    first, second = (f"{name} {better}" for name in duel.names)
    kinds = {1: (f"▲ {first}", colors(duel)[0]), -1: (f"▼ {second}", colors(duel)[1])}
    shown = table.sample(min(len(table), MOST_DOTS), random_state=0)
    # Equal histories are spread a little, or they would be one line of dots.
    spread = np.random.default_rng(0).uniform(-0.4, 0.4, len(shown))
    shown = shown.assign(x=np.log1p(shown["history"] + spread))
    dots = []
    for sign, (name, color) in (kinds | {0: ("No difference", GRAY)}).items():
        rows, share = shown[np.sign(shown["lead"]) == sign], np.mean(np.sign(table["lead"]) == sign)
        dots.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": wrapped(f"{name} for {share:.0%}", 44),
                "showlegend": bool(sign or share >= 0.01),
                "x": rows["x"],
                "y": rows["lead"],
                "customdata": rows[["user"]].to_numpy(),
                "text": rows["label"].map(for_plotly),
                "marker": {"color": tint(color, 0.6), "size": 7 if len(shown) < 1000 else 5},
                "hovertemplate": "%{text}: %{y:+.2f}<extra></extra>",
            }
        )
    words = ratings.words
    across = axis(
        f"{words.entry.capitalize()}s in the {words.user}'s history",
        tickvals=np.log1p(HISTORY_TICKS),
        ticktext=[f"{count:,}" for count in HISTORY_TICKS],
    )
    unit = f"{ratings.unit} closer" if duel.metric is RMSE else "gap in list quality"
    up = axis(unit.capitalize(), zeroline=True, zerolinecolor=GRAY)
    return figure(dots, alt, 350, xaxis=across, yaxis=up, showlegend=True)


def guesses(duel: Duel, table: pd.DataFrame, alt: str) -> go.Figure:
    """Half a violin for each model at each true rating. They are outlines, and hold no ratings."""
    lowest, highest = np.quantile(table[["first", "second", "actual"]], [0.001, 0.999])
    grid = np.linspace(lowest, highest, 121)
    middles, groups = (grid[1:] + grid[:-1]) / 2, table.groupby("group", observed=True)
    places = groups["actual"].mean()
    width = 0.46 * np.diff(places).min()
    traces: list[dict[str, Any]] = []
    for column, sign, name, color in zip(
        ("first", "second"), (-1, 1), duel.names, colors(duel), strict=True
    ):
        x, y = [], []
        for place, (_, guessed) in zip(places, groups[column], strict=True):
            density = gaussian_filter1d(
                np.histogram(guessed.clip(*grid[[0, -1]]), grid)[0] * 1.0, 3
            )
            inside = density >= 0.01 * density.max()
            x += [place, *(place + sign * width * density[inside] / density.max()), place, None]
            y += [middles[inside][0], *middles[inside], middles[inside][-1], None]
        outline = {
            "x": x,
            "y": y,
            "fill": "toself",
            "fillcolor": tint(color, 0.45),
            "mode": "lines",
        }
        traces.append(
            outline
            | {"name": wrapped(name, 44), "line": {"color": color, "width": 1}, "hoverinfo": "skip"}
        )
    perfect = {
        "x": places,
        "y": places,
        "name": "A perfect guess",
        "mode": "lines",
        "hoverinfo": "skip",
    }
    traces.append(perfect | {"line": {"color": GRAY, "dash": "dot", "width": 1.5}})
    across = axis("True rating", tickvals=places, ticktext=list(places.index))
    return figure(traces, alt, 400, xaxis=across, yaxis=axis("Guesses"), showlegend=True)


def disputes(duel: Duel, table: pd.DataFrame, alt: str) -> go.Figure:
    """`table` is from `studies.disputes`, with each item's `title` and each user's `label`."""
    titles, who = shortened(list(table["title"]), 24), shortened(list(table["label"]), 24)
    labels = [
        f"{for_plotly(title, 200)}<br><i>{for_plotly(name, 200)}</i>"
        for title, name in zip(titles, who, strict=True)
    ]
    traces = _dumbbells(duel, table, "%{x:.2f}")
    truth = {
        "x": table["actual"],
        "name": "True rating",
        "mode": "markers",
        "hovertemplate": "%{x}",
    }
    traces.append(
        truth
        | {
            "y": traces[-1]["y"],
            "marker": {"symbol": "star-open", "size": 13, "color": GRAY, "line": {"width": 2}},
        }
    )
    for trace in traces[1:]:
        trace["customdata"] = table[["user", "item"]].to_numpy()
    return figure(
        traces,
        alt,
        400,
        xaxis=axis("Rating", showgrid=True),
        yaxis=row_axis(labels),
        showlegend=True,
    )


def differences(duel: Duel, table: pd.DataFrame, alt: str) -> go.Figure:
    """`table` is a part of `studies.times_listed`."""
    labels = [wrapped(title) for title in shortened(list(table.index), 40)]
    across = axis(
        "Share of the lists that hold it", tickformat=".0%", rangemode="tozero", showgrid=True
    )
    traces = _dumbbells(duel, table, "%{x:.1%}")
    return figure(traces, alt, 400, xaxis=across, yaxis=row_axis(labels), showlegend=True)


def _dumbbells(duel: Duel, table: pd.DataFrame, hover: str) -> list[dict[str, Any]]:
    """For each row, a line from its `first` to its `second`, with each model's mark."""
    rows, ends = np.arange(len(table)), table[["first", "second"]].assign(gap=np.nan)
    lines = {
        "x": ends.to_numpy().ravel(),
        "y": rows.repeat(3),
        "mode": "lines",
        "hoverinfo": "skip",
    }
    traces = [lines | {"line": {"color": tint(GRAY, 0.5)}, "showlegend": False}]
    for column, name, color, symbol in zip(
        ("first", "second"), duel.names, colors(duel), ("circle", "diamond"), strict=True
    ):
        marks = {"x": table[column], "y": rows, "name": wrapped(name, 44), "mode": "markers"}
        traces.append(
            marks
            | {"marker": {"color": color, "symbol": symbol, "size": 11}, "hovertemplate": hover}
        )
    return traces
