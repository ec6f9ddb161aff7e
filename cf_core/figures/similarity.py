"""Figures of which rows are alike."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from cf_core.data import Floats, Ints
from cf_core.figures.style import (
    FAINT,
    GROUP_COLORS,
    MARK,
    NEGATIVE,
    SIDE_COLORS,
    axis,
    figure,
    row_axis,
    tint,
)
from cf_core.models.inspection import Group, Heatmap, PairEvidence
from cf_core.text import for_plotly, shortened

MOST_TITLES = 100  # With more rows, the groups are named instead.
MOST_WITH_NUMBERS = 8
SAME = "The same, in the same order"


class Cells(NamedTuple):
    """What a heatmap is colored by."""

    values: Floats
    name: str
    color: str
    across: str = SAME


def heatmap(block: Heatmap, overlap: bool = False) -> go.Figure:
    """The similarities of `cf.heatmap`, or with `overlap` the numbers of shared ratings."""
    cells = square(block, block.overlap, "Shared") if overlap else square(block, block.similarity)
    return heatmaps(block, [cells])[0]


def square(block: Heatmap, values: Floats | Ints, name: str = "Similarity") -> Cells:
    """The diagonal is blank, so as not to drown the colors."""
    shown = np.where(np.eye(len(values), dtype=bool), np.nan, values)
    return Cells(shown, name, SIDE_COLORS[block.side])


def heatmaps(
    block: Heatmap,
    layers: Sequence[Cells],
    marked: tuple[int, int] | None = None,
    titles: bool = False,
    longest: int = 44,
) -> list[go.Figure]:
    """One for each layer, all on one scale. A cell's x and y are positions.

    `marked` is a row and a column. `titles` names every row, however many there are, in at most
    `longest` letters.
    """
    size, shapes = len(block.ids), []
    titles = titles or size <= MOST_TITLES or not block.groups
    names = [for_plotly(label, 200) for label in shortened(block.labels, longest)]
    height = max(330, size * (17 if size <= 30 else 14)) if titles else 520
    alt = f"Heatmap of {size} {block.side}s, with similar ones together."
    rows = row_axis(names, tickfont={"size": 11})
    if not titles:
        names = [group_name(group, longest) for group in block.groups]
        rows |= {"tickvals": [np.mean(group.rows) for group in block.groups], "ticktext": names}
        alt += f" The groups: {'; '.join(group.members[0] for group in block.groups)}."
        for group, color in zip(block.groups, GROUP_COLORS, strict=False):
            strip = {"xref": "paper", "xsizemode": "pixel", "xanchor": 0, "x0": -11, "x1": -3}
            ends = {"y0": group.rows.start, "y1": group.rows.stop - 1}
            shapes.append(strip | ends | {"fillcolor": color, "line": {"width": 0}})
            if layers[0].across == SAME:
                across = {"x0": ends["y0"], "x1": ends["y1"]}
                shapes.append(ends | across | {"line": {"color": color, "width": 1.5}})
    if marked:
        y, x = marked
        corners = {"x0": x - 0.5, "x1": x + 0.5, "y0": y - 0.5, "y1": y + 0.5}
        shapes.append(corners | {"line": {"color": MARK, "width": 2}})
    scale = _scale(np.concatenate([cells.values.ravel() for cells in layers]))
    return [
        figure(
            [_cells(cells, *scale, titles)],
            alt,
            height + 100,
            xaxis=axis(cells.across, showticklabels=False, showgrid=False),
            yaxis=rows | {"fixedrange": False, "ticklabelstandoff": 2 if titles else 14},
            shapes=shapes,
            margin={"l": 8, "r": 20, "t": 58, "b": 30},
            hoverlabel={"bgcolor": "#30343A", "font": {"color": "white"}},
        )
        for cells in layers
    ]


def group_name(group: Group, longest: int) -> str:
    """In two lines. The second tells of the others, as far as there is room."""
    first, second = map(for_plotly, shortened(group.members, min(longest, 27)))
    rest = f"and {len(group.rows) - 1} more"
    if longest > 27:
        rest = (
            f"{rest}, often {for_plotly(group.traits)}"
            if group.traits
            else f"{second} +{len(group.rows) - 2}"
        )
    return f"<b>{first}</b><br>{rest}"


def _scale(values: Floats) -> tuple[float, float, bool]:
    """Its ends, and whether it is clipped: a few twins would leave every other cell pale."""
    values = values[np.isfinite(values)]
    if not values.any():
        return 0, 1, False
    low, high = map(float, np.quantile(values, [0.01, 0.99], method="nearest"))
    if low == high:
        low, high = min(values.min(), 0), max(values.max(), 0)
    low, high = (min(low, -high), max(high, -low)) if low < 0 else (low, high)
    return low, high, bool(values.min() < low or values.max() > high)


def _cells(cells: Cells, low: float, high: float, clipped: bool, titles: bool) -> dict[str, Any]:
    colors = [[0, FAINT], [0.55, tint(cells.color, 0.45)], [1, cells.color]]
    if low < 0:
        colors = [[0, NEGATIVE], [0.5, FAINT], [1, cells.color]]
    ticks = np.linspace(low, high, 3)
    texts = [f"{tick:,.{0 if high >= 100 else 2 if high < 2 else 1}f}" for tick in ticks]
    if clipped:
        texts = [f"≤{texts[0]}", texts[1], f"≥{texts[2]}"]
    bar = {"orientation": "h", "thickness": 8, "outlinewidth": 0, "yref": "container", "y": 1}
    bar |= {"yanchor": "top", "ypad": 2}
    title = {"text": for_plotly(cells.name), "side": "top", "font": {"size": 12}}
    gap = int(max(cells.values.shape) <= 50)
    return {
        "type": "heatmap",
        "z": cells.values.astype(np.float32),
        "zmin": low,
        "zmax": high,
        "colorscale": colors,
        "xgap": gap,
        "ygap": gap,
        "hoverongaps": False,
        "hovertemplate": "%{y}: " * titles + "%{z:.3~r}<extra></extra>",
        "texttemplate": "%{z:.2~f}" * (max(cells.values.shape) <= MOST_WITH_NUMBERS),
        "colorbar": bar | {"title": title, "tickvals": ticks, "ticktext": texts, "tickangle": 0},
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
