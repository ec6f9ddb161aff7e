"""A matrix's labels, which way it lies, and the lines that hold no ratings."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from cf_core.data import Side, other_side
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.reading.apply import QUESTION, entries, free_columns, shared_question
from cf_core.reading.cells import TICKS, is_fact, is_summary, role_of, side_of
from cf_core.reading.plan import MATRICES, Plan
from cf_core.reading.suggest.columns import (
    DATE,
    PERCENT,
    PLACEHOLDERS,
    STARS,
    WIDE,
    Cells,
    Suggestion,
    not_ratings,
)
from cf_core.text import some


def is_matrix(guess: Suggestion) -> bool:
    label = _label(guess.columns)
    rated = _rated(guess.columns, label)
    words = [c for c in guess.columns if c.worded and c not in label + rated]
    grades = list(dict.fromkeys(cell for c in words for cell in c.filled))
    if len(words) >= max(3, 0.7 * (len(guess.columns) - 2)) and len(grades) <= WIDE:
        raise InputError(
            f"The ratings in {guess.name} are words ({some(grades, WIDE)}), whose order and "
            "distances only you know. Replace each by its number."
        )
    gaps = sum(c.gappy or 99 in c.numbers for c in rated)
    tops = [c.numbers.max(initial=0) for c in rated]
    if len(rated) < 2 or (len(rated) < WIDE and not gaps and max(tops) > max(STARS, 3 * min(tops))):
        return False  # Full columns on different scales are ids beside a rating.
    ids = sum(c.varied and c.distinct > 2 for c in words)
    if ids > 1 and (not label or guess.free("rating")):
        return False
    if not label:
        return len(rated) >= WIDE or gaps > 1 or (len(rated) > 3 and not words)
    marked = guess.table.names or gaps or label[0].worded
    return len(rated) > 3 or bool(marked and not ids and max(tops) <= PERCENT)


def suggest(guess: Suggestion) -> None:
    table, columns = guess.table, guess.columns
    stated = [columns[c] for c in table.find(guess.plan.label_column)]
    label = _label(columns) if guess.plan.label_column is None else stated
    if not (rated := _rated(columns, label)):
        raise not_ratings(guess.name, "it has no columns of numbers")
    values = Cells([cell for column in rated for cell in column.cells])
    fillers = [
        v for v in (*PLACEHOLDERS, 0) if 10 * (values.numbers == v).sum() > len(values.cells)
    ]
    # Jester's form: no header, 99 for "not rated", and first the number of jokes rated.
    jester = not table.names and 99 in fillers and not values.whole
    if jester and not label and rated[0].whole:
        rated = rated[1:]
    side = _side(label, rated) or ("user" if jester or table.from_python else None)
    if side:
        guess.settle(layout=f"{side}s-in-rows")
    if not guess.plan.layout:
        answers = {f"{layout[:5].title()} in the rows": {"layout": layout} for layout in MATRICES}
        if (guess.free("rating") or not (label or table.names)) and len(columns) < 50:
            answers["One rating a row"] = {"layout": "long"}
        raise AmbiguousInputError("Are the matrix's rows the users or the items?", answers)
    side = "user" if guess.plan.layout == "users-in-rows" else "item"
    guess.choose(side, label)
    used = set(rated + guess.at(side))
    guess.ignore("columns", [c.position + 1 for c in columns if c not in used])
    if "" in values.cells and 2 * sum(map(_is_ticked, rated)) > len(rated):
        guess.settle(kind="implicit")
    for (corner,) in replace(table, skip=0).cells(np.arange(table.skip), 1):  # Of a pivot table
        how, _, what = corner.lower().partition(" of ")
        if how == "count" or (how == "sum" and role_of(what) == "count"):
            guess.called = "count"
    _lines(guess, fillers[0] if fillers else None)


def _label(columns: list[Cells]) -> list[Cells]:
    """The column that tells the rows apart, if any: by its name, as text, or as first numbers."""
    first, *rest = [c for c in columns if c.filled and not c.mostly(DATE)] or columns
    apart = [c for c in [first, *rest] if c.distinct > 0.6 * len(c.cells)]
    named = [c for c in apart if side_of(c.label) or c.role == "name"]
    if side_of(first.label) and first.worded and len(columns) > 3:
        return [first]
    found = [c for c in named if c is first or not c.within(STARS)]
    found += [c for c in apart if c.worded and not c.gappy]
    highest = max((c.numbers.max(initial=0) for c in rest), default=0)
    are_ids = (first.rising and len(first.cells) > 3) or first.numbers.max(initial=0) > highest
    headed = first.role in ("id", "other") or (not first.label and any(c.label for c in rest))
    if first.whole and first.distinct == len(first.cells) and (are_ids or headed):
        found.append(first)
    return found[:1]


def _is_ticked(column: Cells) -> bool:
    return {""} < {"", *map(str.lower, column.cells)} <= {"", *TICKS}


def _rated(columns: list[Cells], label: list[Cells]) -> list[Cells]:
    """The columns that hold numbers, or ticks, under no name such as Total."""
    return [
        c
        for c in columns
        if not (c in label or is_summary(c.label) or c.timelike)
        if len(c.numbers)
        or (_is_ticked(c) and len(columns) > 3)
        or (len(c.filled) < 3 and (c.label or len(columns) > PERCENT))  # Seldom rated
    ]


def _side(label: list[Cells], rated: list[Cells]) -> Side | None:
    """What the corner, or labels such as "User 1", call the rows."""

    def common(labels: list[str]) -> Side | None:
        stems = {re.sub(r"[\W_]*\d+$|[ _][A-Z]$", "", text) for text in labels[:50]}
        return side_of(stems.pop()) if len(stems) == 1 else None

    down, across = label[0] if label else Cells([]), Cells([c.label for c in rated])
    if side := side_of(down.label):
        return None if side == "user" and down.titled - across.titled > 0.6 else side
    top = "item" if shared_question(across.filled) else common(across.filled)
    return common(down.filled) or (top and other_side(top))


def _lines(guess: Suggestion, filler: float | None) -> None:
    """Leaves out rows of totals or words, and asks about other lines of working."""
    table, plan = guess.table, guess.plan
    columns = free_columns(table, plan)
    found = entries(table, replace(plan, missing=filler))
    sides = found.users, found.items
    (rows, down), (places, across) = sides if plan.layout == "users-in-rows" else sides[::-1]
    words = np.flatnonzero(np.bincount(rows, np.isnan(found.values)) > 0.7 * np.bincount(rows))
    for row, own in zip(words, table.cells(words[:100]), strict=False):
        known = set(filter(None, own)) & set(table.names or ())
        if own != table.names and (len(known) > 2 or own[0] in known) and row < rows.max():
            raise InputError(
                f"Line {table.lines(np.array([row]))[0]} of {guess.name} starts a second table, "
                "with other headings. Put all the ratings under one row of headings."
            )
    plain = np.union1d(words, np.flatnonzero(down.map(is_summary))).astype(int)
    guess.ignore("rows", list(plain + table.skip + 1))
    cells = pd.DataFrame({"row": rows, "column": places, "value": found.values})
    cells = cells[found.usable() & ~np.isin(rows, plain)]
    odd = _working(cells, "column", "row", across, plan)
    odd_rows = _working(cells[~cells["column"].isin(odd)], "row", "column", down, plan)
    # In a survey, the items share their question, and any other question is about the person.
    asked = [n for n, label in enumerate(across) if QUESTION.search(label)]
    if len(asked) >= max(0.6 * len(across), 4):
        odd = np.union1d(odd, np.setdiff1d(cells["column"], asked))
    guess.doubt(
        [*map(table.label, columns[odd]), *down[odd_rows]],
        ignore_columns=list(columns[odd] + 1),
        ignore_rows=list(odd_rows + table.skip + 1),
    )


def _working(
    cells: pd.DataFrame, axis: str, across: str, labels: pd.Index, plan: Plan
) -> np.ndarray:
    """The lines that are off the others' scale or steps, that count them, or are named as facts."""
    values = cells["value"]
    others = values.groupby(cells[across]).transform("size") - 1
    signs = pd.DataFrame({"uneven": values % 0.25 != 0, "counting": values == others})
    lines = values.groupby(cells[axis]).agg(["min", "max", "median", "size"])
    if len(lines) < 3:
        return np.empty(0, dtype=int)
    shares = signs.groupby(cells[axis]).mean()
    low, high = plan.scale or (min(lines["min"].quantile(0.25), 0), lines["max"].quantile(0.75))
    top = next((top for top in (1, 5, STARS, 20, PERCENT) if high <= top), np.inf)
    calm = values[cells[axis].isin(lines["max"].sort_values().index[:-2])]
    # Counts have no top, so a busy line among them is off no scale.
    bounded = plan.kind != "implicit" and calm.max() <= 3 * max(calm.median(), STARS / 3)
    odd = (shares["counting"] > 0.95) & (lines["min"] < lines["max"])
    if not plan.scale:
        odd |= (shares["uneven"] > 0.5) & (signs["uneven"].mean() < 0.3)
        odd |= len(lines) < 1000 and np.array(labels[lines.index].map(is_fact), dtype=bool)
    odd &= lines["size"] >= max(0.8 * cells[across].nunique(), 4)  # A sum has few gaps.
    odd |= bounded & ~lines["median"].between(low - 1, top) & (lines["size"] > 2)
    return np.array(lines.index[odd], dtype=int)
