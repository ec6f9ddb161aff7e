"""From bytes of any supported format, or a DataFrame, to a table."""

import io
import json
import re
import zipfile
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from python_calamine import CalamineError, CalamineWorkbook

from cf_core.data.ratings import other_side
from cf_core.errors import AmbiguousInputError, InputError, require_choice
from cf_core.reading.delimited import as_utf8, read_delimited
from cf_core.reading.names import first_axis, role_of
from cf_core.reading.options import Options
from cf_core.reading.sources import File, require_within_limits
from cf_core.reading.table import Table, cell_text

MOST_SHEET_CELLS = 50_000_000
REMARKS = r"(?:\s|```.*|#.*|//.*)*+"  # What people leave around JSON that they paste or edit.
JSON_START = re.compile(rf'{REMARKS}(\{{\s*["}}]|\[\s*[\[{{\]])'.encode())


def read_table(file: File, options: Options) -> Table:
    data = file.data
    if data.startswith(b"PAR1"):
        return _parquet(file)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _workbook(file, options.sheet)
    text, encoding = as_utf8(file, options.encoding) if data else (b"", "")
    if not text or text.isspace():
        raise InputError(f"{file.name} is empty.")
    if JSON_START.match(text):
        table = _json(file.name, text)
    else:
        table = read_delimited(file.name, text, options.separator)
    guessed = not (options.encoding or encoding.lower().startswith(("utf", "ascii")))
    hint = " (a guess: if names look garbled, set the encoding)" * guessed
    return replace(table, description=f"{table.description} in {encoding}{hint}")


def from_frame(frame: pd.DataFrame, description: str = "a DataFrame") -> Table:
    numbered = isinstance(frame.columns, pd.RangeIndex)
    frame = frame.set_axis(frame.columns.get_level_values(-1), axis=1)
    across = first_axis(str(frame.columns.name))  # A pivot table names at least this axis.
    if across and frame.index.names == [None] and not first_axis(str(frame.columns[0])):
        frame = frame.rename_axis(other_side(across))
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(
            names=[name or "" for name in frame.index.names], allow_duplicates=True
        )
        numbered = False
    names = None if numbered else [cell_text(name) for name in frame.columns]
    return Table([_arrow(column) for _, column in frame.items()], names, description=description)


def _arrow(column: pd.Series) -> Any:
    if column.dtype == object or isinstance(column.dtype, pd.SparseDtype):
        return pa.array(map(cell_text, column), pa.string())
    return pa.array(column, from_pandas=True)


def _parquet(file: File) -> Table:
    try:
        source = parquet.ParquetFile(pa.BufferReader(file.data))
        facts = source.metadata
        size = sum(facts.row_group(n).total_byte_size for n in range(facts.num_row_groups))
        require_within_limits(
            file.name, max(size, 4 * facts.num_rows * facts.num_columns), facts.num_rows
        )
        flat = [field.name for field in source.schema_arrow if not pa.types.is_nested(field.type)]
        frame = parquet.read_table(
            pa.BufferReader(file.data), columns=flat, read_dictionary=flat, use_pandas_metadata=True
        ).to_pandas(integer_object_nulls=True)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.name} is a damaged Parquet file: {error}") from None
    return from_frame(frame, "Parquet")


def _workbook(file: File, sheet: str | None) -> Table:
    _require_compact_sheets(file)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.data))
        if sheet is not None:
            require_choice("sheet", sheet, book.sheet_names)
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False)
            for name in ([sheet] if sheet else book.sheet_names)
        ]
    except CalamineError as error:
        raise InputError(f"{file.name} cannot be opened as a workbook: {error}") from None
    tables = [s for s in sheets if s.height > 1 and s.width > 1] or sheets[:1]

    def has_named_columns(candidate: Any) -> bool:
        roles = {role_of(cell_text(cell)) for row in candidate.to_python(nrows=10) for cell in row}
        return "user" in roles and bool(roles & {"item", "title"})

    tables = [s for s in tables if has_named_columns(s)] or tables
    if len(tables) > 1:
        raise AmbiguousInputError(
            f"{file.name} has several sheets. Which one holds the ratings?",
            f"Name it with --sheet: {', '.join(s.name for s in tables)}.",
            {s.name: {"sheet": s.name} for s in tables},
        )
    rows = tables[0].to_python(skip_empty_area=False)
    return Table.from_rows(rows, description=f"the sheet {tables[0].name!r} of a workbook")


def _require_compact_sheets(file: File) -> None:
    """A sheet is read as a full rectangle, so one stray cell far away could exhaust the memory."""
    if not file.data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                declared = _extent(
                    re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
                )
            if 0 < declared[0] * declared[1] <= MOST_SHEET_CELLS:
                continue
            width = height = 0  # Cells that are only formatted are declared too, but never read.
            with archive.open(name) as sheet:
                while chunk := sheet.read(2**24):
                    found = _extent(re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*><(?:v|is|f)', chunk))
                    width, height = max(width, found[0]), max(height, found[1])
            if width * height > MOST_SHEET_CELLS:
                raise InputError(
                    f"A sheet of {file.name} spans {width:,} columns and {height:,} rows, past the "
                    f"limit of {MOST_SHEET_CELLS:,} cells. Save the ratings as CSV."
                )


def _extent(cells: list[tuple[bytes, bytes]]) -> tuple[int, int]:
    """The last column and row, by number, of cells such as (b"AB", b"12")."""
    letters = max((column for column, _ in cells), key=lambda c: (len(c), c), default=b"")
    width = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
    return width, max((int(row) for _, row in cells), default=0)


def _json(name: str, text: bytes) -> Table:
    decoder, source, documents, at = json.JSONDecoder(), text.decode(), [], 0
    start = re.compile(rf"{REMARKS}(?=\S)")
    try:
        while found := start.match(source, at):  # JSON Lines is several documents in a row.
            document, at = decoder.raw_decode(source, found.end())
            documents.append(document)
        return _json_table(documents[0] if len(documents) == 1 else documents)
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{name} is not a JSON table of ratings: {error}") from None


def _json_table(content: Any) -> Table:
    if isinstance(content, dict):
        lists = [value for value in content.values() if isinstance(value, list)]
        records = [value for value in lists if value and isinstance(value[0], dict)]
        if {"columns", "data"} <= content.keys():
            content = [content["columns"], *content["data"]]
        elif len(records) == 1 or "data" in content:
            content = content.get("data") or records[0]
        elif not any(isinstance(value, list | dict) for value in content.values()):
            content = [content]
        elif {role_of(key) for key in content} >= {"user", "item"} or lists:
            return from_frame(pd.DataFrame(content, dtype=object).reset_index(drop=True), "JSON")
        elif {"user", "item"} <= set(map(role_of, next(iter(content.values())))):
            content = list(content.values())
        else:
            triples = [[user, *pair] for user, rated in content.items() for pair in rated.items()]
            content = [["user", "item", "rating"], *triples]
    if content and isinstance(content[0], dict):
        names = list(dict.fromkeys(key for record in content for key in record))
        require_within_limits("The JSON", 8 * len(names) * len(content))
        rows = [[record.get(name) for name in names] for record in content]
        return Table.from_rows(rows, names=names, description="JSON")
    return Table.from_rows(content, description="JSON")
