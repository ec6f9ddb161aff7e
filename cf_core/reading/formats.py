"""Any supported source to a table: DataFrames and matrices, Parquet, workbooks and JSON."""

import io
import json
import re
import struct
import zipfile
import zlib
from ast import literal_eval
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, product
from math import prod
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import ParseError, iterparse

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from python_calamine import CalamineError, CalamineWorkbook
from scipy import sparse

from cf_core.data import other_side
from cf_core.errors import AmbiguousInputError, InputError, require_choice
from cf_core.reading.cells import names_both_sides, role_of, side_of
from cf_core.reading.delimited import as_utf8, find_encoding, read_delimited
from cf_core.reading.plan import Plan
from cf_core.reading.sources import (
    CHUNK,
    COPY,
    MOST_CELLS,
    File,
    name_of,
    open_source,
    require_few_cells,
    require_within_limits,
)
from cf_core.reading.table import Table, cell_text, texts_of

LONGEST_CELL = 300  # Bytes, on average. A Parquet column of longer ones is prose, and stays unread.
# Told by their first bytes once unpacked; Office's older files by a stream's name, in UTF-16.
OTHER_FORMS = {
    rb"(?i)[^\w<]*<(!doctype|html|table|\?xml)": f"a web page or XML. {COPY}",
    rb"MATLAB \d": "a MATLAB file. Export it there as CSV, with writematrix.",
    rb"RD[XA]\d|X\n\0\0\0|BZh\d1AY|\xfd7zXZ": (
        "R data (.rda, .rds), or packed with bzip2 or xz. Unpack it, or export it with write.csv."
    ),
    rb"%PDF": f"a PDF. {COPY}",
    rb"(?s)\xd0\xcf.*" + "EncryptedPackage\0".encode("utf-16-le"): (
        "a workbook locked with a password. Open it, and save a copy without one."
    ),
    rb"(?s)\xd0\xcf.*" + "WordDocument\0".encode("utf-16-le"): f"a Word document. {COPY}",
}
ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"  # The namespace of its rows and cells.

REMARKS = r"(?:\s|```.*|#.*|//.*)*+"  # What people leave around JSON that they paste or edit.
JSON_START = re.compile(rf'{REMARKS}(\{{\s*["}}]|\[\s*[\[{{\]])'.encode())
BETWEEN = re.compile(rf"{REMARKS}[,\]]?{REMARKS}")
LARGEST_DOCUMENT = 100 * CHUNK  # Parsed whole, an object takes many times its size.
BATCH = 20_000  # Only so many records are held as Python objects at once.
KEYS = ["outer key", "inner key"]  # Nothing says which of the two is the user.


def in_memory(source: Any) -> bool:
    return isinstance(source, pd.DataFrame | np.ndarray) or sparse.issparse(source)


def open_table(source: Any, plan: Plan, of_titles: bool = False) -> tuple[Table, File | None]:
    """The table of one file, and the file of titles that came with it, if any."""
    if in_memory(source):
        return replace(_from_frame(_as_frame(source, plan.layout)), from_python=True), None
    (file, *others), titles = open_source(source)
    if others:
        raise InputError(f"{name_of(source)} holds several files. Give the one that you want.")
    table = _from_file(file, plan, of_titles)
    require_within_limits(file.name, rows=len(table) - 1)
    return replace(table, files={file.digest: Path(file.name).name}), titles


def _from_file(file: File, plan: Plan, of_titles: bool) -> Table:
    for mark, advice in OTHER_FORMS.items():
        if re.match(mark, file.data):
            raise InputError(f"{file.name} is {advice}")
    if file.data.startswith(b"PAR1"):
        return _parquet(file)
    if file.data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _workbook(file, plan.sheet, of_titles)
    encoding = plan.encoding or find_encoding(file)
    text = as_utf8(file, encoding)
    if not text or text.isspace():
        raise InputError(f"{file.name} is empty.")
    if text.startswith((b"{'", b"{u'")):
        table = _python(file.name, text)
    elif start := JSON_START.match(text):
        table = _json(file.name, text, start.start(1))
    else:
        table = read_delimited(file.name, text, plan.separator)
    return replace(table, form=table.form | {"encoding": encoding})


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


def _workbook(file: File, sheet: str | None, of_titles: bool) -> Table:
    """The stated sheet, or the only one that could hold the ratings, or the titles."""
    try:
        _require_compact_sheets(file)
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.data))
        if sheet is not None:
            require_choice("sheet", sheet, book.sheet_names)
        names = [sheet] if sheet else book.sheet_names
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except (CalamineError, ParseError, zipfile.BadZipFile, zlib.error, MemoryError) as error:
        raise InputError(f"{file.name} cannot be opened as a workbook: {error}") from None
    tables = [s for s in sheets if s.height > 1 and s.width > 1] or sheets[:1]
    tables = [s for s in tables if _has_named_columns(s) != of_titles] or tables
    if len(tables) > 1:
        raise AmbiguousInputError(
            f"{file.name} has several sheets. Which one is meant?",
            {f"Sheet {s.name}": {"sheet": s.name} for s in tables},
        )
    (only,) = tables
    # Empty columns on the left are put back, so that columns have the numbers that users see.
    rows = ([""] * only.start[1] + row for row in only.iter_rows()) if only.start else []
    return replace(Table.from_rows(rows), form={"sheet": only.name})


def _has_named_columns(sheet: Any) -> bool:
    rows = sheet.to_python(nrows=10)
    return names_both_sides(cell_text(cell) for row in rows for cell in row)


def _require_compact_sheets(file: File) -> None:
    """A sheet is read as a full rectangle, so one stray cell far away could exhaust the memory."""
    if not file.data.startswith(b"PK"):
        return
    extents = {"xml": _xlsx_extent, "bin": _xlsb_extent, None: _ods_extent}
    with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
        for name in archive.namelist():
            if part := re.fullmatch(r"xl/worksheets/[^/]+\.(xml|bin)|content\.xml", name):
                with archive.open(name) as sheet:
                    rows, columns = extents[part[1]](sheet)
                require_few_cells(f"A sheet of {file.name}", rows, columns, narrow=0)


def _xlsx_extent(sheet: IO[bytes]) -> tuple[int, int]:
    """As declared, for a large sheet within the limit; otherwise that of the filled cells."""
    chunk = sheet.read(CHUNK)
    height, width = _last_cell(re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', chunk))
    if 0 < height * width <= MOST_CELLS and len(chunk) == CHUNK:
        return height, width
    height = width = 0  # Cells that are only formatted are declared too, but never read.
    while chunk:
        row, column = _last_cell(re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*><(?:v|is|f)', chunk))
        height, width = max(height, row), max(width, column)
        chunk = sheet.read(16 * CHUNK)
    return height, width


def _last_cell(cells: list[tuple[bytes, bytes]]) -> tuple[int, int]:
    """The highest row and column among cells such as (AB, 12)."""
    letters = max((column for column, _ in cells), key=lambda c: (len(c), c), default=b"")
    width = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
    return max((int(row) for _, row in cells), default=0), width


def _xlsb_extent(sheet: IO[bytes]) -> tuple[int, int]:
    declared = re.search(rb"\x94\x01\x10(.{16})", sheet.read(4096), re.DOTALL)
    _, last_row, _, last_column = struct.unpack("<4I", declared[1] if declared else bytes(16))
    return last_row + 1, last_column + 1


def _ods_extent(content: IO[bytes]) -> tuple[int, int]:
    """The largest sheet's. Runs of equal rows and cells are stored once, with their number."""
    largest = 0, 0
    rows = height = width = 0
    for _, element in iterparse(content):
        if element.tag == f"{ODS}table-row":
            rows += int(element.get(f"{ODS}number-rows-repeated", 1))
            column = 0
            for cell in element:
                column += int(cell.get(f"{ODS}number-columns-repeated", 1))
                if len(cell) or any(name.endswith("value-type") for name in cell.attrib):
                    height, width = rows, max(width, column)
            element.clear()
        elif element.tag == f"{ODS}table":
            largest = max(largest, (height, width), key=prod)
            rows = height = width = 0
    return largest


def _python(name: str, data: bytes) -> Table:
    """One Python dict in each line, as some older public sets call JSON."""
    records = (literal_eval(line.decode()) for line in io.BytesIO(data) if line.strip())
    try:
        return _from_list(records)
    except ValueError, TypeError, AttributeError, SyntaxError, RecursionError, MemoryError:
        raise InputError(
            f"{name} is Python text, not one record a line. Save it as JSON."
        ) from None


def _json(name: str, data: bytes, start: int) -> Table:
    """A list, or a run of lines, is read a record at a time; any other document whole."""
    is_list = data.startswith(b"[", start) and not re.match(rb".*\]\s*\n\s*\[", data[: 2**16])
    if is_list and not re.search(rf"\]{REMARKS}\Z".encode(), data[-1000:]):
        raise InputError(f"{name} is cut short: its JSON list is never closed. Get it again.")
    try:
        documents = _documents(name, data, start + 1 if is_list else start)
        first = list(islice(documents, 2))
        if len(first) == 1 and not is_list:
            return _from_document(*first)
        return _from_list(chain(first, documents))
    except InputError:
        raise
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{name} is not a JSON table of ratings: {error}") from None


def _documents(name: str, data: bytes, start: int) -> Iterator[Any]:
    stream, decode = io.BytesIO(data), json.JSONDecoder().raw_decode
    stream.seek(start)
    reader = io.TextIOWrapper(stream, "utf-8")
    text, at = "", 0
    while True:
        more = reader.read(max(4 * CHUNK, len(text) - at))
        text, at = text[at:] + more, 0
        try:
            while (begin := BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
                document, at = decode(text, begin)
                yield document
        except json.JSONDecodeError:
            if not more:
                raise
            if len(text) - at > LARGEST_DOCUMENT:
                raise InputError(
                    f"{name} is damaged, or is one JSON object past the limit of 100 MB. Save it "
                    "as JSON Lines or CSV."
                ) from None
        if not more:
            return


def _from_document(content: dict[str, Any]) -> Table:
    """One object: any form that pandas writes, a wrapped list, or entries under keys."""
    lists = [value for value in content.values() if isinstance(value, list)]
    records = [value for value in lists if value and isinstance(value[0], dict)]
    if {"columns", "data"} <= content.keys():
        return Table.from_rows([content["columns"], *content["data"]])
    if len(records) == 1 or "data" in content:
        return _from_list(content.get("data") or records[0])
    if not any(isinstance(value, list | dict) for value in content.values()):
        return _from_list([content])
    if {"user", "item"} <= set(map(role_of, content)):
        columns = (c.values() if isinstance(c, dict) else c for c in content.values())
        return Table.from_rows([list(content), *zip(*columns, strict=True)])
    if lists:
        if records:  # Each key's records say what was rated, or by whom.
            return _from_list({KEYS[0]: key} | own for key in content for own in content[key])
        pairs = ([key, inner] for key in content for inner in content[key])
        return replace(Table.from_rows(pairs), names=KEYS)
    if {"user", "item"} <= set(map(role_of, next(iter(content.values())))):
        return _from_list(content.values())
    triples = ([key, *pair] for key, rated in content.items() for pair in rated.items())
    return replace(Table.from_rows(triples), names=[*KEYS, "rating"])


def _from_list(entries: Iterable[Any]) -> Table:
    """Each entry is a record, or a row of cells."""
    entries = iter(entries)
    first = list(islice(entries, 2))
    everything = chain(first, entries)
    if not (first and isinstance(first[0], dict)):
        return Table.from_rows(everything)
    if any(list(_flat(record)) != [record] for record in first):
        everything = chain.from_iterable(map(_flat, everything))
    chunks: dict[str, list[pa.Array]] = {}
    rows = 0
    while batch := list(islice(everything, BATCH)):
        names = dict.fromkeys(chain(chunks, chain.from_iterable(batch)))
        require_few_cells("The JSON", rows + len(batch), len(names))
        for name in names:
            earlier = chunks.setdefault(name, [pa.nulls(rows, pa.string())])
            earlier.append(texts_of(record.get(name) for record in batch))
        rows += len(batch)
    return Table([pa.chunked_array(parts) for parts in chunks.values()], list(chunks))


def _flat(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A nested user or item becomes columns, and a list of them, such as an order's, rows."""
    own: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict) and side_of(name):
            own |= {name if len(value) == 1 else f"{name} {k}": v for k, v in value.items()}
        else:
            own[name] = value
    lists = {name: value for name, value in own.items() if isinstance(value, list)}
    nested = [name for name, value in lists.items() if value and _sides(value[0])]
    nested += [name for name in lists if side_of(name)]
    if not nested or len(_sides(own.keys() - lists.keys())) == 2:
        yield own
        return
    kind = nested[0].removesuffix("s")
    for line in own.pop(nested[0]):  # In a list of books, a bare text or `id` is the book's.
        named = line if _sides(line) else {kind: line}
        yield from _flat(own | {f"line {k}" if k in own else k: v for k, v in named.items()})


def _sides(names: Any) -> set[str]:
    """Which of the user and the item a record's names have."""
    roles = map(role_of, names) if isinstance(names, dict | set) else ()
    return {"item" if role == "title" else role for role in roles if role} & {"user", "item"}
