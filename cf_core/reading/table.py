"""A file's cells, and its columns as ids, numbers or times. Each distinct cell is parsed once."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import chain, count, islice, zip_longest
from math import isnan
from statistics import mode
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csc_array, csr_array

from cf_core.caching import cached
from cf_core.data import Floats, Ints, Mask
from cf_core.data.ids import as_id, tidy
from cf_core.data.times import in_seconds, since_1970
from cf_core.errors import InputError
from cf_core.reading.cells import opinions, parse_times
from cf_core.reading.plan import NONE
from cf_core.text import some

MOST_DENSE_COLUMNS = 120  # A wider table is a matrix, most of whose cells are alike.
SAMPLE_ROWS = 60  # Enough to outnumber a title and notes above the table.
# Ids of a column with gaps, as pandas writes them.
WHOLE = re.compile(r"(0|-?[1-9]\d*)(\.0)?|na|nan|null|", re.IGNORECASE)


class Coded(NamedTuple):
    """A column of text: a code for each cell, and the text of each code."""

    codes: Ints
    texts: pd.Index

    def take(self, rows: Ints | slice) -> Coded:
        return Coded(self.codes[rows], self.texts)

    def equals(self, text: str) -> Mask:
        return np.isin(self.codes, np.flatnonzero(self.texts == text), kind="sort")

    def decoded(self) -> pd.Index:
        return self.texts[self.codes]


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
    cells. In a `multiline` table, cells can hold line breaks. `files` has the name of each file
    in it by its digest, and `remarks` say how several became one.
    """

    columns: list[Any] | SparseColumns
    names: list[str] | None = None
    skip: int = 0
    form: dict[str, Any] = field(default_factory=dict)
    fields: int | None = None
    multiline: bool = False
    from_python: bool = False
    files: dict[str, str] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()

    @staticmethod
    def from_rows(rows: Iterable[Sequence[Any]]) -> Table:
        """Memory follows the filled cells where rows are long or differ in length."""
        rows = iter(rows)
        first = list(islice(rows, SAMPLE_ROWS))
        if is_sparse(list(map(len, first))):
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
        top = self.cells(np.array(rows) - 1)
        names = [cells[-1] or cells[0] for cells in zip(*top, strict=True)]
        return replace(self, names=names, skip=rows[-1])

    def find(self, *wanted: str | int | None) -> list[int]:
        """The columns that a plan means by a name, a number from 1, `none` or a sum of these."""
        return [c for one in wanted if one not in (None, NONE) for c in self._find(one)]

    def _find(self, wanted: str | int | None) -> list[int]:
        text = str(wanted).strip()
        if text.isdecimal() and 1 <= int(text) <= self.width:
            return [int(text) - 1]
        labels = [self.label(column) for column in range(self.width)]
        for candidates, name in ((labels, text), ([s.lower() for s in labels], text.lower())):
            if name in candidates:
                return [candidates.index(name)]
        if len(parts := re.split(r"[+,]", text)) > 1:
            return self.find(*parts)
        raise InputError(
            f"There is no column {wanted!r}. Give a number from 1, or one of: {some(labels, 12)}."
        )

    def cells(self, rows: Ints, width: int | None = None) -> list[list[str]]:
        """The text of some rows."""
        wanted = rows[rows < len(self)] + self.skip
        if isinstance(self.columns, SparseColumns):
            texts = self.columns.texts.to_numpy(zero_copy_only=False)
            return texts[self.columns.codes[wanted][:, :width].toarray()].tolist()
        # Arrow's `take` first joins all the chunks of a column, which a few rows are not worth.
        few = len(self) > max(100 * len(wanted), 200_000)
        picked = (
            pa.array([c[row].as_py() for row in wanted.tolist()], c.type) if few else c.take(wanted)
            for c in self.columns[:width]
        )
        return list(map(list, zip(*map(_as_texts, picked), strict=True)))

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

    # The columns below are kept, as each answer to a question reads the same ones again.

    @cached
    def texts(self, *columns: int) -> Coded:
        """Several columns are joined, as a first and a last name are. A missing cell is empty."""
        codes, names = _coded(self.column(columns[0]))
        for column in columns[1:]:
            more, others = _coded(self.column(column))
            codes, pairs = pd.factorize(codes.astype(np.int64) * len(others) + more)
            names = (names[pairs // len(others)] + " " + others[pairs % len(others)]).str.strip()
        if ".0\n" in "\n".join([*names.tolist(), ""]) and all(map(WHOLE.fullmatch, names)):
            names = names.str.removesuffix(".0")
        return Coded(codes, names)

    @cached
    def numbers(self, position: int) -> Floats:
        """NaN where a cell is blank or no number."""
        column = self.column(position)
        if column.type == pa.float64() or pa.types.is_integer(column.type):
            return _floats(column, column.type)
        if pa.types.is_floating(column.type):
            column = column.cast(pa.string())  # 3.7 in single precision stays 3.7.
        codes, names = _coded(column)
        return opinions(names.tolist())[codes]

    @cached
    def times(self, *columns: int, dates: str | None) -> Floats:
        """Seconds since 1970, or NaN."""
        if len(columns) == 1:
            column = self.column(*columns)
            if pa.types.is_temporal(column.type) and not pa.types.is_time(column.type):
                return since_1970(pd.to_datetime(column.to_pandas(), utc=True))
            for kind in (pa.int64(), pa.float64()):  # Whole numbers are ten times quicker to parse.
                with suppress(pa.ArrowException):
                    return in_seconds(_floats(column, kind))
        codes, written = self.texts(*columns)
        return parse_times(written, dates == "day-first")[codes]

    @cached
    def grid(self) -> tuple[csc_array, list[str]]:
        """The code of every cell, and their texts. Code 0 is not stored."""
        if isinstance(self.columns, SparseColumns):
            return self.columns.codes[self.skip :], self.columns.texts.to_pylist()
        known = defaultdict(count(1).__next__, {"": 0})
        codes = np.empty((len(self), self.width), np.int32, order="F")
        for column in range(self.width):
            cells, names = _coded(self.column(column))
            codes[:, column] = np.array([known[name] for name in names.tolist()])[cells]
        return csc_array(codes), list(known)


def _coded(column: Any) -> Coded:
    column = column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
    column = column.cast(pa.string()) if column.type == pa.null() else column
    is_coded = pa.types.is_dictionary(column.type)  # Either way, the chunks get one dictionary.
    chunks = (column.unify_dictionaries() if is_coded else column.dictionary_encode()).chunks
    names = [*(_as_texts(chunks[0].dictionary) if chunks else []), ""]
    indices = (chunk.indices.cast(pa.int32()) for chunk in chunks)
    parts = [(p.fill_null(len(names) - 1) if p.null_count else p).to_numpy() for p in indices]
    return Coded(np.concatenate([np.empty(0, np.int32), *parts]), pd.Index(names, object))


def _floats(column: Any, parse_as: Any) -> Floats:
    floats, at = np.empty(len(column)), 0
    for chunk in getattr(column, "chunks", [column]):  # A whole cast would need twice the memory.
        floats[at : at + len(chunk)] = chunk.cast(parse_as).to_numpy(zero_copy_only=False)
        at += len(chunk)
    return floats


def _as_texts(cells: pa.Array) -> list[str]:
    if pa.types.is_integer(cells.type):  # Ids by the million are too many for a call each.
        return cells.cast(pa.string()).fill_null("").to_pylist()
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
    return len(counts) > 3 and 2 * max(counts.values()) < counts.total()


def is_sparse(lengths: list[int]) -> bool:
    """Whether a full rectangle would waste memory on rows of these lengths."""
    return max(lengths, default=0) > MOST_DENSE_COLUMNS or is_ragged(lengths)


def _sparse(first: list[Sequence[Any]], rows: Iterable[Sequence[Any]]) -> SparseColumns:
    width = max(map(len, first))
    padded = (chain(row, [""] * (width - len(row))) for row in first)
    usual = mode(chain.from_iterable(padded))
    numbers = defaultdict(count(1).__next__, {usual: 0})
    places, codes = [], []
    for row in rows:
        padding = [] if usual == "" else [""] * (width - len(row))
        cells = np.array([*row, *padding], dtype=object)
        places.append(np.flatnonzero(cells != usual).astype(np.int32))
        codes.append(np.fromiter(map(numbers.__getitem__, cells[places[-1]]), np.int32))
        width = max(width, len(row))
    arrays = np.concatenate(codes), np.concatenate(places), np.cumsum([0, *map(len, places)])
    texts = pa.array(map(cell_text, numbers), pa.string())
    return SparseColumns(csr_array(arrays, shape=(len(places), width)).tocsc(), texts)
