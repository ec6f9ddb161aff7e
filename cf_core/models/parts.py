"""The two parts of a model: a predictor of ratings, and a maker of lists.

A part is light. It holds the training ratings and its settings, and asks cached functions for
anything that takes work, so that a list costs nothing until one is wanted.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from cf_core.caching import cached
from cf_core.data import Floats, Ints, Mask, Ratings, Sparse, unsigned
from cf_core.errors import InputError
from cf_core.explanation import Terms
from cf_core.models.kernels import lists as kernels
from cf_core.models.kernels.lists import Evidence, Prior
from cf_core.models.kernels.neighbors import SMALLEST
from cf_core.models.queries import Estimates, Queries, Users
from cf_core.models.search import Settings
from cf_core.models.similarity import Similarity
from cf_core.parallel import in_chunks, one_blas_thread

NO_NEIGHBORS = "This model has no neighbors to show or explain. Try item:learned."

CELL_COST = 200  # So that a chunk's table of scores stays small.


class Part:
    """The built-in ones are frozen dataclasses, so that equal parts share their fitted settings."""

    fits: ClassVar[tuple[str, ...]] = ()  # The fields that are fitted if they are left at None.

    def fit_settings(self) -> Settings:
        """A value for each of `fits`."""
        return {}

    def for_fitting(self) -> Self:
        """The part whose fitted settings this one takes."""
        return self

    def fitted(self) -> Self:
        """With a value for every setting. The search for those is run once, on first use."""
        part: Any = self
        is_open = any(getattr(self, name) is None for name in self.fits)
        return replace(part, **self._found) if is_open else self

    @cached_property
    def _found(self) -> Settings:
        part: Any = self.for_fitting()
        return _fit_settings(part.train, replace(part, train=None))

    def take_as_fitted(self, settings: Settings) -> None:
        """Spares the search, for equal parts on this very object of ratings and no other."""
        part: Any = self.for_fitting()
        _stored(part.train)[replace(part, train=None)] = settings

    def terms(self, query: Queries) -> Terms:
        """What adds up to the answer for one pair."""
        raise InputError(NO_NEIGHBORS)

    def similarities(self, newcomers: Sparse | None = None) -> Similarity:
        raise InputError(NO_NEIGHBORS)

    def notes(self) -> list[str]:
        """Where the size of the data makes it depart from its plain formula."""
        return []


@cached
def _fit_settings(train: Ratings, part: Any) -> Settings:
    """Shared by equal parts. The part comes without its ratings, or the cache would hold them."""
    return _stored(train).get(part) or dict(replace(part, train=train).fit_settings())


@cached
def _stored(train: Ratings) -> dict[Part, Settings]:
    return {}


class Predictor(Part, ABC):
    """Predicts ratings. A subclass needs only `predict`."""

    swept: ClassVar[tuple[str, ...]] = ()  # Settings whose every value `sweep` gives in one pass.

    @abstractmethod
    def predict(self, queries: Queries) -> Estimates:
        """Guesses ratings. The model clips them to the scale.

        Args:
            queries: Pairs of a user's and an item's code, which is -1 for an unknown one.

        Returns:
            A finite rating for every pair, known or not.
        """

    def sweep(
        self, queries: Queries, grid: Mapping[str, Sequence[Any]]
    ) -> Iterator[tuple[dict[str, Any], Estimates]]:
        """`predict` at each combination of the `swept` settings' values."""
        yield {}, self.predict(queries)


class ListMaker(Part, ABC):
    """Scores items for lists. A subclass needs only `scores`."""

    habit_weight: ClassVar[float | None] = 0  # See `lists.again`. None is fitted.

    @abstractmethod
    def scores(self, users: Users) -> Floats | Evidence:
        """Says how well each item suits each user. Higher scores are listed first.

        Args:
            users: Their `codes`, and their `ratings(train)`.

        Returns:
            A users × items array, with NaN for no view; or a sparse form of it.
        """

    def prior(self) -> Prior | None:
        """What is known of the items before asking who the list is for."""
        return None

    def prior_weights(self, ratings: Sparse) -> Floats:
        """How much the prior counts, for users with these ratings."""
        return np.zeros(ratings.height)

    def costs(self, users: Users) -> Floats | None:
        """The steps that each user's scores take, if that is not one for every item."""
        return None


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
        return pick(evidence, prior, maker.prior_weights(rated), passed, n, allowed)

    costs = _costs(train, maker, users)
    with one_blas_thread():
        return Top(*map(np.vstack, zip(*in_chunks("Making lists", work, costs), strict=True)))


def pick(
    evidence: Evidence,
    prior: Prior,
    weights: Floats,
    seen: Sparse,
    n: int = 10,
    allowed: Mask | None = None,
) -> Top:
    """Each line's `n` best, from evidence that is at hand."""
    size = len(prior.order)
    allowed = np.ones(size, dtype=bool) if allowed is None else allowed
    top = Top(*kernels.top_items(evidence, prior, weights, seen, allowed, min(n, size)))
    filler_rank = np.empty(size, dtype=int)
    filler_rank[prior.order] = size + np.arange(size)
    ties = np.where(top.backed, top.items, filler_rank[top.items])
    order = np.lexsort((ties, -top.scores.round(11)))
    at = np.arange(len(ties))[:, None], order
    return Top(top.items[at], top.scores[at], top.backed[at])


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
        weights, places = maker.prior_weights(users[part].ratings(train)), pairs.data.astype(int)
        scores[places], backed[places] = _scores(
            _evidence(maker, users[part]), prior, weights, pairs
        )

    in_chunks("Scoring", work, _costs(train, maker, users))
    return Estimates.plain(scores, ~backed)


def top_and_own(
    train: Ratings, maker: ListMaker, users: Users, n: int, allowed: Mask | None
) -> tuple[Top, Sparse]:
    """`top_items`, and a line for each user with the scores of the items that they have."""
    maker = maker.fitted()
    prior = _prior(train, maker)

    def work(part: slice) -> tuple[Top, Sparse]:
        evidence, own = _evidence(maker, users[part]), users[part].ratings(train)
        weights = maker.prior_weights(own)
        top = pick(evidence, prior, weights, own, n, allowed)
        return top, own.with_data(_scores(evidence, prior, weights, own)[0])

    with one_blas_thread():
        tops, owns = zip(*in_chunks("Making lists", work, _costs(train, maker, users)), strict=True)
    return Top(*map(np.vstack, zip(*tops, strict=True))), Sparse.stacked(owns)


def _scores(
    evidence: Evidence, prior: Prior, weights: Floats, pairs: Sparse
) -> tuple[Floats, Mask]:
    """Of each entry of `pairs`, and whether any evidence backs it."""
    sums, items = kernels.evidence_for(evidence, pairs), pairs.indices
    general = np.repeat(weights, pairs.counts) * prior.liking[items]
    return (sums + general) * prior.factors[items], sums > SMALLEST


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


@dataclass(frozen=True)
class NoView(ListMaker):
    """Every place is filled with popular items."""

    train: Ratings

    def scores(self, users: Users) -> Floats:
        return np.full((len(users), self.train.n_items), np.nan)


@dataclass(frozen=True)
class ByPrediction(ListMaker):
    """score = the predicted rating, before clipping, which would make the best ones tie"""

    train: Ratings
    predictor: Predictor

    def scores(self, users: Users) -> Floats:
        items = np.arange(self.train.n_items)
        lines = np.tile(np.arange(len(users)), len(items))
        estimates = self.predictor.predict(Queries(users[lines], np.repeat(items, len(users))))
        scores = np.where(estimates.fallbacks & (estimates.ratings == 0), np.nan, estimates.ratings)
        return scores.reshape(len(items), len(users)).T

    def terms(self, query: Queries) -> Terms:
        return self.predictor.terms(query)
