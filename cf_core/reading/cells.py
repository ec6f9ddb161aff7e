"""Columns of cells as ids, numbers and times. Each distinct cell is looked at once."""

import re
import unicodedata
import warnings
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from itertools import count
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csc_array

from cf_core.caching import cached
from cf_core.data import Floats, Ints
from cf_core.data.times import in_seconds, since_1970
from cf_core.reading.table import SparseColumns, Table, as_texts

Coded: TypeAlias = tuple[Ints, pd.Index]  # A code for each cell, and the text of each code.

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
WHOLE = re.compile(r"(0|-?[1-9]\d*)(\.0)?|na|nan|null|", re.IGNORECASE)
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,' ])\d{3}(\1\d{3})*")
NOT_RATED = {"", "-", "–", "—", "?", ".", "na", "n/a", "#n/a", "nan", "null", "none", "x"}
NOT_RATED |= {"not seen", "not rated", "unrated", "haven't seen", "haven't seen it"}
TICKS = {"x", "×", "y", "*", "•", "✓", "✔", "✔\ufe0f", "☑", "✅"}
YES_OR_NO = dict.fromkeys(("true", "yes", "like", "liked"), 1.0)
YES_OR_NO |= dict.fromkeys(("false", "no", "dislike", "disliked"), 0.0)
OUT_OF = re.compile(r"(?<=\d)(?: ?(?:/|out of) ?(5|10|20|100))?(?: ?stars?)?$", re.IGNORECASE)
LABELED = re.compile(r"(-?\d{1,2}) ?[-–=:(] ?[^\W\d][^\d]*")  # As in "5 - Excellent"
FRACTIONS = {"½": 0.5, "¼": 0.25, "¾": 0.75, " 1/2": 0.5}
ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
ZONES |= {"GMT": 0, "UTC": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3}
ZONES |= {"JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
ZONE = r"(?<=[\dM]) (?![AP]M)([A-Z]{3,4})(?:([-+]\d\d?):?(\d\d)?)?(?=$| \d{4}$)"


@cached
def texts(table: Table, *columns: int) -> Coded:
    """Several columns are joined, as a first and a last name are. A missing cell is empty text."""
    codes, names = _coded(table.column(columns[0]))
    for more, others in (_coded(table.column(column)) for column in columns[1:]):
        codes, pairs = pd.factorize(codes.astype(np.int64) * len(others) + more)
        names = (names[pairs // len(others)] + " " + others[pairs % len(others)]).str.strip()
    if ".0\n" in "\n".join([*names.tolist(), ""]) and all(map(WHOLE.fullmatch, names)):
        names = names.str.removesuffix(".0")
    return codes, names


def _coded(column: Any) -> Coded:
    column = column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
    column = column.cast(pa.string()) if column.type == pa.null() else column
    is_coded = pa.types.is_dictionary(column.type)  # Either way, the chunks get one dictionary.
    chunks = (column.unify_dictionaries() if is_coded else column.dictionary_encode()).chunks
    names = [*(as_texts(chunks[0].dictionary) if chunks else []), ""]
    indices = (chunk.indices.cast(pa.int32()) for chunk in chunks)
    parts = [(p.fill_null(len(names) - 1) if p.null_count else p).to_numpy() for p in indices]
    return np.concatenate([np.empty(0, np.int32), *parts]), pd.Index(names, dtype=object)


@cached
def grid(table: Table) -> tuple[csc_array, list[str]]:
    """The code of every cell, and their texts. Code 0 is not stored."""
    if isinstance(table.columns, SparseColumns):
        return table.columns.codes[table.skip :], table.columns.texts.to_pylist()
    known: defaultdict[str, int] = defaultdict(count(1).__next__, {"": 0})
    codes = np.empty((len(table), table.width), np.int32, order="F")
    for column in range(table.width):
        cells, names = _coded(table.column(column))
        codes[:, column] = np.array([known[name] for name in names.tolist()])[cells]
    return csc_array(codes), list(known)


def number(text: str) -> float:
    """One cell as a number, with a decimal point or comma; NaN if it is none."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").strip("'% ")
    text = re.sub(r"^\((.+)\)$|^([^-]+)-$", r"-\1\2", text)  # As accountants write negatives.
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else np.nan


@lru_cache(10_000)
def opinion(text: str) -> float:
    """As `number`, but also 4/5, "4 stars", "4 - Good", 3½, ★★★½, and yes or no as 1 or 0."""
    if text.isdecimal():
        return float(text)
    if text.lower() in YES_OR_NO:
        return YES_OR_NO[text.lower()]
    if labeled := LABELED.fullmatch(text):
        return float(labeled[1])
    for mark, fraction in FRACTIONS.items():
        if mark in text:
            return opinion(text.replace(mark, "").strip() or "0") + fraction
    if set(text) <= set("★☆⭐\ufe0f") and text:
        return text.count("★") + text.count("⭐")
    return number(OUT_OF.sub("", text))


def opinions(cells: list[str]) -> Floats:
    """As `opinion`, but where 14,205 stands beside 658 and no 1,5 does, it is a whole number."""
    tops = {found[1] for text in cells if (found := OUT_OF.search(text))} - {None}
    read = opinion if len(tops) < 2 else number  # 4/5 and 4/10 are not on one scale.
    values = np.array([read(text) for text in cells], dtype=float)
    marked = {
        n: re.sub(r"\s", " ", text)
        for n, text in enumerate(cells)
        if text[-1:].isdigit() and not text.lstrip("-").isdecimal()
    }
    plain = np.delete(values, list(marked))
    if all(map(GROUPED.fullmatch, marked.values())) and (plain > 100).any():
        values[list(marked)] = [number(re.sub(r"[.,' ]", "", text)) for text in marked.values()]
    return values


@cached
def numbers(table: Table, position: int) -> Floats:
    """NaN where a cell is blank or no number."""
    column = table.column(position)
    if column.type == pa.float64() or pa.types.is_integer(column.type):
        return _floats(column, column.type)
    if pa.types.is_floating(column.type):
        column = column.cast(pa.string())  # 3.7 in single precision stays 3.7.
    codes, names = _coded(column)
    return opinions(names.tolist())[codes]


def _counted_times(table: Table, columns: list[int]) -> Floats | None:
    """The times, if the column holds them as numbers or as a type of their own."""
    column = table.column(columns[0])
    if len(columns) > 1:
        return None
    if pa.types.is_temporal(column.type) and not pa.types.is_time(column.type):
        return since_1970(pd.to_datetime(column.to_pandas(), utc=True))
    for kind in (pa.int64(), pa.float64()):  # Whole numbers are ten times quicker to parse.
        with suppress(pa.ArrowException):
            return in_seconds(_floats(column, kind))
    return None


@cached
def times(table: Table, wanted: str | int | None, dates: str | None) -> Floats:
    """Seconds since 1970, or NaN."""
    columns = table.find(wanted)
    if (known := _counted_times(table, columns)) is not None:
        return known
    codes, names = texts(table, *columns)
    written = pd.Series(names, dtype="str")
    found = in_seconds(np.array(pd.to_numeric(written.str.replace(",", "."), "coerce"), float))
    written = written[np.isnan(found) & written.str.contains(r"\d[-./ ]\w|[a-z],? \d")]
    if written.str.contains(r" [A-Z]{3}").any():
        written = written.str.replace(ZONE, _offset, regex=True)
    options: dict[str, Any] = {"errors": "coerce", "utc": True}
    with warnings.catch_warnings(action="ignore"):
        for form in ("ISO8601", None, "mixed"):  # None is quick: the first one's format.
            rest = written[np.isnan(found[written.index])]
            day_first = dates == "day-first" and form != "ISO8601"
            year_first = rest.str.match(r"\d{4}")  # Nobody writes year, day, month.
            for some, first in ((rest[year_first], False), (rest[~year_first], day_first)):
                moments = pd.to_datetime(some, format=form, dayfirst=first, **options)
                found[some.index] = since_1970(moments)
    return found[codes]


def _offset(zone: re.Match[str]) -> str:
    hours = ZONES.get(zone[1], 0) + int(zone[2] or 0)
    return f" {hours:+03d}{zone[3] or '00'}"


def _floats(column: Any, parse_as: Any) -> Floats:
    floats, at = np.empty(len(column)), 0
    for chunk in getattr(column, "chunks", [column]):  # A whole cast would need twice the memory.
        floats[at : at + len(chunk)] = chunk.cast(parse_as).to_numpy(zero_copy_only=False)
        at += len(chunk)
    return floats
