"""Where a table starts, and whether it has a header."""

import re
from dataclasses import replace

import numpy as np

from cf_core.errors import InputError
from cf_core.reading.cells import NOT_RATED, opinion
from cf_core.reading.names import role_of, side_of
from cf_core.reading.suggest.columns import DATE, PERCENT, WIDE, Cells, sample
from cf_core.reading.table import Table

TOP = np.arange(30)
REMARK = re.compile(r"# |//|%|sep=")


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
    counts, used = filled.sum(axis=1), (filled.sum(axis=0) >= min(2, len(top) - 1)).sum()
    start = int(np.argmax(counts >= min(max(0.7 * used, 1), counts.max())))
    named = [
        n
        for n, row in enumerate(top[: start + 2])
        if {"user", "item"} <= set(map(side_of, row[:40]))
    ]
    start = named[0] if named else start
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


def remarks(table: Table) -> list[int]:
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
