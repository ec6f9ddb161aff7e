"""Reads ratings as people really save them.

source -> bytes (`sources`) -> table (`formats`) -> `header` -> entries (`long`, `wide`) ->
ratings (`meaning`, `cleaning`), with each decision written in an `Account`.
"""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cf_core.data.account import Account
from cf_core.data.ratings import Ratings
from cf_core.errors import InputError, require_choice
from cf_core.parallel import report
from cf_core.reading.catalog import read_catalog
from cf_core.reading.cells import as_texts
from cf_core.reading.cleaning import clean
from cf_core.reading.formats import from_frame, read_table
from cf_core.reading.header import find_header
from cf_core.reading.long import from_long
from cf_core.reading.options import NO_COLUMN, Options
from cf_core.reading.roles import find_roles
from cf_core.reading.sampling import sample
from cf_core.reading.sources import File, name_of, open_source, require_within_limits
from cf_core.reading.table import Table
from cf_core.reading.wide import from_wide, is_wide


def read_ratings(
    source: Any, *, items: Any = None, like: Ratings | None = None, **options: Any
) -> Ratings:
    """Ratings from a path (file, folder or archive), an open file or a DataFrame.

    `items` is a file of titles, and `options` are the fields of `Options`. A test file is read
    `like` its training ratings. The result's `account` says what was decided.
    """
    for name in options:
        require_choice("reading option", name, [field.name for field in fields(Options)])
    chosen, in_memory = Options(**options), isinstance(source, pd.DataFrame)
    account = Account(
        "the DataFrame" if in_memory else name_of(source), chosen.given(), repeatable=not in_memory
    )
    report("Reading", 0.0)
    found, titles = _open(source, chosen)
    account.first_rows = found.first_rows()
    account.notes.append(f"Read as {found.description}.")
    table = find_header(found, chosen, account)
    require_within_limits(account.name, rows=len(table))
    account.columns = [""] * table.margin + [table.label(c) for c in range(len(table.columns))]
    account.has_header = table.names is not None
    if like is not None:
        chosen = Options(**_inherited(like, account) | options)
    samples = sample(table)
    names_columns = chosen.user_column or chosen.item_column or chosen.rating_column
    wide = (
        chosen.layout != "long" if chosen.layout else not names_columns and is_wide(table, samples)
    )
    report("Reading", 0.4)
    entries = (from_wide if wide else from_long)(table, samples, chosen, account)
    report("Reading", 0.7)
    ratings = replace(
        clean(entries, table, chosen, account), catalog=entries.catalog, account=account
    )
    del found, table, entries
    pa.default_memory_pool().release_unused()
    if account.swap:
        account.notes.append(
            f"Read as {ratings.n_users:,} users × {ratings.n_items:,} items: "
            "no name in the file said which is which."
        )
    if items is not None:
        account.items_name = name_of(items)
        ratings = _with_titles(ratings, items, account)
    elif titles is not None:
        try:
            ratings = _with_titles(ratings, titles, account)
        except InputError as error:  # The user did not ask for these titles.
            account.notes.append(f"No titles: {error}")
    return filtered(ratings, chosen)


def filtered(ratings: Ratings, options: Options) -> Ratings:
    """Applies the minimum numbers of ratings per user and per item."""
    if (options.min_per_user or 1) <= 1 and (options.min_per_item or 1) <= 1:
        return ratings
    kept = ratings.at_least(options.min_per_user or 1, options.min_per_item or 1)
    account = ratings.account or Account("ratings")
    note = f"Left out {len(ratings) - len(kept):,} ratings of users and items that have too few."
    return replace(
        kept, account=replace(account, options=options.given(), notes=[*account.notes, note])
    )


def _inherited(train: Ratings, account: Account) -> dict[str, Any]:
    """What was decided for `train`. Its columns carry over unless this file has other names."""
    earlier = train.account or Account("")
    given = earlier.options
    options = {"kind": train.kind, "zeros": "score", "missing": earlier.placeholder or NO_COLUMN}
    options |= {name: given[name] for name in ("zeros", "dates", "scale") if name in given}
    same_width = len(account.columns) == len(earlier.columns)
    if (
        earlier.roles
        and same_width
        and (account.columns == earlier.columns or not account.has_header)
    ):
        roles = ("user", "item", "rating", "time")
        return options | {f"{role}_column": earlier.roles.get(role, NO_COLUMN) for role in roles}
    return options | (
        {"layout": given["layout"]} if "layout" in given and not earlier.roles else {}
    )


def first_rows(source: Any, **options: Any) -> pd.DataFrame:
    """The start of a file as found, for choosing options when it cannot be read as ratings."""
    return _open(source, Options(**options))[0].first_rows()


def read_pairs(source: Any, like: Ratings) -> pd.DataFrame:
    """The `user` and `item` of every row, in the file's order.

    Without names, the user comes first, unless `like` had no names either and the item first.
    """
    account, earlier = Account(name_of(source)), like.account
    table = find_header(_open(source, Options())[0], Options(), account)
    only_ids = Options(rating_column=NO_COLUMN, time_column=NO_COLUMN)
    roles = find_roles(table, sample(table), only_ids, account.name)
    at = roles.columns
    if (
        roles.guessed
        and earlier
        and earlier.swap
        and earlier.roles
        and earlier.roles["item"] < earlier.roles["user"]
    ):
        at = {"user": at["item"], "item": at["user"]}
    coded = {role: as_texts(table.columns[at[role]]) for role in ("user", "item")}
    pairs = pd.DataFrame({role: texts[codes] for role, (codes, texts) in coded.items()})
    blank = (pairs == "").to_numpy()
    if (halves := np.flatnonzero(blank.sum(axis=1) == 1)).size:
        raise InputError(
            f"Line {table.lines(halves)[0]} of {account.name} lacks a user or an item."
        )
    return pairs[~blank.all(axis=1)].reset_index(drop=True)


def _open(source: Any, options: Options) -> tuple[Table, File | None]:
    if isinstance(source, pd.DataFrame):
        return from_frame(source), None
    file, titles = open_source(source)
    return read_table(file, options), titles


def _with_titles(ratings: Ratings, source: Any, account: Account) -> Ratings:
    name = name_of(source)
    catalog = read_catalog(
        _open(source, Options(encoding=account.options.get("encoding")))[0], name, ratings.item_ids
    )
    matched = int(ratings.item_ids.isin(catalog.index).sum())
    if not matched:
        raise InputError(
            f"No id in {name} (such as {catalog.index[0]!r}) is an item of the ratings "
            f"(such as {ratings.item_ids[0]!r})."
        )
    account.notes.append(f"Titles for {matched:,} of {ratings.n_items:,} items from {name}.")
    return replace(ratings, catalog=catalog)
