"""Titles, genres and years from an items file, by a plan of its own."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cf_core.data import Ratings
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.reading import cells
from cf_core.reading.apply import marked
from cf_core.reading.formats import open_table
from cf_core.reading.plan import NONE, Plan
from cf_core.reading.sources import name_of
from cf_core.reading.suggest import begin
from cf_core.reading.table import Table

FACTS = ("title", "genres", "year")
# What each field of the titles' plan is called among the options of the ratings.
OPTIONS = {name: f"items_{name}" for name in ("encoding", "separator", "sheet", "header")}
OPTIONS |= {"item_column": "items_id_column"} | {
    f"{fact}_column": f"{fact}_column" for fact in FACTS
}
# MovieLens 100K's u.item has six fields and then a flag for each of these.
FLAGGED = "Action Adventure Animation Children Comedy Crime Documentary Drama Fantasy Film-Noir"
FLAGGED += " Horror Musical Mystery Romance Sci-Fi Thriller War Western"


def _suggest(sheet: Table, stated: Plan, items: pd.Index, name: str) -> Plan:
    """The ids are in the column that has most of the `items`."""
    guess = begin(sheet, stated, name)
    keys = guess.free("item", "id", "title") + guess.free(None, "name", "other", "user")[:1]
    keys.sort(key=lambda c: -items.isin(cells.texts(guess.table, c.position)[1]).sum())
    guess.choose("item", keys[:1] or guess.columns[:1])
    key = guess.at("item")[0]
    unnamed = [c for c in guess.free(None) if c.worded]
    named = [c for c in guess.free("title", "name", "item") if c.worded and not c.is_id]
    plain = [c for c in named if c.label.lower() in ("title", "name")]
    plain += [c for c in named if c.word in ("title", key.word)]
    if not guess.table.names:  # As in MovieLens
        guess.choose("title", unnamed[:1])
        guess.settle(genres_column="+".join(map(str, range(7, 25))) if sheet.width == 24 else None)
        guess.choose("genres", unnamed[1:] * (len(unnamed) == 2))
    elif named or key.role == "title":
        guess.choose("title", plain[:1] or [c for c in named if c.firm] or named)
    guess.choose("title", unnamed, **{"No titles": {"title_column": NONE}})
    for fact in ("genres", "year"):
        guess.choose(fact, guess.free(fact)[:1])
    return guess.plan


def with_titles(ratings: Ratings, source: Any, stated: Plan) -> Ratings:
    name = name_of(source)
    own = Plan(**{field: stated.options().get(option) for field, option in OPTIONS.items()})
    try:
        sheet = open_table(source, own, of_titles=True)[0]
        plan = _suggest(sheet, own, ratings.item_ids, name)
    except AmbiguousInputError as doubt:
        answers = {
            label: {OPTIONS[field]: value for field, value in options.items()}
            for label, options in doubt.answers.items()
        }
        raise AmbiguousInputError(f"About the titles: {doubt.question}", answers) from None
    table, account = sheet.below(plan.header), ratings.account
    assert account is not None

    def texts(*columns: int) -> pd.Index:
        codes, distinct = cells.texts(table, *columns)
        return distinct[codes]

    ids = texts(*table.find(plan.item_column))
    columns = {fact: table.find(plan.column(fact)) for fact in FACTS}
    if not (columns["title"] or columns["genres"]):
        raise InputError(f"{name} needs a column of item ids and a column of titles.")
    if not (matched := int(ratings.item_ids.isin(ids).sum())):
        raise InputError(
            f"No id in {name} (such as {ids[0]!r}) is an item of the ratings "
            f"(such as {ratings.item_ids[0]!r})."
        )
    facts = {fact: pd.Series(texts(*found), ids) for fact, found in columns.items() if found}
    if len(flags := columns["genres"]) > 1:
        genres = np.array([table.label(c) for c in flags] if table.names else FLAGGED.split())
        rows = np.array([texts(c) == "1" for c in flags]).T
        facts["genres"] = pd.Series(["|".join(genres[: len(row)][row]) for row in rows], ids)
    account = replace(
        account,
        plan=account.plan | {OPTIONS[option]: value for option, value in plan.options().items()},
        titles=marked(sheet, plan),
        remarks=(
            *account.remarks,
            f"Titles for {matched:,} of {ratings.n_items:,} items from {Path(name).name}.",
        ),
    )
    return replace(ratings, catalog=ratings.with_facts(facts).catalog, account=account)
