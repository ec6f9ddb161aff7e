"""What is taken off the ratings before they are compared: means, z-scores or biases."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cf_core.caching import cached, cached_arrays
from cf_core.data import SIDES, Floats, Ints, Ratings, Side, Sparse, other_side
from cf_core.data.holdout import FEWEST_TO_VALIDATE
from cf_core.explanation import Start
from cf_core.models.queries import Queries

CENTERS = {"none": "Nothing", "mean": "Own mean", "bias": "Biases", "zscore": "Z-score"}
SWEEPS = 10  # As in Surprise, whose biases these must equal
USUAL_PENALTY = 5.0  # Where there is too little data to fit one
PENALTIES = (0.1, 1000)  # Beyond these, a fitted one would change nothing but the rounding.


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
    """The transformed ratings as one side sees them: `rows` are compared, across the `columns`.

    A newcomer is one more user: user-based a further row, and item-based a further column. They are
    kept apart from the training ratings, since adding them would copy those for each click.
    `targets` and `pools` are the rows and the columns that are asked about.
    """

    train: Ratings
    side: Side
    transform: Transform
    newcomers: Sparse | None = None

    @property
    def rows(self) -> Sparse:
        return transformed(self.train, self.side, self.transform)

    @property
    def columns(self) -> Sparse:
        return transformed(self.train, other_side(self.side), self.transform)

    @property
    def new_targets(self) -> bool:
        return bool(self.newcomers) and self.side == "user"

    @property
    def new_pools(self) -> bool:
        return bool(self.newcomers) and self.side == "item"

    @property
    def targets(self) -> Sparse:
        return self._newcomers if self.new_targets else self.rows

    @property
    def pools(self) -> Sparse:
        return self._newcomers if self.new_pools else self.columns

    @cached_property
    def _newcomers(self) -> Sparse:
        assert self.newcomers
        return self.transform.for_newcomers(self.newcomers).apply(self.newcomers, "user")


@cached_arrays
def transformed(train: Ratings, by: Side, transform: Transform) -> Sparse:
    return transform.apply(train.by(by), by)


@dataclass(frozen=True, eq=False)
class Center(Transform):
    """center = base + user[u] + item[i], and deviation = rating − center.

    `user` and `item` go on past the rated ones, with any unrated items of the catalog and last an
    unknown id. `expected` is what each would be with no rating; plain biases expect 0.
    """

    base: float
    user: Floats
    item: Floats
    reg_user: float
    reg_item: float
    expected: dict[Side, Floats]

    def at(self, queries: Queries) -> Floats:
        return self.base + np.add(*self.parts(queries))

    def parts(self, queries: Queries) -> tuple[Floats, Floats]:
        """Each pair's user part and item part."""
        user = self.for_newcomers(queries.users.newcomers).user
        return user[queries.users.lines], self.item[queries.catalog_items]

    def terms(self, query: Queries) -> dict[Start, float]:
        user, item = self.parts(query)
        return {"mean": self.base, "user bias": user[0], "item bias": item[0]}

    def for_newcomers(self, newcomers: Sparse | None) -> Self:
        """Their biases follow from the same formula as anyone's, with the items' as they are."""
        if newcomers is None:
            return self
        usual = np.full(newcomers.height, self.user[-1])
        excess = newcomers.data - self.base - self.item[newcomers.indices] - self.user[-1]
        user = usual + newcomers.totals(excess) / np.maximum(newcomers.counts + self.reg_user, 1)
        return replace(self, user=user, expected={"user": usual})

    def apply(self, lines: Sparse, by: Side) -> Sparse:
        own, across = (self.item, self.user) if by == "item" else (self.user, self.item)
        deviations = np.repeat(self.base + own[: lines.height], lines.counts)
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


class Biases:
    """One side's, while they are fitted: b = (Σ excess + reg·expected) / (count + reg).

    There are `height` of them. A `reg` of None is fitted, by empirical Bayes: it is the variance of
    the noise over that of the biases.
    """

    def __init__(self, counts: Ints, height: int, reg: float | None) -> None:
        self.counts, self.fits = counts, reg is None
        self.reg = USUAL_PENALTY if reg is None else reg
        self.rated, self.expected = np.zeros(len(counts)), np.zeros(height)

    def update(self, excess: Floats, noise: float | None) -> None:
        """`excess` is each one's Σ (rating − μ − the other side's bias)."""
        expected = self.expected[: len(excess)]
        unexpected = excess - self.counts * expected
        if self.fits and noise is not None:
            for _ in range(5):  # On pure noise it settles slowly.
                spread = np.sum((unexpected / (self.counts + self.reg)) ** 2) + 1e-300
                self.reg = float(np.clip(noise * self.freedom / spread, *PENALTIES))
        self.rated = expected + unexpected / (self.counts + self.reg)

    @property
    def freedom(self) -> float:
        """The degrees of freedom that these biases use up."""
        return float(np.sum(self.counts / (self.counts + self.reg)))

    def explained(self, excess: Floats) -> float:
        """How far they lower the sum of squares, found without a pass over the ratings."""
        return float(self.rated @ (2 * excess - self.counts * self.rated))

    @property
    def values(self) -> Floats:
        return np.r_[self.rated, self.expected[len(self.rated) :]]


def alternate(train: Ratings, users: Biases, items: Biases) -> Center:
    """Fits each side's biases in turn, items first."""
    rated = train.by_user.with_data(np.ones(len(train))).to_scipy()
    raters = rated.T
    user_excess = (train.by_user.means() - train.mean) * users.counts
    item_excess = (train.by_item.means() - train.mean) * items.counts
    fits = (users.fits or items.fits) and len(train) >= FEWEST_TO_VALIDATE
    squares, noise = len(train) * train.values.var() if fits else 0.0, None
    for _ in range(SWEEPS):
        items.update(item_excess - raters @ users.rated, noise)
        users.update(for_users := user_excess - rated @ items.rated, noise)
        if fits:
            left = squares - items.explained(item_excess) - users.explained(for_users)
            noise = max(left, 0) / max(len(train) - users.freedom - items.freedom, 1)
    expected: dict[Side, Floats] = {"user": users.expected, "item": items.expected}
    return Center(train.mean, users.values, items.values, users.reg, items.reg, expected)


def biases(train: Ratings, reg_user: float | None = None, reg_item: float | None = None) -> Center:
    """μ + b_user + b_item. A `reg` that is left at None is fitted."""
    if reg_user is None or reg_item is None:
        fitted = _biases(train, reg_user, reg_item)
        # Rounded and run again, so that stating the fitted values gives the very same biases.
        reg_user = float(f"{fitted.reg_user:.2g}") if reg_user is None else reg_user
        reg_item = float(f"{fitted.reg_item:.2g}") if reg_item is None else reg_item
    return _biases(train, reg_user, reg_item)


@cached_arrays
def _biases(train: Ratings, reg_user: float | None, reg_item: float | None) -> Center:
    users = Biases(train.by_user.counts, height(train, "user"), reg_user)
    return alternate(train, users, Biases(train.by_item.counts, height(train, "item"), reg_item))


def height(train: Ratings, side: Side) -> int:
    """The rated rows, the catalog's unrated items, and one row for any unknown id."""
    return 1 + len(train.all_items if side == "item" else train.user_ids)


@cached
def residual_variance(train: Ratings, center: Center) -> float:
    return float(transformed(train, "user", center).data.var())


@cached
def means(train: Ratings, side: Side) -> Center:
    """Each item's, or each user's, own mean: a bias with no penalty, and none on the other side."""
    zeros: dict[Side, Floats] = {each: np.zeros(height(train, each)) for each in SIDES}
    own = zeros[side].copy()
    own[: len(train.ids(side))] = train.by(side).means() - train.mean
    if side == "item":
        return Center(train.mean, zeros["user"], own, np.inf, 0, zeros)
    return Center(train.mean, own, zeros["item"], 0, np.inf, zeros)


@cached
def z_scores(train: Ratings, side: Side) -> ZScore:
    typical = float(train.values.std()) or 1.0
    sigmas = _sigmas(train.by(side), typical)
    return ZScore(**vars(means(train, side)), side=side, sigmas=sigmas, typical=typical)


def _sigmas(lines: Sparse, typical: float) -> Floats:
    centers = lines.means()
    squares = (lines.data - np.repeat(centers, lines.counts)) ** 2
    sigmas = np.sqrt(lines.with_data(squares).means())
    return np.where(sigmas > 1e-9 * np.abs(centers), sigmas, typical)
