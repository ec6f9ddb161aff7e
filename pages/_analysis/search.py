"""One search for items and users that forgives case, accents, punctuation, order and slips."""

from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cf_core.caching import cached
from cf_core.data import Ints, Mask, Ratings, Side

FILLERS = {"the", "a", "an", "and", "of"}
ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii"
SPELLED = "one two three four five six seven eight nine ten eleven twelve thirteen"
NUMBERS = list(zip(map(str, range(1, 14)), ROMAN.split(), SPELLED.split(), strict=True))
WHOLE_WORDS = 4  # The rank of a label that has every word whole.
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
        ranks = _ranks(words, names, titles, joined)
        if not ranks.any():
            words = [_respelled(word, names) for word in words]
            ranks = _ranks(words, names, titles, joined)
        for way in _ways(words) - {tuple(words)}:
            other = _ranks(way, names, titles, joined)
            ranks = np.maximum(ranks, other * (other >= WHOLE_WORDS))
        places = np.flatnonzero(ranks)
        places = places[np.argsort(-ranks[places], kind="stable")[:limit]]
    else:  # Only marks, such as "$" or "???"
        labels = pa.array(ratings.labels(side)[order], pa.string())
        places = np.flatnonzero(_having(labels, [text.strip()]))[:limit]
    return pd.unique(np.r_[exact[exact >= 0], order[places]])[:limit]


def _ways(words: list[str]) -> set[tuple[str, ...]]:
    """A sequel's number may be written in figures, in Roman numerals or in words."""
    rows = [next((row for row in NUMBERS if word in row), (word,) * 3) for word in words]
    return set(zip(*rows, strict=True))


def _ranks(words: Sequence[str], names: pa.Array, titles: pa.Array, joined: pa.Array) -> Ints:
    """How well each label matches, or 0 if it lacks a word."""
    places, ranks = np.flatnonzero(_having(joined, words)), np.zeros(len(names), dtype=int)
    hits = names.take(places)
    whole = pc.equal(titles.take(places), "".join(words)).to_numpy(zero_copy_only=False)
    as_words = _having(hits, [f" {word} " for word in words])
    as_starts = _having(hits, [f" {word}" for word in words])
    ranks[places] = 1 + 4 * whole + 2 * as_words + as_starts
    return ranks


@cached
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
    plain = pc.replace_substring_regex(plain, r"\b([a-z])\.", r"\1")  # E.T. is ET.
    return pc.replace_substring_regex(
        pc.binary_join_element_wise("", plain, "", " "), r"[^\pL\pN\pM]+", " "
    )


def _having(texts: pa.Array, parts: Sequence[str]) -> Mask:
    found = [pc.match_substring(texts, part).to_numpy(zero_copy_only=False) for part in parts]
    return np.asarray(np.logical_and.reduce(found))


def _respelled(word: str, names: pa.Array) -> str:
    if len(word) < 4 or word.isdecimal() or _having(names, [word]).any():
        return word
    known = pc.unique(pc.list_flatten(pc.split_pattern(names[:MOST_FOR_SLIPS], " ")))
    alike = known.filter(pc.starts_with(known, word[0])).to_pylist()
    return next(iter(get_close_matches(word, alike, 1, 0.75)), word)
