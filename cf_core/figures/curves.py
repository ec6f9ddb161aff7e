"""Figures of how quality grows."""

from typing import Any

import plotly.graph_objects as go

from cf_core.evaluation.studies import Point
from cf_core.figures.style import axis, figure, model_color, model_symbol, stacked
from cf_core.text import for_plotly


def growth(points: list[Point], across: str, form: str, alt: str) -> go.Figure:
    """A panel for each metric, lists first, with a line for each model."""
    metrics = sorted({point.scores.metric for point in points}, key=lambda metric: metric.key)
    lines: list[dict[str, Any]] = []
    layout: dict[str, Any] = {}
    for number, (metric, domain) in enumerate(zip(metrics, stacked(len(metrics)), strict=True), 1):
        own = [point for point in points if point.scores.metric is metric]
        for spec in dict.fromkeys(point.spec for point in own):
            simple = spec.method.role == "yardstick"
            name = "The simple way" if simple else for_plotly(spec.label)
            lines.append(
                {
                    "type": "scatter",
                    "mode": "lines+markers",
                    "name": name,
                    "showlegend": all(line["name"] != name for line in lines),
                    "x": [point.step for point in own if point.spec == spec],
                    "y": [point.scores.overall for point in own if point.spec == spec],
                    "yaxis": f"y{number}",
                    "line": {"color": model_color(spec), "dash": "dot" if simple else "solid"},
                    "marker": {"symbol": model_symbol(spec), "size": 7},
                    "hovertemplate": f"{for_plotly(spec.label)}: %{{y:.3f}}<extra></extra>",
                }
            )
        layout[f"yaxis{number}"] = axis(metric.label, domain=domain, nticks=5)
    steps = sorted({point.step for point in points})
    below = axis(across, tickvals=steps, tickformat=form, anchor=f"y{len(metrics)}")
    return figure(lines, alt, 130 + 150 * len(metrics), xaxis=below, showlegend=True, **layout)
