"""Figures of which rows are alike."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from cf_core.figures.style import (
    FAINT,
    NEGATIVE,
    SIDE_COLORS,
    axis,
    figure,
    tint,
)
from cf_core.models.inspection import Heatmap
from cf_core.text import for_plotly

MOST_COLUMN_LABELS = 15
MOST_WITH_NUMBERS = 8


def heatmap(
    block: Heatmap, overlap: bool = False, marked: tuple[str, str] | None = None
) -> go.Figure:
    """The diagonal is blank, so as not to drown the colors. A point's x and y are positions."""
    size, color = len(block.ids), SIDE_COLORS[block.side]
    values = (block.overlap if overlap else block.similarity).astype(np.float32)
    np.fill_diagonal(values, np.nan)
    off_diagonal = values[np.isfinite(values)] if size > 1 else np.zeros(1)
    # A few sequels or twins would otherwise leave every other cell pale.
    low, high = map(float, np.quantile(off_diagonal, [0.01, 0.99], method="nearest"))
    scale = [[0, FAINT], [0.5, tint(color, 0.42)], [1, color]]
    if low < 0:
        high = max(high, -low)
        low, scale = -high, [[0, NEGATIVE], [0.5, FAINT], [1, color]]
    cells: dict[str, Any] = {
        "type": "heatmap",
        "z": values,
        "zmin": low if low < high else 0,
        "zmax": high or 1,
        "colorscale": scale,
        "xgap": int(size <= 50),
        "ygap": int(size <= 50),
        "hoverinfo": "skip",
        "colorbar": {
            "title": {"text": "Shared ratings" if overlap else "Similarity", "side": "right"},
            **{"orientation": "h", "thickness": 8, "len": 0.9, "y": 1, "yanchor": "bottom"},
            **{"outlinewidth": 0, "nticks": 5},
        },
    }
    # A heatmap cannot be selected, so invisible points over it take the clicks and the hover.
    rows, columns = np.nonzero(~np.eye(size, dtype=bool))
    facts = np.column_stack([block.similarity[rows, columns], block.overlap[rows, columns]])
    points: dict[str, Any] = {
        "type": "scatter",
        "mode": "markers",
        "x": columns.astype(np.int16),
        "y": rows.astype(np.int16),
        "customdata": facts.astype(np.float32),
        "marker": {"color": "rgba(0,0,0,0)", "size": 4},
        "hovertemplate": "%{y}<br>%{x}<br>Similarity %{customdata[0]:.3f}, "
        "from %{customdata[1]:,} shared ratings<extra></extra>",
    }
    shapes = []
    if marked and set(marked) <= set(block.ids):
        y, x = map(block.ids.index, marked)
        box = {"x0": x - 0.5, "x1": x + 0.5, "y0": y - 0.5, "y1": y + 0.5}
        shapes.append({"type": "rect", **box, "line": {"color": "#E03131", "width": 2}})
    names = [for_plotly(label, 27) for label in block.labels]
    ticks: dict[str, Any] = {
        "tickvals": list(range(size)),
        "tickfont": {"size": 11 if size <= 50 else 9},
        "showgrid": False,
    }
    across = axis(**ticks, ticktext=names, range=[-0.5, size - 0.5], tickangle=-90)
    labelled, numbers = size <= MOST_COLUMN_LABELS, {}
    if not labelled:  # Names would overlap, so the columns go by the numbers of the rows.
        names = [f"{name}  <b>{number}</b>" for number, name in enumerate(names, 1)]
        across["showticklabels"] = False
        numbers["xaxis2"] = axis(
            "The same, by number",
            overlaying="x",
            tickmode="linear",
            dtick=5 if size <= 50 else 20,
            range=[0.5, size + 0.5],
            showgrid=False,
        )
    best = block.closest_pair
    alt = f"Heatmap of {size} {block.side}s, with similar ones together."
    if best:
        alt += " The most alike are {} and {}.".format(
            *(block.labels[block.ids.index(n)] for n in best)
        )
    return figure(
        [cells, points] + [{"type": "scatter", "x": [None], "xaxis": "x2"}] * len(numbers),
        alt,
        height=max(
            420, 130 + 170 * labelled + size * (19 if size <= 30 else 14 if size <= 50 else 11)
        ),
        xaxis=across,
        yaxis=axis(**ticks, ticktext=names, range=[size - 0.5, -0.5]),
        **numbers,
        shapes=shapes,
        annotations=[
            {"x": c, "y": r, "showarrow": False, "text": f"{values[r, c]:.{0 if overlap else 2}f}"}
            for r, c in zip(rows, columns, strict=True)
            if size <= MOST_WITH_NUMBERS
        ],
        hovermode="closest",
        hoverdistance=60,
        hoverlabel={"bgcolor": "#30343A", "font": {"color": "white"}},
    )
