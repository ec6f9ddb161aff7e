"""Figures of a comparison."""

from textwrap import wrap
from typing import Any

import numpy as np
import plotly.graph_objects as go

from cf_core.evaluation.breakdowns import Finding, lists_sentence
from cf_core.evaluation.results import Comparison, Result
from cf_core.figures.style import GRAY, axis, figure, side_color, tint
from cf_core.models.spec import SIDE_LABELS

SYMBOLS = {"item": "circle", "user": "diamond", None: "square"}
YARDSTICK_LINE = {"color": GRAY, "width": 1.5, "dash": "dot"}
FAR_PANEL = 0.3  # The share of the width that far-off models get.


def score_title(comparison: Comparison) -> str:
    if comparison.experiment.implicit:
        return "List quality (nDCG@10)"
    return f"Typical error (RMSE, {comparison.experiment.unit})"


class ScoreAxis:
    """An x axis of scores. Models far behind get a second, coarser stretch of it, so that a gap of
    0.01 stays readable beside an RMSE of 5.
    """

    def __init__(self, comparison: Comparison, results: list[Result]) -> None:
        self.comparison = comparison
        self.values = {result: result.scores.overall for result in results}
        best = min(self.values.values(), default=0.0)
        reach = max(1.3 * (comparison.yardsticks[0].scores.overall - best), 0.04 * best)
        self.limit = np.inf if comparison.experiment.implicit else best + reach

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
            "name": SIDE_LABELS.get(side or "", "Yardstick"),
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
        better = "higher" if self.comparison.experiment.implicit else "lower"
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


def dot_plot(comparison: Comparison) -> go.Figure:
    """Both sides of each method, with the yardsticks as lines."""
    metric = comparison.scores[0].metric
    shown = [r for r in comparison.everything if r.scores.metric == metric and len(r.scores.values)]
    across = ScoreAxis(comparison, shown)
    rows = {result: _row(result, comparison) for result in shown if result.spec.side}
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
        label = "<br>".join([*wrap(result.spec.method_name, 9), f"{x:.3f}"])
        chart.add_shape(type="line", x0=x, x1=x, y0=0, y1=1, line=YARDSTICK_LINE, **at)
        chart.add_annotation(_note(label, x=x, y=1, yanchor="bottom", xanchor=anchor, **at))
    return chart


def _padded(values: list[float], margin: float) -> list[float]:
    low, high = min(values), max(values)
    pad = max(margin * (high - low), 0.01 * high, 0.001)
    return [low - pad, high + pad]


def _note(text: str, **place: Any) -> dict[str, Any]:
    return {"text": text, "showarrow": False, "font": {"color": GRAY, "size": 12}, **place}


def _row(result: Result, comparison: Comparison) -> str:
    """The sides of a method share a row, unless one side has it with several settings."""
    spec = result.spec
    twins = [
        r for r in comparison.results if (r.spec.side, r.spec.method) == (spec.side, spec.method)
    ]
    return spec.method_label if len(twins) > 1 else spec.method_name


def error_against_lists(comparison: Comparison) -> go.Figure:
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
    up = axis("List quality (nDCG@10)", rangemode="tozero")
    chart = across.figure(dots, lists_sentence(comparison), 420, up)
    if (popular := comparison["popular"].ndcg) is not None:
        chart.add_shape(
            type="line", x0=0, x1=1, xref="paper", y0=popular, y1=popular, line=YARDSTICK_LINE
        )
        chart.add_annotation(_note("Most popular", x=0, xref="paper", y=popular, yanchor="top"))
    return chart


def finding(comparison: Comparison, found: Finding) -> go.Figure:
    """The chart that suits any of `breakdowns.findings`."""
    sides = [result.spec.side for result in comparison.pair]
    colors = dict(zip(comparison.names, map(side_color, sides), strict=True))
    if sides[0] == sides[1]:
        colors[comparison.names[1]] = tint(side_color(sides[1]), 0.5)
    table = found.table
    if "share" in table:
        bars = {
            "type": "bar",
            "orientation": "h",
            "x": table["share"],
            "y": table["model"],
            "marker": {"color": [colors.get(name, GRAY) for name in table["model"]]},
            "texttemplate": "%{x:.0%}",
            "hoverinfo": "skip",
        }
        shares = axis("Share of users", tickformat=".0%", range=[0, 1])
        return figure([bars], found.sentence, xaxis=shares, yaxis=axis(autorange="reversed"))
    lines = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": name,
            "line": {"color": colors[name]},
            "marker": {"symbol": SYMBOLS[side], "size": 8},
            "customdata": rows["n"],
            "hovertemplate": "%{y:.3f} (%{customdata:,} tested)",
        }
        | (
            _spread(rows, colors[name])
            if "actual" in table
            else {"x": rows["group"], "y": rows["score"]}
        )
        for name, side in zip(comparison.names, sides, strict=True)
        for rows in [table[table["model"] == name]]
    ]
    if "actual" in table:
        ends = [table["actual"].min(), table["actual"].max()]
        perfect = {"x": ends, "y": ends, "name": "Perfect", "line": {"color": GRAY, "dash": "dot"}}
        lines.append({"type": "scatter", "mode": "lines", "hoverinfo": "skip", **perfect})
        across, up = axis("True rating"), axis("Predicted (mean, middle half)")
    else:
        across = axis(found.title, type="category", categoryarray=table["group"].unique())
        up = axis(score_title(comparison))
    return figure(
        lines, found.sentence, xaxis=across, yaxis=up, showlegend=True, hovermode="x unified"
    )


def _spread(rows: Any, color: str) -> dict[str, Any]:
    middle = rows["predicted"]
    bars = {
        "array": rows["high"] - middle,
        "arrayminus": middle - rows["low"],
        "thickness": 1,
        "color": color,
    }
    return {"x": rows["actual"], "y": middle, "error_y": bars}
