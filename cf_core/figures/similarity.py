"""Figures of which rows are alike."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from cf_core.data import Floats
from cf_core.figures.style import CHIP, FAINT, MARK, NEGATIVE, SIDE_COLORS, axis, figure, tint
from cf_core.models.inspection import Heatmap, PairEvidence
from cf_core.text import for_plotly, shortened

MOST_COLUMN_LABELS = 15
MOST_WITH_NUMBERS = 8


def heatmap(
    block: Heatmap, overlap: bool = False, marked: tuple[str, str] | None = None
) -> go.Figure:
    """The diagonal is blank, so as not to drown the colors. A cell's x and y are positions."""
    size = len(block.ids)
    values = (block.overlap if overlap else block.similarity).astype(np.float32)
    np.fill_diagonal(values, np.nan)
    names = [for_plotly(label, 200) for label in shortened(block.labels, 26)]
    ticks: dict[str, Any] = {
        "tickvals": list(range(size)),
        "tickfont": {"size": 11 if size <= 50 else 9},
        "showgrid": False,
    }
    labelled = size <= MOST_COLUMN_LABELS
    across = axis(
        None if labelled else "The same, in the same order",
        **ticks,
        ticktext=names,
        range=[-0.5, size - 0.5],
        tickangle=-90,
        showticklabels=labelled,
    )
    shapes = [_box(run.start, run.start, len(run), "#85898F") for run in block.blocks]
    if marked and set(marked) <= set(block.ids):
        shapes.append(_box(block.ids.index(marked[1]), block.ids.index(marked[0]), 1, MARK))
    if size <= MOST_WITH_NUMBERS:
        notes = [
            {"x": c, "y": r, "text": f"{value:.{0 if overlap else 2}f}", **CHIP}
            for (r, c), value in np.ndenumerate(values)
            if r != c
        ]
    else:
        notes = [_block_name(block, run) for run in block.blocks]
    alt = f"Heatmap of {size} {block.side}s, with similar ones together."
    if best := block.closest_pair:
        first, second = (block.labels[block.ids.index(name)] for name in best)
        alt += f" The most alike are {first} and {second}."
    row_height = 19 if size <= 30 else 14 if size <= 50 else 11
    return figure(
        [_cells(block, values, overlap)],
        alt,
        height=max(420, 100 + 170 * labelled + size * row_height),
        xaxis=across,
        yaxis=axis(**ticks, ticktext=names, range=[size - 0.5, -0.5]),
        shapes=shapes,
        annotations=notes,
        hoverlabel={"bgcolor": "#30343A", "font": {"color": "white"}},
    )


def _cells(block: Heatmap, values: Floats, overlap: bool) -> dict[str, Any]:
    color, size = SIDE_COLORS[block.side], len(values)
    off_diagonal = values[np.isfinite(values)] if size > 1 else np.zeros(1)
    # A few sequels or twins would otherwise leave every other cell pale.
    low, high = map(float, np.quantile(off_diagonal, [0.01, 0.99], method="nearest"))
    scale = [[0, FAINT], [0.5, tint(color, 0.42)], [1, color]]
    if low < 0:
        high = max(high, -low)
        low, scale = -high, [[0, NEGATIVE], [0.5, FAINT], [1, color]]
    return {
        "type": "heatmap",
        "z": values,
        "zmin": low if low < high else 0,
        "zmax": high or 1,
        "colorscale": scale,
        "xgap": int(size <= 50),
        "ygap": int(size <= 50),
        "hoverongaps": False,
        "hovertemplate": "%{y}<br>%{x}<br>"
        + ("%{z:,d}" if overlap else "%{z:.3f}")
        + "<extra></extra>",
        "colorbar": {
            "title": {"text": "Shared" if overlap else "Similarity", "side": "right"},
            "orientation": "h",
            "thickness": 8,
            "len": 0.9,
            "y": 1,
            "yanchor": "bottom",
            "outlinewidth": 0,
            "nticks": 4,
        },
    }


def _box(x: int, y: int, size: int, color: str) -> dict[str, Any]:
    corners = {"x0": x - 0.5, "x1": x + size - 0.5, "y0": y - 0.5, "y1": y + size - 0.5}
    return {"type": "rect", **corners, "line": {"color": color, "width": 2}}


def _block_name(block: Heatmap, run: range) -> dict[str, Any]:
    """Its best-known members, on whichever side of it has more room."""
    by_series: dict[str, int] = {}  # Two sequels would hardly be told apart in so few letters.
    for row in sorted(run, key=lambda row: -block.counts[row]):
        by_series.setdefault(block.labels[row][:14], row)
    known = list(by_series.values())[: 1 if len(run) < 3 else 2]
    names = [for_plotly(name, 200) for name in shortened([block.labels[row] for row in known], 17)]
    on_right = run.start + run.stop < len(block.ids)
    return {
        "x": run.stop - 0.3 if on_right else run.start - 0.7,
        "y": (run.start + run.stop - 1) / 2,
        "xanchor": "left" if on_right else "right",
        "align": "left" if on_right else "right",
        "text": f"{'<br>'.join(names)} +{len(run) - len(known)}",
        **CHIP,
    }


def shared_ratings(pair: PairEvidence) -> go.Figure:
    """Each combination of two ratings, sized by how often it occurs."""
    counts = pair.shared.groupby(["first", "second"]).size().nlargest(2000).reset_index(name="n")
    bubbles = {
        "type": "scatter",
        "mode": "markers",
        "x": counts["first"],
        "y": counts["second"],
        "customdata": counts["n"],
        "marker": {
            "color": tint(SIDE_COLORS[pair.side], 0.7),
            "size": 6 + 18 * np.sqrt(counts["n"] / max(counts["n"].max(), 4)),
        },
        "hovertemplate": "%{x} and %{y}: %{customdata:,} times<extra></extra>",
    }
    first, second = map(for_plotly, pair_labels(pair))
    alt = f"The shared ratings of {pair.labels[0]} and {pair.labels[1]}."
    return figure([bubbles], alt, height=230, xaxis=axis(first, showgrid=True), yaxis=axis(second))


def pair_labels(pair: PairEvidence) -> list[str]:
    return shortened(pair.labels, 26) if len(set(pair.labels)) > 1 else ["First", "Second"]
