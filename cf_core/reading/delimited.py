"""Bytes to text, and delimited text to a table of strings."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, zip_longest
from statistics import mode
from typing import Any

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from clevercsv import Detector
from pyarrow import csv as arrow_csv

from cf_core.errors import AmbiguousInputError, InputError
from cf_core.reading.cells import side_of
from cf_core.reading.sources import CHUNK, File, chunks_of, count_lines
from cf_core.reading.table import SAMPLE_ROWS, Table, is_sparse, texts_of

# What Windows saves in, where it is not told to use Unicode.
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
# chardet's confidence in a few names is low; its lead over the next encoding is what tells.
LEAST_CONFIDENCE = 0.005
LEAD = 1.5
# From a byte past ASCII to the end of its cell, without cutting a character.
PAST_ASCII = re.compile(rb'[\x80-\xff][^,;\t\n\r"|:]{0,200}+[\x80-\xff]*')

SEPARATORS = {"comma": ",", "tab": "\t", "semicolon": ";", "pipe": "|", "::": "::", "space": " "}
SAMPLE_BYTES = 1_000_000  # Holds a few rows even of a wide matrix.
QUOTED_FIELD = re.compile(r'(?<![^,;|\s])"(?:[^"]|"")*+"(?![^,;|\s])')
UNIT_SEPARATOR = "\x1f"  # Stands in for `::`, as Arrow parts fields by one character.


def find_encoding(file: File) -> str:
    """The one that chardet is sure of. Otherwise it asks, showing how each would spell the text."""
    shown = file.data[:4096] or b" "
    if b"\0" not in shown and not file.data.isascii():
        # The digits of a whole file would drown the few words that tell.
        words = dict.fromkeys(islice(_words_past_ascii(file.data), 5000))
        shown = b" ".join(islice(words, 300))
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
    rivals = [name for name, sure in sureness.items() if LEAD * sure > most]
    if most < LEAST_CONFIDENCE:
        rivals = [*sureness, "mac_roman"]
    if best.startswith(("utf", "ascii")) or len(rivals) == 1:
        return best.replace("ascii", "utf-8")
    raise AmbiguousInputError(
        f"{file.name} is not saved as Unicode. Which of these is spelled right?",
        {
            f"{shown.decode(name, 'replace')[:30]} ({SCRIPTS.get(name, 'Mac')})": {"encoding": name}
            for name in rivals
        },
    )


def _words_past_ascii(data: bytes) -> Iterator[bytes]:
    """NumPy finds them, as a pattern would take seconds to search a large file."""
    view = np.frombuffer(data, np.uint8)
    for start in range(0, len(data), CHUNK):
        places = start + np.flatnonzero(view[start : start + CHUNK] > 127)
        for at in places[(view[places - 1] < 128) | (places == 0)].tolist():
            opening = re.split(rb"[^A-Za-z ]", data[max(at - 20, 0) : at])[-1]
            yield opening + PAST_ASCII.match(data, at)[0]  # type: ignore[index]


def as_utf8(file: File, encoding: str) -> bytes:
    data = file.data
    try:
        if encoding != "utf-8" or not data.isascii():
            texts = codecs.iterdecode(chunks_of(data), encoding)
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


def read_delimited(name: str, data: bytes, separator: str | None, quotes: bool = True) -> Table:
    lines = _sample_lines(data)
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
        width = max(mode(lengths), 1)
        if is_sparse(lengths):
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
        return read_delimited(name, data, separator, quotes=False)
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
        if len(fields) < width:
            return ()
        return tuple(field.strip('" ')[-1:].isdigit() for field in fields[:width])

    usual = mode(map(digits_at, lines[1:] or lines))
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
    lines = re.split(r"\r\n|\r|\n", text, maxsplit=SAMPLE_ROWS)
    cut_short = len(lines) > SAMPLE_ROWS or (len(data) > SAMPLE_BYTES and len(lines) > 1)
    return list(filter(str.strip, lines[:-1] if cut_short else lines)) or [""]


def _find_separator(lines: list[str]) -> str:
    body = lines[len(lines) // 4 :] if len(lines) > 3 else lines  # Titles stand at the top.
    if 2 * sum(bool(re.match(r"[^,;\t]*::", line)) for line in body) > len(body):
        return "::"
    # A mark that is missing from many rows is part of some values.
    common = [mark for mark in ",\t;| " if 3 * sum(mark in line for line in body) >= 2 * len(body)]
    commas, semicolons = (min(line.count(mark) for line in body) for mark in ",;")
    if commas > max(semicolons, 1) and "\t" not in common:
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
    padded = zip_longest(*(row or [""] for row in rows))
    extra = pa.table({str(n): texts_of(column) for n, column in enumerate(padded)})
    joined = pa.concat_tables([parsed, extra], promote_options="default")
    places = [line - n for n, line in enumerate(odd, 1)]  # Among the usual rows
    order = np.insert(np.arange(len(parsed)), places, np.arange(len(parsed), len(joined)))
    return Table([column.fill_null("").take(order) for column in joined.columns])


def _owned(data: bytes) -> pa.BufferReader:
    """Arrow's threads abort the process if they still hold a Python object when it exits."""
    buffer = pa.allocate_buffer(len(data))
    memoryview(buffer).cast("B")[:] = data
    return pa.BufferReader(buffer)
