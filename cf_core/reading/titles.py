"""Titles, genres and years from an items file, by a plan of its own."""

from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cf_core.data import Ratings
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.reading.apply import account_of, marked, noting
from cf_core.reading.formats import open_table
from cf_core.reading.plan import FACTS, NONE, Plan
from cf_core.reading.sources import name_of
from cf_core.reading.suggest import begin
from cf_core.reading.table import Table

# What each field of the titles' plan is called among the options of the ratings.
OPTIONS = {
    "encoding": "items_encoding",
    "separator": "items_separator",
    "sheet": "items_sheet",
    "header": "items_header",
    "item_column": "items_id_column",
    "title_column": "title_column",
    "genres_column": "genres_column",
    "year_column": "year_column",
}
# MovieLens 100K's u.item has six fields and then a flag for each of these.
FLAGGED = """
    Action Adventure Animation Children Comedy Crime Documentary Drama Fantasy Film-Noir Horror
    Musical Mystery Romance Sci-Fi Thriller War Western
"""


def _suggest(sheet: Table, stated: Plan, items: pd.Index, name: str) -> Plan:
    """The ids are in the column that has most of the `items`."""
    guess = begin(sheet, stated, name)
    keys = guess.free("item", "id", "title") + guess.free(None, "name", "other", "user")[:1]
    keys.sort(key=lambda c: -items.isin(guess.texts(c).texts).sum())
    guess.choose("item", keys[:1] or guess.columns[:1])
    key = guess.at("item")[0]
    unnamed = [c for c in guess.free(None) if c.worded]
    named = [c for c in guess.free("title", "name", "item") if c.worded and not c.is_id]
    plain = [c for c in named if c.label.lower() in ("title", "name")]
    plain += [c for c in named if c.word in ("title", key.word)]
    if not guess.table.names:  # As in MovieLens
        guess.choose("title", unnamed[:1])
        if sheet.width == 24:
            guess.settle(genres_column="+".join(map(str, range(7, 25))))
        guess.choose("genres", unnamed[1:] if len(unnamed) == 2 else [])
    elif named or key.role == "title":
        guess.choose("title", plain[:1] or [c for c in named if c.firm] or named)
    guess.choose("title", unnamed, **{"No titles": {"title_column": NONE}})
    for fact in ("genres", "year"):
        guess.choose(fact, guess.free(fact)[:1])
    return guess.plan


def with_titles(ratings: Ratings, source: Any, stated: Plan) -> Ratings:
    name = name_of(source)
    own = Plan(**{field: getattr(stated, option) for field, option in OPTIONS.items()})
    try:
        sheet = open_table(source, own, of_titles=True)[0]
        plan = _suggest(sheet, own, ratings.item_ids, name)
    except AmbiguousInputError as doubt:
        answers = {label: _renamed(options) for label, options in doubt.answers.items()}
        raise AmbiguousInputError(f"About the titles: {doubt.question}", answers) from None
    table = sheet.below(plan.header)
    ids = table.texts(*table.find(plan.item_column)).decoded()
    facts = {
        fact: pd.Series(table.texts(*columns).decoded(), ids)
        for fact in FACTS
        if (columns := table.find(plan.column(fact)))
    }
    if "title" not in facts and "genres" not in facts:
        raise InputError(f"{name} needs a column of item ids and a column of titles.")
    if not (matched := ratings.item_ids.isin(ids).sum()):
        raise InputError(
            f"No id in {name} (such as {ids[0]!r}) is an item of the ratings "
            f"(such as {ratings.item_ids[0]!r})."
        )
    if len(flags := table.find(plan.genres_column)) > 1:
        genres = list(map(table.label, flags)) if table.names else FLAGGED.split()
        rows = np.transpose([table.texts(c).equals("1") for c in flags])
        facts["genres"] = pd.Series(["|".join(compress(genres, row)) for row in rows], ids)
    return noting(
        replace(ratings, catalog=ratings.with_facts(facts).catalog),
        f"Titles for {matched:,} of {ratings.n_items:,} items from {Path(name).name}.",
        plan=account_of(ratings).plan | _renamed(plan.options()),
        titles=marked(sheet, plan),
    )


def _renamed(options: dict[str, Any]) -> dict[str, Any]:
    return {OPTIONS[field]: value for field, value in options.items()}
