"""The ratings behind a heatmap's rows, and what a model fills into their gaps."""

import numpy as np
import pandas as pd

from cf_core.data import Floats, Side
from cf_core.models.base import Model
from pages._analysis.cross import block

COLUMNS = 60  # More would take seconds to fill.


def known(model: Model, side: Side, rows: tuple[str, ...], columns: tuple[str, ...]) -> Floats:
    """The `rows` are of that `side`. On implicit data, a known cell is 1."""
    train = model.train_
    found = block(train, columns, rows).T if side == "item" else block(train, rows, columns)
    values: Floats = found.to_numpy()
    return np.sign(values) if train.implicit else values


def filled(model: Model, side: Side, rows: tuple[str, ...], columns: tuple[str, ...]) -> Floats:
    """List scores have no scale, so a gap gets its score's rank among the gaps, from 0 to 1."""
    values = known(model, side, rows, columns).copy()
    down, across = np.nonzero(np.isnan(values))
    ids = np.array(rows, object)[down], np.array(columns, object)[across]
    if len(down):
        guesses = model.predict(*(ids if side == "user" else ids[::-1]))
        ranks = pd.Series(guesses).rank(pct=True)
        values[down, across] = ranks if model.train_.implicit else guesses
    return values
