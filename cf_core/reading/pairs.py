"""A file of pairs: those to predict, or another model's predictions or lists."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cf_core.data.account import NO_COLUMN, Account
from cf_core.data.ratings import Ratings
from cf_core.errors import InputError
from cf_core.reading.following import inherited, open_like, spelled_like, with_earlier_answers
from cf_core.reading.long import from_long
from cf_core.reading.options import Options
from cf_core.reading.roles import Roles
from cf_core.reading.sampling import sample
from cf_core.reading.sources import held, name_of
from cf_core.reading.table import Table
from cf_core.text import some

VALUE_NAMES = {
    "prediction": re.compile(r"(?<![a-z])(pred|estimat|est$|forecast)|hat$", re.IGNORECASE),
    "rank": re.compile(r"rank|position|place", re.IGNORECASE),
}


def read_pairs(source: Any, like: Ratings, values: str | None = None) -> pd.DataFrame:
    """The `user`, the `item` and any `time` of every row, in the file's order.

    With `values`, also the `prediction` or the `rank`; `attrs` then has that column's own `name`.
    """
    source, name = held(source), name_of(source)

    def read(options: Options) -> pd.DataFrame:
        table = open_like(source, options, like)
        samples = sample(table)
        options = replace(options, rating_column=NO_COLUMN, **_as_before(like, table))
        if values:
            column = _column_of(values, Roles(table, samples, options, name))
            options = replace(options, rating_column=column + 1)
        entries = from_long(table, samples, options, name)
        pairs = pd.DataFrame(
            {
                "user": spelled_like(entries.users[1], like.user_ids)[entries.users[0]],
                "item": spelled_like(entries.items[1], like.item_ids)[entries.items[0]],
            }
        )
        blank = (pairs == "").to_numpy()
        if (halves := np.flatnonzero(blank.sum(axis=1) == 1)).size:
            raise InputError(f"Line {table.lines(halves)[0]} of {name} lacks a user or an item.")
        if values:
            pairs[values] = entries.values
            pairs.attrs["name"] = table.label(column)
        if len(entries.times) == 1:
            pairs["time"] = entries.times[0]
        return pairs[~blank.all(axis=1)].reset_index(drop=True)

    return with_earlier_answers(read, Options(), like)


def _as_before(like: Ratings, table: Table) -> dict[str, Any]:
    """Without names, the user comes first, unless `like` had no names either and the item first."""
    earlier = like.account or Account("")
    kept = ("user_column", "item_column", "dates")
    same = {name: value for name, value in inherited(like, table).items() if name in kept}
    roles = earlier.plan.roles
    if not table.names and roles and not any(earlier.columns) and roles["item"] < roles["user"]:
        return {"user_column": 2, "item_column": 1} | same
    return same


def _column_of(values: str, roles: Roles) -> int:
    """Never by position: the true rating often stands before the prediction."""
    table = roles.table
    others = [c for c in range(table.width) if c not in roles.at.values()]
    numeric = [
        c
        for c in others
        if roles.samples[c].numeric
        and roles.signs[c].role not in ("id", "year")
        and (not table.names or table.names[c])
    ]
    for found in (
        [c for c in others if table.label(c).lower() == values],
        [c for c in numeric if VALUE_NAMES[values].search(table.label(c))],
        [c for c in numeric if table.label(c).lower() != "rating"] or numeric,
    ):
        if len(found) == 1:
            return found[0]
    labels = some([table.label(c) for c in range(table.width)], 12)
    raise InputError(
        f"It is not clear which column of {roles.name} holds the {values}: it has {labels}. "
        f"Call that column “{values}”."
    )
