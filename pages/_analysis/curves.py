"""Figures of how much each setting matters."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cf_core.data.ratings import Side
from cf_core.evaluation.metrics import Metric
from cf_core.figures.style import FAINT, SIDE_COLORS, axis, figure, tint
from cf_core.models.centers import CENTERS
from cf_core.models.settings import SETTINGS
from cf_core.models.similarity import MEASURES
from cf_core.models.spec import SIDE_LABELS


def curves(by_side: dict[Side, pd.Series], metric: Metric) -> go.Figure:
    """One setting's validation curve for each side, with the best value starred."""
    traces, claims = [], []
    for side, curve in by_side.items():
        best = int(np.argmin(curve.map(metric.loss)))
        is_best = np.arange(len(curve)) == best
        traces.append(
            {
                "type": "scatter",
                "mode": "lines+markers",
                "name": SIDE_LABELS[side],
                "x": [str(value) for value in curve.index],
                "y": curve.to_numpy(),
                "line": {"color": SIDE_COLORS[side]},
                "marker": {
                    "symbol": np.where(is_best, "star", "circle"),
                    "size": np.where(is_best, 16, 6),
                },
                "hovertemplate": "%{y:.4f}",
            }
        )
        claims.append(
            f"{SIDE_LABELS[side]} is best at {curve.index[best]}, and the worst value costs "
            f"{np.ptp(curve):.3f}."
        )
    setting = SETTINGS[str(curve.index.name)].label
    across, up = axis(setting, type="category"), axis(f"Validation {metric.term}")
    return figure(
        traces, " ".join(claims), xaxis=across, yaxis=up, showlegend=True, hovermode="x unified"
    )


def grid(scores: pd.DataFrame, side: str) -> go.Figure:
    """Validation RMSE of each similarity with each center; the stronger the color, the better."""
    values = scores.to_numpy()
    row, column = np.unravel_index(values.argmin(), values.shape)
    measures, centers = (
        [MEASURES[n].label for n in scores.index],
        [CENTERS[n] for n in scores.columns],
    )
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
    # Annotations take the theme's text color; a heatmap's own text would guess one.
    numbers = [
        {
            "x": c,
            "y": r,
            "showarrow": False,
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
