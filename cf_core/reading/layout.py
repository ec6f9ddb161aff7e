"""Whether a table is long, a matrix, or a list of items in each row."""

from itertools import pairwise

import numpy as np

from cf_core.errors import InputError
from cf_core.reading.matrix import label_column, rating_columns
from cf_core.reading.names import VAGUE, is_summary, read_name, role_of
from cf_core.reading.options import Options
from cf_core.reading.sampling import PERCENT, STARS, Sample
from cf_core.reading.table import Table, is_ragged
from cf_core.text import some

SURELY_WIDE = 7  # This many columns on one scale are not one rating with a few facts about it.


def find_layout(table: Table, samples: list[Sample], options: Options) -> str:
    """`long`, `lists` or `matrix`. Options come first, then names, and only then the shape."""
    if is_said_to_be_long(table, samples, options):
        return "long"
    if options.layout:
        return "lists" if options.layout == "lists" else "matrix"
    _refuse_repeated_columns(table, samples)
    if _looks_like_lists(table, samples):
        return "lists"
    return "matrix" if _looks_like_a_matrix(table, samples) else "long"


def is_said_to_be_long(table: Table, samples: list[Sample], options: Options) -> bool:
    if options.layout:
        return options.layout == "long"
    has_columns = options.user_column or options.item_column or options.rating_column
    return bool(has_columns) or _named_as_long(table, samples)


def _named_as_long(table: Table, samples: list[Sample]) -> bool:
    """A matrix may have a film called "Rating" or "Game", but that column has gaps and stars."""
    narrow = len(samples) < SURELY_WIDE
    pairs = zip(map(read_name, table.names or []), samples, strict=False)
    named = [(sign, cells) for sign, cells in pairs if narrow or not cells.gappy]
    if sum(sign.role == "rating" and sign.weakness < VAGUE for sign, _ in named) == 1:
        return True
    users = [cells for sign, cells in named if sign.role in ("user", "name", "first name")]
    items = [cells for sign, cells in named if sign.role in ("item", "title") and sign.is_exact]
    if not (users and items):
        return False
    has_ids = not users[0].unique or any(not cells.within(STARS) for cells in items)
    return has_ids or (narrow and len(items) <= 2)


def _refuse_repeated_columns(table: Table, samples: list[Sample]) -> None:
    roles = [role_of(name.rstrip("0123456789")) for name in table.names or []]
    pairs = [
        c
        for c, (first, second) in enumerate(pairwise(roles))
        if first in ("item", "title") and second == "rating" and samples[c].wordy
    ]
    if len(pairs) > 1:
        labels = some([table.label(c + step) for c in pairs for step in (0, 1)], 4)
        raise InputError(
            f"Each row holds several items with their ratings ({labels}). Put each item, with its "
            "user and its rating, in a row of its own."
        )


def _looks_like_lists(table: Table, samples: list[Sample]) -> bool:
    """Rows of many lengths with no gaps, in which nothing repeats but much is shared."""
    rows = [list(row) for row in zip(*(column.cells for column in samples), strict=True)]
    filled = [[cell for cell in row if cell] for row in rows]
    if not is_ragged(map(len, filled)) or any(
        r[: len(f)] != f for r, f in zip(rows, filled, strict=True)
    ):
        return False
    cells = Sample([cell for row in filled for cell in row[1:]])
    distinct_in_rows = sum(len(set(row[1:])) for row in filled) >= 0.9 * len(cells.cells)
    ids = cells.whole and not cells.within(STARS)
    return distinct_in_rows and ids and (cells.numeric or cells.distinct < 0.7 * len(cells.cells))


def _looks_like_a_matrix(table: Table, samples: list[Sample]) -> bool:
    label = label_column(table, samples)
    cells = [samples[c] for c in rating_columns(table, samples, label)]
    cells = [column for column in cells if column.filled or table.names]
    if len(cells) < 2:
        return False
    gaps = any(column.gappy or np.mean(column.numbers == 99) > 0.2 for column in cells)
    tops = [column.top for column in cells]
    if label is not None and len(cells) >= SURELY_WIDE:
        return True
    if not gaps and len(cells) < 20 and max(tops) > max(STARS, 3 * min(tops)):
        return False  # Full columns on different scales are ids beside a rating.
    if len(cells) >= SURELY_WIDE:
        return True
    others = sum(bool(column.filled) and not column.timelike for column in samples) - len(cells)
    others -= sum(map(is_summary, table.names or [])) + (label is not None)
    if others > (5 if len(cells) > 3 else 0):
        return False
    if label is None:
        early_gaps = any(column.gappy for column in cells[:2])
        stars = all(column.within(STARS) for column in cells)
        return stars and (len(cells) > 3 or (len(cells) == 3 and early_gaps))
    marked = table.names is not None or gaps or len(cells) > 3 or not samples[label].numeric
    return marked and all(column.within(PERCENT) for column in cells)
