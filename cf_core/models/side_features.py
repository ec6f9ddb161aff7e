"""For `combined`: embeddings of users and items, and biases that draw on them and on genres."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from cf_core.caching import cached
from cf_core.data.arrays import Floats, Ints
from cf_core.data.catalog import all_items, genre_shares, years
from cf_core.data.holdout import FEWEST_TO_VALIDATE
from cf_core.data.ratings import Ratings, Side
from cf_core.data.sparse import Sparse
from cf_core.models.blas import one_blas_thread
from cf_core.models.centers import USUAL_PENALTY, Center, explained, fitted_penalty
from cf_core.models.queries import Queries
from cf_core.models.similarity import COUNT_PRIOR

DIMENSIONS = 40
MARGIN = 1.25
HALF_SURE = 6  # With so many ratings, a point has half of the full squared length.
SWEEPS = 8
PRIOR_RIDGE = 200.0


@dataclass(frozen=True, eq=False)
class Embeddings:
    """The leading singular vectors of 1 / √((user's count + 3)·(item's count + 3)), over the rated
    pairs. Each point is scaled to the length √(count / (count + 6)).
    Where who rated what looks random, there are no dimensions.
    """

    user: Floats
    item: Floats
    basis: Floats  # A user's direction is the sum of their items' lines.

    def of(self, side: Side, newcomers: Sparse | None = None) -> Floats:
        if newcomers:
            return _points(_marks(newcomers) @ self.basis, newcomers.counts)
        return self.item if side == "item" else self.user


@cached()
@one_blas_thread()
def embeddings(train: Ratings) -> Embeddings:
    users, items = train.by_user.counts, train.by_item.counts
    of_users, of_items = (((n + COUNT_PRIOR) ** -0.5).astype(np.float32) for n in (users, items))
    marks = _marks(train.by_user)
    scaled = train.by_user.with_data(np.repeat(of_users, users) * of_items[train.items]).to_scipy()
    rank = min(DIMENSIONS, min(scaled.shape) // 4 + 1)
    _, sizes, right = randomized_svd(scaled, rank, n_oversamples=8, n_iter=3, random_state=0)
    # The first vector only follows the counts. Random choices would give others up to this size.
    energy = float(np.square(scaled.data).sum(dtype=float)) * (1 - train.density)
    chance = np.sqrt(energy / train.n_users) + np.sqrt(energy / train.n_items)
    if rank < 2 or sizes[1] < MARGIN * chance:
        sizes, right = sizes[:0], right[:0]
    basis = right.T * of_items[:, None]
    return Embeddings(_points(marks @ basis, users), _points(right.T * sizes, items), basis)


def _marks(lines: Sparse) -> csr_array:
    return lines.with_data(np.ones(len(lines.data), np.float32)).to_scipy()


def _points(directions: Floats, counts: Ints) -> Floats:
    # Rows that no leading direction reaches hold rounding noise, which must not be blown up.
    lengths = np.linalg.norm(directions, axis=1).clip(min=1e-4)
    factors = np.sqrt(counts / (counts + HALF_SURE)) / lengths
    return np.ascontiguousarray(directions * factors[:, None], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class FeatureBiases(Center):
    """bias = (Σ (rating − μ − other bias) + reg·expected) / (count + reg)

    `expected` is a ridge regression on a row's count and embedding, and an item's genres and year.
    So an obscure horror film starts where obscure horror films are. Both `expected_` arrays go on
    past the rated rows, and end with an unknown one's. For an unknown user and a newcomer it is the
    mean over all ratings: how much they will go on to rate is not known.
    """

    expected_user: Floats
    expected_item: Floats

    def expected(self, side: Side, height: int) -> Floats:
        return (self.expected_item if side == "item" else self.expected_user)[:height]

    def of_pairs(self, queries: Queries) -> tuple[Floats, Floats]:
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
    """One side's biases, with the `reg` that their own spread calls for (empirical Bayes)."""

    def __init__(self, facts: Floats, counts: Ints) -> None:
        self.facts, self.rated, self.reg = facts, facts[: len(counts)], USUAL_PENALTY
        self.counts, self.bias = counts, np.zeros(len(counts))
        self.trust = 5 * counts / (counts + 5.0)
        gram = self.rated.T @ (self.rated * self.trust[:, None].astype(np.float32))
        self.gram = gram + PRIOR_RIDGE * np.diag([0.01, *np.ones(facts.shape[1] - 1)])

    def fit(self, excess: Floats, noise: float | None) -> None:
        sums = (self.trust * excess / self.counts).astype(np.float32) @ self.rated
        self.expected = self.facts @ np.linalg.solve(self.gram, sums).astype(np.float32)
        expected = self.expected[: len(excess)].astype(float)
        if noise is not None:
            self.reg = fitted_penalty(excess - self.counts * expected, self.counts, noise, self.reg)
        self.bias = (excess + self.reg * expected) / (self.counts + self.reg)

    @property
    def freedom(self) -> float:
        return float(np.sum(self.counts / (self.counts + self.reg)))


@cached(2)
@one_blas_thread()
def feature_biases(train: Ratings, content: bool) -> FeatureBiases:
    users, points = train.by_user, embeddings(train)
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
        of_items.fit(item_excess - of_users.bias @ marks, noise)
        of_users.fit(for_users := user_excess - marks @ of_items.bias, noise)
        if len(train) >= FEWEST_TO_VALIDATE:
            left = squares - explained(of_items.bias, item_excess, item_counts)
            left -= explained(of_users.bias, for_users, users.counts)
            noise = max(left, 0) / max(len(train) - of_users.freedom - of_items.freedom, 1)
    expected_user = of_users.expected[:-1].astype(float)
    return FeatureBiases(
        base=train.mean,
        user=of_users.bias,
        item=of_items.bias,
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
