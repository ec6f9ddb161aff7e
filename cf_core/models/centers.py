"""What is taken off a rating before neighbors are compared or averaged."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cf_core.caching import cached
from cf_core.data.arrays import Floats, Ints
from cf_core.data.ratings import Ratings, Side
from cf_core.data.sparse import Sparse
from cf_core.explanation import Start
from cf_core.models.queries import Queries
from cf_core.models.view import Transform, transformed

CENTERS = {"none": "Nothing", "mean": "Own mean", "bias": "Biases", "zscore": "Z-score"}
SWEEPS = 10


@dataclass(frozen=True, eq=False)
class Center(Transform):
    """center = base + user[u] + item[i], and deviation = rating − center.

    A newcomer's part is Σ(rating − base − item) / (count + reg_user).
    """

    base: float
    user: Floats
    item: Floats
    reg_user: float

    def at(self, queries: Queries) -> Floats:
        user, item = self.leans(queries)
        return self.base + (user + item)

    def leans(self, queries: Queries) -> tuple[Floats, Floats]:
        """Each pair's user part and item part. An unknown id has none."""
        user = self.for_newcomers(queries.users.newcomers).user
        return or_zero(user, queries.users.lines), or_zero(self.item, queries.items)

    def terms(self, query: Queries) -> dict[Start, float]:
        user, item = self.leans(query)
        return {"mean": self.base, "user bias": user[0], "item bias": item[0]}

    def of(self, side: Side) -> Floats:
        return self.item if side == "item" else self.user

    def expected(self, side: Side, height: int) -> Floats:
        """For so many rows, rated or not: the part that each would have with no rating."""
        return np.zeros(height)

    def for_newcomers(self, newcomers: Sparse | None) -> Self:
        if newcomers is None:
            return self
        excess = newcomers.totals(newcomers.data - self.base - self.item[newcomers.indices])
        return replace(self, user=excess / np.maximum(newcomers.counts + self.reg_user, 1))

    def apply(self, lines: Sparse, by: Side) -> Sparse:
        own, across = (self.item, self.user) if by == "item" else (self.user, self.item)
        deviations = np.repeat(self.base + own, lines.counts)
        deviations += across[lines.indices]
        np.subtract(lines.data, deviations, out=deviations)
        # A rating equal to its center must give 0, or a cosine would blow the rounding up to 1.
        noise = 1e-12 * (abs(self.base) + np.abs(own).max(initial=0) + np.abs(across).max())
        deviations[(deviations < noise) & (deviations > -noise)] = 0.0
        return lines.with_data(deviations)


@dataclass(frozen=True, eq=False)
class ZScore(Center):
    """Deviations are counted in the `sigmas` of one side. Equal ratings take the `typical` one."""

    side: Side
    sigmas: Floats
    typical: float

    def for_newcomers(self, newcomers: Sparse | None) -> Self:
        center = super().for_newcomers(newcomers)
        if newcomers and self.side == "user":
            return replace(center, sigmas=_sigmas(newcomers, self.typical))
        return center

    def apply(self, lines: Sparse, by: Side) -> Sparse:
        rows = lines.owners() if by == self.side else lines.indices
        return lines.with_data(super().apply(lines, by).data / self.sigmas[rows])


@cached(4)
def biases(train: Ratings, reg_user: float, reg_item: float) -> Center:
    """b = Σ(rating − μ − other bias) / (count + reg), in alternating sweeps, items first."""
    users, items = train.by_user, train.by_item
    rated = users.with_data(np.ones(len(train))).to_scipy()
    raters = rated.T
    user_excess = (users.means() - train.mean) * users.counts
    item_excess = (items.means() - train.mean) * items.counts
    user_support = users.counts + reg_user
    item_support = items.counts + reg_item
    user = np.zeros(train.n_users)
    for _ in range(SWEEPS):
        item = (item_excess - raters @ user) / item_support
        user = (user_excess - rated @ item) / user_support
    return Center(train.mean, user, item, reg_user)


@cached(4)
def residual_variance(train: Ratings, center: Center) -> float:
    return float(transformed(train, "user", center).data.var())


@cached(2)
def means(train: Ratings, side: Side) -> Center:
    """Each item's, or each user's, own mean."""
    own = train.by(side).means() - train.mean
    if side == "item":
        return Center(train.mean, np.zeros(train.n_users), own, reg_user=np.inf)
    return Center(train.mean, own, np.zeros(train.n_items), reg_user=0)


@cached(2)
def z_scores(train: Ratings, side: Side) -> ZScore:
    typical = float(train.values.std()) or 1.0
    sigmas = _sigmas(train.by(side), typical)
    return ZScore(**vars(means(train, side)), side=side, sigmas=sigmas, typical=typical)


def or_zero(values: Floats, codes: Ints) -> Floats:
    return np.where(codes >= 0, values[codes], 0.0)


def _sigmas(lines: Sparse, typical: float) -> Floats:
    centers = lines.means()
    squares = (lines.data - np.repeat(centers, lines.counts)) ** 2
    sigmas = np.sqrt(lines.with_data(squares).means())
    return np.where(sigmas > 1e-9 * np.abs(centers), sigmas, typical)
