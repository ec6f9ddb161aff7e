"""A file's cells, before any of them has a meaning."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain, count, islice, zip_longest
from math import isnan
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csc_array, csr_array

from cf_core.data.account import Decision
from cf_core.data.arrays import Ints
from cf_core.data.ids import as_id, tidy

MOST_DENSE_COLUMNS = 120


@dataclass(frozen=True, eq=False)
class SparseColumns:
    """Columns that store only the cells that differ from the commonest one, `texts[0]`."""

    codes: csc_array
    texts: pa.Array

    def __len__(self) -> int:
        return int(self.codes.shape[1])

    def __getitem__(self, column: int) -> pa.Array:
        stored = slice(self.codes.indptr[column], self.codes.indptr[column + 1])
        used, places = np.unique(np.r_[0, self.codes.data[stored]], return_inverse=True)
        indices = np.zeros(self.codes.shape[0], dtype=np.int32)
        indices[self.codes.indices[stored]] = places[1:]
        return pa.DictionaryArray.from_arrays(indices, self.texts.take(used), safe=False)

    def rows(self, rows: Ints) -> list[list[str]]:
        texts = np.array(self.texts.to_pylist(), dtype=object)
        return list(texts[self.codes[rows].toarray()].tolist())


@dataclass(frozen=True, eq=False)
class Table:
    """Arrow columns of equal length, less their first `skip` rows. `names` are from a header.

    `decisions` are those that led here. In a `multiline` table, cells can hold line breaks.
    """

    columns: list[Any] | SparseColumns
    names: list[str] | None = None
    skip: int = 0
    multiline: bool = False
    decisions: tuple[Decision, ...] = ()

    @staticmethod
    def from_rows(rows: Iterable[Sequence[Any]]) -> Table:
        """Memory follows the filled cells where rows are long or differ in length."""
        rows = iter(rows)
        first = list(islice(rows, 60))
        if max(map(len, first), default=0) > MOST_DENSE_COLUMNS or is_ragged(map(len, first)):
            return Table(_sparse(first, chain(first, rows)))
        return Table([texts_of(column) for column in zip_longest(*first, *rows)])

    def __len__(self) -> int:
        return len(self.columns[0]) - self.skip if self.width else 0

    @property
    def width(self) -> int:
        return len(self.columns)

    def column(self, column: int) -> Any:
        return self.columns[column][self.skip :]

    def label(self, column: int) -> str:
        return (self.names and self.names[column]) or f"column {column + 1}"

    def decided(self, *decisions: Decision) -> Table:
        return replace(self, decisions=(*self.decisions, *decisions))

    def cells(self, rows: Ints, width: int | None = None) -> list[list[str]]:
        """The text of some rows."""
        wanted = rows[rows < len(self)] + self.skip
        if isinstance(self.columns, SparseColumns):
            return [row[:width] for row in self.columns.rows(wanted)]
        # Cell by cell: Arrow's `take` would first join all the chunks of a large column.
        columns = self.columns[:width]
        return [[cell_text(column[row].as_py()) for column in columns] for row in wanted.tolist()]

    def lines(self, rows: Ints) -> Ints:
        """The line on which each row starts, allowing for line breaks inside quotes."""
        rows = rows + self.skip
        if not self.multiline or not len(rows) or isinstance(self.columns, SparseColumns):
            return rows + 1
        breaks = np.zeros(int(rows.max()) + 1, dtype=np.int64)
        for column in self.columns:
            counts = pc.count_substring(column[: len(breaks) - 1], "\n").to_numpy()
            breaks[1 : len(counts) + 1] += counts
        return rows + 1 + np.cumsum(breaks)[rows]

    def first_rows(self, count: int = 8, width: int = 50) -> pd.DataFrame:
        """The top left corner as found, with rows and columns numbered from 1."""
        rows = self.cells(np.arange(count), width)
        frame = pd.DataFrame([self.names[:width], *rows] if self.names else rows)
        return frame.rename(index=lambda row: row + 1, columns=lambda column: column + 1)


def cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return tidy(cell)
    if isinstance(cell, bytes):
        return cell.hex() if "\ufffd" in (text := cell.decode(errors="replace")) else tidy(text)
    if cell is None or cell is pd.NA or cell is pd.NaT or (isinstance(cell, float) and isnan(cell)):
        return ""
    return cell.isoformat() if isinstance(cell, date) else as_id(cell)


def texts_of(cells: Iterable[Any]) -> pa.Array:
    return pa.array([cell if type(cell) is str else cell_text(cell) for cell in cells], pa.string())


def is_ragged(lengths: Iterable[int]) -> bool:
    """Whether most rows differ from the commonest length."""
    counts = Counter(lengths)
    return len(counts) > 3 and 2 * counts.most_common(1)[0][1] < counts.total()


def _sparse(first: list[Sequence[Any]], rows: Iterable[Sequence[Any]]) -> SparseColumns:
    width = max(map(len, first))
    padded = (chain(row, [""] * (width - len(row))) for row in first)
    usual = Counter(chain.from_iterable(padded)).most_common(1)[0][0]
    numbers: defaultdict[Any, int] = defaultdict(count(1).__next__, {usual: 0})
    places, codes = [], []
    for row in rows:
        cells = np.array([*row, *[""] * (width - len(row) if usual != "" else 0)], dtype=object)
        places.append(np.flatnonzero(cells != usual).astype(np.int32))
        codes.append(np.fromiter(map(numbers.__getitem__, cells[places[-1]]), np.int32))
        width = max(width, len(row))
    arrays = np.concatenate(codes), np.concatenate(places), np.cumsum([0, *map(len, places)])
    texts = pa.array(map(cell_text, numbers), pa.string())
    return SparseColumns(csr_array(arrays, shape=(len(places), width)).tocsc(), texts)
