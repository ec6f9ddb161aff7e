"""Ids are text: how other values become ids, how ids sort, and how they are looked up."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from cf_core.data.sparse import Ints

WHOLE_NUMBER = re.compile(r"-?\d{1,99}(\.0+)?")


def as_id(value: object) -> str:
    """`1`, `1.0` and `" 1"` name the same user; `"01"` and `"1.0"` name others."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return tidy(str(value))


def tidy(text: str) -> str:
    """Without the padding and the differences in encoding that nobody can see."""
    if text.isascii():
        return text.strip(" \t\r\n\0")
    return unicodedata.normalize("NFC", text).strip().strip("\0\u200b\ufeff ")


def encode(values: Any) -> tuple[Ints, pd.Index]:
    """A code for each value, and the id that each code stands for. Ids may repeat."""
    if not pd.api.types.is_list_like(values):
        values = [values]
    if isinstance(values, pd.Categorical) and not values.isna().any():
        return values.codes, encode(values.categories)[1]
    if not isinstance(values, np.ndarray | pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        values = np.array(list(values), dtype=object)
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    names = [tidy(v) if type(v) is str else as_id(v) for v in distinct.tolist()]
    return codes, pd.Index(names, dtype=object)


def locate(values: Any, known: pd.Index) -> Ints:
    """The position of each value among the `known` ids, or -1."""
    codes, ids = encode(values)
    return known.get_indexer(ids)[codes]


def in_id_order(codes: Ints, ids: pd.Index) -> tuple[Ints, pd.Index]:
    """Renumbers codes so that they follow the sorted ids, each id in use appearing once.

    Ids sort as numbers when all are whole numbers, else as text.
    """
    used = np.zeros(len(ids), dtype=bool)
    used[codes] = True
    ordered = sorted(set(ids[used].tolist()))
    if all(map(str.isdecimal, ordered)) and max(map(len, ordered)) < 100:
        ordered.sort(key=int)
    elif all(map(WHOLE_NUMBER.fullmatch, ordered)):
        ordered.sort(key=lambda name: int(name.partition(".")[0]))
    index = pd.Index(ordered, dtype=object)
    return index.get_indexer(ids).astype(np.int32)[codes], index
