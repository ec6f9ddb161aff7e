"""Items that make a good start, and the ratings that a newcomer can give."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from cf_core.caching import cached
from cf_core.data import Floats, Ratings, Side
from cf_core.data.catalog import in_genre
from cf_core.models.learned import Learned

WELL_KNOWN = 150
NOISE = 1.0


def most_rated_in(ratings: Ratings, side: Side, count: int, genre: str | None = None) -> list[str]:
    order = ratings.most_rated(side)
    order = order if genre is None else order[in_genre(ratings, genre)[order]]
    return list(ratings.ids(side)[order[:count]])


def most_telling(ratings: Ratings, known: Collection[str], passed: Collection[str]) -> str | None:
    """The well-known item whose rating would say most about the others, given the `known` ones.

    That is the fall in their variance, with similarities as covariances, times the chance that
    someone has seen the item.
    """
    codes = ratings.most_rated("item")[:WELL_KNOWN]
    ids, links = ratings.item_ids[codes], _links(ratings)
    told = ids.isin(known)
    block = links[np.ix_(told, told)] + NOISE * np.eye(told.sum())
    open_ = links - links[:, told] @ np.linalg.solve(block, links[told])
    gains = (open_**2).sum(axis=0) / (open_.diagonal() + NOISE) * ratings.by_item.counts[codes]
    gains[told | ids.isin(passed)] = -1
    return str(ids[gains.argmax()]) if gains.max() >= 0 else None


@cached
def _links(ratings: Ratings) -> Floats:
    """Less what all well-known items share, which tells no tastes apart."""
    codes = ratings.most_rated("item")[:WELL_KNOWN]
    links = Learned("item").fit(ratings).similarities().between(codes, codes)[0]
    links -= links.mean(axis=0)
    return np.asarray(links - links.mean(axis=1, keepdims=True))


def rating_steps(ratings: Ratings) -> list[float]:
    """The ratings that a newcomer can choose from: those in use if they are few, else a grid."""
    used = pd.unique(ratings.values[:: max(len(ratings) // 100_000, 1)])
    lowest, highest = ratings.scale
    if len(used) <= 11:
        return sorted({*used.tolist(), lowest, highest})
    digits = 2 - int(np.ceil(np.log10(highest - lowest))) + (highest - lowest <= 1)
    inner = np.linspace(lowest, highest, 11)[1:-1].round(max(digits, 0))
    return sorted({lowest, *inner.clip(lowest, highest).tolist(), highest})
