"""What a catalog says of its items, rated or not: their genres and years."""

import re

import numpy as np
import pandas as pd

from cf_core.caching import cached
from cf_core.data.arrays import Floats
from cf_core.data.genres import split_genres
from cf_core.data.ratings import Ratings

YEAR = re.compile(r"\b[12]\d{3}\b")
MOST_GENRES = 128
MOST_CELLS = 20_000_000


@cached()
def all_items(ratings: Ratings) -> pd.Index:
    """The rated items in the order of their codes, then the catalog's others."""
    if ratings.catalog is None:
        return ratings.item_ids
    listed = ratings.catalog.index
    return ratings.item_ids.append(listed[ratings.item_ids.get_indexer(listed) < 0])


@cached()
def genre_shares(ratings: Ratings) -> pd.DataFrame:
    """A row of unit length for each of `all_items`, and one of zeros for any unknown item.

    The columns are the commonest genres that at least two items share.
    """
    found = split_genres(_column(ratings, "genres"))
    height = len(all_items(ratings)) + 1
    counts = found.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    names = counts.index[counts > 1][: min(MOST_GENRES, MOST_CELLS // height)]
    found = found[found.isin(names)]
    marks = np.zeros((height, len(names)), np.float32)
    marks[found.index.to_numpy(dtype=int), names.get_indexer(found)] = 1
    marks /= np.sqrt(marks.sum(axis=1, keepdims=True).clip(min=1))
    return pd.DataFrame(marks, columns=names, copy=False)


@cached()
def years(ratings: Ratings) -> Floats:
    """Laid out as `genre_shares`, or NaN: from a year column, or the "(1995)" that ends a title."""
    titles, stated = _column(ratings, "title"), _column(ratings, "year")
    endings = titles.where(titles != "", all_items(ratings)).str[-6:]
    codes, texts = pd.factorize(
        stated.where(stated != "", endings.where(endings.str[:1] == "(", ""))
    )
    found = [float(match[0]) if (match := YEAR.search(text)) else np.nan for text in texts]
    return np.r_[np.array(found)[codes], np.nan]


def has_content(ratings: Ratings) -> bool:
    return bool(genre_shares(ratings).shape[1] or np.isfinite(years(ratings)).any())


def _column(ratings: Ratings, name: str) -> pd.Series:
    known = pd.Series(dtype=object) if ratings.catalog is None else ratings.catalog[name]
    return known.reindex(all_items(ratings)).fillna("").astype("str").reset_index(drop=True)
