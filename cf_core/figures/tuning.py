"""Figures of how much each setting matters."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cf_core.data import Side
from cf_core.evaluation.metrics import Metric
from cf_core.evaluation.tuning import Tuner
from cf_core.figures.style import FAINT, SIDE_COLORS, axis, figure, tint
from cf_core.models.centers import CENTERS
from cf_core.models.registry import SIDE_LABELS, Spec
from cf_core.models.settings import SETTINGS, WORDS, as_text
from cf_core.models.similarity import MEASURES


class Curve(NamedTuple):
    scores: pd.Series
    marked: Any


# A label that can be read over any color, in either theme.
CHIP = {"showarrow": False, "font": {"size": 11, "color": "white"}, "bgcolor": "#30343A"}


def marked_curve(tuner: Tuner, spec: Spec, setting: str) -> Curve:
    """With the model's own value among the candidates."""
    scores = tuner.curve(spec, setting)
    value = tuner.value(spec, setting)
    if value not in scores.index:
        scores.loc[value] = tuner.score(spec, tuner.metric_of(setting))
    return Curve(scores.rename_axis(setting), value)


def curves(by_side: dict[Side, Curve], metric: Metric, proposed: bool) -> go.Figure:
    """One setting's validation curve for each side, with a star on the side's own value."""
    values = list(
        dict.fromkeys(value for curve in by_side.values() for value in curve.scores.index)
    )
    values.sort(key=lambda value: np.inf if isinstance(value, str) else value)
    traces = []
    claims = [f"A star marks the {'proposed value' if proposed else 'value in use'}."]
    for side, (scores, marked) in by_side.items():
        scores = scores.reindex(pd.Index(values, dtype=object)).dropna()
        is_marked = scores.index == marked
        best = scores.map(metric.loss).idxmin()
        traces.append(
            {
                "type": "scatter",
                "mode": "lines+markers",
                "name": SIDE_LABELS[side],
                "x": list(map(_word, scores.index)),
                "y": scores.to_numpy(),
                "line": {"color": SIDE_COLORS[side]},
                "marker": {
                    "symbol": np.where(is_marked, "star", "circle"),
                    "size": np.where(is_marked, 16, 6),
                },
                "hovertemplate": "%{y:.4f}",
            }
        )
        gain = abs(scores.loc[best] - scores.loc[marked])
        claim = f"{SIDE_LABELS[side]}: {_word(marked)}"
        if gain >= 5e-5:
            doubt = ", too little to be sure of" if proposed else ""
            claim += f" ({_word(best)} scores {gain:.4f} better{doubt})"
        claims.append(f"{claim}.")
    setting = SETTINGS[str(next(iter(by_side.values())).scores.index.name)].label
    across = axis(setting, type="category", categoryarray=list(map(_word, values)))
    up = axis(f"{metric.label} ({metric.term})")
    return figure(
        traces, " ".join(claims), xaxis=across, yaxis=up, showlegend=True, hovermode="x unified"
    )


def _word(value: Any) -> str:
    return WORDS.get(value, as_text(value))


def grid(scores: pd.DataFrame, side: str) -> go.Figure:
    """Validation RMSE of each similarity with each center; the stronger the color, the better."""
    values = scores.to_numpy()
    row, column = np.unravel_index(values.argmin(), values.shape)
    measures = [MEASURES[n].label for n in scores.index]
    centers = [CENTERS[n] for n in scores.columns]
    cells = {
        "type": "heatmap",
        "z": values,
        "x": centers,
        "y": measures,
        "zmin": values.min(),
        "zmax": np.quantile(values, 0.72) + 1e-9,
        "colorscale": [[0, tint(SIDE_COLORS[side], 0.75)], [1, FAINT]],
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "hovertemplate": "%{y}, %{x}: %{z:.4f}<extra></extra>",
    }
    numbers = [
        {
            "x": c,
            "y": r,
            **CHIP,
            "text": f"<b>{v:.3f}</b>" if (r, c) == (row, column) else f"{v:.3f}",
        }
        for (r, c), v in np.ndenumerate(values)
    ]
    alt = f"{measures[row]}, centered on {centers[column].lower()}, does best ({values.min():.3f})."
    across = axis("What is taken off each rating first", side="top", showgrid=False)
    return figure(
        [cells],
        alt,
        380,
        xaxis=across,
        yaxis=axis(autorange="reversed", showgrid=False),
        annotations=numbers,
    )
