"""Any supported source to a table."""

import codecs
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product
from typing import Any

import chardet
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from scipy import sparse

from cf_core.data import other_side
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.reading.delimited import read_delimited
from cf_core.reading.names import side_of
from cf_core.reading.plan import Plan
from cf_core.reading.records import JSON_START, read_json, read_python
from cf_core.reading.sources import (
    CHUNK,
    COPY,
    File,
    open_source,
    require_few_cells,
    require_within_limits,
)
from cf_core.reading.table import Table, cell_text, texts_of
from cf_core.reading.workbooks import read_workbook

LONGEST_CELL = 300  # Bytes, on average. A Parquet column of longer ones is prose, and stays unread.


SCRIPTS = {
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp949": "Korean",
    "cp932": "Japanese",
    "gb18030": "Chinese",
}
SURE, LEAD = 0.005, 1.5  # chardet's confidence in a few names is low; its lead is what tells.
PAST_ASCII = re.compile(rb'[\x80-\xff][^,;\t\n\r"|:]{0,200}+[\x80-\xff]*')
# By how they start, once unpacked.
OTHER_FORMS = {
    rb"(?i)[^\w<]*<(!doctype|html|table|\?xml)": f"a web page or XML. {COPY}",
    rb"MATLAB \d": "a MATLAB file. Export it there as CSV, with writematrix.",
    rb"RD[XA]\d|X\n\0\0\0|BZh\d1AY|\xfd7zXZ": (
        "R data (.rda, .rds), or packed with bzip2 or xz. Unpack it, or export it with write.csv."
    ),
    rb"%PDF": f"a PDF. {COPY}",
}


def in_memory(source: Any) -> bool:
    return isinstance(source, pd.DataFrame | np.ndarray) or sparse.issparse(source)


def open_table(source: Any, plan: Plan, of_titles: bool = False) -> tuple[Table, File | None]:
    """The table, and the file of titles that came with it, if any."""
    if in_memory(source):
        table = _from_frame(_as_frame(source, plan.layout))
        return replace(table, from_python=True), None
    file, titles = open_source(source)
    table = _from_file(file, plan, of_titles)
    require_within_limits(file.name, rows=len(table) - 1)
    return table, titles


def _from_file(file: File, plan: Plan, of_titles: bool) -> Table:
    if file.data.startswith(b"PAR1"):
        return _parquet(file)
    if file.data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(file, plan.sheet, of_titles)
    for start, advice in OTHER_FORMS.items():
        if re.match(start, file.data):
            raise InputError(f"{file.name} is {advice}")
    encoding = plan.encoding or _encoding(file)
    text = _as_utf8(file, encoding)
    if not text or text.isspace():
        raise InputError(f"{file.name} is empty.")
    if text.startswith((b"{'", b"{u'")):
        table = read_python(file.name, text)
    elif JSON_START.match(text):
        table = read_json(file.name, text)
    else:
        table = read_delimited(file.name, text, plan.separator)
    return replace(table, form=table.form | {"encoding": encoding})


def _encoding(file: File) -> str:
    """chardet is shown the words past ASCII, which the digits of a whole file would drown."""
    data, shown = file.data, file.data[:4096] or b" "
    if b"\0" not in shown and not data.isascii():
        view = np.frombuffer(data, np.uint8)
        chunks = (
            at + np.flatnonzero(view[at : at + CHUNK] > 127) for at in range(0, len(data), CHUNK)
        )
        starts = (
            at for some in chunks for at in some[(view[some - 1] < 128) | (some == 0)].tolist()
        )
        words = (
            re.split(rb"[^A-Za-z ]", data[max(at - 20, 0) : at])[-1] + PAST_ASCII.match(data, at)[0]  # type: ignore[index]
            for at in islice(starts, 5000)
        )
        shown = b" ".join(list(dict.fromkeys(words))[:300])
    found = chardet.detect_all(
        shown, True, include_encodings=["ascii", "utf-8", "utf-8-sig", "utf-16", *SCRIPTS]
    )
    sureness = {codecs.lookup(f["encoding"]).name: f["confidence"] for f in found if f["encoding"]}
    if not sureness:
        raise InputError(
            f"{file.name} is not a table of ratings. CF Lab reads delimited text, Excel, Parquet "
            "and JSON, also inside a zip or gzip file."
        )
    best, most = next(iter(sureness.items()))
    rivals = [name for name, sure in sureness.items() if LEAD * sure > most or most < SURE]
    if best.startswith(("utf", "ascii")) or (most >= SURE and len(rivals) == 1):
        return best.replace("ascii", "utf-8")
    spelled = {n: shown.decode(n, "replace")[:30] for n in rivals + ["mac_roman"] * (most < SURE)}
    raise AmbiguousInputError(
        f"{file.name} is not saved as Unicode. Which of these is spelled right?",
        {
            f"{text} ({SCRIPTS.get(name, 'Mac')})": {"encoding": name}
            for name, text in spelled.items()
        },
    )


def _as_utf8(file: File, encoding: str) -> bytes:
    data = file.data
    try:
        if encoding != "utf-8" or not data.isascii():
            chunks = (data[at : at + CHUNK] for at in range(0, len(data), CHUNK))
            texts = codecs.iterdecode(chunks, encoding)
            # What is UTF-8 already is only checked, as a copy would double the memory.
            data = b"".join(text.encode() for text in texts if encoding != "utf-8") or data
    except (ValueError, LookupError, AttributeError, TypeError, AssertionError) as error:
        if re.search("unexpected end|truncated|incomplete", str(error)):
            raise InputError(
                f"{file.name} is cut short, inside a character. Get it again."
            ) from None
        raise InputError(
            f"{file.name} cannot be read as {encoding} ({error}). Set the encoding (--encoding)."
        ) from None
    return data.removeprefix(codecs.BOM_UTF8)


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
    if layout == "long" or (few_columns and frame[0].nunique() > 21):  # More than any scale has
        return frame
    return frame.rename_axis(index=down, columns=across)


def _from_frame(frame: pd.DataFrame) -> Table:
    numbered = isinstance(frame.columns, pd.RangeIndex)
    frame = frame.set_axis(frame.columns.get_level_values(-1), axis=1)
    across = side_of(str(frame.columns.name))  # A pivot table names at least this axis.
    if across and frame.index.names == [None] and not side_of(str(frame.columns[0])):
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
    return _from_frame(frame)
