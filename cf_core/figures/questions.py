"""Figures of the further questions: each ingredient's worth, ranges, and how quality grows."""

from typing import Any

import pandas as pd
import plotly.graph_objects as go

from cf_core.evaluation.metrics import Result
from cf_core.evaluation.studies import Point
from cf_core.figures.style import GRAY, axis, figure, model_color, model_symbol, stacked, wrapped
from cf_core.models.ranges import COVERAGE
from cf_core.models.registry import Spec
from cf_core.text import for_plotly


def ladder(steps: dict[str, Result], mf: Result, alt: str) -> go.Figure:
    """Each step's gain on the first."""
    start = next(iter(steps.values())).rmse or 1.0
    errors = [result.rmse or 0.0 for result in steps.values()]
    gains = [1 - error / start for error in errors]
    colors = [model_color(result.spec) for result in steps.values()]
    bars: dict[str, Any] = {
        "type": "bar",
        "orientation": "h",
        "y": [wrapped(name) for name in steps],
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
        110 + 38 * len(steps),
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


def growth(
    points: list[Point], looks: dict[Spec, tuple[str, str]], across: str, form: str, alt: str
) -> go.Figure:
    """A panel for each metric, lists first. `looks` has each compared model's name and color."""
    metrics = sorted({point.scores.metric for point in points}, key=lambda metric: metric.key)
    lines: list[dict[str, Any]] = []
    layout: dict[str, Any] = {}
    for number, (metric, domain) in enumerate(zip(metrics, stacked(len(metrics)), strict=True), 1):
        own = [point for point in points if point.scores.metric is metric]
        for spec in dict.fromkeys(point.spec for point in own):
            name, color = looks.get(spec, ("The simple way", GRAY))
            name = wrapped(name, 44)
            lines.append(
                {
                    "type": "scatter",
                    "mode": "lines+markers",
                    "name": name,
                    "showlegend": all(line["name"] != name for line in lines),
                    "x": [point.step for point in own if point.spec == spec],
                    "y": [point.scores.overall for point in own if point.spec == spec],
                    "yaxis": f"y{number}",
                    "line": {"color": color, "dash": "solid" if spec in looks else "dot"},
                    "marker": {"symbol": model_symbol(spec), "size": 7},
                    "hovertemplate": f"{for_plotly(spec.label)}: %{{y:.3f}}<extra></extra>",
                }
            )
        layout[f"yaxis{number}"] = axis(metric.label, domain=domain, nticks=5)
    steps = sorted({point.step for point in points})
    below = axis(across, tickvals=steps, tickformat=form, anchor=f"y{len(metrics)}")
    return figure(lines, alt, 130 + 150 * len(metrics), xaxis=below, showlegend=True, **layout)
