"""Columns of cells as ids, numbers and times. Each distinct cell is looked at once."""

import re
import unicodedata
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from cf_core.data.arrays import Floats, Ints
from cf_core.reading.table import cell_text

Coded: TypeAlias = tuple[Ints, pd.Index]  # A code for each cell, and the text of each code.

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,' ])\d{3}(\1\d{3})*")
NOT_RATED = {"", "-", "–", "—", "?", ".", "na", "n/a", "#n/a", "nan", "null", "none", "x"}
NOT_RATED |= {"not seen", "not rated", "unrated", "haven't seen", "haven't seen it"}
YES_OR_NO = dict.fromkeys(("true", "yes", "like", "liked"), 1.0)
YES_OR_NO |= dict.fromkeys(("false", "no", "dislike", "disliked"), 0.0)
OUT_OF = re.compile(r"(?<=\d)(?: ?(?:/|out of) ?(5|10|20|100))?(?: ?stars?)?$", re.IGNORECASE)
LABELED = re.compile(r"(-?\d{1,2}) ?[-–=:(] ?[^\W\d][^\d]*")  # As in "5 - Excellent"
FRACTIONS = {"½": 0.5, "¼": 0.25, "¾": 0.75, " 1/2": 0.5}
CLOCK = re.compile(r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[AP]M)?", re.IGNORECASE)
DATE = re.compile(
    r"\d{1,4}([./-])\d{1,2}\1\d{1,4}(?!\d)"
    r"|(\d{1,2}[ -])?[A-Z][a-z]{2,8}\.?[ -](\d{1,2},? )?\d{2,4}$"
)
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def as_texts(column: Any) -> Coded:
    """A missing cell is empty text."""
    column = column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
    if pa.types.is_dictionary(column.type):
        chunks = column.unify_dictionaries().chunks
    else:  # The chunks come out with one dictionary.
        chunks = (
            (column.cast(pa.string()) if column.type == pa.null() else column)
            .dictionary_encode()
            .chunks
        )
    texts = [*map(cell_text, chunks[0].dictionary.to_pylist() if chunks else []), ""]
    indices = (chunk.indices.cast(pa.int32()) for chunk in chunks)
    parts = [(p.fill_null(len(texts) - 1) if p.null_count else p).to_numpy() for p in indices]
    return np.concatenate([np.empty(0, np.int32), *parts]), pd.Index(texts, dtype=object)


def joined(first: Coded, second: Coded) -> Coded:
    """Two columns as one, such as a first and a last name."""
    codes, pairs = pd.factorize(first[0].astype(np.int64) * len(second[1]) + second[0])
    texts = (
        first[1][pairs // len(second[1])] + " " + second[1][pairs % len(second[1])]
    ).str.strip()
    return codes, pd.Index([*texts, ""], dtype=object)


def number(text: str) -> float:
    """One cell as a number, with a decimal point or comma; NaN if it is none."""
    text = (
        unicodedata.normalize("NFKC", text)
        .replace("−", "-")
        .removeprefix("'")
        .removesuffix("%")
        .strip()
    )
    text = re.sub(r"^\((.+)\)$|^([^-]+)-$", r"-\1\2", text)  # As accountants write negatives.
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else np.nan


def opinion(text: str) -> float:
    """As `number`, but also 4/5, "4 stars", "4 - Good", 3½, ★★★½, and yes or no as 1 or 0."""
    if text.isdecimal():
        return number(text)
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


def numbers(texts: list[str]) -> Floats:
    """As `opinion`, but where 14,205 stands beside 658 and no 1,5 does, it is a whole number."""
    tops = {found[1] for text in texts if (found := OUT_OF.search(text))} - {None}
    read = opinion if len(tops) < 2 else number  # 4/5 and 4/10 are not on one scale.
    values = np.array([read(text) for text in texts], dtype=float)
    texts = [re.sub(r"\s", " ", text) for text in texts] if np.isnan(values).sum() > 1 else texts
    marked = [n for n, text in enumerate(texts) if not text.isdecimal() and text[-1:].isdigit()]
    if all(GROUPED.fullmatch(texts[n]) or texts[n][1:].isdecimal() for n in marked):
        unmarked = np.delete(values, marked)
        if (unmarked >= 100).any() and (unmarked != 100).any():
            for n in marked:
                values[n] = number(re.sub(r"[.,' ]", "", texts[n]))
    return values


def as_numbers(column: Any) -> Floats:
    """NaN where a cell is blank or no number."""
    if pa.types.is_floating(column.type) and column.type != pa.float64():
        column = column.cast(pa.string())  # 3.7 in single precision stays 3.7.
    if is_numeric(column):
        return as_floats(column)
    codes, texts = as_texts(column)
    return numbers(texts.tolist())[codes]


def looks_like_date(text: str) -> bool:
    has_month = any(month in text.lower() for month in MONTHS)
    return bool(DATE.match(text)) and (has_month or not re.search("[a-z]", text))


def is_numeric(column: Any) -> bool:
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal
    return any(is_kind(column.type) for is_kind in kinds)


def as_floats(column: Any, parse_as: Any = None) -> Floats:
    floats, at = np.empty(len(column)), 0
    for chunk in getattr(column, "chunks", [column]):  # A whole cast would need twice the memory.
        floats[at : at + len(chunk)] = (
            (chunk.cast(parse_as) if parse_as else chunk)
            .cast(pa.float64(), safe=False)
            .to_numpy(False)
        )
        at += len(chunk)
    return floats
