"""What is known of the items besides their ratings: genres, years, and which may be listed."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cf_core.caching import cached
from cf_core.data.ids import encode
from cf_core.data.ratings import Ratings
from cf_core.data.sparse import Floats, Mask
from cf_core.errors import InputError, require_choice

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


class Rules(NamedTuple):
    """What lists may hold: only items `among` these and of that `genre`, and none to `exclude`.

    With `repeats`, they may hold what the user has had before.
    """

    among: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    genre: str | None = None
    repeats: bool = False

    def given(
        self,
        among: Iterable[Any] | None = None,
        exclude: Iterable[Any] | None = None,
        genre: str | None = None,
        repeats: bool | None = None,
    ) -> Rules:
        """Each that is not None takes the place of this one's."""
        return Rules(
            self.among if among is None else tuple(encode(among)[1]),
            self.exclude if exclude is None else tuple(encode(exclude)[1]),
            self.genre if genre is None else str(genre),
            self.repeats if repeats is None else bool(repeats),
        )

    def allowed(self, ratings: Ratings) -> Mask | None:
        """None if every item is."""
        allowed = np.ones(ratings.n_items, dtype=bool)
        if self.among is not None and not (allowed := ratings.item_ids.isin(self.among)).any():
            raise InputError("`among` takes item ids, and none of these is a known one.")
        if self.genre:
            allowed &= in_genre(ratings, self.genre)
        if self.exclude:
            allowed &= ~ratings.item_ids.isin(self.exclude)
        if not allowed.any():
            raise InputError(f"These rules leave no {ratings.words.item} to list.")
        return None if allowed.all() else allowed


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
