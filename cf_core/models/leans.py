"""Biases that are shrunk toward what similar users and items have, not toward zero."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cf_core.caching import cached
from cf_core.data.arrays import Floats, Ints
from cf_core.data.content import all_items, genre_shares, years
from cf_core.data.ratings import Ratings, Side
from cf_core.data.sparse import Sparse
from cf_core.models.blas import one_blas_thread
from cf_core.models.centers import Center
from cf_core.models.queries import Queries
from cf_core.models.tastes import Tastes, tastes

SWEEPS = 8
PRIOR_RIDGE = 200.0
ERRATIC_POWER = 0.5


@dataclass(frozen=True, eq=False)
class Leans(Center):
    """lean = (Σ weight·(rating − μ − other lean) + reg·expected) / (Σ weight + reg)

    `expected` is a ridge regression on a row's count and tastes, and an item's genres and year. So
    an obscure horror film starts where obscure horror films are. Both `expected_` arrays go on past
    the rated rows, and end with an unknown one's. Erratic users have less weight in items' leans.
    """

    reg_item: float
    expected_user: Floats
    expected_item: Floats
    user_weights: Floats
    fewest: int
    tastes: Tastes

    def expected(self, side: Side, height: int) -> Floats:
        return (self.expected_item if side == "item" else self.expected_user)[:height]

    def leans(self, queries: Queries) -> tuple[Floats, Floats]:
        own = self.for_newcomers(queries.users.newcomers)
        users = np.r_[own.user, own.expected_user[len(own.user) :]]
        items = np.r_[self.item, self.expected_item[len(self.item) :]]
        return users[queries.users.lines], items[queries.catalog_items]

    def for_newcomers(self, newcomers: Sparse | None) -> Self:
        if newcomers is None:
            return self
        points = self.tastes.of("user", newcomers)
        expected = _facts(newcomers.counts, self.fewest, points) @ self.user_weights
        excess = newcomers.totals(newcomers.data - self.base - self.item[newcomers.indices])
        user = (excess + self.reg_user * expected[:-1]) / (newcomers.counts + self.reg_user)
        return replace(self, user=user, expected_user=expected)


class _Shrinker:
    """One side's leans, with the `reg` that their own spread calls for (empirical Bayes)."""

    def __init__(self, facts: Floats, counts: Ints) -> None:
        self.facts, self.rated, self.reg = facts, facts[: len(counts)], 5.0
        self.lean, self.freedom = np.zeros(len(counts)), 0.0
        self.trust = 5 * counts / (counts + 5.0)
        gram = self.rated.T @ (self.rated * self.trust[:, None].astype(np.float32))
        self.gram = gram + PRIOR_RIDGE * np.diag([0.01, *np.ones(facts.shape[1] - 1)])

    def fit(self, excess: Floats, support: Floats, noise: float) -> None:
        sums = (self.trust * excess / support).astype(np.float32) @ self.rated
        self.weights = np.linalg.solve(self.gram, sums)
        expected = self.rated @ self.weights.astype(np.float32)
        departures = (excess - support * expected) / (support + self.reg)
        self.freedom = float(np.sum(support / (support + self.reg)))
        self.reg = float(
            np.clip(noise * self.freedom / (float(departures @ departures) + 1e-300), 1, 30)
        )
        self.lean = (excess + self.reg * expected) / (support + self.reg)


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
    weights = np.ones(train.n_users)
    noise = 0.7 * excess.data.var()
    user_excess = excess.sum(axis=1)
    for sweep in range(SWEEPS):
        if sweep % 3 == 0:
            if sweep:
                squares = excess.data - np.repeat(of_users.lean, users.counts)
                squares -= of_items.lean[train.items]
                squares = users.totals(np.square(squares, out=squares))
                noise = squares.sum() / max(len(train) - of_users.freedom - of_items.freedom, 1)
                spread = (squares / (squares.sum() / len(train) or 1) + 8) / (users.counts + 8)
                weights = spread**-ERRATIC_POWER / np.average(
                    spread**-ERRATIC_POWER, weights=users.counts
                )
            item_excess, support = weights @ excess, weights @ marks
        of_items.fit(item_excess - (weights * of_users.lean) @ marks, support, noise)
        of_users.fit(user_excess - marks @ of_items.lean, users.counts.astype(float), noise)
    return Leans(
        base=train.mean,
        user=of_users.lean,
        item=of_items.lean,
        reg_user=of_users.reg,
        reg_item=of_items.reg,
        expected_user=of_users.facts @ of_users.weights,
        expected_item=of_items.facts @ of_items.weights,
        user_weights=of_users.weights,
        fewest=fewest,
        tastes=points,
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
