"""The evidence for one pair's similarity."""

import numpy as np
import plotly.graph_objects as go

from cf_core.figures.style import SIDE_COLORS, axis, figure, tint
from cf_core.models.inspection import Evidence
from cf_core.text import for_plotly


def shared_ratings(pair: Evidence) -> go.Figure:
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
    first, second = (for_plotly(label, 34) for label in pair.labels)
    alt = f"The shared ratings of {pair.labels[0]} and {pair.labels[1]}."
    return figure([bubbles], alt, height=270, xaxis=axis(first, showgrid=True), yaxis=axis(second))
