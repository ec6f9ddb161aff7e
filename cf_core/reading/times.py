"""A column of times, in any usual form, as seconds since 1970."""

import re
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cf_core.data.arrays import Floats
from cf_core.reading.cells import CLOCK, as_floats, as_texts, is_numeric

DAY_OR_MONTH = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2\d{2,4}\b")
DAY = 86400
SERIAL_OF_1970 = 25569  # Spreadsheets count days from the end of 1899.


def as_times(column: Any, dates: str | None) -> list[Floats]:
    """The times, NaN where unknown: one reading, or day first and month first if both fit."""
    if pa.types.is_temporal(column.type) and not pa.types.is_time(column.type):
        return [_seconds(pd.to_datetime(column.to_pandas(), utc=True))]
    if is_numeric(column):
        return [_in_seconds(as_floats(column))]
    for kind in (pa.int64(), pa.float64()):  # Whole numbers are ten times quicker to parse.
        with suppress(pa.ArrowException):
            return [_in_seconds(as_floats(column, kind))]
    codes, distinct = as_texts(column)
    texts = pd.Series(distinct, dtype="str")
    counted = np.array(pd.to_numeric(texts.str.replace(",", "."), errors="coerce"), dtype=float)
    counted, texts = _in_seconds(counted), texts.where(np.isnan(counted), "")
    iso = _seconds(pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True))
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
        times = _seconds(pd.to_datetime(texts, **options))  # Quick: all in the first one's format.
        odd = np.isnan(times)
        times[odd] = _seconds(pd.to_datetime(texts[odd], format="mixed", **options))
    return times


def _seconds(moments: pd.Series) -> Floats:
    return np.array((moments - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds(), dtype=float)


def _in_seconds(numbers: Floats) -> Floats:
    """Told by their size. Small numbers that are no dates give only an order, and stay."""
    known = numbers[:: len(numbers) // 10_000 + 1]
    known = known[known > 0]
    if not len(known):
        return numbers
    lowest, highest = np.quantile(known, [0.01, 0.99], method="nearest")
    for form, scale in {"%Y": 1, "%Y%m%d": 1e4, "%Y%m%d%H%M%S": 1e10}.items():
        if 1900 * scale <= lowest and highest < 2100 * scale:
            codes, distinct = pd.factorize(numbers, use_na_sentinel=False)
            dates = pd.to_datetime(
                pd.Series(distinct).map("{:.0f}".format), format=form, errors="coerce", utc=True
            )
            if dates.notna().mean() > 0.9:
                return _seconds(dates)[codes]
    if lowest >= 20_000 and highest < 60_000:
        return (numbers - SERIAL_OF_1970) * DAY
    while highest > 1e11:  # Milliseconds, or finer; a merged file may have several units.
        numbers, highest = np.where(numbers > 1e11, numbers / 1000, numbers), highest / 1000
    return numbers
