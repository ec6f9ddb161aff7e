"""Figures of a comparison."""

from textwrap import wrap
from typing import Any

import numpy as np
import plotly.graph_objects as go

from cf_core.evaluation.metrics import RMSE
from cf_core.evaluation.results import Result
from cf_core.evaluation.scoreboard import Scoreboard
from cf_core.figures.style import GRAY, axis, figure, side_color, tint
from cf_core.models.spec import SIDE_LABELS

SYMBOLS = {"item": "circle", "user": "diamond", None: "square"}
YARDSTICK_LINE = {"color": GRAY, "width": 1.5, "dash": "dot"}
FAR_PANEL = 0.3  # The share of the width that far-off models get.


def score_title(comparison: Scoreboard) -> str:
    metric = comparison.metric
    unit = f", {comparison.experiment.ratings.unit}" if metric is RMSE else ""
    return f"{metric.label} ({metric.term}{unit})"


class ScoreAxis:
    """An x axis of scores. Models far behind get a second, coarser stretch of it, so that a gap of
    0.01 stays readable beside an RMSE of 5.
    """

    def __init__(self, comparison: Scoreboard, results: list[Result]) -> None:
        self.comparison = comparison
        self.values = {result: result.scores.overall for result in results}
        best = min(self.values.values(), default=0.0)
        reach = max(1.3 * (comparison.yardsticks[0].scores.overall - best), 0.04 * best)
        self.limit = np.inf if comparison.metric.higher_is_better else best + reach

    def dot(self, result: Result, y: float | None, text: str, place: str) -> dict[str, Any]:
        side = result.spec.side
        return {
            "type": "scatter",
            "mode": "markers+text",
            "x": [self.values[result]],
            "xaxis": self.stretch(result),
            "y": [y],
            "text": [text],
            "textposition": place,
            "name": SIDE_LABELS[side] if side else "No side",
            "legendgroup": side,
            "showlegend": result is next(r for r in self.values if r.spec.side == side),
            "marker": {"color": side_color(side), "size": 14, "symbol": SYMBOLS[side]},
            "cliponaxis": False,
            "hovertemplate": f"{result.label}<extra></extra>",
        }

    def stretch(self, result: Result) -> str:
        return "x2" if self.values[result] > self.limit else "x"

    def figure(
        self, dots: list[dict[str, Any]], alt: str, height: int, up: dict[str, Any]
    ) -> go.Figure:
        near = [value for value in self.values.values() if value <= self.limit] or [0, 1]
        far = [value for value in self.values.values() if value > self.limit]
        better = "higher" if self.comparison.metric.higher_is_better else "lower"
        corner = {"x": 1, "y": 0, "xref": "paper", "yref": "paper", "xanchor": "right"}
        title = f"{score_title(self.comparison)}: {better} is better"
        layout: dict[str, Any] = {
            "xaxis": axis(range=_padded(near, 0.16), showgrid=False, nticks=6),
            "annotations": [_note(title, **corner, yanchor="top", yshift=-26, font={"size": 13})],
            "legend": {
                "orientation": "h",
                "x": 0,
                "y": 0,
                "xref": "container",
                "yref": "container",
                "yanchor": "bottom",
            },
            "margin": {"l": 8, "r": 8, "t": 54, "b": 84},
        }
        if far:
            layout["xaxis"]["domain"] = [0, 0.97 - FAR_PANEL]
            layout["xaxis2"] = axis(
                range=_padded(far, 0.35),
                domain=[1 - FAR_PANEL, 1],
                anchor="y",
                showgrid=False,
                nticks=4,
            )
            band = {
                "x0": 1 - FAR_PANEL,
                "x1": 1,
                "y0": 0,
                "y1": 1,
                "xref": "paper",
                "yref": "paper",
            }
            layout["shapes"] = [
                band | {"fillcolor": tint(GRAY, 0.09), "line_width": 0, "layer": "below"}
            ]
            layout["annotations"].append(_note("Wider scale", **corner, yanchor="bottom"))
            # An axis is drawn only if some trace uses it.
            dots = [*dots, {"type": "scatter", "x": [None], "xaxis": "x2", "showlegend": False}]
        return figure(dots, alt, height, yaxis=up, showlegend=True, **layout)


def dot_plot(comparison: Scoreboard) -> go.Figure:
    """Both sides of each method, with the yardsticks as lines."""
    metric = comparison.metric
    shown = [r for r in comparison.everything if r.scores.metric == metric and len(r.scores.values)]
    across = ScoreAxis(comparison, shown)
    rows = {result: _row(result, comparison) for result in shown if not result.is_yardstick}
    methods = list(dict.fromkeys(rows.values()))
    dots = [
        across.dot(
            result,
            methods.index(row) + (-0.09 if result.spec.side == "item" else 0.09),
            f"{result.scores.overall:.3f}",
            "top center" if result.spec.side == "item" else "bottom center",
        )
        for result, row in rows.items()
    ]
    chart = across.figure(
        dots,
        f"{score_title(comparison)}: "
        + "; ".join(f"{r.label} {r.scores.overall:.3f}" for r in shown),
        150 + 72 * max(len(methods), 1),
        axis(
            tickvals=list(range(len(methods))),
            ticktext=["<br>".join(wrap(name, 12, break_long_words=False)) for name in methods],
            range=[len(methods) - 0.35, -0.55],
        ),
    )
    lines = sorted((r for r in shown if r not in rows), key=lambda r: r.scores.overall)
    for result in lines:
        x, at = result.scores.overall, {"xref": across.stretch(result), "yref": "paper"}
        crowded = sum(across.stretch(other) == at["xref"] for other in lines) > 1
        anchor = "center" if not crowded else "right" if result is lines[0] else "left"
        label = "<br>".join([*wrap(result.spec.method.label, 9), f"{x:.3f}"])
        chart.add_shape(type="line", x0=x, x1=x, y0=0, y1=1, line=YARDSTICK_LINE, **at)
        chart.add_annotation(_note(label, x=x, y=1, yanchor="bottom", xanchor=anchor, **at))
    return chart


def _padded(values: list[float], margin: float) -> list[float]:
    low, high = min(values), max(values)
    pad = max(margin * (high - low), 0.01 * high, 0.001)
    return [low - pad, high + pad]


def _note(text: str, **place: Any) -> dict[str, Any]:
    return {"text": text, "showarrow": False, "font": {"color": GRAY, "size": 12}, **place}


def _row(result: Result, comparison: Scoreboard) -> str:
    """The sides of a method share a row, unless one side has it with several settings."""
    spec = result.spec
    twins = [
        r for r in comparison.results if (r.spec.side, r.spec.method) == (spec.side, spec.method)
    ]
    return spec.method_label if len(twins) > 1 else spec.method.label


def error_against_lists(comparison: Scoreboard) -> go.Figure:
    """RMSE against nDCG: the best predictor is often not the best ranker."""
    both = [r for r in comparison.results if r.rmse is not None and r.ndcg is not None]
    across = ScoreAxis(comparison, both)
    places = {"item": "top center", "user": "bottom center"}
    dots = [
        across.dot(
            r,
            r.ndcg,
            str(r.spec).partition(":")[2]
            if r.spec.settings
            else r.spec.method_label.removeprefix("Surprise ").split()[0],
            places.get(r.spec.side or "", "middle right"),
        )
        for r in both
    ]
    up = axis(f"List quality ({comparison.experiment.list_metric.term})", rangemode="tozero")
    chart = across.figure(dots, "Typical error against list quality.", 420, up)
    if (popular := comparison["popular"].ndcg) is not None:
        chart.add_shape(
            type="line", x0=0, x1=1, xref="paper", y0=popular, y1=popular, line=YARDSTICK_LINE
        )
        chart.add_annotation(_note("Most popular", x=0, xref="paper", y=popular, yanchor="top"))
    return chart
