"""From scores to lists."""

from typing import NamedTuple

import numpy as np

from cf_core.data.arrays import Floats, Ints, Mask
from cf_core.data.ratings import Ratings
from cf_core.data.sparse import unsigned
from cf_core.models.kernels import neighbors as kernels
from cf_core.models.parts import ListMaker
from cf_core.models.queries import Estimates, Queries, Users
from cf_core.parallel import in_chunks


class Top(NamedTuple):
    """A line for each user, best first. A filler scores -inf, and an empty place has item -1."""

    items: Ints
    scores: Floats


def top_items(
    train: Ratings, maker: ListMaker, users: Users, n: int, allowed: Mask | None = None
) -> Top:
    """Each user's `n` best unrated items. Ties go to the smaller id; popular items fill gaps."""
    n, popular = min(n, train.n_items), unsigned(train.most_rated("item"))

    def work(part: slice) -> Top:
        scores = np.ascontiguousarray(maker.scores(users[part]), dtype=float)
        if allowed is not None:
            scores[:, ~allowed] = -np.inf
        seen, scratch = users[part].ratings(train), kernels.scratch_for(train.n_items)
        items, best = kernels.top_items(scores, maker.floor, seen, popular, n, scratch)
        tie_breakers = np.where(np.isfinite(best), items, 0)  # Fillers keep their order.
        order = np.lexsort((tie_breakers, -best.round(11)))
        return Top(np.take_along_axis(items, order, 1), np.take_along_axis(best, order, 1))

    maker.scores(users[:0])  # Shared work is done here, on all threads and with progress.
    tops = in_chunks("Making lists", work, np.full(len(users), train.n_items), maker.cells)
    return Top(np.vstack([top.items for top in tops]), np.vstack([top.scores for top in tops]))


def score_pairs(train: Ratings, maker: ListMaker, queries: Queries) -> Estimates:
    """Each pair's list score, or 0 and a fallback."""
    known = np.flatnonzero(queries.known)
    known = known[np.argsort(queries.users.lines[known], kind="stable")]
    _, firsts, lines = np.unique(queries.users.lines[known], return_index=True, return_inverse=True)
    users, edges = queries.users[known[firsts]], np.r_[firsts, len(known)]
    scores = np.zeros(len(queries))

    def work(part: slice) -> None:
        pairs = slice(edges[part.start], edges[part.stop])
        table = maker.scores(users[part])
        scores[known[pairs]] = table[lines[pairs] - part.start, queries.items[known[pairs]]]

    maker.scores(users[:0])
    in_chunks("Scoring", work, np.full(len(users), train.n_items), maker.cells)
    lacking = scores <= maker.floor
    return Estimates.plain(np.where(lacking, 0.0, scores), lacking)
