"""What is taken off the ratings before they are compared, and the result as rows and columns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cf_core.caching import cached
from cf_core.data.arrays import Floats, Ints
from cf_core.data.holdout import FEWEST_TO_VALIDATE
from cf_core.data.ratings import Ratings, Side, other_side
from cf_core.data.sparse import Sparse
from cf_core.explanation import Start
from cf_core.models.queries import Queries

CENTERS = {"none": "Nothing", "mean": "Own mean", "bias": "Biases", "zscore": "Z-score"}
SWEEPS = 10
USUAL_PENALTY = 5.0  # Where there is too little data to fit one
PENALTIES = (0.1, 1000)  # The least and the most that is fitted


class Transform:
    """Turns each rating into the number that a formula works on. This one leaves it as it is."""

    def apply(self, lines: Sparse, by: Side) -> Sparse:
        return lines

    def for_newcomers(self, newcomers: Sparse | None) -> Self:
        """The same, with any newcomers in place of the training users."""
        return self


class Presence(Transform):
    def apply(self, lines: Sparse, by: Side) -> Sparse:
        return lines.with_data(np.ones(len(lines.data)))


RATINGS, PRESENCE = Transform(), Presence()


@dataclass(frozen=True)
class View:
    """Given newcomers' ratings, `rows` and `columns` give theirs in place of the training ones."""

    train: Ratings
    side: Side
    transform: Transform

    def rows(self, new: Sparse | None = None) -> Sparse:
        return self._lines(self.side, new)

    def columns(self, new: Sparse | None = None) -> Sparse:
        return self._lines(other_side(self.side), new)

    def _lines(self, by: Side, new: Sparse | None) -> Sparse:
        if new:
            return self.transform.for_newcomers(new).apply(new, by)
        return transformed(self.train, by, self.transform)


@cached(6)
def transformed(train: Ratings, by: Side, transform: Transform) -> Sparse:
    return transform.apply(train.by(by), by)


@dataclass(frozen=True, eq=False)
class Center(Transform):
    """center = base + user[u] + item[i], and deviation = rating − center.

    A newcomer's part is Σ(rating − base − item) / (count + reg_user).
    """

    base: float
    user: Floats
    item: Floats
    reg_user: float
    reg_item: float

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


def biases(train: Ratings, reg_user: float | None = None, reg_item: float | None = None) -> Center:
    """b = Σ(rating − μ − other bias) / (count + reg), in alternating sweeps, items first.

    A `reg` that is left at None is fitted.
    """
    if reg_user is None or reg_item is None:
        fitted = _swept(train, reg_user, reg_item)
        # Rounded and run again, so that stating the fitted values gives the very same biases.
        reg_user = float(f"{fitted.reg_user:.2g}") if reg_user is None else reg_user
        reg_item = float(f"{fitted.reg_item:.2g}") if reg_item is None else reg_item
    return _swept(train, reg_user, reg_item)


def explained(bias: Floats, excess: Floats, counts: Floats | Ints) -> float:
    """How far these biases lower the sum of squares, found without a pass over the ratings."""
    return float(bias @ (2 * excess - counts * bias))


def fitted_penalty(excess: Floats, counts: Floats | Ints, noise: float, reg: float) -> float:
    """The `reg` that the spread of the biases calls for, from a guess at it (empirical Bayes).

    That is reg = σ²·Σ count / (count + reg) / Σ b², repeated, as it settles slowly on pure noise.
    """
    for _ in range(5):
        spread = float(np.sum(np.square(excess / (counts + reg)))) + 1e-300
        reg = float(np.clip(noise * np.sum(counts / (counts + reg)) / spread, *PENALTIES))
    return reg


@cached(6)
def _swept(train: Ratings, reg_user: float | None, reg_item: float | None) -> Center:
    users, items = train.by_user.counts, train.by_item.counts
    rated = train.by_user.with_data(np.ones(len(train))).to_scipy()
    raters = rated.T
    user_excess = (train.by_user.means() - train.mean) * users
    item_excess = (train.by_item.means() - train.mean) * items
    fits = None in (reg_user, reg_item) and len(train) >= FEWEST_TO_VALIDATE
    squares = len(train) * train.values.var() if fits else 0.0
    of_users, of_items = (USUAL_PENALTY if reg is None else reg for reg in (reg_user, reg_item))
    user = np.zeros(train.n_users)
    for _ in range(SWEEPS):
        for_items = item_excess - raters @ user
        item = for_items / (items + of_items)
        for_users = user_excess - rated @ item
        user = for_users / (users + of_users)
        if fits:
            left = squares - explained(item, item_excess, items) - explained(user, for_users, users)
            used = np.sum(users / (users + of_users)) + np.sum(items / (items + of_items))
            noise = max(left, 0) / max(len(train) - used, 1)
            if reg_user is None:
                of_users = fitted_penalty(for_users, users, noise, of_users)
            if reg_item is None:
                of_items = fitted_penalty(for_items, items, noise, of_items)
    return Center(train.mean, user, item, of_users, of_items)


@cached(4)
def residual_variance(train: Ratings, center: Center) -> float:
    return float(transformed(train, "user", center).data.var())


@cached(2)
def means(train: Ratings, side: Side) -> Center:
    """Each item's, or each user's, own mean."""
    own = train.by(side).means() - train.mean
    if side == "item":
        return Center(train.mean, np.zeros(train.n_users), own, reg_user=np.inf, reg_item=0)
    return Center(train.mean, own, np.zeros(train.n_items), reg_user=0, reg_item=np.inf)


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
