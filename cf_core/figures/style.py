"""The colors and the frame that all figures share."""

from collections.abc import Sequence
from textwrap import wrap
from typing import Any

import numpy as np
import plotly.graph_objects as go

from cf_core.models.registry import Spec
from cf_core.text import for_plotly

# Blue and orange stay apart for color-blind readers, and both hold up on white and on near-black.
SIDE_COLORS = {"item": "#2B83D6", "user": "#DD7412"}
BOTH_SIDES = "#1F9E89"
GRAY = "#85898F"
NEGATIVE = "#B5509C"
MARK = "#E03131"
FAINT = "rgba(133,137,143,0.10)"
GROUP_COLORS = [
    "#4477AA", "#EE6677", "#228833", "#CCAA22", "#44BBDD", "#AA3377", "#999999",
    "#EE8833", "#009988",
]  # fmt: skip


def model_color(spec: Spec) -> str:
    if spec.side:
        return SIDE_COLORS[spec.side]
    return {"main": BOTH_SIDES, "yardstick": GRAY}.get(spec.method.role, NEGATIVE)


def pair_colors(first: Spec, second: Spec) -> tuple[str, str]:
    """Two models of one color, such as two item-based ones, must still be told apart."""
    own, other = model_color(first), model_color(second)
    return own, other if other != own else BOTH_SIDES if own == NEGATIVE else NEGATIVE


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
    return {"title": {"text": title}, "automargin": True, "zeroline": False, **options}


def row_axis(labels: Sequence[str], **options: Any) -> dict[str, Any]:
    """Rows at 0, 1, 2 and so on, from the top down. The `labels` are safe for Plotly already."""
    places = list(range(len(labels)))
    ticks: dict[str, Any] = {
        "tickvals": places,
        "ticktext": labels,
        "range": [len(labels) - 0.5, -0.5],
    }
    return axis(showgrid=False, fixedrange=True, **ticks, **options)


def wrapped(text: str, width: int = 22) -> str:
    """In lines that leave room for the data on a phone. A long label breaks at its dot."""
    parts = (text if len(text) <= width else text.replace(" · ", "\n")).splitlines()
    return "<br>".join(for_plotly(line, 200) for part in parts for line in wrap(part, width))


def titled(chart: go.Figure, title: str, sentence: str) -> go.Figure:
    """For a chart that stands alone, as in a notebook, with no page to say what it shows."""
    lines = f"<b>{for_plotly(title)}</b><br>{wrapped(sentence, 90)}"
    room = 20 * lines.count("<br>") + 70
    heading = {"text": lines, "font": {"size": 14}, "x": 0.01, "y": 1, "yanchor": "top"}
    return chart.update_layout(
        title=heading | {"pad": {"t": 24}},
        margin={"t": chart.layout.margin.t + room},
        height=chart.layout.height + room,
        template="plotly_white",
        dragmode="zoom",
    )


def figure(traces: list[dict[str, Any]], alt: str, height: int = 300, **layout: Any) -> go.Figure:
    """`alt` says what the chart shows, for those who cannot see it; `alt_text` gets it back."""
    frame = {
        "height": height,
        "margin": {"l": 8, "r": 12, "t": 12, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "font": {"size": 12}},
        "showlegend": False,
        "dragmode": False,  # So that a swipe over a chart scrolls the page.
        "meta": {"alt": alt},
    }
    return go.Figure(traces, frame | layout)


def alt_text(chart: go.Figure) -> str:
    return str(chart.layout.meta["alt"])
