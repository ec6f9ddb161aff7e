"""A file's cells, before any of them has a meaning."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import chain, count, islice, zip_longest
from math import isnan
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csc_array, csr_array

from cf_core.caching import cached
from cf_core.data import Ints
from cf_core.data.ids import as_id, tidy
from cf_core.errors import InputError
from cf_core.text import some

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


@dataclass(frozen=True, eq=False)
class Table:
    """Arrow columns of equal length, less their first `skip` rows. `names` are from a header.

    `form` has the encoding, separator or sheet that gave these cells. Most rows have `fields`
    cells. In a `multiline` table, cells can hold line breaks.
    """

    columns: list[Any] | SparseColumns
    names: list[str] | None = None
    skip: int = 0
    form: dict[str, Any] = field(default_factory=dict)
    fields: int | None = None
    multiline: bool = False
    from_python: bool = False

    @staticmethod
    def from_rows(rows: Iterable[Sequence[Any]]) -> Table:
        """Memory follows the filled cells where rows are long or differ in length."""
        rows = iter(rows)
        first = list(islice(rows, 60))
        if max(map(len, first), default=0) > MOST_DENSE_COLUMNS or is_ragged(map(len, first)):
            return Table(_sparse(first, chain(first, rows)))
        return Table([texts_of(column) for column in zip_longest(*first, *rows)])

    def __len__(self) -> int:
        return max(len(self.columns[0]) - self.skip, 0) if self.width else 0

    @property
    def width(self) -> int:
        return len(self.columns)

    def column(self, column: int) -> Any:
        return self.columns[column][self.skip :]

    def label(self, column: int) -> str:
        return (self.names and self.names[column]) or f"column {column + 1}"

    @cached
    def below(self, header: str | int | None) -> Table:
        """The rows under a header, named by it. Of two rows, such as `1+2`, the lower wins."""
        if self.names or header in (None, "no"):
            return replace(self)
        rows = [int(row) for row in str(header).split("+")]
        names = (
            [
                lower or upper
                for upper, lower in zip(*self.cells(np.array(rows)[[0, -1]] - 1), strict=True)
            ]
            if rows[-1] <= len(self)
            else None
        )
        return replace(self, names=names, skip=rows[-1])

    def find(self, wanted: str | int | None) -> list[int]:
        """The columns that a plan means by a name, a number from 1, `none` or a sum of these."""
        text = str(wanted).strip()
        if wanted in (None, "none"):
            return []
        if text.isdecimal() and 1 <= int(text) <= self.width:
            return [int(text) - 1]
        labels = [self.label(column) for column in range(self.width)]
        for candidates, name in ((labels, text), ([s.lower() for s in labels], text.lower())):
            if name in candidates:
                return [candidates.index(name)]
        if len(parts := re.split(r"[+,]", text)) > 1:
            return [column for part in parts for column in self.find(part)]
        raise InputError(
            f"There is no column {wanted!r}. Give a number from 1, or one of: {some(labels, 12)}."
        )

    def cells(self, rows: Ints, width: int | None = None) -> list[list[str]]:
        """The text of some rows."""
        wanted = rows[rows < len(self)] + self.skip
        if isinstance(self.columns, SparseColumns):
            texts = self.columns.texts.to_numpy(zero_copy_only=False)
            return list(texts[self.columns.codes[wanted][:, :width].toarray()].tolist())
        # Arrow's `take` first joins all the chunks of a column, which a few rows are not worth.
        few = len(self) > max(100 * len(wanted), 200_000)
        picked = (
            pa.array([c[row].as_py() for row in wanted.tolist()], c.type) if few else c.take(wanted)
            for c in self.columns[:width]
        )
        return list(map(list, zip(*map(as_texts, picked), strict=True)))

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


def as_texts(cells: pa.Array) -> list[str]:
    if pa.types.is_integer(cells.type):
        return list(cells.cast(pa.string()).fill_null("").to_pylist())
    return list(map(cell_text, cells.to_pylist()))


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
