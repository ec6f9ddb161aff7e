"""A table with one rating in each row."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cf_core.data.account import Account
from cf_core.data.arrays import Ints, Mask
from cf_core.parallel import each
from cf_core.reading.cells import NOT_RATED, as_numbers, as_texts, as_times, seconds_of_day
from cf_core.reading.entries import Entries
from cf_core.reading.names import role_of
from cf_core.reading.options import Options
from cf_core.reading.roles import find_roles, not_ratings
from cf_core.reading.sampling import Sample
from cf_core.reading.table import Table

NAMELESS = ("guest", "anonymous", "unknown", "0", "-1", *sorted(NOT_RATED - {""}))


def from_long(table: Table, samples: list[Sample], options: Options, account: Account) -> Entries:
    roles = find_roles(table, samples, options, account.name)
    at = dict(sorted(roles.columns.items(), key=lambda role_and_column: role_and_column[1]))
    account.roles = {role: table.margin + column + 1 for role, column in at.items()}
    headings = {str(number): f"{number}: {role}" for role, number in account.roles.items()}
    account.first_rows = account.first_rows.rename(columns=headings)
    named = ", ".join(f"{role} = {table.label(column)}" for role, column in at.items())
    account.notes.append(f"Columns: {named}.")
    if roles.guessed:
        user, item = (str(account.roles[role]) for role in ("user", "item"))
        account.swap = {"user_column": item, "item_column": user}
    readers: dict[str, Callable[[Any], Any]] = {
        "user": as_texts,
        "item": as_texts,
        "rating": as_numbers,
        "time": partial(as_times, dates=options.dates),
        "clock": seconds_of_day,
    }
    present = [role for role in readers if role in at]
    read = dict(
        zip(present, each(lambda r: readers[r](table.columns[at[r]]), present), strict=True)
    )
    entries = Entries(
        read["user"],
        read["item"],
        read.get("rating"),
        times=[t + read["clock"] if "clock" in read else t for t in read.get("time", [])],
        counts=roles.counts,
    )
    user_is_named = "user" in map(role_of, table.names or []) or options.user_column
    no_user_twice = len(entries.users[1]) > len(table) > 1
    if "rating" not in at and not user_is_named and no_user_twice:
        raise not_ratings(account.name, table)
    entries.faults = _long_faults(table, samples, entries, at)
    entries.catalog = _catalog(table, entries.items, at)
    return entries


def _long_faults(
    table: Table, samples: list[Sample], entries: Entries, at: dict[str, int]
) -> dict[str, Mask]:
    faults: dict[str, Any] = {}
    last = len(table.columns) - 1
    while last > max(at.values()) and 2 * len(samples[last].filled) < len(samples[last].cells):
        if table.names and table.names[last]:
            break
        # A separator inside an unquoted title shifts every later field to the right.
        codes, texts = as_texts(table.columns[last])
        faults["too many fields"] = faults.get("too many fields", False) | (texts != "")[codes]
        last -= 1
    (users, user_ids), (items, item_ids) = entries.users, entries.items
    if (nameless := user_ids.str.lower().isin(NAMELESS)).any():
        rows = np.bincount(users, minlength=len(user_ids))
        busiest = rows[~nameless & (user_ids != "")].max(initial=1)
        crowds = nameless & (rows > max(5 * busiest, 50))
        faults["many people under one name, such as Guest"] = crowds[users]
    if table.names and table.names[at["user"]] in user_ids:
        again = (user_ids == table.names[at["user"]])[users]
        faults["the header again"] = again & (item_ids == table.names[at["item"]])[items]
    return faults


def _catalog(table: Table, items: tuple[Ints, pd.Index], at: dict[str, int]) -> pd.DataFrame | None:
    if not at.keys() & {"title", "genres"}:
        return None
    catalog = pd.DataFrame({"title": "", "genres": ""}, index=items[1])
    for role in at.keys() & {"title", "genres"}:
        codes, texts = as_texts(table.columns[at[role]])
        chosen, filled = np.full(len(catalog), len(texts) - 1), (texts != "")[codes]
        chosen[items[0][filled]] = codes[filled]
        # What differs from row to row of one item is a review's headline, not the item's title.
        if np.count_nonzero(chosen[items[0]] == codes) >= 0.8 * np.count_nonzero(filled):
            catalog[role] = texts[chosen]
    return catalog[~catalog.index.duplicated()]
