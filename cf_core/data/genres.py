"""The items' genres."""

import re

import numpy as np
import pandas as pd

from cf_core.caching import cached
from cf_core.data.arrays import Mask
from cf_core.data.ratings import Ratings
from cf_core.errors import require_choice

NO_GENRE = "(no genres listed)"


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
