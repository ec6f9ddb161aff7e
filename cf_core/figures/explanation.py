"""The terms of one prediction or list score, as steps from the start to the total."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cf_core.explanation import Explanation
from cf_core.figures.style import (
    BOTH_SIDES,
    GRAY,
    NEGATIVE,
    SIDE_COLORS,
    axis,
    figure,
    row_axis,
    titled,
)
from cf_core.text import for_plotly, shortened


def condensed(terms: pd.DataFrame, named: int) -> pd.DataFrame:
    """The same sum, with all but the `named` largest of each kind folded into one term."""
    small = terms["kind"].isin(["neighbor", "context"]) & (
        terms.groupby(["kind", "side"], dropna=False).cumcount() >= named
    )
    parts = [terms[~small & (terms["kind"] != "clip")]]
    for side, rest in terms[small].groupby(terms["side"].astype(object).fillna("reason")):
        noun = {"item": "similar items", "user": "similar people", "reason": "reasons"}[str(side)]
        folded = rest[:1].assign(
            label=f"{len(rest):,} more {noun}", rating=np.nan, value=rest["value"].sum()
        )
        parts.append(rest if len(rest) == 1 else folded)
    return pd.concat([*parts, terms[terms["kind"] == "clip"]])


def waterfall(receipt: Explanation) -> go.Figure:
    predicts = not receipt.terms.empty
    terms = condensed(receipt.terms if predicts else receipt.score_terms, 6)
    values, total = terms["value"], "Predicted rating" if predicts else "List score"
    labels = [*terms["label"], total]
    texts = [*(f"{value:+.3f}" for value in values), f"{values.sum():.3f}"]
    steps = {
        "type": "waterfall",
        "orientation": "h",
        "x": [*values, 0],
        "measure": ["relative"] * len(values) + ["total"],
        "text": texts,
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
        "increasing": {"marker": {"color": SIDE_COLORS.get(receipt.side or "", BOTH_SIDES)}},
        "decreasing": {"marker": {"color": NEGATIVE}},
        "totals": {"marker": {"color": GRAY}},
        "connector": {"visible": False},
    }
    sentence = receipt.sentence or receipt.score_sentence
    rows = row_axis([for_plotly(label) for label in shortened(labels, 40)])
    chart = figure([steps], sentence, 60 + 28 * len(labels), yaxis=rows, xaxis=axis(total))
    return titled(chart, receipt.title, sentence)
