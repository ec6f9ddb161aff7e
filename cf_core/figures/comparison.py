"""Figures of a comparison."""

from typing import Any

import plotly.graph_objects as go

from cf_core.evaluation.breakdowns import Finding, lists_sentence
from cf_core.evaluation.results import Comparison, Result
from cf_core.figures.style import GRAY, axis, figure, side_color, tint
from cf_core.models.spec import SIDE_LABELS

SYMBOLS = {"item": "circle", "user": "diamond", None: "square"}
FAR_PANEL = 0.3  # The share of the width that far-off models get.


def score_title(comparison: Comparison) -> str:
    if comparison.experiment.implicit:
        return "List quality (nDCG@10)"
    return f"Typical error (RMSE, {comparison.experiment.unit})"


def dot_plot(comparison: Comparison) -> go.Figure:
    """Both sides of each method, with the yardsticks as lines.

    Models far behind get a second axis, so that a gap of 0.01 stays readable beside an RMSE of 5.
    """
    implicit, yardstick = comparison.experiment.implicit, comparison.yardsticks[0].scores
    shown = [
        r
        for r in comparison.everything
        if r.scores.metric == yardstick.metric and len(r.scores.values)
    ]
    values = {result: result.scores.overall for result in shown}
    best = min(values.values(), default=0.0)
    reach = max(1.3 * (yardstick.overall - best), 0.04 * best)
    far = {r for r, value in values.items() if not implicit and value > best + reach}
    methods = list(dict.fromkeys(_row(result, comparison) for result in shown if result.spec.side))
    traces, shapes, notes, in_legend = [], [], [], set()
    for result, value in values.items():
        side, on = result.spec.side, "x2" if result in far else "x"
        if side is None:
            line = {"color": GRAY, "width": 1.5, "dash": "dot"}
            shapes.append(
                {
                    "type": "line",
                    "x0": value,
                    "x1": value,
                    "y0": 0,
                    "y1": 1,
                    "xref": on,
                    "yref": "paper",
                    "line": line,
                }
            )
            text = f"{result.label.split(' (')[0]}<br>{value:.3f}"
            notes.append(
                {
                    "x": value,
                    "y": 1,
                    "xref": on,
                    "yref": "paper",
                    "yanchor": "bottom",
                    "text": text,
                    "showarrow": False,
                    "font": {"color": GRAY, "size": 12},
                }
            )
            continue
        row = methods.index(_row(result, comparison)) + (-0.09 if side == "item" else 0.09)
        traces.append(
            _dot(result, value, row, f"{value:.3f}")
            | {"xaxis": on, "showlegend": side not in in_legend}
            | {"textposition": "top center" if side == "item" else "bottom center"}
        )
        in_legend.add(side)

    def span(results: set[Result], margin: float) -> list[float]:
        low, high = (
            min(map(values.get, results), default=0),
            max(map(values.get, results), default=1),
        )  # type: ignore[type-var]
        pad = max(margin * (high - low), 0.01 * high, 0.001)
        return [low - pad, high + pad]

    title = score_title(comparison) + (": higher is better" if implicit else ": lower is better")
    layout: dict[str, Any] = {
        "xaxis": axis(range=span(set(shown) - far, 0.16), showgrid=False, nticks=6)
    }
    if far:
        layout["xaxis"]["domain"] = [0, 0.97 - FAR_PANEL]
        layout["xaxis2"] = axis(
            range=span(far, 0.35), domain=[1 - FAR_PANEL, 1], anchor="y", showgrid=False, nticks=4
        )
        traces.append(
            {"type": "scatter", "x": [None], "y": [None], "xaxis": "x2", "showlegend": False}
        )
        band = {"x0": 1 - FAR_PANEL, "x1": 1, "y0": 0, "y1": 1, "xref": "paper", "yref": "paper"}
        shapes.append(
            {
                "type": "rect",
                **band,
                "fillcolor": tint(GRAY, 0.09),
                "line": {"width": 0},
                "layer": "below",
            }
        )
        notes.append(
            {
                "x": 1,
                "y": 0,
                "xref": "paper",
                "yref": "paper",
                "xanchor": "right",
                "yanchor": "bottom",
                "text": "Wider scale",
                "showarrow": False,
                "font": {"color": GRAY, "size": 11},
            }
        )
    ticks = [
        name.replace(" (", "<br>(").replace(", ", ",<br>")
        if "(" in name
        else name.replace(" ", "<br>")
        for name in methods
    ]
    notes.append(
        {
            "x": 1,
            "y": 0,
            "xref": "paper",
            "yref": "paper",
            "xanchor": "right",
            "yanchor": "top",
            "yshift": -26,
            "text": title,
            "showarrow": False,
        }
    )
    return figure(
        traces,
        f"{score_title(comparison)}: " + "; ".join(f"{r.label} {v:.3f}" for r, v in values.items()),
        height=140 + 72 * max(len(methods), 1),
        yaxis=axis(
            tickvals=list(range(len(methods))), ticktext=ticks, range=[len(methods) - 0.35, -0.55]
        ),
        shapes=shapes,
        annotations=notes,
        showlegend=True,
        legend={
            "orientation": "h",
            "x": 0,
            "y": 0,
            "xref": "container",
            "yref": "container",
            "yanchor": "bottom",
        },
        margin={"l": 8, "r": 8, "t": 40, "b": 84},
        **layout,
    )


def _row(result: Result, comparison: Comparison) -> str:
    """The sides of a method share a row, unless one side has it with several settings."""
    spec = result.spec
    twins = [
        r for r in comparison.results if (r.spec.side, r.spec.method) == (spec.side, spec.method)
    ]
    return spec.method_label if len(twins) > 1 else spec.method_label.split(" (")[0]


def _dot(result: Result, x: float | None, y: float | None, text: str) -> dict[str, Any]:
    side = result.spec.side
    return {
        "type": "scatter",
        "mode": "markers+text",
        "x": [x],
        "y": [y],
        "text": [text],
        "name": SIDE_LABELS.get(side or "", "Yardstick"),
        "legendgroup": side,
        "marker": {"color": side_color(side), "size": 14, "symbol": SYMBOLS[side]},
        "cliponaxis": False,
        "hovertemplate": f"{result.label}<extra></extra>",
    }


def error_against_lists(comparison: Comparison) -> go.Figure:
    """RMSE against nDCG: the best predictor is often not the best ranker."""
    both = [r for r in comparison.results if r.rmse is not None and r.ndcg is not None]
    traces, seen = [], set()
    for result in both:
        name = result.spec.method_label.split(" (")[0].split()[0]
        place = "top center" if result.spec.side == "item" else "bottom center"
        dot = _dot(result, result.rmse, result.ndcg, name)
        traces.append(dot | {"textposition": place, "showlegend": result.spec.side not in seen})
        seen.add(result.spec.side)
    chart = figure(
        traces,
        lists_sentence(comparison),
        height=360,
        xaxis=axis(score_title(comparison) + ": lower is better"),
        yaxis=axis("List quality (nDCG@10)", rangemode="tozero"),
        showlegend=True,
    )
    if (popular := comparison["popular"].ndcg) is not None:
        chart.add_hline(
            popular,
            line={"color": GRAY, "dash": "dot"},
            annotation_text="Most popular",
            annotation_position="bottom left",
        )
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
