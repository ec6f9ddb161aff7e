"""Figures of what each ingredient is worth, and of whether ranges hold."""

from typing import Any

import pandas as pd
import plotly.graph_objects as go

from cf_core.evaluation.metrics import Result
from cf_core.figures.style import GRAY, axis, figure, model_color
from cf_core.models.ranges import COVERAGE
from cf_core.models.registry import Spec


def ladder(steps: dict[str, Result], mf: Result, alt: str) -> go.Figure:
    """Each step's gain on the first."""
    start = next(iter(steps.values())).rmse or 1.0
    errors = [result.rmse or 0.0 for result in steps.values()]
    gains = [1 - error / start for error in errors]
    colors = [model_color(result.spec) for result in steps.values()]
    bars: dict[str, Any] = {
        "type": "bar",
        "orientation": "h",
        "y": list(steps),
        "hoverinfo": "skip",
        "x": gains,
        "marker": {"color": colors},
        "text": [f"{error:.3f}" for error in errors],
        "textposition": "outside",
        "cliponaxis": False,
    }
    marked = 1 - (mf.rmse or 0.0) / start
    reach = [min(*gains, marked, 0) * 1.3, max(*gains, marked, 0.001) * 1.2]
    chart = figure(
        [bars],
        alt,
        110 + 32 * len(steps),
        bargap=0.3,
        xaxis=axis("Less error than guessing the average", tickformat=".0%", range=reach, nticks=5),
        yaxis=axis(autorange="reversed", showgrid=False),
        margin={"l": 8, "r": 12, "t": 26, "b": 8},
    )
    chart.add_vline(marked, line={"color": GRAY, "width": 1.5, "dash": "dot"}, layer="below")
    label = f"{mf.label}: {mf.rmse:.3f}"
    chart.add_annotation(
        x=marked, y=1, yref="paper", yanchor="bottom", xanchor="right", text=label, showarrow=False
    )
    return chart


def coverage(table: pd.DataFrame, spec: Spec, unit: str, alt: str) -> go.Figure:
    bars = {
        "type": "bar",
        "x": list(range(len(table))),
        "y": table["inside"],
        "marker": {"color": model_color(spec)},
        "texttemplate": "%{y:.0%}",
        "textposition": "outside",
        "hoverinfo": "skip",
    }
    widths = [f"{width:.2g}" for width in table["width"]]
    across = axis(f"Width of the range, in {unit}", tickvals=bars["x"], ticktext=widths)
    chart = figure(
        [bars],
        alt,
        260,
        xaxis=across,
        yaxis=axis("True ratings inside", tickformat=".0%", range=[0, 1]),
    )
    chart.add_hline(COVERAGE, line={"color": GRAY, "width": 1.5, "dash": "dot"}, layer="below")
    return chart
