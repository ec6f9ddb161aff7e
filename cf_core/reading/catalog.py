"""Titles, genres and years from an items file."""

from typing import Any

import numpy as np
import pandas as pd

from cf_core.data.account import Decision
from cf_core.errors import InputError
from cf_core.reading.cells import as_texts
from cf_core.reading.formats import open_table
from cf_core.reading.header import find_header
from cf_core.reading.names import read_name
from cf_core.reading.options import Options
from cf_core.reading.roles import find_column
from cf_core.reading.sampling import sample
from cf_core.reading.sources import name_of

# MovieLens 100K's u.item has five fields and then a flag for each of these.
FLAGGED_GENRES = (
    "", "Action", "Adventure", "Animation", "Children", "Comedy", "Crime", "Documentary", "Drama",
    "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller", "War",
    "Western",
)  # fmt: skip


def read_catalog(
    source: Any, items: pd.Index, options: Options
) -> tuple[dict[str, pd.Series], Decision]:
    """Facts by item id, from the column of ids that matches the most `items`."""
    name, plain = name_of(source), Options(encoding=options.encoding)
    table = find_header(open_table(source, plain)[0], plain, name)
    signs = [read_name(label) for label in table.names or []]
    samples = sample(table)

    def named(*roles: str) -> list[int]:
        return [c for c, sign in enumerate(signs) if sign.role in roles]

    def texts(column: int) -> pd.Index:
        codes, distinct = as_texts(table.column(column))
        return distinct[codes]

    first = next(c for c, cells in enumerate(samples) if cells.filled or c == table.width - 1)
    key = max([*named("item"), *named("id"), first], key=lambda c: items.isin(texts(c)).sum())
    ids = texts(key)
    worded = [c for c, cells in enumerate(samples) if c != key and cells.wordy]
    genres = worded[1:] if not table.names and len(worded) == 2 else named("genres")
    titles = sorted(
        set(named("title", "name", "item")) & set(worded), key=lambda c: signs[c].title_rank
    )
    titles += [c for c in worded if c not in genres]
    if options.title_column:
        titles = [find_column(table, options.title_column, "title")]
    if not titles and not genres:
        raise InputError(f"{name} needs a column of item ids and a column of titles.")
    if not (matched := int(items.isin(ids).sum())):
        raise InputError(
            f"No id in {name} (such as {ids[0]!r}) is an item of the ratings "
            f"(such as {items[0]!r})."
        )
    columns = {"title": titles, "genres": genres, "year": named("year")}
    facts = {fact: pd.Series(texts(found[0]), ids) for fact, found in columns.items() if found}
    if not table.names and table.width == 5 + len(FLAGGED_GENRES):
        flags = np.array([texts(5 + n) == "1" for n in range(len(FLAGGED_GENRES))]).T
        facts["genres"] = pd.Series(
            ["|".join(filter(None, np.array(FLAGGED_GENRES)[row])) for row in flags], ids
        )
    where = f"{table.label(titles[0])} of {name}" if titles else name
    note = f"Titles for {matched:,} of {len(items):,} items from {where}."
    choices = {str(c + 1): table.label(c) for c in worded}
    return facts, Decision("titles", choices, "stated" if options.title_column else "named", note)
