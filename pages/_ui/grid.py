"""A few users' ratings of a few items, as a table whose cells can be lit and tapped."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape

import numpy as np
import pandas as pd
import streamlit as st

from cf_core.data import Ratings, Side
from cf_core.figures.style import GRAY, NEGATIVE, SIDE_COLORS, tint
from cf_core.text import shortened
from pages._analysis.cross import NEWCOMER


@dataclass(frozen=True)
class Grid:
    """`matrix` is by id, and `ratings` know the names. The `cell` is the one that is asked about.

    `lit` has the side that reads each cell, and `bars` stand beside the names. `guesses` are
    written below the ratings. With `means`, each row's and column's stands at its end.
    """

    ratings: Ratings
    matrix: pd.DataFrame
    cell: tuple[str, str] | None = None
    lit: pd.DataFrame | None = None
    bars: Mapping[Side, pd.Series] = field(default_factory=dict)
    guesses: Mapping[tuple[str, str], str] = field(default_factory=dict)
    means: bool = False

    def draw(self, alt: str, kind: str = "") -> None:
        """The `kind` "near" gives up its last columns where there is little room."""
        matrix, means = self.matrix, self.means and not self.ratings.implicit
        users, items = self._names("user", matrix.index), self._names("item", matrix.columns)
        head = "".join(
            f'<th scope="col"><span>{name}</span>{self._bar("item", item)}</th>'
            for item, name in items.items()
        )
        rows = [f"<td></td>{head}" + '<th class="mean"><span>Mean</span></th>' * means]
        for r, (user, name) in enumerate(users.items()):
            cells = "".join(
                self._cell(r, c, f"{name}, {title}") for c, title in enumerate(items.values())
            )
            mean = _mean(matrix.loc[user]) if means else ""
            rows.append(f'<th scope="row">{name}{self._bar("user", user)}</th>{cells}{mean}')
        if means:
            rows.append(f'<th class="mean">Mean</th>{"".join(_mean(matrix[i]) for i in items)}')
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        st.html(f'<div class="cf-grid {kind}"><table aria-label="{alt}">{body}</table></div>')

    def _names(self, side: Side, ids: pd.Index) -> dict[str, str]:
        labels = self.ratings.labels(side)[self.ratings.ids(side).get_indexer(ids)]
        names = shortened(list(np.where(ids == NEWCOMER, "You", labels)), 38)
        return dict(zip(ids, map(escape, names), strict=True))

    def _bar(self, side: Side, name: str) -> str:
        if side not in self.bars:
            return ""
        weight = self.bars[side].get(name, 0)
        color = NEGATIVE if weight < 0 else SIDE_COLORS[side]
        share = abs(weight) / (self.bars[side].abs().max() or 1)
        return f'<i title="{weight:.3g}" style="--share:{share:.0%};--color:{color}"></i>'

    def _cell(self, row: int, column: int, label: str) -> str:
        cell = self.matrix.index[row], self.matrix.columns[column]
        value, text, color = self.matrix.iat[row, column], "?" * (cell == self.cell), "transparent"
        if not np.isnan(value):
            text = "✓" if self.ratings.implicit else f"{value:.4g}"
            side = "" if self.lit is None else self.lit.iat[row, column]
            strength = 0.2 + 0.4 * self.ratings.places(np.array([value])).clip(0, 1)[0]
            color = tint(SIDE_COLORS[side], strength) if side else tint(GRAY, strength / 2.5)
        guess = f"<small>{self.guesses[cell]}</small>" if cell in self.guesses else ""
        tap = escape(json.dumps({"user": cell[0], "item": cell[1]}))
        return (
            f'<td><button data-tap="{tap}" aria-pressed="{str(cell == self.cell).lower()}" '
            f'title="{label}" style="background:{color}">{text}{guess}</button></td>'
        )


def _mean(values: pd.Series) -> str:
    return f'<td class="mean">{"" if values.isna().all() else f"{values.mean():.3g}"}</td>'
