"""Completes a plan from names and firm conventions. Where they leave a choice, it asks.

Each step fills in some fields and leaves stated ones alone, so an answer is obeyed on the next try.
"""

import re
from dataclasses import replace

from cf_core.errors import InputError
from cf_core.reading.plan import MATRICES, Plan
from cf_core.reading.suggest import long, matrix
from cf_core.reading.suggest.columns import STARS, WIDE, Cells, Suggestion
from cf_core.reading.suggest.header import find_header, remarks
from cf_core.reading.suggest.values import with_dates, with_values
from cf_core.reading.table import Table, is_ragged
from cf_core.text import some


def suggest(sheet: Table, stated: Plan, name: str, scaled: bool = True) -> Plan:
    """Raises `AmbiguousInputError` at the first choice."""
    guess = begin(sheet, stated, name)
    guess.ignore("rows", remarks(guess.table))
    if stated.layout in ("long", "baskets") or (not stated.layout and _is_named_long(guess)):
        long.suggest(guess)
    elif stated.layout == "lists" or (not stated.layout and _are_lists(guess)):
        first = guess.columns[0]  # It is the user if it never repeats, and else a basket's item.
        guess.choose("user", [first] * (first.distinct == len(first.cells)))
        guess.settle(layout="lists", kind="implicit")
    elif stated.layout in MATRICES or matrix.is_matrix(guess):
        matrix.suggest(guess)
    else:
        long.suggest(guess)
    plan = with_dates(guess.table, guess.plan)
    return with_values(guess.table, plan, guess.called, scaled)


def begin(sheet: Table, stated: Plan, name: str) -> Suggestion:
    plan = replace(stated, header=find_header(sheet, stated.header, name), **sheet.form)
    guess = Suggestion(sheet.below(plan.header), plan, name)
    if not any(column.cells for column in guess.columns):
        raise InputError(f"{name} has no ratings: there are no rows of data in it.")
    return guess


def _is_named_long(guess: Suggestion) -> bool:
    """A matrix may have a film called Rating or Game, but it is wide and its users never repeat."""
    if len(again := [c.label for c in guess.columns if re.match(r"(?i)rating ?\d$", c.label)]) > 1:
        raise InputError(
            f"Each row holds several items with their ratings ({some(again)}). Put each item, "
            "with its user and its rating, in a row of its own."
        )
    users, items = guess.free("user", "name", "first name"), guess.free("item", "title")
    narrow = len(guess.columns) < WIDE
    signs = narrow + any(not c.unique for c in users) + any(not c.within(STARS) for c in items)
    stated = guess.plan.user_column or guess.plan.item_column or guess.plan.rating_column
    rated = narrow and sum(c.firm for c in guess.free("rating")) == 1
    return bool(stated or rated or (users and items and signs > 1))


def _are_lists(guess: Suggestion) -> bool:
    """Rows of many lengths with no gaps, in which nothing repeats but much is shared."""
    rows = list(zip(*(column.cells for column in guess.columns), strict=True))
    lists = [tuple(filter(None, row)) for row in rows]
    items = Cells([cell for own in lists for cell in own[1:]])
    return (
        is_ragged(map(len, lists))
        and all(row[: len(own)] == own for row, own in zip(rows, lists, strict=True))
        and sum(len(set(own[1:])) for own in lists) >= 0.9 * len(items.cells)
        and items.whole
        and not items.within(STARS)
        and (items.numeric or items.distinct < 0.7 * len(items.cells))
    )
