"""Biases that are shrunk toward what similar users and items have, not toward zero."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cf_core.caching import cached
from cf_core.data.arrays import Floats, Ints
from cf_core.data.content import all_items, genre_shares, years
from cf_core.data.holdout import FEWEST_TO_VALIDATE
from cf_core.data.ratings import Ratings, Side
from cf_core.data.sparse import Sparse
from cf_core.models.blas import one_blas_thread
from cf_core.models.centers import USUAL_PENALTY, Center, fitted_penalty
from cf_core.models.queries import Queries
from cf_core.models.tastes import tastes

SWEEPS = 8
PRIOR_RIDGE = 200.0


@dataclass(frozen=True, eq=False)
class Leans(Center):
    """lean = (Σ (rating − μ − other lean) + reg·expected) / (count + reg)

    `expected` is a ridge regression on a row's count and tastes, and an item's genres and year. So
    an obscure horror film starts where obscure horror films are. Both `expected_` arrays go on past
    the rated rows, and end with an unknown one's. For an unknown user and a newcomer it is the mean
    over all ratings: how much they will go on to rate is not known.
    """

    expected_user: Floats
    expected_item: Floats

    def expected(self, side: Side, height: int) -> Floats:
        return (self.expected_item if side == "item" else self.expected_user)[:height]

    def leans(self, queries: Queries) -> tuple[Floats, Floats]:
        own = self.for_newcomers(queries.users.newcomers)
        users = np.r_[own.user, own.expected_user[-1]]
        items = np.r_[self.item, self.expected_item[len(self.item) :]]
        return users[queries.users.lines], items[queries.catalog_items]

    def for_newcomers(self, newcomers: Sparse | None) -> Self:
        if newcomers is None:
            return self
        usual = self.expected_user[-1]
        excess = newcomers.totals(newcomers.data - self.base - self.item[newcomers.indices])
        user = (excess + self.reg_user * usual) / (newcomers.counts + self.reg_user)
        return replace(self, user=user, expected_user=np.full(newcomers.height + 1, usual))


class _Shrinker:
    """One side's leans, with the `reg` that their own spread calls for (empirical Bayes)."""

    def __init__(self, facts: Floats, counts: Ints) -> None:
        self.facts, self.rated, self.reg = facts, facts[: len(counts)], USUAL_PENALTY
        self.counts, self.lean = counts, np.zeros(len(counts))
        self.trust = 5 * counts / (counts + 5.0)
        gram = self.rated.T @ (self.rated * self.trust[:, None].astype(np.float32))
        self.gram = gram + PRIOR_RIDGE * np.diag([0.01, *np.ones(facts.shape[1] - 1)])

    def fit(self, excess: Floats, noise: float | None) -> None:
        sums = (self.trust * excess / self.counts).astype(np.float32) @ self.rated
        self.expected = self.facts @ np.linalg.solve(self.gram, sums).astype(np.float32)
        expected = self.expected[: len(excess)].astype(float)
        if noise is not None:
            self.reg = fitted_penalty(excess - self.counts * expected, self.counts, noise, self.reg)
        self.lean = (excess + self.reg * expected) / (self.counts + self.reg)

    @property
    def freedom(self) -> float:
        return float(np.sum(self.counts / (self.counts + self.reg)))


@cached(2)
@one_blas_thread()
def leans(train: Ratings, content: bool) -> Leans:
    users, points = train.by_user, tastes(train)
    fewest, item_counts = int(users.counts.min()), train.by_item.counts
    unrated = np.pad(item_counts, (0, len(all_items(train)) - train.n_items))
    item_facts = _facts(unrated, int(item_counts.min()), points.item)
    if content:
        item_facts = np.hstack([item_facts, genre_shares(train).to_numpy(), _eras(years(train))])
    of_users = _Shrinker(_facts(users.counts, fewest, points.user), users.counts)
    of_items = _Shrinker(item_facts, item_counts)
    excess = users.with_data(users.data - train.mean).to_scipy()
    marks = users.with_data(np.ones(len(train))).to_scipy()
    user_excess, item_excess = excess.sum(axis=1), excess.sum(axis=0)
    squares, noise = excess.data @ excess.data, None
    for _ in range(SWEEPS):
        of_items.fit(item_excess - of_users.lean @ marks, noise)
        of_users.fit(for_users := user_excess - marks @ of_items.lean, noise)
        if len(train) >= FEWEST_TO_VALIDATE:
            left = squares - of_items.lean @ (2 * item_excess - item_counts * of_items.lean)
            left -= of_users.lean @ (2 * for_users - users.counts * of_users.lean)
            noise = max(left, 0) / max(len(train) - of_users.freedom - of_items.freedom, 1)
    expected_user = of_users.expected[:-1].astype(float)
    return Leans(
        base=train.mean,
        user=of_users.lean,
        item=of_items.lean,
        reg_user=of_users.reg,
        reg_item=of_items.reg,
        expected_user=np.r_[expected_user, np.average(expected_user, weights=users.counts)],
        expected_item=of_items.expected.astype(float),
    )


def _facts(counts: Ints, fewest: int, points: Floats) -> Floats:
    """A line for each count, and one for an unknown row. Counts stay near those that were seen."""
    logs = np.log1p(np.r_[counts, 0].clip(min=fewest - 1))
    points = np.pad(points, ((0, len(logs) - len(points)), (0, 0)))
    return np.column_stack([np.ones(len(logs)), logs, logs**2 / 5, points]).astype(np.float32)


def _eras(years: Floats) -> Floats:
    """How near each year is to each of ten, which span the known ones."""
    if np.isnan(years).all():
        return np.empty((len(years), 0), np.float32)
    first, middle, last = np.nanquantile(years, [0.005, 0.5, 1]).tolist()
    centers = np.linspace(first, last, 10)
    distances = np.abs(np.nan_to_num(years, nan=middle)[:, None] - centers)
    return np.exp(-distances / 10).astype(np.float32)
