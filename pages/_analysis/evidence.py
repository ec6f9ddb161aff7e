"""The evidence for one pair's similarity."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cf_core.data.ratings import other_side
from cf_core.figures.style import GRAY, NEGATIVE, SIDE_COLORS, axis, figure, tint
from cf_core.models.inspection import Evidence
from cf_core.text import counted, for_plotly, shortened
from pages._analysis.receipts import Step


def overlap_sentence(pair: Evidence, implicit: bool) -> str:
    verb = "chose" if implicit else "rated"
    count = counted(len(pair.shared), other_side(pair.side))
    shared = f"{count} {verb} both" if pair.side == "item" else f"Both {verb} the same {count}"
    return f"{shared}. In all, the first has {pair.counts[0]:,} and the second {pair.counts[1]:,}."


def parts(pair: Evidence) -> list[Step]:
    assert pair.parts is not None
    same = "Rated by the same people" if pair.side == "item" else "Rated the same items"
    colors = [SIDE_COLORS[pair.side] if part >= 0 else NEGATIVE for part in pair.parts]
    return [
        Step(same, f"{pair.parts[0]:.3f}", 0, pair.parts[0], colors[0]),
        Step(
            "Rated alike, beyond the usual",
            f"{pair.parts[1]:.3f}",
            0,
            abs(pair.parts[1]),
            colors[1],
        ),
        Step(
            "Their average (1 is the highest)",
            f"{pair.similarity:.3f}",
            0,
            abs(pair.similarity),
            GRAY,
            True,
        ),
    ]


def shared_table(pair: Evidence, implicit: bool) -> pd.DataFrame:
    first, second = _names(pair)
    table = pair.shared.set_axis(
        [other_side(pair.side).capitalize() + " ", first, second], axis="columns"
    )
    return table.iloc[:, :1] if implicit else table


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
    first, second = map(for_plotly, _names(pair))
    alt = f"The shared ratings of {pair.labels[0]} and {pair.labels[1]}."
    return figure([bubbles], alt, height=230, xaxis=axis(first, showgrid=True), yaxis=axis(second))


def _names(pair: Evidence) -> list[str]:
    return shortened(pair.labels, 26) if len(set(pair.labels)) > 1 else ["First", "Second"]
