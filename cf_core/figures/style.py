"""The colors and the frame that all figures share."""

from typing import Any

import plotly.graph_objects as go

# Blue and orange stay apart for color-blind readers, and both hold up on white and on near-black.
SIDE_COLORS = {"item": "#2B83D6", "user": "#DD7412"}
GRAY = "#85898F"
NEGATIVE = "#B5509C"
FAINT = "rgba(133,137,143,0.10)"


def side_color(side: str | None) -> str:
    return SIDE_COLORS.get(side or "", GRAY)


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
        "meta": {"alt": alt},
    }
    return go.Figure(traces, frame | layout)


def alt_text(chart: go.Figure) -> str:
    return str(chart.layout.meta["alt"])
