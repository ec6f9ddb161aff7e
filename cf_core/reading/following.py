"""A second file, of test ratings or of pairs, read in the way of the first."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from cf_core.data.account import NO_COLUMN, ROLES, Account, Plan
from cf_core.data.ratings import Ratings
from cf_core.errors import AmbiguousInputError
from cf_core.reading.encoding import UNICODE
from cf_core.reading.formats import open_table
from cf_core.reading.header import find_header
from cf_core.reading.options import Options
from cf_core.reading.sources import name_of
from cf_core.reading.table import Table

T = TypeVar("T")


def with_earlier_answers(read: Callable[[Options], T], options: Options, like: Ratings) -> T:
    """A question that was answered for the first file is not asked again."""
    plan = (like.account or Account("")).plan
    while True:
        try:
            return read(options)
        except AmbiguousInputError as question:
            asked = {name for answer in question.answers.values() for name in answer}
            known = {
                n: plan[n].value
                for n in asked - options.given().keys()
                if plan[n].value and plan[n].evidence == "stated"
            }
            if not known:
                raise
            options = replace(options, **known)


def open_like(source: Any, options: Options, like: Ratings) -> Table:
    """With the first file's encoding and separator where they fit; known ids are no header."""
    stated = like.account.options if like.account else {}
    table = open_table(source, options)[0]
    guessed = Plan(table.decisions)["encoding"]
    if guessed.evidence == "assumed" and guessed.value not in UNICODE and "encoding" in stated:
        options = replace(options, encoding=stated["encoding"])
        table = open_table(source, options)[0]
    if "separator" in stated and not options.separator:
        as_stated = open_table(source, replace(options, separator=stated["separator"]))[0]
        table = as_stated if as_stated.width > 1 else table
    first = set(map(_plain, table.cells(np.array([0]), 10)[0] if len(table) else []))
    if any(cell in like.user_ids for cell in first) and any(
        cell in like.item_ids for cell in first
    ):
        options = replace(options, header=options.header or ("no" if table.width <= 10 else None))
    return find_header(table, options, name_of(source))


def inherited(like: Ratings, table: Table) -> dict[str, Any]:
    """What was decided for `like`. Its columns carry over unless this file has other names."""
    earlier = like.account or Account("")
    given, roles = earlier.options, earlier.plan.roles
    options = {
        "kind": like.kind,
        "zeros": "score",
        "missing": earlier.plan["missing"].value or NO_COLUMN,
    }
    options |= {name: given[name] for name in ("zeros", "dates", "scale") if name in given}
    if not roles:
        return options | {
            name: given[name] for name in ("layout",) if name in given and table.width > 4
        }
    if (
        table.width == len(earlier.columns)
        and tuple(table.names or earlier.columns) == earlier.columns
    ):
        return options | {f"{role}_column": roles.get(role, NO_COLUMN) for role in ROLES}
    names = {role: earlier.columns[number - 1] for role, number in roles.items()}
    return options | {
        f"{role}_column": name
        for role, name in names.items()
        if name and name in (table.names or [])
    }


def spelled_like(ids: pd.Index, known: pd.Index) -> pd.Index:
    """24.0 is user 24, and the other way round, if only that one is known."""
    options = [ids, ids.map(_plain), ids + ".0"]
    return pd.Index(np.select([option.isin(known) for option in options], options, ids), object)


def _plain(text: str) -> str:
    return text.removesuffix(".0")
