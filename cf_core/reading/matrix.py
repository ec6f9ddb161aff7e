"""A matrix with users or items in the rows, or a list of items in each row."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cache
from itertools import count, takewhile

import numpy as np
import pandas as pd

from cf_core.data.account import Decision, Plan
from cf_core.data.arrays import Floats, Ints
from cf_core.data.ratings import other_side
from cf_core.errors import InputError
from cf_core.reading.cells import NOT_RATED, Coded, as_texts, joined, number, numbers
from cf_core.reading.entries import Entries
from cf_core.reading.lines import told_apart, working_lines
from cf_core.reading.meaning import filler, unreadable
from cf_core.reading.names import common_axis, first_axis, is_summary, role_of
from cf_core.reading.options import Options
from cf_core.reading.roles import not_ratings
from cf_core.reading.sampling import STARS, Sample
from cf_core.reading.sources import require_within_limits
from cf_core.reading.table import Table
from cf_core.text import some


def from_matrix(table: Table, samples: list[Sample], options: Options, name: str) -> Entries:
    label = label_column(table, samples)
    columns = rating_columns(table, samples, label)
    if not columns:
        raise not_ratings(name, table)
    cells = Sample([cell for c in columns for cell in samples[c].cells])
    unrated, decisions = filler(cells, options)
    rows, places, (codes, texts) = _filled_cells(table, columns, unrated, name)
    values = numbers(texts.tolist())[codes]
    _require_one_table(table, label, rows, values, name)
    down = _row_labels(table, label, rows)
    labels = {"row": down, "column": pd.Index([table.label(c) for c in columns])}
    working_rows, working_columns = working_lines(rows, places, values, labels, options)
    keep = ~np.isin(rows, working_rows) & ~np.isin(places, working_columns)
    rows, places, values = rows[keep], places[keep], values[keep]
    kept = np.delete(columns, working_columns)
    in_use = {label, *kept.tolist()}
    left_out = [table.label(c) for c, s in enumerate(samples) if s.filled and c not in in_use]
    if left_out := left_out + down[working_rows].tolist():
        note = f"Not ratings, so left out: {some(left_out, 12)}."
        decisions.append(Decision("oddity", left_out, "assumed", note))
    cells_in_rows = np.bincount(np.r_[rows, working_rows].astype(int), minlength=len(down))
    unused = down[cells_in_rows == 0].tolist()
    filled = {columns[place] for place in np.flatnonzero(np.bincount(places))}
    unused += [
        name
        for c, name in enumerate(table.names or [])
        if c != label and c not in filled and name not in left_out
    ]
    if unused := [name for name in unused if name and not is_summary(name)]:
        note = f"Left out, as they have no ratings: {some(unused, 12)}."
        decisions.append(Decision("unused", unused, "named", note))
    across = [table.names[c] for c in columns] if table.names else np.cumsum(np.isin(columns, kept))
    down, told = told_apart(down, rows, places, values)
    across, also_told = told_apart(pd.Index(across).astype(str), places, rows, values)
    layout = _orientation(table, label, down, across, options)
    by_row, by_column = (rows, down), (places, across)
    users, items = (by_row, by_column) if layout.value == "users-in-rows" else (by_column, by_row)
    decisions.append(Decision("matrix columns", (label, tuple(kept.tolist())), "named"))
    facts = {"title": _without_the_question(items[1])}
    return Entries(
        users=users,
        items=items,
        values=values,
        rows=rows,
        values_named=Plan(table.decisions)["values"].value,
        facts=facts,
        decisions=(layout, *decisions, *unreadable(cells), *told, *also_told),
    )


def from_lists(table: Table, samples: list[Sample], options: Options, name: str) -> Entries:
    """The first cell is the user if it never repeats; otherwise each row is a basket."""
    label = 0 if samples[0].distinct == len(samples[0].cells) else None
    columns = list(range(0 if label is None else 1, table.width))
    rows, _, items = _filled_cells(table, columns, (), name)
    whose = "a basket of items" if label is None else "a user and then their items"
    layout = Decision(
        "layout", "lists", "stated" if options.layout else "assumed", f"Each row is {whose}."
    )
    return Entries((rows, _row_labels(table, label, rows)), items, None, rows, decisions=(layout,))


def label_column(table: Table, samples: list[Sample]) -> int | None:
    """The column that tells the rows apart: by its name, as text, or as the first numbers."""
    names = table.names or [""] * len(samples)
    start = next((c for c, s in enumerate(samples) if s.filled and not s.dated), 0)
    apart = [c for c, s in enumerate(samples) if s.distinct > 0.6 * len(s.cells) and not s.dated]
    if first_axis(names[start]) and samples[start].wordy and len(samples) > 3:
        apart = sorted({start, *apart})  # Whoever stands there twice is told apart later.
    for c in apart:
        if first_axis(names[c]) and (c == start or not samples[c].within(STARS)):
            return c
    if worded := [c for c in apart if not samples[c].numeric and not samples[c].gappy]:
        return worded[0]
    if start not in apart:
        return None
    first = samples[start]
    if table.names and (not names[start] or role_of(names[start]) in ("id", "other")):
        return start
    off_scale = all(first.top > other.top for other in samples[start + 1 :])
    in_order = len(first.numbers) > 3 and first.rising
    return (
        start
        if first.serial and first.distinct == len(first.cells) and (in_order or off_scale)
        else None
    )


def rating_columns(table: Table, samples: list[Sample], label: int | None) -> list[int]:
    names = table.names or [""] * len(samples)
    start = next((c for c, column in enumerate(samples) if column.filled or names[c]), 0)
    kept = [
        c
        for c, column in enumerate(samples)
        if c != label
        and c >= start
        and not (is_summary(names[c]) or column.worded or column.timelike)
    ]
    usual_top = np.median([samples[c].top for c in kept if samples[c].filled] or [0])

    def is_fact(c: int) -> bool:
        """Such as an age, or a name that nobody filled in."""
        off_scale = samples[c].top > 2 * usual_top or not samples[c].filled
        return off_scale and role_of(names[c]) in ("id", "other", "year", "name", "user")

    kept = [c for c in kept if len(kept) < 3 or not is_fact(c)]
    # In a survey, the items share their question, and any other question is about the person.
    opening, asked = (
        Counter(" ".join(names[c].split()[:2]) for c in kept).most_common(1)[0] if kept else ("", 0)
    )
    if " " in opening and asked >= max(0.6 * len(kept), 4):
        return [c for c in kept if names[c].startswith(opening)]
    return kept


def _filled_cells(
    table: Table, columns: list[int], unrated: Collection[float], name: str
) -> tuple[Ints, Ints, Coded]:
    """The row, the place among `columns` and the text of each cell that holds something."""
    known: defaultdict[str, int] = defaultdict(count().__next__)
    is_empty = cache(
        lambda text: text.lower() in NOT_RATED or (bool(unrated) and number(text) in unrated)
    )
    rows, codes, total = [], [], 0
    for column in columns:
        cells, texts = as_texts(table.column(column))
        of_texts = np.array([-1 if is_empty(text) else known[text] for text in texts], np.int32)
        numbered = of_texts[cells]
        rows.append(np.flatnonzero(numbered >= 0).astype(np.int32))
        codes.append(numbered[rows[-1]])
        require_within_limits(name, rows=(total := total + len(rows[-1])))
    places = np.repeat(np.arange(len(columns), dtype=np.int32), list(map(len, rows)))
    return np.concatenate(rows), places, (np.concatenate(codes), pd.Index(known, dtype=object))


def _require_one_table(
    table: Table, label: int | None, rows: Ints, values: Floats, name: str
) -> None:
    """Under other headings, the same columns would mean other things."""
    if not table.names or not np.isnan(values).any():
        return
    words = np.bincount(rows, np.isnan(values))
    last_rated = rows[~np.isnan(values)].max(initial=0)
    worded = np.flatnonzero((words > 1) & (words > 0.7 * np.bincount(rows)))
    worded = worded[worded < last_rated][:100]
    for row, cells in zip(worded, table.cells(worded), strict=True):
        same_corner = label is not None and cells[label] == table.names[label]
        known = len(set(filter(None, cells)) & set(table.names))
        if cells != table.names and (same_corner or known > 2):
            raise InputError(
                f"Line {table.lines(np.array([row]))[0]} of {name} starts a second table, with "
                f"other headings ({some(list(filter(None, cells)))}). Put all the ratings under "
                "one row of headings."
            )


def _row_labels(table: Table, label: int | None, rows: Ints) -> pd.Index:
    """A label for each row. Rows without labels are numbered, not counting the empty ones."""
    if label is None:
        return pd.Index(np.cumsum(np.bincount(rows, minlength=len(table)) > 0).astype(str), object)
    codes, texts = as_texts(table.column(label))
    roles = [role_of(name) for name in (table.names or [])[: label + 3]]
    if {"first name", "last name"} <= set(roles) and roles[label] in ("first name", "last name"):
        first, last = (
            as_texts(table.column(roles.index(role))) for role in ("first name", "last name")
        )
        codes, texts = joined(first, last)
    return texts[codes]


def _orientation(
    table: Table, label: int | None, down: pd.Index, across: pd.Index, options: Options
) -> Decision:
    named = first_axis(table.names[label]) if table.names and label is not None else None
    top = common_axis(list(across[:50]))
    named = named or common_axis(list(down[:50])) or (top and other_side(top))
    layout = options.layout or f"{named or 'user'}s-in-rows"
    note = f"Layout: a matrix with {layout.replace('-in-', ' in the ')}."
    return Decision(
        "layout", layout, "stated" if options.layout else "named" if named else "assumed", note
    )


def _without_the_question(labels: pd.Index) -> pd.Series:
    """Titles for "Please rate Alien" and "How good was it? [Heat]"; or none."""
    words = zip(*(label.split(" ") for label in labels), strict=False)
    question = " ".join(same[0] for same in takewhile(lambda word: len(set(word)) == 1, words))
    if len(labels) < 4 or not re.search(r"(?i)\b(rate|rating|how|like|score)\b", question):
        return pd.Series(dtype=object)
    return pd.Series(labels.str.removeprefix(question).str.strip("[]?:- "), labels)
