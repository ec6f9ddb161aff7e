"""Reads ratings as people really save them, or asks.

source -> table (`formats`) -> `header` -> `layout` -> entries (`long`, `matrix`) -> `meaning` ->
ratings (`cleaning`) -> `checks`. Each step returns its decisions, which make up the `Plan`.
"""

from dataclasses import fields, replace
from typing import Any

import pandas as pd
import pyarrow as pa
from scipy import sparse

from cf_core.data.account import Account, Decision, Plan
from cf_core.data.ratings import Ratings
from cf_core.errors import AmbiguousInputError, InputError, require_choice
from cf_core.parallel import report
from cf_core.reading.baskets import with_baskets_split
from cf_core.reading.catalog import read_catalog
from cf_core.reading.checks import check
from cf_core.reading.cleaning import clean
from cf_core.reading.following import inherited, open_like, spelled_like, with_earlier_answers
from cf_core.reading.formats import in_memory, open_table
from cf_core.reading.header import find_header
from cf_core.reading.layout import find_layout
from cf_core.reading.long import from_long
from cf_core.reading.marks import ticks
from cf_core.reading.matrix import from_lists, from_matrix
from cf_core.reading.options import Options
from cf_core.reading.sampling import sample
from cf_core.reading.sources import held, name_of, require_within_limits
from cf_core.text import counted

READERS = {"long": from_long, "matrix": from_matrix, "lists": from_lists}


def read_ratings(
    source: Any, *, items: Any = None, like: Ratings | None = None, **options: Any
) -> Ratings:
    """Ratings from a path (file, folder or archive), an open file, a DataFrame or a matrix.

    `items` is a file of titles, and `options` are the fields of `Options`. A test file is read
    `like` its training ratings. The result's `account` says what was decided.
    """
    for name in options:
        require_choice("reading option", name, [field.name for field in fields(Options)])
    source, stated = held(source), Options(**options)
    if like is None:
        ratings = _read(source, items, None, stated)
    else:
        ratings = with_earlier_answers(
            lambda given: _read(source, items, like, given), stated, like
        )
    pa.default_memory_pool().release_unused()
    return filtered(ratings, stated)


def filtered(ratings: Ratings, options: Options) -> Ratings:
    """Applies the minimum numbers of ratings per user and per item."""
    least = options.min_per_user or 1, options.min_per_item or 1
    if max(least) <= 1:
        return ratings
    kept = ratings.at_least(*least)
    account = ratings.account or Account("ratings")
    dropped = counted(len(ratings) - len(kept), ratings.noun)
    note = f"Left out {dropped} of users and items that have too few."
    plan = Plan((*account.plan.decisions, Decision("minimums", least, "stated", note)))
    return replace(
        kept, account=replace(account, options=account.options | options.given(), plan=plan)
    )


def _read(source: Any, items: Any, like: Ratings | None, stated: Options) -> Ratings:
    name, options, titles = name_of(source), stated, None
    report("Reading", 0.0)
    if like is None:
        found, titles = open_table(source, options)
        table = find_header(found, options, name)
        first_rows = found.first_rows()
        del found
    else:
        table, first_rows = open_like(source, options, like), pd.DataFrame()
        options = Options(**inherited(like, table) | stated.given())
    require_within_limits(name, rows=len(table))
    samples = sample(table)
    if ones := ticks(table, samples, options, name):
        table, samples = ones, sample(ones)
    for_rows = replace(options, title_column=None) if items is not None or titles else options
    if sparse.issparse(source):  # It has been turned the right way, and listed entry by entry.
        for_rows = replace(for_rows, layout="long")
    report("Reading", 0.4)
    entries = READERS[find_layout(table, samples, for_rows)](table, samples, for_rows, name)
    entries = with_baskets_split(entries)
    if like is not None:
        users, things = entries.users, entries.items
        entries = replace(
            entries,
            users=(users[0], spelled_like(users[1], like.user_ids)),
            items=(things[0], spelled_like(things[1], like.item_ids)),
        )
    report("Reading", 0.7)
    ratings, decisions, skipped, repeated = clean(entries, table, options, name)
    facts, given = entries.facts, stated.given()
    if items is not None or titles is not None:
        try:
            more, decision = read_catalog(
                titles if items is None else items, ratings.item_ids, options
            )
            facts |= more
        except InputError as error:
            if items is not None or isinstance(error, AmbiguousInputError):
                raise
            # Nobody asked for these titles, so they must not stop the reading.
            decision = Decision("titles", {}, "assumed", f"No titles: {error}")
        decisions.append(decision)
    account = Account(
        name=name,
        options=given if items is None else given | {"items": name_of(items)},
        plan=Plan((*table.decisions, *entries.decisions, *decisions)),
        columns=tuple(table.names or [""] * table.width),
        first_rows=first_rows,
        skipped=skipped,
        repeated=repeated,
        repeatable=not in_memory(source),
    )
    ratings = replace(ratings.with_facts(facts), account=account)
    if like is None:
        check(ratings, account)
    return ratings
