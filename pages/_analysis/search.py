"""One search for items and users that forgives case, accents, punctuation, order and slips."""

from difflib import get_close_matches

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cf_core.caching import cached
from cf_core.data.arrays import Ints, Mask
from cf_core.data.ratings import Ratings, Side

FILLERS = {"the", "a", "an", "and", "of"}
MOST_WORDS = 12
MOST_FOR_SLIPS = 100_000


def search(ratings: Ratings, side: Side, text: str, limit: int = 8) -> Ints:
    """Codes, best first: an exact id, the whole title, whole words, then any part. Ties go to the
    most rated.
    """
    order = ratings.most_rated(side)
    names, titles, joined = _index(ratings, side)
    words = _folded(pa.array([text]))[0].as_py().split()[:MOST_WORDS]
    words = [word for word in words if word not in FILLERS] or words
    exact = ratings.ids(side).get_indexer([text.strip()])
    if words:
        found = _having(joined, words)
        if not found.any():
            words = [_respelled(word, names) for word in words]
            found = _having(joined, words)
        places = np.flatnonzero(found)
        hits = names.take(places)
        whole = pc.equal(titles.take(places), "".join(words)).to_numpy(zero_copy_only=False)
        ranks = (
            4 * whole
            + 2 * _having(hits, [f" {w} " for w in words])
            + _having(hits, [f" {w}" for w in words])
        )
        places = places[np.argsort(-ranks, kind="stable")[:limit]]
    else:  # Only marks, such as "$" or "???"
        labels = pa.array(ratings.labels(side)[order], pa.string())
        places = np.flatnonzero(_having(labels, [text.strip()]))[:limit]
    return pd.unique(np.r_[exact[exact >= 0], order[places]])[:limit]


@cached(2)
def _index(ratings: Ratings, side: Side) -> tuple[pa.Array, pa.Array, pa.Array]:
    """Each label as spaced words, as a bare title, and run together; the most rated first."""
    labels = pa.array(ratings.labels(side)[ratings.most_rated(side)], pa.string())
    names = _folded(labels)
    bare = _folded(pc.replace_substring_regex(labels, r" \(.*", ""))
    titles = pc.replace_substring_regex(bare, rf" (({'|'.join(FILLERS)}) )*", "")
    return names, titles, pc.replace_substring(names, " ", "")


def _folded(texts: pa.Array) -> pa.Array:
    """Lower case, with one space around each word."""
    plain = pc.utf8_normalize(pc.utf8_lower(texts), "NFKD")
    plain = pc.replace_substring_regex(plain, "[\u0300-\u036f'’]", "")
    return pc.replace_substring_regex(
        pc.binary_join_element_wise("", plain, "", " "), r"[^\pL\pN\pM]+", " "
    )


def _having(texts: pa.Array, parts: list[str]) -> Mask:
    found = [pc.match_substring(texts, part).to_numpy(zero_copy_only=False) for part in parts]
    return np.asarray(np.logical_and.reduce(found))


def _respelled(word: str, names: pa.Array) -> str:
    if len(word) < 4 or word.isdecimal() or _having(names, [word]).any():
        return word
    known = pc.unique(pc.list_flatten(pc.split_pattern(names[:MOST_FOR_SLIPS], " ")))
    alike = known.filter(pc.starts_with(known, word[0])).to_pylist()
    return next(iter(get_close_matches(word, alike, 1, 0.75)), word)
