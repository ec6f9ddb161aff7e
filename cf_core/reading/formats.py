"""Any supported source to a table."""

from collections import Counter
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from scipy import sparse

from cf_core.data.account import Decision
from cf_core.data.ratings import other_side
from cf_core.errors import InputError
from cf_core.reading.delimited import read_delimited
from cf_core.reading.encoding import as_utf8
from cf_core.reading.names import first_axis
from cf_core.reading.options import Options
from cf_core.reading.records import JSON_START, read_json, read_python
from cf_core.reading.sampling import STARS
from cf_core.reading.sources import File, open_source, require_few_cells, require_within_limits
from cf_core.reading.table import Table, cell_text, texts_of
from cf_core.reading.workbooks import read_workbook

LONGEST_CELL = 300  # Bytes, on average. A Parquet column of longer ones is prose, and stays unread.


def in_memory(source: Any) -> bool:
    return isinstance(source, pd.DataFrame | np.ndarray) or sparse.issparse(source)


def open_table(source: Any, options: Options) -> tuple[Table, File | None]:
    """The table, and the file of titles that came with it, if any."""
    if in_memory(source):
        return _from_frame(_as_frame(source, options.layout)), None
    file, titles = open_source(source)
    if file.data.startswith(b"PAR1"):
        return _parquet(file), titles
    if file.data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(file, options.sheet), titles
    if not file.data:
        raise InputError(f"{file.name} is empty.")
    text, encoding = as_utf8(file, options.encoding)
    if not text or text.isspace():
        raise InputError(f"{file.name} is empty.")
    if text.startswith((b"{'", b"{u'")):
        return read_python(file.name, text).decided(encoding), titles
    if JSON_START.match(text):
        return read_json(file.name, text).decided(encoding), titles
    return read_delimited(file.name, text, options.separator, encoding), titles


def _as_frame(source: Any, layout: str | None) -> pd.DataFrame:
    """A matrix has users in its rows unless `layout` says otherwise; its ids count from 0."""
    if isinstance(source, pd.DataFrame):
        return source
    if source.ndim != 2:
        raise InputError(f"A matrix of ratings has two dimensions, not {source.ndim}.")
    down, across = ("item", "user") if layout == "items-in-rows" else ("user", "item")
    if sparse.issparse(source):
        entries = sparse.coo_array(source, copy=True)
        entries.sum_duplicates()
        return pd.DataFrame({down: entries.row, across: entries.col, "rating": entries.data})
    frame = pd.DataFrame(source)
    few_columns = source.shape[1] <= 4 and layout is None
    if layout == "long" or (few_columns and frame[0].nunique() > 2 * STARS + 1):
        return frame
    return frame.rename_axis(index=down, columns=across)


def _from_frame(frame: pd.DataFrame) -> Table:
    numbered = isinstance(frame.columns, pd.RangeIndex)
    frame = frame.set_axis(frame.columns.get_level_values(-1), axis=1)
    across = first_axis(str(frame.columns.name))  # A pivot table names at least this axis.
    if across and frame.index.names == [None] and not first_axis(str(frame.columns[0])):
        frame = frame.rename_axis(other_side(across))
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        names = [name or "" for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
        numbered = False
    columns = [_arrow(column) for _, column in frame.items()]
    return Table(columns, None if numbered else [cell_text(name) for name in frame.columns])


def _arrow(column: pd.Series) -> Any:
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype == object:
        codes = column.cat.codes.to_numpy()
        return pa.DictionaryArray.from_arrays(codes, texts_of(column.cat.categories), codes < 0)
    if column.dtype != object and not isinstance(column.dtype, pd.SparseDtype):
        with suppress(pa.ArrowException):
            return pa.array(column, from_pandas=True)
    return texts_of(column)


def _parquet(file: File) -> Table:
    try:
        source = parquet.ParquetFile(pa.BufferReader(file.data))
        facts, sizes = source.metadata, Counter[str]()
        require_few_cells(file.name, facts.num_rows, facts.num_columns)
        for group, column in product(range(facts.num_row_groups), range(facts.num_columns)):
            chunk = facts.row_group(group).column(column)
            sizes[chunk.path_in_schema] += chunk.total_uncompressed_size
        flat = [
            field.name
            for field in source.schema_arrow
            if not pa.types.is_nested(field.type)
            and sizes[field.name] < LONGEST_CELL * max(facts.num_rows, 1000)
        ]
        size = max(sum(sizes[name] for name in flat), 4 * facts.num_rows * len(flat))
        require_within_limits(file.name, size, facts.num_rows)
        frame = parquet.read_table(
            pa.BufferReader(file.data), columns=flat, read_dictionary=flat, use_pandas_metadata=True
        ).to_pandas(integer_object_nulls=True)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.name} is a damaged Parquet file: {error}") from None
    return _from_frame(frame).decided(Decision("format", "Parquet", "named", "Read as Parquet."))
