"""Where a table starts, and whether it has a header."""

import re
from dataclasses import replace

import numpy as np

from cf_core.data.account import Decision, Evidence
from cf_core.errors import InputError
from cf_core.reading.cells import NOT_RATED, looks_like_date, number, opinion
from cf_core.reading.names import first_axis, role_of
from cf_core.reading.options import Options
from cf_core.reading.sampling import PERCENT, SAMPLE_CELLS, Sample, sample
from cf_core.reading.table import Table, is_ragged
from cf_core.text import counted

FIELD = re.compile(r"[A-Za-z_/]+(?=:( |$))")  # As in "review/score: 5"
MOST_LONG_COLUMNS = 7  # More words than this in a row with numbers are the labels of a matrix.


def find_header(table: Table, options: Options, name: str) -> Table:
    """The rows below any title and header, with the header as their names."""
    if table.names is None and len(table):
        stated = int(options.header or 0) if str(options.header).isdecimal() else 0
        top = table.cells(np.arange(max(stated + 1, min(50, max(20, SAMPLE_CELLS // table.width)))))
        _refuse_blocks(top, name)
        start = stated - 1 if stated else _first_full_row(top)
        start += top[0][0].lower() == "%%matrixmarket"  # Its first row is its size.
        table = (
            _from_row(table, top, start, options)
            if start < len(top)
            else replace(table, skip=len(table))
        )
    if not len(table):
        raise InputError(f"{name} has no ratings: there are no rows of data in it.")
    return table


def _refuse_blocks(top: list[list[str]], name: str) -> None:
    fields = [found[0] for row in top if (found := FIELD.match(row[0]))]
    named_fields = len(fields) > 0.7 * len(top) and "rating" in map(role_of, fields)
    if named_fields or re.fullmatch(r"\d+:", "".join(top[0])):
        raise InputError(
            f"{name} lists its ratings in blocks of several lines. Save it with a user, an item "
            "and a rating in each row."
        )


def _from_row(table: Table, top: list[list[str]], start: int, options: Options) -> Table:
    below = sample(table, start + 1)
    is_header = options.header != "no" if options.header else _is_header(top[start], below)
    names = _aligned(top[start], below) if is_header else None
    skip = start + is_header
    # Under a pivot table's labels, pandas writes a row that only names the rows.
    if (
        names
        and skip < len(top)
        and len(names) > 3
        and first_axis(top[skip][0])
        and not any(top[skip][1:])
    ):
        names, skip = [top[skip][0], *names[1:]], skip + 1
    while names and skip < len(top) - 1 and _is_subheader(top[skip], below):
        names = _merged(names, top[skip]) if skip == start + 1 else names
        skip += 1
    if any(_names_counts(row[0]) for row in top[: start + is_header]):
        table = table.decided(Decision("values", "count", "named"))
    note = (
        f"Passed over {counted(start, 'row')} above the table."
        if any(map(any, top[:start]))
        else ""
    )
    evidence: Evidence = "stated" if options.header else "assumed"
    decision = Decision("header", start + 1 if is_header else "no", evidence, note)
    return replace(table, names=names, skip=skip).decided(decision)


def _first_full_row(rows: list[list[str]]) -> int:
    for index, row in enumerate(rows):
        roles = set(map(role_of, row[:40]))
        if "user" in roles and roles & {"item", "title"} and len(set(filter(None, row))) > 1:
            if not any(np.isfinite(number(cell)) for above in rows[:index] for cell in above[2:]):
                return index
            break
    counts = [sum(map(bool, row)) for row in rows]
    ragged = is_ragged(counts) and all(
        all(row[:count]) for row, count in zip(rows, counts, strict=True)
    )
    if ragged and sum(counts) > 2 * len(rows):  # Each row is a list.
        return next(index for index, count in enumerate(counts) if count)
    usual = np.median([count for count in counts if count] or [0])
    for index, (row, count) in enumerate(zip(rows, counts, strict=True)):
        has_number = any(np.isfinite(number(cell)) for cell in row)
        comment = row[0].startswith(("# ", "//", "%")) or (
            row[0] == "#" and not any(r[count - 1] for r in rows[index + 1 :])
        )
        one_word = count > 2 and not has_number and len(set(filter(None, row))) == 1
        # A title may fill a few cells, but the header below it reaches further.
        short = not has_number and 2 * count < len(row)
        short = short and any(map(_is_full, rows[index + 1 : index + 4]))
        if (
            count
            and not (comment or one_word or short)
            and (count >= min(usual, 3) or (count > 1 and has_number))
        ):
            return index
    return len(rows)


def _is_full(row: list[str]) -> bool:
    """With a different text in all cells but the first, as only a header has."""
    return len(set(filter(None, row[1:]))) >= 0.9 * (len(row) - 1)


def _is_header(row: list[str], below: list[Sample]) -> bool:
    pairs = [
        (cell, column) for cell, column in zip(row, below, strict=True) if cell or column.filled
    ]
    if not pairs:
        return False
    row = [cell for cell, _ in pairs]
    below = [column for _, column in pairs]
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
        under_words = [column for cell, column in pairs[1:] if cell in words]
        over_numbers = all(5 * len(column.numbers) >= len(column.filled) for column in under_words)
        return over_numbers or bool(first_axis(row[0]) and fresh[0])
    if (not row[0] or first_axis(row[0])) and fresh[0] and below[0].unique:
        return True
    if np.array_equal(values, np.arange(len(row))) and (fresh[0] or len(row) > 3):
        return True  # pandas numbers the columns when they have no names.
    cells = np.concatenate([column.numbers for column in below[1:]])
    off_scale = ~(values[1:] <= cells.max(initial=0))
    return bool(off_scale.mean() > 0.5 and all(column.within(PERCENT) for column in below[1:]))


def _is_subheader(row: list[str], below: list[Sample]) -> bool:
    """Survey tools write the question in one row, and what it was asked about in the next."""
    cells = [cell for cell, column in zip(row, below, strict=True) if column.on_a_scale]
    words = Sample(cells).words
    return len(words) > max(3, 0.8 * len(cells))


def _merged(upper: list[str], lower: list[str]) -> list[str]:
    """The lower row names the columns, if the upper only has gaps or codes such as Q1_2."""
    merged = [second or first for first, second in zip(upper, lower, strict=True)]
    stems = {name if name.isdecimal() else re.sub(r"\d+", "", name) for name in upper}
    return merged if len(stems) <= 0.8 * len(upper) < len(set(merged)) else upper


def _names_counts(corner: str) -> bool:
    """As the corner of a spreadsheet's pivot table does."""
    how, _, what = corner.lower().partition(" of ")
    return bool(what) and (how == "count" or (how == "sum" and role_of(what) == "count"))


def _aligned(names: list[str], below: list[Sample]) -> list[str]:
    """R, and many people, leave out the name over the row labels, so the rest shift left."""
    labels, last = below[0], below[-1]
    if len(names) < 3 or names[-1] or not names[0] or not last.filled or not labels.unique:
        return names
    over_labels = labels.worded and not role_of(names[0])
    return ["", *names[:-1]] if over_labels or (len(names) > 3 and not last.gappy) else names
