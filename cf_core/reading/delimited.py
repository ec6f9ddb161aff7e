"""Delimited text to a table of strings."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from clevercsv import Detector
from pyarrow import csv as arrow_csv

from cf_core.errors import InputError
from cf_core.reading.names import side_of
from cf_core.reading.sources import count_lines
from cf_core.reading.table import MOST_DENSE_COLUMNS, Table, is_ragged, texts_of

SEPARATORS = {"comma": ",", "tab": "\t", "semicolon": ";", "pipe": "|", "::": "::", "space": " "}
SAMPLE_BYTES = 1_000_000
SAMPLE_LINES = 60
QUOTED_FIELD = re.compile(r'(?<![^,;|\s])"(?:[^"]|"")*+"(?![^,;|\s])')
UNIT_SEPARATOR = "\x1f"


def read_delimited(name: str, data: bytes, separator: str | None, quotes: bool = True) -> Table:
    lines, stated = _sample_lines(data), separator
    separator = SEPARATORS.get(separator or "", separator) or _find_separator(lines)
    word = next((word for word, mark in SEPARATORS.items() if mark == separator), separator)
    quoted = quotes and separator != "::" and b'"' in data
    if separator == "::":  # MovieLens's own form, in which quotes are plain text.
        data = data.replace(b"::", UNIT_SEPARATOR.encode())
        separator = UNIT_SEPARATOR
        lines = [line.replace("::", separator) for line in lines]
    elif len(separator.encode()) != 1 or separator in '"\r\n':
        raise InputError(f"The separator must be one character or one of: {', '.join(SEPARATORS)}.")
    if separator == " " and any("  " in line or "\t" in line or line[0] == " " for line in lines):
        data = re.sub(rb"(?m)^ ", b"", re.sub(rb"[ \t]{2,}|\t", b" ", data))
    elif separator != " " and any(f'{separator} "q"' in line for line in lines):
        # To Arrow, a quote counts only straight after the separator.
        data = data.replace(f'{separator} "'.encode(), f'{separator}"'.encode())
    dialect: dict[str, Any] = {
        "delimiter": separator,
        "quoting": csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        "skipinitialspace": True,
    }
    try:
        lengths = [len(row) for row in csv.reader(lines, **dialect)]
        if lengths[1:2] == [lengths[0] + 1]:
            top = data[:SAMPLE_BYTES].decode(errors="ignore").splitlines()[: min(len(lines), 20)]
            if _lacks_a_corner(list(csv.reader(top, **dialect))):
                corner = '""' if quoted else ""
                data, lengths = (corner + separator).encode() + data, lengths[1:]
        width = max(Counter(lengths).most_common(1)[0][0], 1)
        if max(lengths) > MOST_DENSE_COLUMNS or is_ragged(lengths):
            text = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
            return replace(Table.from_rows(csv.reader(text, **dialect)), form={"separator": word})
        table = _parse(data, width, dialect)
    except (pa.ArrowInvalid, csv.Error) as error:
        raise InputError(
            f"{name} cannot be read as a table. Is a quote left open? {error}"[:300]
        ) from None
    multiline = quoted and len(table) != count_lines(data) + (not data.endswith(b"\n"))
    table = replace(table, multiline=multiline, form={"separator": word}, fields=width)
    row = _runaway_quote(table, lines, separator, width) if multiline else None
    if row is None:
        return table
    if separator == "\t":  # Many programs never quote tab-separated text.
        return read_delimited(name, data, stated, quotes=False)
    raise InputError(
        f'Line {table.lines(np.array([row]))[0]} of {name} opens a quote (") that is not closed, '
        "so the rows after it run together. Close or remove the quote."
    )


def _lacks_a_corner(rows: list[list[str]]) -> bool:
    """R, and many people, write no name over the labels of the rows."""
    header, *body = rows
    labels = {row[0] for row in body if row}
    longer = [row for row in body if len(row) == len(header) + 1]
    named = header and side_of(header[0]) and not "".join(labels).isdecimal()
    worded = len(header) > 1 and not any(cell.isdecimal() for cell in header[:2])
    return (
        worded
        and not named
        and len(labels) == len(body) == len(longer)
        and any(row[-1] for row in body)
    )


def _runaway_quote(table: Table, lines: list[str], separator: str, width: int) -> int | None:
    """The first row with a cell that has swallowed other rows. A review's lines are no rows."""

    def digits_at(line: str) -> tuple[bool, ...]:
        fields = line.split(separator)
        return (
            tuple(field.strip('" ')[-1:].isdigit() for field in fields[:width])
            if len(fields) >= width
            else ()
        )

    usual = Counter(map(digits_at, lines[1:] or lines)).most_common(1)[0][0]
    for column in map(table.column, range(table.width)):
        rows = np.flatnonzero(pc.match_substring(column, "\n").to_numpy())
        for row, cell in zip(rows, column.take(rows).to_pylist(), strict=True):
            inner = cell.splitlines()[1:]
            like_rows = sum(digits_at(line) == usual for line in inner)
            if usual and like_rows >= max(len(inner) / 2, 1 if any(usual) else 5):
                return int(row)
    return None


def _sample_lines(data: bytes) -> list[str]:
    """The first rows, with whatever stands in quotes reduced to one letter."""
    text = QUOTED_FIELD.sub('"q"', data[:SAMPLE_BYTES].decode(errors="ignore"))
    lines = re.split(r"\r\n|\r|\n", text, maxsplit=SAMPLE_LINES)
    cut_short = len(lines) > SAMPLE_LINES or (len(data) > SAMPLE_BYTES and len(lines) > 1)
    return [line for line in lines[: len(lines) - cut_short] if line.strip()] or [""]


def _find_separator(lines: list[str]) -> str:
    body = lines[len(lines) // 4 :] if len(lines) > 3 else lines  # Titles stand at the top.
    if 2 * sum(bool(re.match(r"[^,;\t]*::", line)) for line in body) > len(body):
        return "::"
    marks = [mark for mark in SEPARATORS.values() if len(mark) == 1]
    # A mark that is missing from many rows is part of some values.
    common = [mark for mark in marks if 3 * sum(mark in line for line in body) >= 2 * len(body)]
    fewest = {mark: min(line.count(mark) for line in body) for mark in ",;\t"}
    if fewest[","] > max(fewest[";"], 1) and "\t" not in common and "," in common:
        common = [mark for mark in common if mark != ";"]  # As in a list of genres.
    if {";", "\t"} & set(common):  # Beside these, commas are decimal commas or parts of titles.
        common = [mark for mark in common if mark in ";\t"]
    elif len(common) > 1:  # Beside others, spaces are padding, unless the commas are decimal.
        spaced = all(re.fullmatch(r"\s*([^\s,|]+\s+){2,}-?\d+(,\d+)?(\s[^,]*)?", x) for x in body)
        common = [mark for mark in common if (mark == " ") == spaced]
    if len(common) < 2:
        return common[0] if common else ","
    sample = "\n".join(line[:1000] for line in body)
    dialect = Detector().detect(sample, delimiters=common)
    return dialect.delimiter if dialect and dialect.delimiter else common[0]


def _parse(data: bytes, width: int, dialect: dict[str, Any], threads: bool = True) -> Table:
    """Arrow reads the rows of the usual width; the odd ones are padded and put back in place."""
    odd: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        odd[row.number] = row.text
        return "skip"

    names = [str(column) for column in range(width)]
    quoted = dialect["quoting"] != csv.QUOTE_NONE
    try:
        parsed = arrow_csv.read_csv(
            _owned(data) if threads else pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=names, use_threads=threads, block_size=2**21),
            arrow_csv.ParseOptions(
                delimiter=dialect["delimiter"],
                quote_char='"' if quoted else False,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=None if threads else set_aside,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        if threads:  # Only a single thread knows the numbers of the rows.
            return _parse(data, width, dialect, threads=False)
        raise
    if not odd:
        return Table(parsed.columns)
    rows = [next(csv.reader(io.StringIO(text, newline=""), **dialect), []) for text in odd.values()]
    if max(map(len, rows)) * (len(rows) + len(parsed)) > 20 * len(data) + 10**6:
        raise csv.Error("Its rows differ too much in length.")
    extra = [texts_of(column) for column in zip_longest([""] * width, *rows)]
    extra = [column[1:] for column in extra]
    is_odd = np.zeros(len(parsed) + len(odd), dtype=bool)
    is_odd[np.array(list(odd)) - 1] = True
    order = np.where(is_odd, len(parsed) + np.cumsum(is_odd), np.cumsum(~is_odd)) - 1
    usual = parsed.columns + [pa.chunked_array([pa.repeat("", len(parsed))])] * (len(extra) - width)
    joined = zip(usual, extra, strict=True)
    return Table([pa.chunked_array([*top.chunks, rest]).take(order) for top, rest in joined])


def _owned(data: bytes) -> pa.BufferReader:
    """Arrow's threads abort the process if they still hold a Python object when it exits."""
    buffer = pa.allocate_buffer(len(data))
    memoryview(buffer).cast("B")[:] = data
    return pa.BufferReader(buffer)
