"""Titles and genres from an items file."""

import numpy as np
import pandas as pd

from cf_core.data.account import Account
from cf_core.errors import InputError
from cf_core.reading.cells import as_texts
from cf_core.reading.header import find_header
from cf_core.reading.names import role_of
from cf_core.reading.options import Options
from cf_core.reading.sampling import sample
from cf_core.reading.table import Table

# MovieLens 100K's u.item has five fields and then a flag for each of these.
FLAGGED_GENRES = (
    "", "Action", "Adventure", "Animation", "Children", "Comedy", "Crime", "Documentary", "Drama",
    "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller", "War",
    "Western",
)  # fmt: skip


def read_catalog(table: Table, name: str, items: pd.Index) -> pd.DataFrame:
    """The columns `title` and `genres`, indexed by the column of ids that matches most `items`."""
    table = find_header(table, Options(), Account(name))
    roles = [role_of(label) for label in table.names or []]

    def named(*wanted: str) -> int | None:
        return next((roles.index(role) for role in wanted if role in roles), None)

    def texts(column: int) -> pd.Index:
        codes, distinct = as_texts(table.columns[column])
        return distinct[codes]

    keys = [c for wanted in ("item", "id") for c, role in enumerate(roles) if role == wanted] or [0]
    ids = max(keys, key=lambda column: items.isin(texts(column)).sum())
    worded = [
        c
        for c, cells in enumerate(sample(table))
        if c != ids and cells.filled and not cells.numeric
    ]
    title, genres = named("title", "name"), named("genres")
    if title is None:
        title = next((column for column in worded if column != genres), None)
    if not table.names and len(worded) == 2:
        genres = worded[1]
    if title is None and genres is None:
        raise InputError(f"{name} needs a column of item ids and a column of titles.")
    catalog = pd.DataFrame({"title": "", "genres": ""}, index=texts(ids))
    if title is not None:
        catalog["title"] = texts(title)
    if not table.names and len(table.columns) == 5 + len(FLAGGED_GENRES):
        flags = np.array([texts(5 + n) == "1" for n in range(len(FLAGGED_GENRES))]).T
        catalog["genres"] = ["|".join(filter(None, np.array(FLAGGED_GENRES)[row])) for row in flags]
    elif genres is not None:
        catalog["genres"] = texts(genres)
    return catalog[~catalog.index.duplicated()]
