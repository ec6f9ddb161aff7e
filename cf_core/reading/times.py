"""A column of times, in any usual form, as seconds since 1970."""

import re
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cf_core.data.arrays import Floats
from cf_core.data.times import DAY, in_seconds, since_1970
from cf_core.reading.cells import CLOCK, as_floats, as_texts, is_numeric

DAY_OR_MONTH = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2\d{2,4}\b")


def as_times(column: Any, dates: str | None) -> list[Floats]:
    """The times, NaN where unknown: one reading, or day first and month first if both fit."""
    if pa.types.is_temporal(column.type) and not pa.types.is_time(column.type):
        return [since_1970(pd.to_datetime(column.to_pandas(), utc=True))]
    if is_numeric(column):
        return [in_seconds(as_floats(column))]
    for kind in (pa.int64(), pa.float64()):  # Whole numbers are ten times quicker to parse.
        with suppress(pa.ArrowException):
            return [in_seconds(as_floats(column, kind))]
    codes, distinct = as_texts(column)
    texts = pd.Series(distinct, dtype="str")
    counted = np.array(pd.to_numeric(texts.str.replace(",", "."), errors="coerce"), dtype=float)
    counted, texts = in_seconds(counted), texts.where(np.isnan(counted), "")
    iso = since_1970(pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True))
    rest = texts[np.isnan(iso) & (texts != "") & ~texts.str.fullmatch(CLOCK.pattern, case=False)]
    readings = []
    for day_first in [dates == "day-first"] if dates else _orders(rest):
        times = np.where(np.isnan(iso), counted, iso)
        times[rest.index] = _written_dates(rest, day_first)
        readings.append(times[codes])
    return readings


def seconds_of_day(column: Any) -> Floats:
    codes, texts = as_texts(column)
    return np.nan_to_num(_written_dates(pd.Series("2000-01-01 " + texts), False) % DAY)[codes]


def _orders(texts: pd.Series) -> list[bool]:
    """The values of `day_first` that these dates allow."""
    found = [match for text in texts if (match := DAY_OR_MONTH.match(text))]
    if any(int(match[3]) > 12 for match in found) or not found:
        return [False]
    if any(int(match[1]) > 12 or match[2] == "." for match in found):
        return [True]
    return [True, False]


def _written_dates(texts: pd.Series, day_first: bool) -> Floats:
    options: dict[str, Any] = {"dayfirst": day_first, "errors": "coerce", "utc": True}
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        times = since_1970(pd.to_datetime(texts, **options))  # Quick: in the first one's format.
        odd = np.isnan(times)
        times[odd] = since_1970(pd.to_datetime(texts[odd], format="mixed", **options))
    return times
