"""What the similarities A behind learned weights are made of."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cf_core.caching import cached
from cf_core.data.arrays import Floats, Ints
from cf_core.data.ratings import Ratings, Side
from cf_core.data.sparse import Sparse
from cf_core.models.centers import Center, residual_variance
from cf_core.models.kernels.products import FeatureRows
from cf_core.models.similarity import COUNT_PRIOR, inverse_root, squared_norms
from cf_core.models.view import View

QUALITY_WEIGHT = 0.2
POPULARITY_WEIGHT = 0.04


class Decay(NamedTuple):
    """A adds weight·exp(−distance / reach), between two years or two times."""

    weight: float
    reach: float


@dataclass(frozen=True, eq=False)
class Context:
    """What is known besides the ratings. A adds the product of two rows' `profiles`."""

    profiles: Floats = field(default_factory=lambda: np.empty((0, 0), np.float32))
    years: Floats | None = None
    era: Decay = Decay(0, 1)  # noqa: RUF009
    periods: tuple[Decay, ...] = ()


class Features:
    """A = F·Fᵀ plus the context's terms. A row of F has four parts:

        residuals / √(Σ residual² + caution·σ²)        who rated it / √(count + 3)
        √(0.2·traits) · bias / σ                       √(0.04·traits) · standardized log(1 + count)

    where σ² is the variance of all residuals. So F·Fᵀ adds up how alike two rows were rated,
    whether the same people rated them, and whether both are good or bad, well known or obscure.
    Past the rated rows, up to `height`, come rows with no rating.
    """

    def __init__(
        self,
        *,
        view: View,
        center: Center,
        height: int,
        caution: float,
        traits: float,
        context: Context,
        new_rows: Sparse | None = None,
    ) -> None:
        train, side, rows = view.train, view.side, view.rows(new_rows)
        squares = rows.totals(rows.data**2) if new_rows else squared_norms(train, side, center)
        height = rows.height if new_rows else height
        own = center.for_newcomers(new_rows)
        self.caution, self.traits, self.context = caution, traits, context
        self.reg = center.reg_item if side == "item" else center.reg_user
        self.are_new = new_rows is not None
        self.residuals = rows.padded(height)
        self.squares = np.pad(squares, (0, height - rows.height))
        self.counts = self.residuals.counts
        self.expected = own.expected(side, height)
        self.bias = np.r_[own.of(side), self.expected[rows.height :]]
        self.variance = residual_variance(train, center)
        self.fewest, self.typical, self.spread = _log_count_moments(train, side)

    def of(self, members: Sparse, left_out: Ints, times: Floats | None) -> FeatureRows:
        """For each line of `members`, as if nobody had a rating in that line's `left_out` column.

        Otherwise a user's own ratings would make their items look alike. The entries of `members`
        are the residuals in that column, or NaN, and `times` are theirs.
        """
        rows, context = members.indices.astype(np.intp), self.context
        rated = ~np.isnan(members.data) & np.repeat(left_out >= 0, members.counts)
        own = np.where(rated, members.data, 0.0)
        counts = self.counts[rows] - rated
        squares = (self.squares[rows] - own**2).clip(min=0) * (counts > 0)
        bias = self.bias[rows] - own / np.maximum(counts + self.reg, 1)
        quality = np.where(counts > 0, bias, self.expected[rows]) / np.sqrt(self.variance or np.inf)
        popularity = (np.log1p(counts).clip(min=self.fewest) - self.typical) / self.spread
        if self.are_new:  # What a newcomer has rated so far does not say how much they will.
            popularity[:] = 0
        weights = np.sqrt(self.traits * np.array([[QUALITY_WEIGHT], [POPULARITY_WEIGHT]]))
        decays = [(context.era, context.years[rows])] if context.years is not None else []
        decays += [(period, times) for period in context.periods if times is not None]
        places, loads = np.empty((2, len(decays), len(rows)))
        for line, (decay, values) in enumerate(decays):
            known = np.isfinite(values)
            places[line] = np.where(known, values, 0) / decay.reach
            loads[line] = known * decay.weight**0.5
        return FeatureRows(
            residuals=self.residuals,
            members=members,
            left_out=left_out,
            by_residual=inverse_root(squares + self.caution * self.variance),
            by_presence=(counts + COUNT_PRIOR) ** -0.5,
            traits=weights * [quality, popularity],
            profiles=context.profiles,
            places=places,
            loads=loads,
        )


def plain_features(rows: Sparse, members: Sparse) -> FeatureRows:
    """A is just the products of the `rows`."""
    size, nothing = len(members.indices), np.empty((0, 0))
    return FeatureRows(
        residuals=rows,
        members=members,
        left_out=np.full(members.height, -1),
        by_residual=np.ones(size),
        by_presence=np.zeros(size),
        traits=nothing,
        profiles=Context().profiles,
        places=nothing,
        loads=nothing,
    )


@cached(2)
def _log_count_moments(train: Ratings, side: Side) -> tuple[float, float, float]:
    """Of log(1 + count): the least that is learned from, and its mean and spread by rating."""
    counts = train.by(side).counts
    mean = np.average(np.log1p(counts), weights=counts)
    variance = np.average((np.log1p(counts) - mean) ** 2, weights=counts)
    # Where all rows are about as popular, small differences must not be blown up.
    return float(np.log(counts.min())), float(mean), max(float(np.sqrt(variance)), 0.5)
