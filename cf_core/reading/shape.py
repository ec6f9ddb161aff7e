"""Where a table starts, whether it has a header, and whether it is long or wide."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cf_core.arrays import Floats
from cf_core.errors import InputError
from cf_core.reading.account import Account, counted
from cf_core.reading.cells import NOT_RATED, looks_like_date, number
from cf_core.reading.names import first_axis, role_of
from cf_core.reading.options import Options
from cf_core.reading.table import Table

SAMPLE_CELLS = 3000
SURELY_WIDE = 7  # This many columns of numbers are not one rating with a few facts about it.


@dataclass(frozen=True)
class Sample:
    """Some cells of one column."""

    cells: list[str]

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.lower() not in NOT_RATED]

    @cached_property
    def numbers(self) -> Floats:
        values = np.array([number(cell) for cell in self.filled], dtype=float)
        return values[np.isfinite(values)]

    @property
    def numeric(self) -> bool:
        return 2 * len(self.numbers) > len(self.filled)

    @property
    def worded(self) -> bool:
        """Text throughout, as against a stray word among numbers."""
        return len(self.filled) >= min(len(self.cells), 3) and not len(self.numbers)

    @property
    def whole(self) -> bool:
        return bool((self.numbers % 1 == 0).all())

    @property
    def unique(self) -> bool:
        return len(set(self.filled)) >= 0.9 * len(self.cells)

    @property
    def timelike(self) -> bool:
        if self.numeric:
            return bool(np.median(self.numbers) > 1e7)
        return 2 * sum(map(looks_like_date, self.filled)) > len(self.filled)

    def within(self, bound: float) -> bool:
        """Numbers up to `bound` in size, but for the odd slip or total."""
        strays = int(np.count_nonzero(np.abs(self.numbers) > bound))
        return (self.numeric or not self.filled) and 25 * strays <= len(self.numbers)


def sample(table: Table, skip: int = 0) -> list[Sample]:
    """Each column at the first rows and at rows spread over the rest, less any empty rows."""
    count = max(SAMPLE_CELLS // max(len(table.columns), 1) // 2, 10)
    spread = np.linspace(skip, max(len(table) - 1, skip), count).astype(int)
    rows = [row for row in table.cells(np.union1d(skip + np.arange(count), spread)) if any(row)]
    return [Sample([row[column] for row in rows]) for column in range(len(table.columns))]


def find_header(table: Table, options: Options, account: Account) -> Table:
    """The rows below any title and header, with the header as their names."""
    if table.names is None:
        top = table.cells(np.arange(min(50, max(20, SAMPLE_CELLS // max(len(table.columns), 1)))))
        start = _first_full_row(top)
        if start < len(top):
            below = sample(table, start + 1)
            is_header = options.header == "yes" or (
                options.header is None and _is_header(top[start], below)
            )
            if any(map(any, top[:start])):
                account.notes.append(f"Passed over {counted(start, 'row')} above the table.")
            names = _aligned(top[start], below) if is_header else None
            table = table.below(start + is_header, names)
    table = _without_empty_edges(table)
    if not len(table):
        raise InputError(f"{account.name} has no ratings: there are no rows of data in it.")
    return table


def is_wide(table: Table, columns: list[Sample]) -> bool:
    """Whether the table is a matrix rather than one rating a row."""
    roles = [role_of(name) for name in table.names or []]
    named = (
        roles.count("user") + roles.count("name") > 0
        and roles.count("item") + roles.count("title") > 0
    )
    if len(columns) < 3:
        return False
    labels, values = columns[0], [column for column in columns[1:] if column.within(np.inf)]
    if "rating" in roles or named:  # Among many titles, some are bound to look like names.
        alike = roles.count("item") > 1 or len(columns) > 40
        if not alike or ("rating" in roles and len(columns) <= 40):
            return False
    if len(values) >= SURELY_WIDE and len(values) >= len(columns) - 3:
        return True
    labelled_last = (
        columns[-1].worded
        and columns[-1].unique
        and roles[-1:] in (["user"], ["item"], ["name"], ["title"])
    )
    if labelled_last and all(column.within(10) for column in columns[:-1]):
        return True
    if len(values) < len(columns) - 1 - labels.timelike or len(values) < 2:
        return False
    if not all(column.within(100) for column in values):
        return False
    gaps = any(len(column.filled) < 0.9 * len(column.cells) for column in columns[:2])
    tops = [column.numbers.max(initial=0) for column in values]
    if (
        max(tops) > max(10, 3 * min(tops))
        and not gaps
        and all(len(c.filled) == len(c.cells) for c in values)
    ):
        return False  # Full columns on different scales are ids beside a rating.
    if labels.unique:
        return table.names is not None or gaps or len(columns) > 4 or not labels.numeric
    stars = all(column.within(10) for column in columns)
    return stars and (gaps or len(columns) > 3)


def _first_full_row(rows: list[list[str]]) -> int:
    for index, row in enumerate(rows):
        roles = set(map(role_of, row[:40]))
        if "user" in roles and roles & {"item", "title"} and len(set(filter(None, row))) > 1:
            if not any(np.isfinite(number(cell)) for above in rows[:index] for cell in above[2:]):
                return index
            break
    counts = [sum(map(bool, row)) for row in rows]
    usual = np.median([count for count in counts if count] or [0])
    for index, (row, count) in enumerate(zip(rows, counts, strict=True)):
        has_number = any(np.isfinite(number(cell)) for cell in row)
        comment = row[0].startswith(("# ", "//", "% ")) or (row[0] in ("#", "%") and count > usual)
        if count and not comment and (count >= min(usual, 3) or (count > 1 and has_number)):
            return index
    return len(rows)


def _is_header(row: list[str], below: list[Sample]) -> bool:
    pairs = [
        (cell, column) for cell, column in zip(row, below, strict=True) if cell or column.filled
    ]
    if not pairs:
        return False
    row, below = [cell for cell, _ in pairs], [column for _, column in pairs]
    values = np.array([number(cell) for cell in row])
    words = [c for c, v in zip(row, values, strict=True) if np.isnan(v) and not looks_like_date(c)]
    fresh = [cell not in column.cells for cell, column in pairs]
    if np.isnan(values).all():
        known = sum(
            role_of(c) is not None and len(c) > 1 and new for c, new in zip(row, fresh, strict=True)
        )
        over_numbers = any(c and c in words and (s.numeric or s.timelike) for c, s in pairs)
        return known > 0 or over_numbers
    ids = [cell for cell in row[1:] if cell]
    if len(row) < 3 or len(set(ids)) < max(len(ids), 0.85 * (len(row) - 1)):
        return len(row) > SURELY_WIDE and 2 * sum(map(bool, words)) > len(row)
    # What is left are headers with numbers in them: the ids along the top of a matrix.
    if 2 * sum(word.lower() not in NOT_RATED for word in words) > len(row) + 1:
        return all(column.within(np.inf) for column in below[1:])
    if (not row[0] or first_axis(row[0])) and fresh[0] and below[0].unique:
        return True
    if np.array_equal(values, np.arange(len(row))) and (fresh[0] or len(row) > 3):
        return True  # pandas numbers the columns when they have no names.
    cells = np.concatenate([column.numbers for column in below[1:]])
    off_scale = ~(values[1:] <= cells.max(initial=0))
    return bool(off_scale.mean() > 0.5 and all(column.within(100) for column in below[1:]))


def _aligned(names: list[str], below: list[Sample]) -> list[str]:
    """R leaves out the name of its column of row numbers, so the names stand one to the left."""
    shifted = len(names) > 3 and not names[-1] and names[0] and below[0].cells
    if shifted and len(below[-1].filled) == len(below[-1].cells) and below[0].unique:
        return ["", *names[:-1]]
    return names


def _without_empty_edges(table: Table) -> Table:
    def is_empty(column: int) -> bool:
        cells = table.columns[column]
        if (table.names and table.names[column]) or not pa.types.is_string(cells.type):
            return False
        return not any(cells[:50].to_pylist()) and not pc.any(pc.not_equal(cells, "")).as_py()

    first, last = 0, len(table.columns)
    while last and is_empty(last - 1):
        last -= 1
    while first < last and is_empty(first):
        first += 1
    names = table.names[first:last] if table.names else None
    return replace(table, columns=table.columns[first:last], names=names, margin=first)
