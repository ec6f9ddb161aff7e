"""What is known of the items besides their ratings: genres, years, and titles that nobody rated."""

import re

import numpy as np
import pandas as pd

from cf_core.caching import cached
from cf_core.data.ratings import Ratings
from cf_core.data.sparse import Floats, Mask
from cf_core.errors import require_choice

NO_GENRE = "(no genres listed)"
YEAR = re.compile(r"\b[12]\d{3}\b")
MOST_GENRES, MOST_CELLS = 128, 20_000_000  # These keep the table of `genre_shares` within 80 MB.


@cached
def item_genres(ratings: Ratings) -> pd.Series:
    """One genre in each row, under its item's position among `all_items`."""
    codes, distinct = pd.factorize(ratings.fact("genres"))
    split = pd.Series(distinct, dtype=object).map(re.compile(r"\s*[|,;]\s*").split)
    each = pd.Series(split.to_numpy()[codes], dtype=object).explode()
    return each[~each.isin(["", NO_GENRE])]


def genres(ratings: Ratings) -> list[str]:
    """Every genre of a rated item, the commonest first."""
    return list(item_genres(ratings).loc[: ratings.n_items - 1].value_counts().index)


def in_genre(ratings: Ratings, genre: str) -> Mask:
    require_choice("genre", genre, genres(ratings))
    found = item_genres(ratings)
    return np.isin(np.arange(ratings.n_items), found.index[found == genre])


def items_in_genre(ratings: Ratings, genre: str) -> list[str]:
    """The items of one genre, say for the `among` of a list.

    Args:
        ratings: With genres, from their own column or from an items file.
        genre: As it is written there.

    Returns:
        The items' ids.
    """
    return list(ratings.item_ids[in_genre(ratings, genre)])


@cached
def genre_shares(ratings: Ratings) -> pd.DataFrame:
    """A row of unit length for each of `all_items`, and one of zeros for any unknown item.

    The columns are the commonest genres that at least two items share.
    """
    found = item_genres(ratings)
    height = len(ratings.all_items) + 1
    counts = found.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    names = counts.index[counts > 1][: min(MOST_GENRES, MOST_CELLS // height)]
    found = found[found.isin(names)]
    marks = np.zeros((height, len(names)), np.float32)
    marks[found.index.to_numpy(dtype=int), names.get_indexer(found)] = 1
    marks /= np.sqrt(marks.sum(axis=1, keepdims=True).clip(min=1))
    return pd.DataFrame(marks, columns=names, copy=False)


@cached
def years(ratings: Ratings) -> Floats:
    """Laid out as `genre_shares`, or NaN: from a year column, or the "(1995)" that ends a title."""
    titles, stated = ratings.fact("title"), ratings.fact("year")
    endings = titles.where(titles != "", ratings.all_items).str[-6:]
    codes, texts = pd.factorize(
        stated.where(stated != "", endings.where(endings.str[:1] == "(", ""))
    )
    found = [float(match[0]) if (match := YEAR.search(text)) else np.nan for text in texts]
    return np.r_[np.array(found)[codes], np.nan]


def has_content(ratings: Ratings) -> bool:
    return bool(genre_shares(ratings).shape[1] or np.isfinite(years(ratings)).any())
