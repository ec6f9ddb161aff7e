"""Completes a plan from names and firm conventions. Where they leave a choice, it asks.

Each step fills in some fields and leaves stated ones alone, so an answer is obeyed on the next try.
The steps are the header, the layout, the roles (in `long` or `matrix`), the dates and the values.
"""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cf_core.errors import AmbiguousInputError, InputError
from cf_core.reading.apply import entries, free_columns, ignored_rows, unrated
from cf_core.reading.cells import NOT_RATED, names_both_sides, opinion, opinions, role_of, side_of
from cf_core.reading.plan import MATRICES, NONE, Plan
from cf_core.reading.sources import MOST_CELLS
from cf_core.reading.suggest import long, matrix
from cf_core.reading.suggest.columns import (
    DATE,
    PERCENT,
    PLACEHOLDERS,
    STARS,
    WIDE,
    Cells,
    Suggestion,
    sample,
)
from cf_core.reading.table import Table, is_ragged
from cf_core.text import some

TOP = np.arange(30)  # The rows in which a header is looked for; titles and notes take fewer.
REMARK = re.compile(r"# |//|%|sep=")  # How programs open a line of comment.


# The usual scales, narrowest first, by which a stray value is told.
SCALES = ((0.5, 5), (0, 5), (1, 7), (0, 10), (-10, 10), (0, 20), (0, 100))
FEW_RATINGS = 60  # So few may well miss an end of their scale.
DAY_OR_MONTH = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2\d{2,4}\b")  # Such as 01/02/2024


def suggest(sheet: Table, stated: Plan, name: str, scaled: bool = True) -> Plan:
    """The whole plan. Raises `AmbiguousInputError` at the first choice.

    Unless `scaled`, no scale is suggested: a test file is judged on that of its training ratings.
    """
    guess = begin(sheet, stated, name)
    guess.ignore("rows", _comments(guess.table))
    if stated.layout in ("long", "baskets") or (not stated.layout and _is_named_long(guess)):
        long.suggest(guess)
    elif stated.layout == "lists" or (not stated.layout and _are_lists(guess)):
        first = guess.columns[0]  # It is the user if it never repeats, and else a basket's item.
        guess.choose("user", [first] if first.distinct == len(first.cells) else [])
        guess.settle(layout="lists", kind="implicit")
    elif stated.layout in MATRICES or matrix.is_matrix(guess):
        matrix.suggest(guess)
    else:
        long.suggest(guess)
    _dates(guess)
    _values(guess, scaled)
    return guess.plan


def begin(sheet: Table, stated: Plan, name: str) -> Suggestion:
    """With the header settled."""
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


def find_header(sheet: Table, stated: str | int | None, name: str) -> str | int:
    """The first full row, if it has known names, words over numbers, or ids over ratings."""
    if sheet.names or stated not in (None, "yes"):
        return stated or "no"
    top = sheet.cells(TOP)
    if top and re.match(r"\w+/\w+: |\d+: *$", " ".join(top[0])):
        raise InputError(
            f"{name} lists its ratings in blocks of several lines. Save it with a user, an item "
            "and a rating in each row."
        )
    filled = np.array(
        [[bool(cell) and not _is_remark(row) for cell in row] for row in top], ndmin=2
    )
    counts = filled.sum(axis=1)
    used = (filled.sum(axis=0) >= min(2, len(top) - 1)).sum()
    start = int(np.argmax(counts >= min(max(0.7 * used, 1), counts.max())))
    named = (n for n, row in enumerate(top[: start + 2]) if names_both_sides(row[:40]))
    start = next(named, start)
    below = sample(replace(sheet, skip=start + 1))
    if not (counts.any() and (stated or _is_header(top[start], below))):
        return "no"
    # Surveys ask in one row and name the items in the next. So does pandas with a pivot's corner.
    row, lower = top[start], top[start + 1] if start + 2 < len(top) else [""]
    words = Cells([cell for cell, column in zip(lower, below, strict=False) if column.numeric])
    stems = {re.sub(r"\d+", "", cell) for cell in row}
    is_corner = len(lower) > 3 and side_of(lower[0]) and not any(lower[1:])
    if is_corner or (words.worded and words.distinct > max(3, 0.6 * len(row), len(stems))):
        return f"{start + 1}+{start + 2}"
    names_a_gap = start and counts[start - 1] > 1 and (filled[start - 1] > filled[start]).any()
    return f"{start}+{start + 1}" if names_a_gap else start + 1


def _comments(table: Table) -> list[int]:
    """The rows of comment at the top of a table without a header."""
    top = [] if table.names else table.cells(TOP)
    found = [n for n, row in enumerate(top, 1) if _is_remark(row)]
    is_market = found and top[0][0].lower() == "%%matrixmarket"  # Its first row is its size.
    return [*found, found[-1] + 1] if is_market else found


def _is_remark(row: list[str]) -> bool:
    """Also one word across all columns, as pandas writes over a pivot table."""
    is_banner = len(row) > 2 and len(set(row[1:])) == 1 and not row[0] and role_of(row[1])
    return bool(REMARK.match(row[0]) or (row[0] == "#" and not row[-1]) or is_banner)


def _is_header(row: list[str], below: list[Cells]) -> bool:
    pairs = [(cell, c) for cell, c in zip(row, below, strict=True) if cell or any(c.cells)]
    words = [
        (cell, column)
        for cell, column in pairs
        if role_of(cell) or (np.isnan(opinion(cell)) and cell not in column.cells)
        if not (DATE.match(cell) or cell.lower() in NOT_RATED)
    ]
    if 2 * len(words) > sum(map(bool, row)):
        known = any(role_of(cell) and len(cell) > 1 for cell, _ in words)
        over_numbers = any(not column.worded for _, column in words)
        return over_numbers or (known and len(words) == len(pairs)) or len(pairs) > WIDE
    # What is left are headers of numbers: the ids along the top of a matrix.
    (corner, labels), *rest = pairs
    ids = Cells([cell for cell, _ in rest])
    if len(rest) < 2 or ids.distinct < max(len(ids.filled), 0.85 * len(rest)):
        return False
    by_pandas = row == list(map(str, range(len(row)))) and (len(row) > 3 or "0" not in labels.cells)
    highest = max(column.numbers.max(initial=0) for _, column in rest)
    off_scale = highest <= PERCENT and 2 * (ids.numbers > highest).sum() > len(rest)
    return bool(
        by_pandas
        or off_scale
        or ((not corner or role_of(corner) or side_of(corner)) and labels.unique)
    )


def _dates(guess: Suggestion) -> None:
    """Most of the dates that can be read in only one way decide for the rest."""
    columns = guess.at("time")
    if guess.plan.dates or not columns or not any(map(DAY_OR_MONTH.match, columns[0].filled)):
        return
    found = list(filter(None, map(DAY_OR_MONTH.match, guess.texts(*columns).texts)))
    days = sum(int(d[1]) > 12 or (d[2] == "." and int(d[3]) <= 12) for d in found)
    months = sum(int(d[3]) > 12 for d in found)
    if max(days, months) <= 4 * min(days, months):
        raise AmbiguousInputError(
            f"Are dates such as {found[0][0]} day first or month first?",
            {"Day first": {"dates": "day-first"}, "Month first": {"dates": "month-first"}},
        )
    guess.settle(dates="day-first" if days > months else "month-first")


def _values(guess: Suggestion, scaled: bool) -> None:
    """Ratings or counts, what means "not rated", and the scale."""
    is_matrix = guess.plan.layout in MATRICES
    if not (is_matrix or guess.at("rating")) or (guess.called == "count" and not guess.plan.scale):
        guess.settle(kind="implicit")
    if guess.plan.kind == "implicit":
        return
    seen, blanks = (
        _in_matrix(guess.table, guess.plan) if is_matrix else _in_column(guess.table, guess.plan)
    )
    if scale := guess.plan.scale:
        guess.settle(kind="explicit")
        if scale[0] <= 0 <= scale[1]:
            guess.settle(zeros="score")
        elif 0 in seen:
            guess.settle(zeros="missing")
    if guess.plan.missing is None:
        guess.settle(missing=_placeholder(seen, scale))
    seen = seen.drop(unrated(guess.plan), errors="ignore")
    if seen.empty:
        guess.settle(kind="explicit")
        return
    is_full = is_matrix and not blanks
    if not guess.plan.kind:
        guess.settle(kind=_kind(seen, is_full, guess.called == "rating"))
    if guess.plan.kind == "implicit":
        return

    if 0 in seen and len(seen) > 2 and not guess.plan.zeros:
        zeros = seen.loc[0]
        share = zeros / (seen.sum() + blanks)
        heaped = seen.index[0] == 0 and len(seen) > 3 and zeros > 2 * seen.iloc[1] + 5
        if (is_full and guess.plan.missing in (None, NONE)) or share > (0.05 if heaped else 0.5):
            if zeros < MOST_CELLS or not is_matrix:  # More would not fit in memory as scores.
                raise AmbiguousInputError(
                    f"{share:.0%} of the values are 0. Is zero a score, or “not rated”?",
                    {
                        "Zero means not rated": {"zeros": "missing"},
                        "Zero is a score": {"zeros": "score"},
                    },
                )
            guess.settle(zeros="missing")
            seen = seen.drop(0)
    guess.settle(zeros="score", missing=NONE)
    if scaled and not scale:
        guess.settle(scale=usual_scale(seen))


def _in_column(table: Table, plan: Plan) -> tuple[pd.Series, int]:
    """How often each value occurs, in rising order. Only a matrix has gaps to count."""
    found = entries(table, plan)
    values = found.values[found.usable()] if found.faults else found.values
    return pd.Series(values).value_counts().sort_index(), 0


def _in_matrix(table: Table, plan: Plan) -> tuple[pd.Series, int]:
    """As `_in_column`. The commonest cell is only counted, as its entries may not fit in memory."""
    codes, texts = table.grid()
    codes = codes[:, free_columns(table, plan)][np.flatnonzero(~ignored_rows(table, plan))]
    counts = np.bincount(codes.data, minlength=1)
    counts[0] = np.prod(codes.shape, dtype=np.int64) - codes.nnz
    used = np.flatnonzero(counts)
    written = [texts[code] for code in used]
    seen = pd.Series(counts[used]).groupby(opinions(written)).sum()
    # An exercise marks its few targets with a question mark.
    targets = min(counts[used][np.array(written) == "?"].sum(), 2)
    empty_rows = 0 if texts[0] else (np.diff(codes.tocsr().indptr) == 0).sum()
    return seen, int(counts.sum() - seen.sum() - targets - empty_rows * codes.shape[1])


def _placeholder(seen: pd.Series, scale: Any) -> float | None:
    """A far 99 or 999, or -1 below a scale such as 1 to 5. Any other far heap is asked about."""
    values = seen.index
    lowest, highest = scale or (np.inf, -np.inf)
    if len(seen) < 3:
        return None
    if len(seen) > 3 and values[0] == -1 < lowest and values[1] >= 0.5 and values[-1] >= 5:
        return -1
    for mark in map(float, values[[-1, 0]]):
        rest = seen.drop(mark)
        usual = np.quantile(np.repeat(rest.index, rest.clip(upper=20)), [0.05, 0.95])
        if lowest <= mark <= highest or np.abs(mark - usual).min() <= max(9, 2 * np.ptp(usual)):
            continue
        if mark in PLACEHOLDERS:
            return mark
        heaped = seen.loc[mark] >= max(4, 0.02 * seen.sum())
        if heaped and mark and not (scale or _has_a_long_tail(rest)):
            raise AmbiguousInputError(
                f"Does {mark:g} mean “not rated”?",
                {"It does": {"missing": f"{mark:g}"}, "It is a value": {"missing": NONE}},
            )
    return None


def _kind(seen: pd.Series, is_full: bool, named: bool) -> str:
    """The values may fill a matrix (`is_full`), or be `named` as ratings."""
    values, total = seen.index, seen.sum()
    is_constant = len(values) == 1 and values[0] != 0 and (total > 1 or not named)
    if is_constant or _has_a_long_tail(seen):
        return "implicit"
    ones = seen.get(1, 0) / total
    mostly_ones = (
        len(values) > 2 and values[0] == 1 and total >= 30 and ones > (0.75 if named else 0.5)
    )
    flags = list(values) == [0, 1] and (is_full or (total >= 30 and not named))
    if mostly_ones or flags or (values > PERCENT).sum() > 20:
        raise AmbiguousInputError(
            f"Are the values ({_some_values(seen)}) ratings or counts?",
            {"Clicks, purchases or plays": {"kind": "implicit"}, "Ratings": {"kind": "explicit"}},
        )
    return "explicit"


def _some_values(seen: pd.Series) -> str:
    return some([f"{value:g}" for value in seen.index])


def _has_a_long_tail(seen: pd.Series) -> bool:
    """As counts have: far past 100, and not by a few slips alone."""
    seen = seen[seen.index > 0]
    if len(seen) < 4:
        return False
    values = seen.index.to_numpy()
    median = values[np.searchsorted(seen.cumsum(), seen.sum() / 2)]
    return bool(
        values[-1] > max(PERCENT, 4 * median) and (values > STARS).sum() > min(len(values) / 2, 10)
    )


def _range(seen: pd.Series) -> tuple[float, float]:
    return float(seen.index[0]), float(seen.index[-1])


def usual_scale(seen: pd.Series) -> tuple[float, float] | None:
    """The values' range. One slip would stretch it, and with it what counts as a good rating."""
    whole, total = _range(seen), seen.sum()
    for lowest, highest in SCALES:
        inside = seen.loc[lowest:highest]
        strays = seen.drop(inside.index)
        if strays.empty:
            break
        far = (np.abs(strays.index) > 2 * highest).all()
        few = max(0.01 * total, min(3, total / 4) if far else 2 if total > FEW_RATINGS / 2 else 0)
        if strays.sum() <= few and len(inside) > 2 and (far or inside.index[-1] > 0.75 * highest):
            scale = _range(inside)
            raise AmbiguousInputError(
                f"Nearly all ratings lie from {scale[0]:g} to {scale[1]:g}, but not all "
                f"({_some_values(strays)}). Are those slips?",
                {"Leave them out": {"scale": scale}, "Keep them": {"scale": whole}},
            )
    if total <= FEW_RATINGS and whole[0] >= 0 and 1 < whole[1] <= PERCENT:
        return min(whole[0], 1), next(top for top in (5, STARS, 20, PERCENT) if whole[1] <= top)
    return whole if whole[0] < whole[1] else None
