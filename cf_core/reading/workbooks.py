"""Excel and OpenDocument workbooks to a table."""

import io
import re
import struct
import zipfile
import zlib
from dataclasses import replace
from itertools import chain
from math import prod
from typing import IO, Any
from xml.etree.ElementTree import ParseError, iterparse

from python_calamine import CalamineError, CalamineWorkbook

from cf_core.errors import AmbiguousInputError, InputError, require_choice
from cf_core.reading.names import side_of
from cf_core.reading.sources import COPY, MOST_CELLS, File, require_few_cells
from cf_core.reading.table import Table, cell_text

ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
OTHER_DOCUMENTS = {
    "EncryptedPackage": "a workbook locked with a password. Open it, and save a copy without one.",
    "WordDocument": f"a Word document. {COPY}",
}


def read_workbook(file: File, sheet: str | None, of_titles: bool) -> Table:
    if file.data.startswith(b"\xd0\xcf"):
        for stream, advice in OTHER_DOCUMENTS.items():
            if f"{stream}\0".encode("utf-16-le") in file.data:
                raise InputError(f"{file.name} is {advice}")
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
    name, margin = tables[0].name, [""] * (tables[0].start or (0, 0))[1]
    rows = (margin + row for row in tables[0].iter_rows()) if tables[0].height else []
    return replace(Table.from_rows(rows), form={"sheet": name})


def _has_named_columns(sheet: Any) -> bool:
    rows = sheet.to_python(nrows=10)
    return {"user", "item"} <= {side_of(cell_text(cell)) for row in rows for cell in row}


def _require_compact_sheets(file: File) -> None:
    """A sheet is read as a full rectangle, so one stray cell far away could exhaust the memory."""
    if not file.data.startswith(b"PK"):
        return
    extents = {
        r"xl/worksheets/[^/]+\.xml": _xlsx,
        r"xl/worksheets/[^/]+\.bin": _xlsb,
        "content.xml": _ods,
    }
    with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
        for pattern, extent in extents.items():
            for name in filter(re.compile(pattern).fullmatch, archive.namelist()):
                with archive.open(name) as sheet:
                    require_few_cells(f"A sheet of {file.name}", *extent(sheet), narrow=0)


def _xlsx(sheet: IO[bytes]) -> tuple[int, int]:
    def last(cells: list[tuple[bytes, bytes]]) -> tuple[int, int]:
        letters = max((column for column, _ in cells), key=lambda c: (len(c), c), default=b"")
        width = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
        return max((int(row) for _, row in cells), default=0), width

    start = sheet.read(2**20)
    height, width = last(re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', start))
    if 0 < height * width <= MOST_CELLS and len(start) == 2**20:
        return height, width
    height = width = 0  # Cells that are only formatted are declared too, but never read.
    for chunk in chain([start], iter(lambda: sheet.read(2**24), b"")):
        found = last(re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*><(?:v|is|f)', chunk))
        height, width = max(height, found[0]), max(width, found[1])
    return height, width


def _xlsb(sheet: IO[bytes]) -> tuple[int, int]:
    declared = re.search(rb"\x94\x01\x10(.{16})", sheet.read(4096), re.DOTALL)
    _, last_row, _, last_column = struct.unpack("<4I", declared[1] if declared else bytes(16))
    return last_row + 1, last_column + 1


def _ods(content: IO[bytes]) -> tuple[int, int]:
    """The largest sheet's. Runs of equal rows and cells are stored once, with their number."""
    largest, rows, height, width = (0, 0), 0, 0, 0
    for _, element in iterparse(content):
        if element.tag == f"{ODS}table-row":
            rows = rows + int(element.get(f"{ODS}number-rows-repeated", 1))
            column = 0
            for cell in element:
                column += int(cell.get(f"{ODS}number-columns-repeated", 1))
                if len(cell) or any(name.endswith("value-type") for name in cell.attrib):
                    height, width = rows, max(width, column)
            element.clear()
        elif element.tag == f"{ODS}table":
            largest = max(largest, (height, width), key=prod)
            rows = 0
            height = 0
            width = 0
    return largest
