"""Times are seconds since 1970, or else small numbers that give only an order."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from cf_core.data.sparse import Floats, Mask
from cf_core.errors import InputError

DAY = 86400
SERIAL_OF_1970 = 25569  # Spreadsheets count days from the end of 1899.


def are_dates(times: Floats | None) -> bool:
    some = np.empty(0) if times is None else times[:: len(times) // 1000 + 1]
    return bool(((some > 1e7) & (some < 1e11)).any())


def moment_in_words(earlier: Floats, later: Floats) -> str:
    """The last of the `earlier` times, no finer than it takes to part it from the `later` ones."""
    last, following = float(np.nanmax(earlier)), float(np.nanmin(later))
    if not are_dates(np.array([last])):
        return f"time {last:.12g}"
    moment = pd.Timestamp(last, unit="s")
    hour = f" at {moment:%H:%M}" if last // DAY == following // DAY and last % DAY else ""
    return f"{moment.day} {moment.month_name()} {moment.year}{hour}"


def periods(times: Floats, count: int = 5) -> dict[str, Mask]:
    """Spans of time that hold about as many each, named by their starts, as roundly as will do."""
    known = times[np.isfinite(times)]
    if not len(known):
        return {}
    starts = np.unique(np.quantile(known, np.arange(count) / count, method="lower"))
    labels = [f"{start:.10g}" for start in starts]
    for form in ("%b %Y", "%d %b %Y", "%d %b %Y, %H:%M:%S") if are_dates(starts) else ():
        labels = list(pd.to_datetime(starts, unit="s").strftime(form).str.lstrip("0"))
        if len(set(labels)) == len(labels):
            break
    spans = zip(labels, starts, [*starts[1:], np.inf], strict=True)
    return {f"From {label}": (times >= start) & (times < end) for label, start, end in spans}


def times_like(given: Any, known: Floats | None) -> Floats:
    """One time or many, as numbers, dates or ISO text, on the clock of the `known` times."""
    column = pd.Series(given if pd.api.types.is_list_like(given) else [given]).infer_objects()
    if not pd.api.types.is_datetime64_any_dtype(column):
        with suppress(ValueError, TypeError):
            column = pd.to_numeric(column)
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
        return in_seconds(numbers) if are_dates(known) else numbers
    try:
        return since_1970(pd.to_datetime(column, format="ISO8601", utc=True))
    except ValueError, TypeError:
        raise InputError(
            "Times must be seconds since 1970, dates, or text such as 2024-03-01 18:30."
        ) from None


def since_1970(moments: pd.Series) -> Floats:
    return np.array((moments - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds(), dtype=float)


def in_seconds(numbers: Floats) -> Floats:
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
                return since_1970(dates)[codes]
    if lowest >= 20_000 and highest < 60_000:
        return (numbers - SERIAL_OF_1970) * DAY
    while highest > 1e11:  # Milliseconds, or finer; a merged file may have several units.
        numbers = np.where(numbers > 1e11, numbers / 1000, numbers)
        highest = highest / 1000
    return numbers
