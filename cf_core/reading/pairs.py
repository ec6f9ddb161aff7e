"""A second file, read by the plan of the first: test ratings, pairs, predictions or lists."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cf_core.data import Ratings
from cf_core.data.account import Account
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.reading import cells
from cf_core.reading.apply import ROLES, entries
from cf_core.reading.formats import open_table
from cf_core.reading.plan import MATRICES, NONE, Plan
from cf_core.reading.sources import held, name_of
from cf_core.reading.suggest import begin, suggest
from cf_core.reading.suggest.columns import Suggestion
from cf_core.reading.table import Table
from cf_core.text import some

VALUE_NAMES = {
    "prediction": re.compile(r"(?<![a-z])(pred|estimat|est$|forecast)|hat$", re.IGNORECASE),
    "rank": re.compile(r"rank|position|place", re.IGNORECASE),
}


def open_like(source: Any, stated: Plan, like: Ratings) -> tuple[Table, Plan]:
    """With what was decided for `like`. Its columns carry over unless this file has other names."""
    earlier = like.account or Account("")
    before, names = earlier.plan, earlier.sheet.names
    try:
        sheet = open_table(source, stated)[0]
    except AmbiguousInputError:
        sheet = open_table(
            source, stated.otherwise(encoding=before.get("encoding"), sheet=before.get("sheet"))
        )[0]
    stated = stated.otherwise(sheet=sheet.form.get("sheet"))
    if sheet.form.get("encoding", "utf").startswith("utf"):
        stated = stated.otherwise(encoding=sheet.form.get("encoding"))
    if given := {n: before[n] for n in {"encoding", "separator"} & earlier.options.keys()}:
        with suppress(InputError):
            tried = open_table(source, stated.otherwise(**given))[0]
            sheet = tried if tried.width > 1 else sheet
    first = sheet.cells(np.arange(1), 10)[0] if len(sheet) else []
    if (
        all(any(cell in like.ids(side) for cell in first) for side in ("user", "item"))
        and sheet.width < 10
    ):
        stated = stated.otherwise(header="no")
    table = begin(sheet, stated, name_of(source)).table
    plan = stated.otherwise(**{name: before.get(name) for name in ("zeros", "missing", "dates")})
    plan = plan.otherwise(kind=like.kind, scale=earlier.options.get("scale"))
    if before.get("layout") in MATRICES:
        return sheet, plan.otherwise(layout=before["layout"] if table.width > 4 else None)
    same = table.width == len(names) and tuple(table.names or names) == names
    for role in ROLES[:4] if before.get("layout") == "long" else ():
        own = [c for c, its in earlier.sheet.columns.items() if its == role]
        if same or (role in ROLES[:2] and not (table.names or any(names)) and max(own) <= 2):
            plan = plan.otherwise(**{f"{role}_column": "+".join(map(str, own)) or NONE})
        elif own and all(names[c - 1] and names[c - 1] in (table.names or ()) for c in own):
            plan = plan.otherwise(**{f"{role}_column": "+".join(names[c - 1] for c in own)})
    return sheet, plan


def read_pairs(source: Any, like: Ratings, values: str | None = None) -> pd.DataFrame:
    """The `user`, the `item` and any `time` of every row, in the file's order.

    With `values`, also the `prediction` or the `rank`; `attrs` then has that column's own `name`.
    """
    source, name = held(source), name_of(source)
    try:
        sheet, plan = open_like(source, Plan(), like)
        plan = replace(plan, layout="long", rating_column=NONE, kind=None, ignore_rows=NONE)
        plan = suggest(sheet, plan.otherwise(fill_down=NONE), name)
    except AmbiguousInputError as doubt:
        raise InputError(
            f"{name} is unclear. {doubt.plain} Save it in UTF-8, with the columns user and item, "
            "and any dates as 2024-03-01."
        ) from None
    table = sheet.below(plan.header)
    found = entries(table, plan)
    pairs = pd.DataFrame(
        {"user": found.users[1][found.users[0]], "item": found.items[1][found.items[0]]}
    )
    blank = (pairs == "").to_numpy()
    if (halves := np.flatnonzero(blank.sum(axis=1) == 1)).size:
        raise InputError(f"Line {table.lines(halves)[0]} of {name} lacks a user or an item.")
    if values:
        column = _column_of(values, Suggestion(table, plan, name))
        pairs[values], pairs.attrs["name"] = cells.numbers(table, column), table.label(column)
    if table.find(plan.time_column):
        pairs["time"] = cells.times(table, plan.time_column, plan.dates)
    return pairs[~blank.all(axis=1)].reset_index(drop=True)


def _column_of(values: str, guess: Suggestion) -> int:
    """Never by position: the true rating often stands before the prediction."""
    table, others = guess.table, guess.free(None, "rating", "count", "other", "item")
    numeric = [c for c in others if c.numeric and (c.label or not table.names)]
    for found in (
        [c for c in others if c.label.lower() == values],
        [c for c in numeric if VALUE_NAMES[values].search(c.label)],
        [c for c in numeric if c.label.lower() != "rating"] or numeric,
    ):
        if len(found) == 1:
            return found[0].position
    labels = some([table.label(c) for c in range(table.width)], 12)
    raise InputError(
        f"It is not clear which column of {guess.name} holds the {values}: it has {labels}. "
        f"Call that column “{values}”."
    )
