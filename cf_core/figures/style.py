"""The colors and the frame that all figures share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from cf_core.models.registry import Spec

# Blue and orange stay apart for color-blind readers, and both hold up on white and on near-black.
SIDE_COLORS = {"item": "#2B83D6", "user": "#DD7412"}
BOTH_SIDES = "#1F9E89"
GRAY = "#85898F"
NEGATIVE = "#B5509C"
MARK = "#E03131"
FAINT = "rgba(133,137,143,0.10)"
# A label that can be read over any color, in either theme.
CHIP: dict[str, Any] = {
    "showarrow": False,
    "font": {"size": 11, "color": "white"},
    "bgcolor": "rgba(44,48,56,0.88)",
    "bordercolor": "rgba(255,255,255,0.45)",
    "borderpad": 2,
}


def model_color(spec: Spec) -> str:
    if spec.side:
        return SIDE_COLORS[spec.side]
    return {"main": BOTH_SIDES, "yardstick": GRAY}.get(spec.method.role, NEGATIVE)


def model_symbol(spec: Spec) -> str:
    return {"item": "circle", "user": "diamond", None: "square"}[spec.side]


def stacked(
    count: int, sizes: Sequence[float] | None = None, gap: float = 0.1
) -> list[list[float]]:
    """The vertical domains of panels, from the top down."""
    heights = np.array(sizes or [1] * count, dtype=float)
    heights *= (1 - gap * (count - 1)) / (heights.sum() or 1)
    tops = 1 - np.cumsum(heights + gap) + heights + gap
    return np.column_stack([tops - heights, tops]).clip(0, 1).tolist()


def tint(color: str, opacity: float) -> str:
    red, green, blue = (int(color[at : at + 2], 16) for at in (1, 3, 5))
    return f"rgba({red},{green},{blue},{opacity})"


def axis(title: str | None = None, **options: Any) -> dict[str, Any]:
    return {
        "title": {"text": title},
        "automargin": True,
        "zeroline": False,
        "fixedrange": True,
        **options,
    }


def figure(traces: list[dict[str, Any]], alt: str, height: int = 300, **layout: Any) -> go.Figure:
    """`alt` says what the chart shows, for those who cannot see it; `alt_text` gets it back."""
    frame = {
        "height": height,
        "margin": {"l": 8, "r": 12, "t": 12, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "showlegend": False,
        "dragmode": False,  # So that a swipe over a chart scrolls the page.
        "meta": {"alt": alt},
    }
    return go.Figure(traces, frame | layout)


def alt_text(chart: go.Figure) -> str:
    return str(chart.layout.meta["alt"])
