"""Cells that hold marks or words where numbers were expected."""

from dataclasses import replace

import pyarrow as pa

from cf_core.data.account import Decision
from cf_core.errors import InputError
from cf_core.reading.cells import as_texts
from cf_core.reading.sampling import Sample
from cf_core.reading.table import SparseColumns, Table
from cf_core.text import some

TICKS = {"x", "×", "y", "*", "•", "✓", "✔", "✔\ufe0f", "☑", "✅"}
MOST_GRADES = 7


def ticks(table: Table, samples: list[Sample], name: str) -> Table | None:
    """A sheet of ticks with a 1 for each, or None for another sheet. One of words is refused."""
    columns = [s for s in samples[1:] if any(s.cells)]
    marked = [s for s in columns if not len(s.numbers) and s.distinct <= MOST_GRADES]
    if len(marked) < max(3, 0.7 * len(columns)):
        return None
    cells = {cell.lower() for column in marked for cell in column.cells}
    if "" in cells and (marks := cells - {""}) <= TICKS:  # With no blanks, an x is the blank.
        note = f"A mark ({some(sorted(marks))}) was taken to mean “chosen”."
        return _replaced(table, marks).decided(Decision("oddity", sorted(marks), "assumed", note))
    words = Sample([cell for column in marked for cell in column.filled]).words
    rows = zip(*(column.cells for column in marked), strict=True)
    graded = [[cell for cell in row if cell in words] for row in rows]
    # In a list of items, a row would name none twice.
    if len(words) <= MOST_GRADES and any(len(set(row)) < len(row) - 1 for row in graded):
        raise InputError(
            f"The ratings in {name} are words ({some(words, MOST_GRADES)}), whose order and "
            "distances only you know. Replace each by its number."
        )
    return None


def unreadable(ratings: Sample) -> list[Decision]:
    words = [word[:30] for word in ratings.words]
    note = f"These are not numbers, so they count as “not rated”: {some(words)}."
    return [Decision("oddity", words, "assumed", note)] if words else []


def _replaced(table: Table, marks: set[str]) -> Table:
    def ones(texts: list[str]) -> pa.Array:
        return pa.array(["1" if text.lower() in marks else text for text in texts], pa.string())

    if isinstance(table.columns, SparseColumns):
        texts = ones(table.columns.texts.to_pylist())
        return replace(table, columns=replace(table.columns, texts=texts))
    cells = (ones(list(texts)).take(codes) for codes, texts in map(as_texts, table.columns[1:]))
    return replace(table, columns=[table.columns[0], *cells])
