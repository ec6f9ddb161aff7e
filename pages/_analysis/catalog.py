"""Finding items and users: by text, by genre, or because they make a good start."""

import numpy as np
import pandas as pd

from cf_core.caching import cached
from cf_core.data.arrays import Ints
from cf_core.data.genres import genre_table, in_genre
from cf_core.data.ratings import Ratings, Side
from cf_core.models.base import Model


def search(ratings: Ratings, side: Side, text: str = "", limit: int = 50) -> Ints:
    """The codes whose label has every word of `text`: an exact id first, then the most rated."""
    order, labels = ratings.most_rated(side), _searchable(ratings, side)
    matches = np.ones(len(order), dtype=bool)
    for word in _folded(pd.Series([text], dtype="str"))[0].split():
        matches &= labels.str.contains(word, regex=False).to_numpy()
    exact = ratings.ids(side).get_indexer([text.strip()])
    return pd.unique(np.r_[exact[exact >= 0], order[matches]])[:limit]


@cached(2)
def _searchable(ratings: Ratings, side: Side) -> pd.Series:
    return _folded(pd.Series(ratings.labels(side)[ratings.most_rated(side)], dtype="str"))


def _folded(texts: pd.Series) -> pd.Series:
    """Without case or accents, so that "amelie" finds "Amélie"."""
    return texts.str.lower().str.normalize("NFKD").str.replace("[\u0300-\u036f]", "", regex=True)


def most_rated_in(ratings: Ratings, side: Side, count: int, genre: str | None = None) -> list[str]:
    order = ratings.most_rated(side)
    order = order if genre is None else order[in_genre(ratings, genre)[order]]
    return list(ratings.ids(side)[order[:count]])


def main_genres(ratings: Ratings, items: Ints, most: int = 7) -> list[str]:
    """One genre for each item: its rarest among the few commonest, which says most about it."""
    table = genre_table(ratings)
    table = table[table.index.isin(items)]
    ranks = {genre: rank for rank, genre in enumerate(table["genre"].value_counts().index[:most])}
    chosen = table.assign(rank=table["genre"].map(ranks)).dropna().sort_values("rank")["genre"]
    return list(chosen[~chosen.index.duplicated(keep="last")].reindex(items).fillna("Other"))


def starter_items(model: Model, count: int = 8) -> list[str]:
    """Well-known items, each as unlike the earlier ones as can be. `model` is item-based."""
    known = model.train_.most_rated("item")[: 8 * count]
    similarity = model.similarities().between(known, known)[0]
    chosen = [0]
    while len(chosen) < min(count, len(known)):
        closest = similarity[chosen].max(axis=0)
        closest[chosen] = np.inf
        chosen.append(int(closest.argmin()))
    return list(model.train_.item_ids[known[chosen]])


def rating_steps(ratings: Ratings) -> list[float]:
    """The ratings that a newcomer can choose from: those in use if they are few, else a grid."""
    used = pd.unique(ratings.values[:: max(len(ratings) // 100_000, 1)])
    lowest, highest = ratings.scale
    if len(used) <= 11:
        return sorted({*used.tolist(), lowest, highest})
    digits = 2 - int(np.ceil(np.log10(highest - lowest))) + (highest - lowest <= 1)
    inner = np.linspace(lowest, highest, 11)[1:-1].round(max(digits, 0))
    return sorted({lowest, *inner.clip(lowest, highest).tolist(), highest})
