"""Figures of who wins where. `alt` says in words what each one shows."""

from typing import Any

import pandas as pd
import plotly.graph_objects as go

from cf_core.evaluation.experiment import Comparison
from cf_core.evaluation.studies import GROUPINGS, Breakdown
from cf_core.figures.comparison import score_title
from cf_core.figures.style import GRAY, axis, figure, model_color, model_symbol, tint
from cf_core.text import for_plotly


def by_group(board: Comparison, found: Breakdown, alt: str) -> go.Figure:
    lines = [
        line | {"x": rows["group"], "y": rows["score"]} for line, rows in _lines(board, found.table)
    ]
    groups = found.table["group"].unique()
    across = axis(GROUPINGS[found.by], type="category", categoryarray=groups)
    up = axis(score_title(board, board.metric))
    return figure(lines, alt, xaxis=across, yaxis=up, showlegend=True, hovermode="x unified")


def calibration(board: Comparison, table: pd.DataFrame, alt: str) -> go.Figure:
    lines = []
    for line, rows in _lines(board, table):
        middle = rows["predicted"]
        bars = {"array": rows["high"] - middle, "arrayminus": middle - rows["low"], "thickness": 1}
        lines.append(line | {"x": rows["actual"], "y": middle, "error_y": bars | line["line"]})
    ends = [table["actual"].min(), table["actual"].max()]
    perfect = {"x": ends, "y": ends, "name": "Perfect", "line": {"color": GRAY, "dash": "dot"}}
    lines.append({"type": "scatter", "mode": "lines", "hoverinfo": "skip", **perfect})
    across, up = axis("True rating"), axis("Predicted (mean, middle half)")
    return figure(lines, alt, xaxis=across, yaxis=up, showlegend=True, hovermode="x unified")


def users_served(board: Comparison, table: pd.DataFrame, alt: str) -> go.Figure:
    first, second = _colors(board)
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": table["share"],
        "y": table["model"].map(for_plotly),
        "marker": {"color": [first, GRAY, second]},
        "texttemplate": "%{x:.0%}",
        "hoverinfo": "skip",
    }
    shares = axis("Share of users", tickformat=".0%", range=[0, 1])
    return figure([bars], alt, xaxis=shares, yaxis=axis(autorange="reversed"))


def _colors(board: Comparison) -> tuple[str, str]:
    first, second = (model_color(result.spec) for result in board.pair)
    return first, tint(second, 0.5) if first == second else second


def _lines(board: Comparison, table: pd.DataFrame) -> list[tuple[dict[str, Any], pd.DataFrame]]:
    """For each of the two models: a trace that lacks only its points, and the model's rows."""
    lines = []
    for name, result, color in zip(board.duel.names, board.pair, _colors(board), strict=True):
        rows = table[table["model"] == name]
        line = {
            "type": "scatter",
            "mode": "lines+markers",
            "name": for_plotly(name),
            "line": {"color": color},
            "marker": {"symbol": model_symbol(result.spec), "size": 8},
            "customdata": rows["n"],
            "hovertemplate": "%{y:.3f} (%{customdata:,} tested)",
        }
        lines.append((line, rows))
    return lines
