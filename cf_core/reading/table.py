"""A file's cells, before any of them has a meaning."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cf_core.data.arrays import Ints
from cf_core.data.ids import as_id, tidy


@dataclass(frozen=True, eq=False)
class Table:
    """Arrow columns of equal length. `names` is None while no header is known.

    `first_line` is the line of the file on which the first row stands, and `margin` the number of
    empty columns that were dropped on the left.
    """

    columns: list[Any]
    names: list[str] | None = None
    first_line: int = 1
    description: str = ""
    multiline: bool = False
    margin: int = 0

    @classmethod
    def from_rows(cls, rows: list[list[Any]], **fields: Any) -> Table:
        columns = zip_longest(*rows)
        return cls([pa.array(map(cell_text, c), pa.string()) for c in columns], **fields)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def label(self, column: int) -> str:
        name = self.names[column] if self.names else ""
        return name or f"column {self.margin + column + 1}"

    def below(self, rows: int, names: list[str] | None) -> Table:
        columns = [column[rows:] for column in self.columns]
        first_line = int(self.lines(np.array([rows]))[0])
        return replace(self, columns=columns, names=names, first_line=first_line)

    def cells(self, rows: Ints) -> list[list[str]]:
        """The text of some rows."""
        wanted = rows[rows < len(self)].tolist()
        # Cell by cell: Arrow's `take` would first join all the chunks of a large column.
        return [[cell_text(column[row].as_py()) for column in self.columns] for row in wanted]

    def lines(self, rows: Ints) -> Ints:
        """The line on which each row starts, allowing for line breaks inside quotes."""
        if not self.multiline or not len(rows):
            return rows + self.first_line
        breaks = np.zeros(int(rows.max()) + 1, dtype=np.int64)
        for column in self.columns:
            counts = pc.count_substring(column[: len(breaks) - 1], "\n").to_numpy()
            breaks[1 : len(counts) + 1] += counts
        return rows + self.first_line + np.cumsum(breaks)[rows]

    def first_rows(self, count: int = 8, width: int = 30) -> pd.DataFrame:
        """The top left corner as found, with the columns numbered from 1."""
        rows = replace(self, columns=self.columns[:width]).cells(np.arange(count))
        rows = [self.names[:width], *rows] if self.names else rows
        return pd.DataFrame(rows).rename(columns=lambda column: str(column + 1))


def cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return tidy(cell)
    if cell is None or cell is pd.NA or cell is pd.NaT or cell != cell:
        return ""
    return cell.isoformat() if isinstance(cell, date) else as_id(cell)
