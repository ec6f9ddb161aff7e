"""A long or a wide table as entries: a user, an item and a value each, none of them checked yet."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cf_core.arrays import Floats, Ints, Mask
from cf_core.parallel import each
from cf_core.reading.account import Account, some
from cf_core.reading.cells import NOT_RATED, as_numbers, as_texts, as_times, numbers
from cf_core.reading.names import first_axis, is_summary, role_of
from cf_core.reading.options import Options
from cf_core.reading.roles import find_roles, not_ratings
from cf_core.reading.shape import Sample
from cf_core.reading.sources import require_within_limits
from cf_core.reading.table import Table


@dataclass(eq=False)
class Entries:
    """`rows` is each entry's row of the table (None: its own position). `times` are the readings
    of the time column that fit. `faults` mark entries that the table's form already rules out.
    """

    users: tuple[Ints, pd.Index]
    items: tuple[Ints, pd.Index]
    values: Floats | None
    rows: Ints | None = None
    times: list[Floats] = field(default_factory=list)
    counts: bool = False
    full_matrix: bool = False
    catalog: pd.DataFrame | None = None
    faults: dict[str, Mask] = field(default_factory=dict)


def from_long(table: Table, samples: list[Sample], options: Options, account: Account) -> Entries:
    roles = find_roles(table, samples, options, account.name)
    at = dict(sorted(roles.columns.items(), key=lambda role_and_column: role_and_column[1]))
    account.roles = {role: table.label(column) for role, column in at.items()}
    numbered_roles = {str(table.margin + column + 1): role for role, column in at.items()}
    account.first_rows = account.first_rows.rename(
        columns={n: f"{n}: {role}" for n, role in numbered_roles.items()}
    )
    account.notes.append(
        "Columns: " + ", ".join(f"{role} = {label}" for role, label in account.roles.items()) + "."
    )
    if roles.guessed:
        numbered = (str(table.margin + at[role] + 1) for role in ("item", "user"))
        account.swap = dict(zip(("user_column", "item_column"), numbered, strict=True))
    readers: dict[str, Callable[[Any], Any]] = {
        "user": as_texts,
        "item": as_texts,
        "rating": as_numbers,
        "time": partial(as_times, dates=options.dates),
    }
    present = [role for role in readers if role in at]
    read = dict(
        zip(present, each(lambda r: readers[r](table.columns[at[r]]), present), strict=True)
    )
    entries = Entries(
        read["user"],
        read["item"],
        read.get("rating"),
        times=read.get("time", []),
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
    if table.names:
        (users, user_ids), (items, item_ids) = entries.users, entries.items
        if table.names[at["user"]] in user_ids:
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
        catalog[role] = texts[chosen]
    return catalog[~catalog.index.duplicated()]


def from_wide(table: Table, samples: list[Sample], options: Options, account: Account) -> Entries:
    names = table.names or [""] * len(samples)
    label_column = _label_column(table, samples)
    skipped = [
        c
        for c, column in enumerate(samples)
        if c != label_column and (is_summary(names[c]) or column.worded or column.timelike)
    ]
    columns = [c for c in range(len(samples)) if c != label_column and c not in skipped]
    if not columns:
        raise not_ratings(account.name, table)
    cells = [table.columns[c] for c in columns]
    if len({column.type for column in cells}) > 1:
        cells = [column.cast(pa.string()) for column in cells]
    codes, texts = as_texts(
        pa.chunked_array([part for c in cells for part in getattr(c, "chunks", [c])])
    )
    codes, values = codes.reshape(len(columns), len(table)), numbers(texts.tolist())
    filled = ~texts.str.lower().isin(NOT_RATED)[codes]
    if label_column is None and _counts_its_row(values[codes[0]], values, codes[1:], filled[1:]):
        account.notes.append("The first column counts each row's ratings, so it is not a rating.")
        columns, codes, filled = columns[1:], codes[1:], filled[1:]
    row_ids: tuple[Ints, pd.Index]
    if label_column is None:
        row_ids = (
            np.arange(len(table)),
            pd.Index(np.cumsum(filled.any(axis=0)).astype(str), dtype=object),
        )
    else:
        row_ids = as_texts(table.columns[label_column])
    summaries = np.array([is_summary(label) for label in row_ids[1]])[row_ids[0]]
    ignored = [table.label(c) for c in skipped] + row_ids[1][row_ids[0][summaries]].tolist()
    if ignored:
        account.notes.append(f"Not ratings, so left out: {some(ignored)}.")
    filled[:, summaries] = False
    require_within_limits(account.name, rows=int(filled.sum()))
    rows, places = np.nonzero(filled.T)
    labels = [names[c] if table.names else str(n + 1) for n, c in enumerate(columns)]
    down, across = (row_ids[0][rows], row_ids[1]), (places, pd.Index(labels, dtype=object))
    named_axis = None if label_column is None else first_axis(names[label_column])
    layout = options.layout or f"{named_axis or 'user'}s-in-rows"
    account.notes.append(f"Layout: a matrix with {layout.replace('-in-', ' in the ')}.")
    if not named_axis:
        account.swap = {"layout": "items-in-rows" if layout == "users-in-rows" else "users-in-rows"}
    users, items = (down, across) if layout == "users-in-rows" else (across, down)
    full = bool(filled[np.ix_(filled.any(axis=1), filled.any(axis=0))].all())
    return Entries(users, items, values[codes[places, rows]], rows, full_matrix=full)


def _label_column(table: Table, samples: list[Sample]) -> int | None:
    """The column that names the rows. A form's export has a timestamp before it."""
    named = [
        c for c, name in enumerate(table.names or []) if first_axis(name) and samples[c].unique
    ]
    named = [c for c in named if c == 0 or not samples[c].within(10)]
    if named and samples[0].within(10):
        return named[0]
    column = int(samples[0].timelike and not samples[0].numeric and len(samples) > 2)
    first = samples[column]
    if not first.within(np.inf):
        return column
    if table.names and (
        first_axis(table.names[column]) or role_of(table.names[column]) in ("id", "other")
    ):
        return column
    if table.names and not table.names[column]:
        return column
    others = np.concatenate([other.numbers for other in samples[column + 1 :]] or [np.empty(0)])
    in_order = len(first.numbers) > 3 and (np.diff(first.numbers) > 0).all()
    off_scale = first.numbers.max(initial=0) > others.max(initial=0)
    distinct = len(set(first.filled)) == len(first.cells)
    return column if first.whole and distinct and (in_order or off_scale) else None


def _counts_its_row(first: Floats, values: Floats, codes: Ints, filled: Mask) -> bool:
    """As in Jester, where the commonest value stands for "not rated"."""
    if len(codes) < 2:
        return False
    commonest = values[np.bincount(codes.ravel()).argmax()]
    rated = filled & (values != commonest)[codes]
    known = np.isfinite(first)
    return any(
        np.mean(first[known] == m.sum(axis=0)[known]) > 0.95 for m in (rated, filled) if known.any()
    )
