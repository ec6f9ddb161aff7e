"""Figures of a comparison."""

from collections.abc import Sequence
from math import inf, isnan
from textwrap import wrap
from typing import Any

import plotly.graph_objects as go

from cf_core.evaluation.experiment import Comparison
from cf_core.evaluation.metrics import RMSE, Metric, Result
from cf_core.figures.style import GRAY, axis, figure, model_color, model_symbol, stacked
from cf_core.models.registry import SIDE_LABELS, Spec
from cf_core.text import for_plotly

FAR = 0.15  # A model this much worse than guessing the mean stands at the edge of a dot plot.


def score_title(board: Comparison, metric: Metric) -> str:
    unit = f", {board.experiment.ratings.unit}" if metric is RMSE else ""
    return f"{metric.label} ({metric.term}{unit})"


def bars(board: Comparison, models: Sequence[Result | Spec]) -> go.Figure:
    """How far each model is ahead of the simplest way, on ratings and on lists, from zero."""
    panels = []
    for duel in board.judged:
        simple = board["mean"] if duel.metric is RMSE else duel.yardstick.spec
        shown = [board["bias"] if duel.metric is RMSE else simple, *models]
        able = [m for m in shown if isinstance(m, Spec) or m.has(duel.metric)]
        outcomes = [board.outcome(model, simple, duel.metric) for model in able]
        if duel.metric is RMSE:
            gains = {o.pair[0].spec: 1 - o.figures[0] / (o.figures[1] or 1) for o in outcomes}
            texts = [f"{gain:.1%}" for gain in gains.values()]
            panels.append(("Ratings: less error than guessing the average", gains, texts))
        else:
            gains = {o.pair[0].spec: o.pair[0].hit_rate or 0 for o in outcomes}
            texts = [f"{100 * gain:.0f} of 100" for gain in gains.values()]
            panels.append(
                (f"Lists: {board.experiment.ratings.words.user}s with a hit", gains, texts)
            )
    names = {result.spec: name for result, name in zip(board.pair, board.duel.names, strict=True)}
    traces, notes, layout, alt = [], [], {}, []
    sizes = [len(gains) + 1.2 for _, gains, _ in panels]
    for n, ((title, gains, texts), domain) in enumerate(
        zip(panels, stacked(len(panels), sizes, 0), strict=True), 1
    ):
        rows = [names.get(spec, spec.label) for spec in gains]
        values = list(gains.values())
        on_axes = {"y": list(range(len(rows))), "xaxis": f"x{n}", "yaxis": f"y{n}"}
        colors = [model_color(spec) for spec in gains]
        bar = {"type": "bar", "orientation": "h", "x": values, "marker": {"color": colors}}
        # The figure of a bar that points left stands right of zero, clear of the names.
        figures = {
            "type": "scatter",
            "mode": "text",
            "x": [max(value, 0) for value in values],
            "text": [f"\xa0{text.replace('-', '−')}" for text in texts],
            "textposition": "middle right",
            "cliponaxis": False,
        }
        traces += [trace | on_axes | {"hoverinfo": "skip"} for trace in (bar, figures)]
        left, right = min(*values, 0), max(*values, 0)
        reach = [left, right + 0.3 * (right - left or 1)]
        layout[f"xaxis{n}"] = axis(range=reach, visible=False, anchor=f"y{n}")
        layout[f"yaxis{n}"] = axis(
            domain=domain,
            range=[len(rows) - 0.4, -1.6],
            tickvals=list(range(len(rows))),
            ticktext=["<br>".join(map(for_plotly, wrap(row, 24))) for row in rows],
            showgrid=False,
        )
        place = {"x": 1, "xref": "paper", "xanchor": "right", "y": -1, "yref": f"y{n}"}
        notes.append({"text": f"<b>{title}</b>", "showarrow": False, **place})
        alt.append(f"{title}: " + ", ".join(map(" ".join, zip(rows, texts, strict=True))) + ".")
    return figure(
        traces, " ".join(alt), int(24 + 29 * sum(sizes)), annotations=notes, bargap=0.3, **layout
    )


def dot_plot(comparison: Comparison) -> go.Figure:
    """Both sides of each method on one axis, with the simple yardsticks as lines."""
    metric = comparison.metric
    values = {r: r.on(metric).overall for r in comparison.everything if r.has(metric)}
    values = {result: value for result, value in values.items() if not isnan(value)}
    lines = [result for result in values if result.is_simple]
    edge = (1 + FAR) * values[comparison["mean"]] if metric is RMSE else inf
    rows = {result: _row(result, comparison) for result in values if result not in lines}
    methods = list(dict.fromkeys(rows.values()))
    dots: list[dict[str, Any]] = []
    for result, row in rows.items():
        side, value = result.spec.side, values[result]
        name = SIDE_LABELS[side] if side else ""
        dots.append(
            {
                "type": "scatter",
                "mode": "markers+text",
                "x": [min(value, edge)],
                "y": [methods.index(row) + {"item": -0.1, "user": 0.1, None: 0}[side]],
                "text": [f"{value:.3f}"],
                "textposition": "bottom center" if side == "user" else "top center",
                "name": name,
                "showlegend": bool(name) and all(dot["name"] != name for dot in dots),
                "marker": {
                    "color": model_color(result.spec),
                    "size": 13,
                    "symbol": "triangle-right" if value > edge else model_symbol(result.spec),
                },
                "cliponaxis": False,
                "hovertemplate": f"{for_plotly(result.label)}<extra></extra>",
            }
        )
    title = score_title(comparison, metric)
    better = "higher" if metric.higher_is_better else "lower"
    ticks = [
        "<br>".join(map(for_plotly, wrap(name, 16, break_long_words=False))) for name in methods
    ]
    chart = figure(
        dots,
        f"{title}: " + "; ".join(f"{r.label} {value:.3f}" for r, value in values.items()),
        140 + 66 * max(len(methods), 1),
        xaxis=axis(f"{title}: {better} is better", showgrid=False, nticks=6),
        yaxis=axis(
            tickvals=list(range(len(methods))), ticktext=ticks, range=[len(methods) - 0.4, -1.1]
        ),
        showlegend=True,
    )
    for result in lines:
        x = values[result]
        anchor = "left" if result.model in ("mean", "trending") else "right"
        chart.add_vline(x, line={"color": GRAY, "width": 1.5, "dash": "dot"})
        label: dict[str, Any] = {
            "text": f"{result.label}<br>{x:.3f}",
            "font": {"size": 11},
            "showarrow": False,
        }
        chart.add_annotation(x=x, y=1, yref="paper", yanchor="top", xanchor=anchor, **label)
    return chart


def _row(result: Result, board: Comparison) -> str:
    """The sides of a method share a row, unless they differ in their settings too."""
    spec = result.spec
    twins = [r for r in board.results if (r.spec.side, r.spec.method) == (spec.side, spec.method)]
    return spec.method_label if len(twins) > 1 else spec.short_label
