"""The ratings as one side sees them: rows are compared, and columns hold the evidence.

Item-based has items in the rows and user-based has users there. Everything after this module is
the same for both.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cf_core.data.arrays import Floats, Ints, Sparse
from cf_core.data.profiles import Profiles
from cf_core.data.ratings import Ratings
from cf_core.models.biases import Biases

DENSE_LIMIT = 4000  # The most rows that a dense square array may have.
CENTERS = {"none": "Nothing", "mean": "Own mean", "bias": "Biases", "zscore": "Z-score"}


@dataclass(frozen=True, eq=False)
class Axis:
    """All users, all items, or one newcomer: their ratings and their biases."""

    profiles: Profiles
    biases: Biases

    @property
    def bias(self) -> Floats:
        return self.biases.of(self.profiles)


@dataclass(frozen=True, eq=False)
class Center:
    """A rating's center is base + row + column; its deviation is counted in its row's sigma."""

    base: float
    row: Floats
    column: Floats
    sigma: Floats


@dataclass(frozen=True, eq=False)
class Grid:
    """`values` name a center's deviations, `adjusted` (less the column's mean) or `weights`."""

    train: Ratings
    biases: Biases
    side: str
    rows: Axis
    columns: Axis

    @classmethod
    def of(cls, train: Ratings, biases: Biases, side: str) -> Grid:
        users, items = Axis(train.by_user, biases), Axis(train.by_item, biases)
        return cls(train, biases, side, *((items, users) if side == "item" else (users, items)))

    def orient(self, users: Ints, items: Ints) -> tuple[Ints, Ints]:
        """Users and items as rows and columns."""
        return (items, users) if self.side == "item" else (users, items)

    def asked_by(self, users: Axis) -> tuple[Grid, Grid]:
        """The grid whose rows are the targets, and the one whose columns are pools of neighbors.

        A newcomer is a column of their own item-based, and a row of their own user-based.
        """
        if users.profiles is self.train.by_user:
            return self, self
        if self.side == "item":
            return self, replace(self, columns=users)
        return replace(self, rows=users), self

    def center(self, name: str) -> Center:
        rows, columns = self.rows.profiles, self.columns.profiles
        center = Center(0.0, np.zeros(len(rows)), np.zeros(len(columns)), np.ones(len(rows)))
        match name:
            case "bias":
                return Center(self.biases.mean, self.rows.bias, self.columns.bias, center.sigma)
            case "mean":
                return replace(center, row=rows.means)
            case "zscore":
                sigma = np.where(rows.sigmas > 0, rows.sigmas, self.train.sigma or 1.0)
                return replace(center, row=rows.means, sigma=sigma)
            case "adjusted":
                return replace(center, column=columns.means)
        return center

    def by_row(self, values: str) -> Sparse:
        return self._lines(values, by_row=True)

    def by_column(self, values: str) -> Sparse:
        return self._lines(values, by_row=False)

    def _lines(self, values: str, by_row: bool) -> Sparse:
        profiles = (self.rows if by_row else self.columns).profiles
        lines = profiles.lines

        def deviations() -> Floats:
            center = self.center(values)
            own, other = (center.row, center.column) if by_row else (center.column, center.row)
            result = np.repeat(own, profiles.counts)
            result += other[lines.others]
            result += center.base
            np.subtract(lines.values, result, out=result)
            # A rating equal to its center must give 0, or a cosine would blow the rounding up to 1.
            noise = 1e-12 * np.abs(self.train.scale).max()
            result[(result < noise) & (result > -noise)] = 0.0
            if values == "zscore":
                result /= center.sigma[lines.owners() if by_row else lines.others]
            return result

        if values == "none":
            return lines
        if values == "weights":
            return profiles.memo.get(values, lambda: weights(lines, self.train))
        key = (self.biases.reg_user, self.biases.reg_item) if values == "bias" else (values, by_row)
        return lines._replace(values=profiles.memo.get(key, deviations))

    def squares(self, values: str) -> Floats:
        """Each row's squared norm."""
        if values not in self._squares:
            self._squares[values] = self.rows.profiles.totals(self.by_row(values).values ** 2)
        return self._squares[values]

    @cached_property
    def _squares(self) -> dict[str, Floats]:
        return {}

    @cached_property
    def residual_variance(self) -> float:
        return float(self.by_row("bias").values.var())

    @cached_property
    def walk_costs(self) -> Floats:
        """For each row, the steps that it takes to compare it with all the others."""
        return self.rows.profiles.reach(self.columns.profiles)

    @cached_property
    def log_count_moments(self) -> tuple[float, float]:
        """The mean and spread of log(1 + count) over the row behind a random rating."""
        counts = self.rows.profiles.counts
        mean = np.average(np.log1p(counts), weights=counts)
        variance = np.average((np.log1p(counts) - mean) ** 2, weights=counts)
        # Where all rows are about as popular, small differences must not be blown up.
        return float(mean), max(float(np.sqrt(variance)), 0.5)


def weights(ratings: Sparse, train: Ratings) -> Sparse:
    """W, on which lists are built: 0.1 + 0.9·(rating − lowest)/(highest − lowest); or 1."""
    lowest, highest = train.scale
    if train.implicit or lowest == highest:
        return ratings._replace(values=np.ones(len(ratings.values)))
    return ratings._replace(values=0.1 + 0.9 / (highest - lowest) * (ratings.values - lowest))
