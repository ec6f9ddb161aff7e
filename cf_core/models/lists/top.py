"""From scores to lists."""

from typing import NamedTuple

import numpy as np

from cf_core.data.arrays import Floats, Ints, Mask
from cf_core.data.ratings import Ratings
from cf_core.data.sparse import Sparse, unsigned
from cf_core.models.blas import one_blas_thread
from cf_core.models.kernels import lists as kernels
from cf_core.models.kernels.lists import Evidence, Prior
from cf_core.models.kernels.neighbors import SMALLEST
from cf_core.models.parts import ListMaker
from cf_core.models.queries import Estimates, Queries, Users
from cf_core.parallel import in_chunks

CELL_COST = 200  # So that a chunk's table of scores stays small.


class Top(NamedTuple):
    """A line for each user, best first, padded with item -1. `backed` is False for a filler."""

    items: Ints
    scores: Floats
    backed: Mask


def top_items(
    train: Ratings,
    maker: ListMaker,
    users: Users,
    n: int,
    allowed: Mask | None = None,
    seen: Sparse | None = None,
) -> Top:
    """Each user's `n` best unrated items. Ties go to the smaller id, and among fillers by prior.

    `seen` has a line for each user of the items to pass over, in place of those that they rated.
    """
    maker = maker.fitted()
    prior = _prior(train, maker)

    def work(part: slice) -> Top:
        evidence, rated = _evidence(maker, users[part]), users[part].ratings(train)
        passed = seen.take(np.arange(part.start, part.stop)) if seen else rated
        return _top(evidence, prior, maker.prior_weights(rated), passed, n, allowed)

    costs = _costs(train, maker, users)
    with one_blas_thread():
        tops = in_chunks("Making lists", work, costs)
    return Top(
        items=np.vstack([top.items for top in tops]),
        scores=np.vstack([top.scores for top in tops]),
        backed=np.vstack([top.backed for top in tops]),
    )


def best_items(evidence: Evidence, prior: Prior, weights: Floats, seen: Sparse) -> Ints:
    """Each line's ten best, from evidence that is at hand."""
    return _top(evidence, prior, weights, seen, 10, None).items


def _top(
    evidence: Evidence, prior: Prior, weights: Floats, seen: Sparse, n: int, allowed: Mask | None
) -> Top:
    size = len(prior.order)
    allowed = np.ones(size, dtype=bool) if allowed is None else allowed
    top = Top(*kernels.top_items(evidence, prior, weights, seen, allowed, min(n, size)))
    filler_rank = np.empty(size, dtype=int)
    filler_rank[prior.order] = size + np.arange(size)
    ties = np.where(top.backed, top.items, filler_rank[top.items])
    order = np.lexsort((ties, -top.scores.round(11)))
    lines = np.arange(len(ties))[:, None]
    return Top(top.items[lines, order], top.scores[lines, order], top.backed[lines, order])


def in_order(liking: Floats, factors: Floats) -> Prior:
    return Prior(
        liking, factors, unsigned(np.argsort(-(liking * factors).round(12), kind="stable"))
    )


def score_pairs(train: Ratings, maker: ListMaker, queries: Queries) -> Estimates:
    """Each pair's list score, or 0 with an unknown id. One that nothing backs is a fallback."""
    maker = maker.fitted()
    known, prior = np.flatnonzero(queries.known), _prior(train, maker)
    known = known[np.argsort(queries.users.lines[known], kind="stable")]
    _, firsts, counts = np.unique(queries.users.lines[known], return_index=True, return_counts=True)
    users = queries.users[known[firsts]]
    asked = Sparse.from_counts(counts, queries.items[known], known, train.n_items)
    scores = np.zeros(len(queries))
    backed = np.zeros(len(queries), dtype=bool)

    def work(part: slice) -> None:
        pairs = asked.take(np.arange(part.start, part.stop))
        sums = kernels.evidence_for(_evidence(maker, users[part]), pairs)
        weights = np.repeat(maker.prior_weights(users[part].ratings(train)), pairs.counts)
        places, items = pairs.data.astype(int), pairs.indices
        scores[places] = (sums + weights * prior.liking[items]) * prior.factors[items]
        backed[places] = sums > SMALLEST

    in_chunks("Scoring", work, _costs(train, maker, users))
    return Estimates.plain(scores, ~backed)


def _prior(train: Ratings, maker: ListMaker) -> Prior:
    popular = unsigned(train.most_rated("item"))
    return maker.prior() or Prior(np.zeros(train.n_items), np.ones(train.n_items), popular)


def _evidence(maker: ListMaker, users: Users) -> Evidence:
    scores = maker.scores(users)
    return scores if isinstance(scores, Evidence) else Evidence.of_table(scores)


def _costs(train: Ratings, maker: ListMaker, users: Users) -> Floats:
    maker.scores(users[:0])  # Shared work is done here, on all threads and with progress.
    costs = maker.costs(users)
    return np.full(len(users), float(CELL_COST * train.n_items)) if costs is None else costs
