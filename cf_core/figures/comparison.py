"""Figures of several models: their gaps with intervals, their overlap, and their reach."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import inf
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cf_core.data import Ratings
from cf_core.data.holdout import bestsellers
from cf_core.evaluation.experiment import Comparison
from cf_core.evaluation.metrics import RMSE, Metric
from cf_core.figures.style import (
    BOTH_SIDES,
    FAINT,
    GRAY,
    axis,
    figure,
    model_color,
    row_axis,
    stacked,
    tint,
    wrapped,
)
from cf_core.models.registry import Spec
from cf_core.text import counted, for_plotly

FAR = 0.15  # A model this much worse than guessing the mean stands at the edge of a dot plot.


class Row(NamedTuple):
    """A dot, with its interval from `low` to `high`. The `finding` stands over the label."""

    label: str
    finding: str
    color: str
    value: float
    low: float
    high: float
    symbol: str = "circle"


class Panel(NamedTuple):
    """Rows beside a `line`. Within `band` of it, a gap is too small to matter."""

    title: str
    rows: list[Row]
    across: str
    form: str = ".1~%"
    line: float = 0.0
    band: float = 0.0


def intervals(panels: Sequence[Panel], alt: str) -> go.Figure:
    """One panel below the other. All words stand beside the data."""
    labels = [[_tick(row) for row in panel.rows] for panel in panels]
    lines = max((label.count("<br>") + 1 for ticks in labels for label in ticks), default=1)
    sizes, between = [(12 + 15 * lines) * len(panel.rows) for panel in panels], 95
    height = sum(sizes) + between * (len(panels) - 1)
    domains = stacked(len(panels), sizes, between / height)
    traces, shapes, notes, layout = [], [], [], {}
    for n, (panel, ticks, domain) in enumerate(zip(panels, labels, domains, strict=True), 1):
        for place, row in enumerate(panel.rows):
            reach = {"array": [row.high - row.value], "arrayminus": [row.value - row.low]}
            traces.append(
                {
                    "x": [row.value],
                    "y": [place],
                    "xaxis": f"x{n}",
                    "yaxis": f"y{n}",
                    "mode": "markers",
                    "marker": {"color": row.color, "size": 9, "symbol": row.symbol},
                    "error_x": reach | {"color": row.color, "thickness": 3, "width": 0},
                    "hovertemplate": f"{for_plotly(row.label)}: %{{x:{panel.form}}}<extra></extra>",
                }
            )
        upright = {
            "xref": f"x{n}",
            "yref": "paper",
            "y0": domain[0],
            "y1": domain[1],
            "layer": "below",
        }
        band = {"x0": panel.line - panel.band, "x1": panel.line + panel.band, "line": {"width": 0}}
        shapes.append(upright | band | {"type": "rect", "fillcolor": tint(GRAY, 0.2)})
        line = {"x0": panel.line, "x1": panel.line, "line": {"color": GRAY, "width": 1.5}}
        shapes.append(upright | line | {"type": "line"})
        title = wrapped(panel.across, 30)
        layout[f"xaxis{n}"] = axis(
            title, tickformat=panel.form, anchor=f"y{n}", nticks=5, showgrid=True, tickangle=0
        )
        layout[f"yaxis{n}"] = row_axis(ticks, domain=domain, anchor=f"x{n}")
        # Over the edge between labels and data, which is in view at any width.
        above = {"x": 0, "xref": "paper", "xanchor": "center", "y": domain[1], "yref": "paper"}
        text = f"<b>{wrapped(panel.title, 32)}</b>"
        notes.append(above | {"text": text, "yanchor": "bottom", "showarrow": False})
    top = 14 + 16 * (wrapped(panels[0].title, 32).count("<br>") + 1)
    margin = {"l": 115, "r": 16, "t": top, "b": 60}
    return figure(
        traces, alt, height + top + 60, shapes=shapes, annotations=notes, margin=margin, **layout
    )


def _tick(row: Row) -> str:
    return (f"<b>{wrapped(row.finding)}</b><br>" if row.finding else "") + wrapped(row.label)


class Bar(NamedTuple):
    label: str
    value: float
    text: str
    color: str


def bars(panels: Mapping[str, Sequence[Bar]], across: str, alt: str) -> go.Figure:
    """Large and plain, for a slide. Each panel starts with a line for its title, if it has one."""
    rows = []
    for title, own in panels.items():
        rows += [Bar(f"<b>{wrapped(title, 16)}</b>", 0, "", GRAY)] * bool(title)
        rows += [bar._replace(label=wrapped(bar.label, 16)) for bar in own]
    labels, values, texts, colors = zip(*rows, strict=True)
    trace = {"type": "bar", "orientation": "h", "x": values, "marker": {"color": colors}}
    trace |= {"text": texts, "textposition": "outside", "textfont": {"size": 17}}
    return figure(
        [trace | {"hoverinfo": "skip", "cliponaxis": False, "constraintext": "none"}],
        f"{alt} {'; '.join(f'{bar.label}: {bar.text}' for own in panels.values() for bar in own)}.",
        min(470, 110 + 85 * len(rows)),
        xaxis=axis(wrapped(across, 26), showticklabels=False, showgrid=False),
        yaxis=row_axis(labels, tickfont={"size": 15}),
        margin={"l": 8, "r": 100, "t": 8, "b": 8},
    )


def dot_plot(comparison: Comparison, metrics: Sequence[Metric] | None = None) -> go.Figure:
    """Every model's figure, best first. Its bar is the 95% interval of its gap to the best.

    Args:
        comparison: From `compare`.
        metrics: A panel for each. None is ratings and lists, as far as they were scored.

    Returns:
        The Plotly figure.
    """
    experiment, panels = comparison.experiment, []
    for metric in metrics or [duel.metric for duel in comparison.duels]:
        scores = {r: r.on(metric) for r in comparison.everything if r.has(metric)}
        ranked = sorted(scores, key=lambda result: scores[result].loss)
        best = scores[ranked[0]]
        edge = (1 + FAR) * scores[comparison["mean"]].overall if metric is RMSE else inf
        rows = []
        for result in ranked:
            gap, value = experiment.gap(scores[result], best), scores[result].overall
            finding = {"clear": "behind", "too few": "unsure"}.get(gap.outcome, "level")
            finding = "the best" if result is ranked[0] else finding
            low, high = best.overall + gap.low, best.overall + gap.high
            row = Row(
                result.label, f"{value:.3f}, {finding}", model_color(result.spec), value, low, high
            )
            if value > edge:
                row = row._replace(value=edge, low=edge, high=edge, symbol="triangle-right")
            rows.append(row)
        across = "← Less error" if metric is RMSE else "Better lists →"
        panels.append(
            Panel(
                f"{metric.label} ({metric.term})",
                rows,
                across,
                ".2~f" if metric is not RMSE else ".3~f",
                best.overall,
            )
        )
    alt = " ".join(
        f"{p.title}: {'; '.join(f'{r.label}: {r.finding}' for r in p.rows)}." for p in panels
    )
    return intervals(panels, alt)


def overlap(table: pd.DataFrame, top: int, alt: str) -> go.Figure:
    """How many items each two models' lists share. A letter names the column below it."""
    letters = [chr(ord("A") + n) for n in range(len(table))]
    below = np.tril(np.ones(table.shape, bool), -1)
    cells = {
        "type": "heatmap",
        "z": table.where(below).to_numpy(),
        "zmin": 0,
        "zmax": top,
        "colorscale": [[0, FAINT], [1, tint(BOTH_SIDES, 0.8)]],
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "hoverinfo": "skip",
    }
    rows, columns = np.nonzero(below)
    texts = [f"{table.iloc[r, c]:.1f}" for r, c in zip(rows, columns, strict=True)]
    numbers: dict[str, Any] = {
        "x": [*columns, *range(len(table))],
        "y": [*rows, *range(len(table))],
        "mode": "text",
    }
    numbers |= {
        "text": [*texts, *(f"<b>{letter}</b>" for letter in letters)],
        "hoverinfo": "skip",
        "textfont": {"size": 11},
    }
    labels = [
        wrapped(f"{letter}: {label}") for letter, label in zip(letters, table.index, strict=True)
    ]
    across = axis(
        f"Places that two lists share, of {top}",
        showticklabels=False,
        range=[-0.5, len(table) - 0.5],
        showgrid=False,
    )
    return figure([cells, numbers], alt, 50 + 42 * len(table), xaxis=across, yaxis=row_axis(labels))


def reach(
    curves: Mapping[Spec, pd.DataFrame], ratings: Ratings, top: int, alt: str, height: int = 440
) -> go.Figure:
    """Each model's `novelty_curve`. The large mark is the setting in use."""
    traces, drawn = [], Counter[str]()
    for spec, curve in curves.items():
        color = model_color(spec)
        earlier, drawn[color] = drawn[color], drawn[color] + 1
        symbol = ("circle", "square", "diamond", "x", "triangle-up")[earlier % 5]
        traces.append(
            {
                "x": curve["reach"],
                "y": curve["ndcg"],
                "name": wrapped(spec.label, 44),
                "mode": "lines+markers" if len(curve) > 1 else "markers",
                "line": {"color": color, "dash": ("solid", "dot", "dash")[earlier % 3]},
                "marker": {
                    "size": np.where(curve["in_use"], 14, 5),
                    "symbol": symbol,
                    "color": color,
                    "opacity": 0.85,
                },
                "text": ["" if pd.isna(n) else f"Novelty {n:g}: " for n in curve["novelty"]],
                "hovertemplate": "%{text}%{y:.3f}",
                "cliponaxis": False,
            }
        )
    known = counted(len(bestsellers(ratings)), f"best-known {ratings.words.item}")
    across = axis(
        f"Reach: share of the lists<br>beyond the {known}", tickformat=".0%", range=[-0.03, 1.03]
    )
    up = axis(f"List quality (nDCG@{top})", rangemode="tozero")
    return figure(traces, alt, height, xaxis=across, yaxis=up, showlegend=True)
