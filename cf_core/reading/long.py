"""A table with one rating in each row."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cf_core.data.account import Decision
from cf_core.data.arrays import Mask
from cf_core.parallel import each
from cf_core.reading.cells import NOT_RATED, Coded, as_numbers, as_texts, joined
from cf_core.reading.entries import CROWD, Entries
from cf_core.reading.meaning import unreadable
from cf_core.reading.names import is_summary
from cf_core.reading.options import Options
from cf_core.reading.roles import SIDES, Roles, find_column
from cf_core.reading.sampling import Sample
from cf_core.reading.table import Table
from cf_core.reading.times import as_times, seconds_of_day
from cf_core.text import some

MOST_TYPED = 2000  # A file with more ids than this comes from a program, and has no subtotals.
NAMELESS = ("guest", "anonymous", "unknown", "0", "-1", *sorted(NOT_RATED - {""}))


def from_long(table: Table, samples: list[Sample], options: Options, name: str) -> Entries:
    roles = Roles(table, samples, options, name)
    at, decisions = roles.at, roles.decisions()
    clocks = [c for c in roles.free("time") if samples[c].clocklike]
    if clocks and "time" in at and samples[at["time"]].dated:
        at["clock"] = clocks[0]
    if roles.signs[at["user"]].role == "first name" and roles.free("last name"):
        at["last name"] = roles.free("last name")[0]
    readers: dict[str, Callable[[Any], Any]] = {
        "rating": as_numbers,
        "time": partial(as_times, dates=options.dates),
        "clock": seconds_of_day,
    }
    read = dict(
        zip(at, each(lambda r: readers.get(r, as_texts)(table.column(at[r])), at), strict=True)
    )
    if "last name" in read:
        read["user"] = joined(read["user"], read["last name"])
    for side in SIDES:
        if (filled := _filled_down(read[side])) is not None:
            read[side] = filled
            note = f"A blank {side} was taken to be the one above it, as in merged cells."
            decisions.append(Decision("oddity", side, "assumed", note))
    if "rating" in at:
        decisions += unreadable(samples[at["rating"]])
    sign = roles.signs[at["rating"]].role if "rating" in at else None
    entries = Entries(
        users=read["user"],
        items=read["item"],
        values=read.get("rating"),
        times=[t + read["clock"] if "clock" in read else t for t in read.get("time", [])],
        values_named=sign if sign in ("rating", "count") else None,
    )
    faults = _faults(table, samples, entries, at)
    facts = _facts(roles, entries, options)
    words = {"rating": "count"} if sign == "count" else {}
    named = ", ".join(
        f"{words.get(role, role)} = {table.label(at[role])}"
        for role in sorted(at, key=at.__getitem__)
    )
    ignored = [table.label(c) for c, s in enumerate(samples) if s.filled and c not in at.values()]
    note = f"Columns: {named}. Ignored: {some(ignored, 12)}." if ignored else f"Columns: {named}."
    decisions.insert(0, Decision("layout", "long", "stated" if options.layout else "named", note))
    return replace(entries, faults=faults, facts=facts, decisions=tuple(decisions))


def _filled_down(ids: Coded) -> Coded | None:
    """Where each id is written once, at the top of its rows."""
    codes, texts = ids
    if not (texts == "")[codes[:500]].any():
        return None
    written = np.flatnonzero((texts != "")[codes])
    once_each = len(written) > 1 and written[0] == 0 and len(set(codes[written])) == len(written)
    if not once_each or len(written) > 0.6 * len(codes) or np.median(np.diff(written)) < 2:
        return None
    return np.repeat(codes[written], np.diff(written, append=len(codes))), texts


def _faults(
    table: Table, samples: list[Sample], entries: Entries, at: dict[str, int]
) -> dict[str, Mask]:
    faults: dict[str, Any] = {}
    last = table.width - 1
    while last > max(at.values()) and 2 * len(samples[last].filled) < len(samples[last].cells):
        if table.names and table.names[last]:
            break
        # A separator inside an unquoted title shifts every later field to the right.
        codes, texts = as_texts(table.column(last))
        faults["too many fields"] = faults.get("too many fields", False) | (texts != "")[codes]
        last -= 1
    (users, user_ids), (items, item_ids) = entries.users, entries.items
    if (nameless := user_ids.str.lower().isin(NAMELESS)).any():
        rows = np.bincount(users, minlength=len(user_ids))
        busiest = rows[~nameless & (user_ids != "")].max(initial=1)
        crowds = nameless & (rows > max(5 * busiest, 50))
        faults[CROWD] = crowds[users]
    totals = _summaries(entries.users, entries.items) | _summaries(entries.items, entries.users)
    if totals.any():
        faults["a total or an average"] = totals
    if table.names and table.names[at["user"]] in user_ids:
        again = (user_ids == table.names[at["user"]])[users]
        faults["the header again"] = again & (item_ids == table.names[at["item"]])[items]
    return faults


def _summaries(ids: Coded, others: Coded) -> Mask:
    """The rows of an id such as Subtotal, if there is one for nearly all of the others."""
    codes, texts = ids
    found = np.zeros(len(codes), dtype=bool)
    for code in np.flatnonzero(texts.map(is_summary)) if len(texts) <= MOST_TYPED else ():
        rows = codes == code
        if len(set(others[0][rows])) >= max(0.8 * len(set(others[0])), 3):
            found |= rows
    return found


def _facts(roles: Roles, entries: Entries, options: Options) -> dict[str, pd.Series]:
    """Names beside ids, genres and years: columns that stay the same for an item, or a user."""
    samples, facts = roles.samples, {}
    titles = [c for c in roles.free("title", "item", "name") if not samples[c].numeric]
    if options.title_column:
        titles = [find_column(roles.table, options.title_column, "title")]
    wanted = {
        "title": (entries.items, sorted(titles, key=lambda c: roles.signs[c].title_rank)),
        "genres": (entries.items, roles.free("genres")),
        "year": (entries.items, roles.free("year")),
        "user name": (
            entries.users,
            [c for c in roles.free("user", "name", "first name") if samples[c].wordy],
        ),
    }
    for fact, ((owners, ids), columns) in wanted.items():
        for column in (c for c in columns if c not in roles.at.values()):
            codes, texts = as_texts(roles.table.column(column))
            chosen = np.full(len(ids), len(texts) - 1)
            filled = (texts != "")[codes]
            chosen[owners[filled]] = codes[filled]
            # What differs from row to row of one item is a review's headline, not the item's title.
            if np.count_nonzero(chosen[owners] == codes) >= 0.8 * np.count_nonzero(filled):
                facts[fact], roles.at[fact] = pd.Series(texts[chosen], ids), column
                break
    return facts
