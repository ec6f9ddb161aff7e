"""What is known of the items besides their ratings: genres, years, and titles that nobody rated."""

import re

import numpy as np
import pandas as pd

from cf_core.caching import cached
from cf_core.data.arrays import Floats, Mask
from cf_core.data.ratings import Ratings
from cf_core.errors import require_choice

NO_GENRE = "(no genres listed)"
YEAR = re.compile(r"\b[12]\d{3}\b")
MOST_GENRES = 128
MOST_CELLS = 20_000_000


def genres(ratings: Ratings) -> list[str]:
    """Every genre, the commonest first."""
    return list(genre_table(ratings)["genre"].value_counts().index)


def in_genre(ratings: Ratings, genre: str) -> Mask:
    require_choice("genre", genre, genres(ratings))
    table = genre_table(ratings)
    return np.isin(np.arange(ratings.n_items), table.index[table["genre"] == genre])


def items_in_genre(ratings: Ratings, genre: str) -> list[str]:
    return list(ratings.item_ids[in_genre(ratings, genre)])


@cached()
def genre_table(ratings: Ratings) -> pd.DataFrame:
    """A row for each genre of each item, indexed by the item's code."""
    return split_genres(pd.Series(ratings.genres)).to_frame("genre")


def split_genres(texts: pd.Series) -> pd.Series:
    """One genre in each row, under the position of its text."""
    codes, distinct = pd.factorize(texts)
    split = pd.Series(distinct, dtype=object).map(re.compile(r"\s*[|,;]\s*").split)
    each = pd.Series(split.to_numpy()[codes], dtype=object).explode()
    return each[~each.isin(["", NO_GENRE])]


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
