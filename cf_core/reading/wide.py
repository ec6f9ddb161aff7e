"""A matrix with users or items in the rows."""

import numpy as np
import pandas as pd
import pyarrow as pa

from cf_core.data.account import Account
from cf_core.data.arrays import Floats, Ints, Mask
from cf_core.data.ratings import other_side
from cf_core.reading.cells import NOT_RATED, as_texts, numbers
from cf_core.reading.entries import Entries
from cf_core.reading.names import common_axis, first_axis, is_summary, read_name, role_of
from cf_core.reading.options import Options
from cf_core.reading.roles import not_ratings
from cf_core.reading.sampling import PERCENT, STARS, Sample
from cf_core.reading.sources import require_within_limits
from cf_core.reading.table import Table
from cf_core.text import some

JESTER_GAP = 99
SURELY_WIDE = 7  # This many columns on one scale are not one rating with a few facts about it.
MOST_FACTS = 5  # Columns that a form puts beside the ratings: a timestamp, an address, an age.


def is_wide(table: Table, samples: list[Sample]) -> bool:
    """Content decides, unless a name is plainly that of a long table's item or rating."""
    signs = [read_name(name) for name in table.names or []]
    plain = [role for role, weakness in signs[1:] if weakness < (2 if role == "rating" else 100)]
    axes = [role for role, weakness in signs if role in ("item", "title") and weakness < 100]
    has_users = any(role in ("user", "name") for role, _ in signs)
    if len(samples) <= 40 and (plain.count("rating") == 1 or (has_users and 1 <= len(axes) <= 2)):
        return False
    label = _label_column(table, samples)
    cells = [samples[c] for c in _rating_columns(table, samples, label)]
    facts = len(samples) - len(cells) - (label is not None)
    if len(cells) < 2 or facts > (MOST_FACTS if len(cells) > 3 else samples[0].timelike + 0) + sum(
        map(is_summary, table.names or [])
    ):
        return False
    gaps = any(column.gappy or np.mean(column.numbers == JESTER_GAP) > 0.2 for column in cells)
    tops = [column.top for column in cells]
    if not gaps and len(cells) < 20 and max(tops) > max(STARS, 3 * min(tops)):
        return False  # Full columns on different scales are ids beside a rating.
    if len(cells) >= SURELY_WIDE:
        return True
    if label is None:
        stars = all(column.within(STARS) for column in cells)
        early_gaps = any(column.gappy for column in cells[:2])
        return stars and (len(cells) > 3 or (len(cells) == 3 and early_gaps))
    marked = table.names is not None or gaps or len(cells) > 3 or not samples[label].numeric
    return marked and all(column.within(PERCENT) for column in cells)


def from_wide(table: Table, samples: list[Sample], options: Options, account: Account) -> Entries:
    names = table.names or [""] * len(samples)
    label = _label_column(table, samples)
    columns = _rating_columns(table, samples, label)
    if not columns:
        raise not_ratings(account.name, table)
    ignored = [table.label(c) for c in sorted(set(range(len(samples))) - {label, *columns})]
    cells = [table.columns[c] for c in columns]
    if len({column.type for column in cells}) > 1:
        cells = [column.cast(pa.string()) for column in cells]
    chunks = [part for column in cells for part in getattr(column, "chunks", [column])]
    codes, texts = as_texts(pa.chunked_array(chunks))
    codes, values = codes.reshape(len(columns), len(table)), numbers(texts.tolist())
    filled = ~texts.str.lower().isin(NOT_RATED)[codes]
    if label is None and _counts_its_row(values[codes[0]], values, codes[1:], filled[1:]):
        account.notes.append("The first column counts each row's ratings, so it is not a rating.")
        columns, codes, filled = columns[1:], codes[1:], filled[1:]
    row_codes: Ints = np.arange(len(table))
    row_ids = pd.Index(np.cumsum(filled.any(axis=0)).astype(str), dtype=object)
    if label is not None:
        row_codes, row_ids = as_texts(table.columns[label])
    summaries = np.array([is_summary(name) for name in row_ids])[row_codes]
    filled[:, summaries] = False
    if ignored := ignored + row_ids[row_codes[summaries]].tolist():
        account.notes.append(f"Not ratings, so left out: {some(list(ignored))}.")
    require_within_limits(account.name, rows=int(filled.sum()))
    rows, places = np.nonzero(filled.T)
    labels = [names[c] if table.names else str(n + 1) for n, c in enumerate(columns)]
    down, across = (row_codes[rows], row_ids), (places, pd.Index(labels, dtype=object))
    named_axis = None if label is None else first_axis(names[label])
    top_axis = common_axis(labels)
    named_axis = (
        named_axis or common_axis(list(row_ids[:50])) or (top_axis and other_side(top_axis))
    )
    layout = options.layout or f"{named_axis or 'user'}s-in-rows"
    account.notes.append(f"Layout: a matrix with {layout.replace('-in-', ' in the ')}.")
    if not named_axis:
        account.swap = {"layout": "items-in-rows" if layout == "users-in-rows" else "users-in-rows"}
    users, items = (down, across) if layout == "users-in-rows" else (across, down)
    gaps = ~filled[np.ix_(filled.any(axis=1), filled.any(axis=0))]
    to_predict = np.count_nonzero((texts == "?")[codes])  # As an exercise marks its few targets.
    full = bool(gaps.sum() <= min(to_predict, 2))
    return Entries(users, items, values[codes[places, rows]], rows, full_matrix=full)


def _label_column(table: Table, samples: list[Sample]) -> int | None:
    """The column that tells the rows apart: by its name, as text, or as the first numbers."""
    names: list[str | None] = [*table.names] if table.names else [None] * len(samples)
    apart = [
        c
        for c, s in enumerate(samples)
        if s.distinct > 0.6 * len(s.cells) and (s.numeric or not s.timelike)
    ]
    leading = int(samples[0].timelike and not samples[0].numeric)
    for c in apart:
        if first_axis(names[c] or "") and (c == leading or not samples[c].within(STARS)):
            return c
    if worded := [c for c in apart if not samples[c].numeric and not samples[c].gappy]:
        return worded[0]
    if leading not in apart:
        return None
    first, name = samples[leading], names[leading]
    if name is not None and (not name or role_of(name) in ("id", "other")):
        return leading
    in_order = len(first.numbers) > 3 and (np.diff(first.numbers) > 0).all()
    off_scale = all(first.top > other.top for other in samples[leading + 1 :])
    is_id = first.whole and first.distinct == len(first.cells) and (in_order or off_scale)
    return leading if is_id else None


def _rating_columns(table: Table, samples: list[Sample], label: int | None) -> list[int]:
    names = table.names or [""] * len(samples)
    kept = [
        c
        for c, column in enumerate(samples)
        if c != label and not (is_summary(names[c]) or column.worded or column.timelike)
    ]
    usual_top = np.median([samples[c].top for c in kept if samples[c].filled] or [0])

    def is_fact(c: int) -> bool:
        """Such as an age, or a name that nobody filled in."""
        off_scale = samples[c].top > 2 * usual_top or not samples[c].filled
        return off_scale and role_of(names[c]) in ("id", "other", "name", "user")

    return [c for c in kept if len(kept) < 3 or not is_fact(c)]


def _counts_its_row(first: Floats, values: Floats, codes: Ints, filled: Mask) -> bool:
    """As in Jester, where the commonest value stands for "not rated"."""
    if len(codes) < 2:
        return False
    commonest = values[np.bincount(codes.ravel()).argmax()]
    rated = filled & (values != commonest)[codes]
    known = np.isfinite(first)
    return any(
        np.mean(first[known] == m.sum(axis=0)[known]) > 0.95 for m in (rated, filled) if known.any()
    )
