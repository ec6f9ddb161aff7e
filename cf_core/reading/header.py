"""Where a table starts, and whether it has a header."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cf_core.data.account import Account
from cf_core.errors import InputError
from cf_core.reading.cells import NOT_RATED, looks_like_date, number, opinion
from cf_core.reading.names import first_axis, role_of
from cf_core.reading.options import Options
from cf_core.reading.sampling import PERCENT, SAMPLE_CELLS, Sample, sample
from cf_core.reading.table import Table
from cf_core.text import counted

MOST_LONG_COLUMNS = 7  # More words than this in a row with numbers are the labels of a matrix.


def find_header(table: Table, options: Options, account: Account) -> Table:
    """The rows below any title and header, with the header as their names."""
    if table.names is None:
        top = table.cells(np.arange(min(50, max(20, SAMPLE_CELLS // max(len(table.columns), 1)))))
        if top and re.fullmatch(r"\d+:", "".join(top[0])):
            raise InputError(
                f"{account.name} lists its ratings in blocks under an item's id. Put the item "
                "into each row instead."
            )
        start = _first_full_row(top)
        start += bool(top) and top[0][0].lower() == "%%matrixmarket"  # Its first row is its size.
        if start < len(top):
            below = sample(table, start + 1)
            is_header = options.header == "yes" or (
                options.header is None and _is_header(top[start], below)
            )
            if any(map(any, top[:start])):
                account.notes.append(f"Passed over {counted(start, 'row')} above the table.")
            names = _aligned(top[start], below) if is_header else None
            # Under a pivot table's labels, pandas writes a row that only names the rows.
            after = top[start + 1] if names and start + 1 < len(top) else [""]
            names_rows = len(after) > 3 and bool(first_axis(after[0])) and not any(after[1:])
            names = [after[0], *names[1:]] if names and names_rows else names
            table = table.below(start + is_header + names_rows, names)
    table = _without_empty_edges(table)
    if not len(table):
        raise InputError(f"{account.name} has no ratings: there are no rows of data in it.")
    return table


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
        comment = row[0].startswith(("# ", "//", "%")) or (row[0] == "#" and count > usual)
        one_word = count > 2 and not has_number and len(set(filter(None, row))) == 1
        if (
            count
            and not (comment or one_word)
            and (count >= min(usual, 3) or (count > 1 and has_number))
        ):
            return index
    return len(rows)


def _is_header(row: list[str], below: list[Sample]) -> bool:
    pairs = [
        (cell, column) for cell, column in zip(row, below, strict=True) if cell or column.filled
    ]
    if not pairs:
        return False
    row, below = [cell for cell, _ in pairs], [column for _, column in pairs]
    values = np.array([np.nan if role_of(cell) else opinion(cell) for cell in row])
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
        return len(row) > MOST_LONG_COLUMNS and 2 * sum(map(bool, words)) > len(row)
    # What is left are headers with numbers in them: the ids along the top of a matrix.
    if 2 * sum(word.lower() not in NOT_RATED for word in words) > len(row) + 1:
        return all(column.within(np.inf) for column in below[1:])
    if (not row[0] or first_axis(row[0])) and fresh[0] and below[0].unique:
        return True
    if np.array_equal(values, np.arange(len(row))) and (fresh[0] or len(row) > 3):
        return True  # pandas numbers the columns when they have no names.
    cells = np.concatenate([column.numbers for column in below[1:]])
    off_scale = ~(values[1:] <= cells.max(initial=0))
    return bool(off_scale.mean() > 0.5 and all(column.within(PERCENT) for column in below[1:]))


def _aligned(names: list[str], below: list[Sample]) -> list[str]:
    """R, and many people, leave out the name over the row labels, so the rest shift left."""
    labels, last = below[0], below[-1]
    if len(names) < 3 or names[-1] or not names[0] or not last.filled or not labels.unique:
        return names
    over_labels = labels.worded and not role_of(names[0])
    return ["", *names[:-1]] if over_labels or (len(names) > 3 and not last.gappy) else names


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
