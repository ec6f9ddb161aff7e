"""For `combined`: embeddings of users and items, and biases that draw on them and on genres."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from cf_core.caching import cached
from cf_core.data import Floats, Ints, Ratings, Side, Sparse
from cf_core.data.catalog import genre_shares, years
from cf_core.models.centers import Biases, Center, alternate, height
from cf_core.models.similarity import COUNT_PRIOR
from cf_core.parallel import one_blas_thread

DIMENSIONS = 40  # More gained nothing on validation ratings.
MARGIN = 1.25  # How far above chance a singular value must stand to count as structure
HALF_SURE = 6  # With so many ratings, a point has half of the full squared length.
PRIOR_RIDGE = 200.0  # Strong, as there are up to 180 facts and often few rows.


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


@cached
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


class FeatureBiases(Biases):
    """What is expected of a row is a ridge regression on its line of `facts`.

    So an obscure horror film starts where obscure horror films are.
    """

    def __init__(self, counts: Ints, facts: Floats) -> None:
        super().__init__(counts, len(facts), None)
        self.facts, self.trust = facts, 5 * counts / (counts + 5.0)
        rated = facts[: len(counts)]
        gram = rated.T @ (rated * self.trust[:, None].astype(np.float32))
        self.gram = gram + PRIOR_RIDGE * np.diag([0.01, *np.ones(facts.shape[1] - 1)])

    def update(self, excess: Floats, noise: float | None) -> None:
        sums = (self.trust * excess / self.counts).astype(np.float32) @ self.facts[: len(excess)]
        self.expected[:] = self.facts @ np.linalg.solve(self.gram, sums).astype(np.float32)
        super().update(excess, noise)


@cached
@one_blas_thread()
def feature_biases(train: Ratings, content: bool) -> Center:
    """The facts are a row's count and embedding and, with `content`, an item's genres and year."""
    users, items, points = train.by_user.counts, train.by_item.counts, embeddings(train)
    item_facts = _facts(items, height(train, "item"), points.item)
    if content:
        item_facts = np.hstack([item_facts, genre_shares(train).to_numpy(), _eras(years(train))])
    user_facts = _facts(users, height(train, "user"), points.user)
    center = alternate(train, FeatureBiases(users, user_facts), FeatureBiases(items, item_facts))
    # An unknown user starts at the average: how much they will go on to rate is not known.
    center.user[-1] = np.average(center.expected["user"][:-1], weights=users)
    return center


def _facts(counts: Ints, rows: int, points: Floats) -> Floats:
    """Of so many `rows`, the rated ones first. Counts stay near those that were seen."""
    logs = np.log1p(np.pad(counts, (0, rows - len(counts))).clip(min=counts.min() - 1))
    points = np.pad(points, ((0, rows - len(points)), (0, 0)))
    return np.column_stack([np.ones(rows), logs, logs**2 / 5, points]).astype(np.float32)


def _eras(years: Floats) -> Floats:
    """How near each year is to each of ten, which span the known ones."""
    if np.isnan(years).all():
        return np.empty((len(years), 0), np.float32)
    first, middle, last = np.nanquantile(years, [0.005, 0.5, 1]).tolist()
    centers = np.linspace(first, last, 10)
    distances = np.abs(np.nan_to_num(years, nan=middle)[:, None] - centers)
    return np.exp(-distances / 10).astype(np.float32)
