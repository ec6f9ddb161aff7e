"""Cells that hold marks or words where numbers were expected."""

from dataclasses import replace

import pyarrow as pa

from cf_core.data.account import Decision
from cf_core.errors import InputError
from cf_core.reading.cells import as_texts
from cf_core.reading.layout import is_said_to_be_long
from cf_core.reading.options import Options
from cf_core.reading.sampling import Sample
from cf_core.reading.table import SparseColumns, Table
from cf_core.text import some

TICKS = {"x", "×", "y", "*", "•", "✓", "✔", "✔\ufe0f", "☑", "✅"}
MOST_GRADES = 7


def ticks(table: Table, samples: list[Sample], options: Options, name: str) -> Table | None:
    """A sheet of ticks with a 1 for each, or None for another sheet. One of words is refused."""
    enough = max(3, 0.7 * (sum(any(column.cells) for column in samples) - 2))
    texts = [{cell.lower() for cell in column.cells} for column in samples]
    ticked = [c for c, own in enumerate(texts) if own - {""} and own - {""} <= TICKS]
    marked = [s for s in samples if not len(s.numbers) and 0 < s.distinct <= MOST_GRADES]
    if max(len(ticked), len(marked)) < enough or is_said_to_be_long(table, samples, options):
        return None
    marks = set[str]().union(*(texts[c] for c in ticked))
    if len(ticked) >= enough and "" in marks:  # With no blanks, an x is the blank.
        note = f"A mark ({some(sorted(marks - {''}))}) was taken to mean “chosen”."
        return _replaced(table, ticked).decided(Decision("oddity", "ticks", "assumed", note))
    if len(marked) < enough:
        return None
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


def _replaced(table: Table, ticked: list[int]) -> Table:
    def ones(texts: list[str]) -> pa.Array:
        return pa.array(["1" if text.lower() in TICKS else text for text in texts], pa.string())

    if isinstance(table.columns, SparseColumns):
        texts = ones(table.columns.texts.to_pylist())
        return replace(table, columns=replace(table.columns, texts=texts))
    columns = list(table.columns)
    for column in ticked:
        codes, distinct = as_texts(columns[column])
        columns[column] = ones(list(distinct)).take(codes)
    return replace(table, columns=columns)
