"""The features F behind `learned`, and the products with A = F·Fᵀ that its solver needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cf_core.caching import cached
from cf_core.data.arrays import Floats, Ints
from cf_core.data.ratings import Ratings, Side, other_side
from cf_core.data.sparse import Sparse
from cf_core.models.centers import Center, residual_variance
from cf_core.models.kernels import neighbors as neighbor_kernels
from cf_core.models.kernels import solver
from cf_core.models.similarity import COUNT_PRIOR, Similarity, inverse_root, squared_norms, walks
from cf_core.models.view import DENSE_LIMIT, View
from cf_core.parallel import in_chunks

QUALITY_WEIGHT = 0.2
POPULARITY_WEIGHT = 0.04
TOLERANCE = 1e-6
PASSES = 30  # About how many sparse passes a solve takes.


class Features:
    """A row of F has four parts:

        residuals / √(Σ residual² + caution·σ²)        who rated it / √(count + 3)
        √(0.2·traits) · bias / σ                       √(0.04·traits) · standardized log(1 + count)

    where σ² is the variance of all residuals. So F·Fᵀ adds up how alike two rows were rated,
    whether the same people rated them, and whether both are good or bad, well known or obscure.
    """

    def __init__(
        self,
        *,
        train: Ratings,
        side: Side,
        biases: Center,
        reg: float,
        caution: float,
        traits: float,
        new_rows: Sparse | None = None,
    ) -> None:
        self.reg, self.caution, self.traits = reg, caution, traits
        self.residuals = rows = View(train, side, biases).rows(new_rows)
        self.counts, self.bias = rows.counts, biases.for_newcomers(new_rows).of(side)
        self.squares = rows.totals(rows.data**2) if new_rows else squared_norms(train, side, biases)
        self.variance = residual_variance(train, biases)
        self.typical, self.spread = _log_count_moments(train, side)

    def of(self, members: Sparse, left_out: Ints) -> solver.FeatureRows:
        """F for each line of `members`, as if nobody had a rating in that line's `left_out` column.

        Otherwise a user's own ratings would make their items look alike. The entries of `members`
        are the residuals in that column, or NaN.
        """
        rows = members.indices
        rated = ~np.isnan(members.data) & np.repeat(left_out >= 0, members.counts)
        own, counts = np.where(rated, members.data, 0.0), self.counts[rows] - rated
        squares = (self.squares[rows] - own**2).clip(min=0) * (counts > 0)
        bias = (self.bias[rows] - own / np.maximum(counts + self.reg, 1)) * (counts > 0)
        quality = bias / np.sqrt(self.variance or np.inf)
        popularity = (np.log1p(counts) - self.typical) / self.spread
        weights = np.sqrt(self.traits * np.array([[QUALITY_WEIGHT], [POPULARITY_WEIGHT]]))
        return solver.FeatureRows(
            residuals=self.residuals,
            members=members,
            by_residual=inverse_root(squares + self.caution * self.variance),
            by_presence=inverse_root(counts + COUNT_PRIOR),
            traits=weights * [quality, popularity],
            left_out=left_out,
        )


@dataclass(frozen=True)
class Solver:
    """Works with A from a table of all rows' products where that pays, else from the ratings."""

    train: Ratings
    side: Side
    biases: Center

    def solve(self, f: solver.FeatureRows, x: Floats, ridge: float) -> Floats:
        """α in (A + ridge·Id)·α = x, for each system."""
        return solver.solve(f, x, float(ridge), TOLERANCE, self.table, self._scratch())

    def multiply(self, sinks: solver.FeatureRows, sources: solver.FeatureRows, v: Floats) -> Floats:
        """A[sinks, sources]·v, for each system."""
        return solver.multiply(sinks, sources, v, self._scratch())

    def costs(self, sizes: Ints, columns: Ints, new_columns: Sparse | None) -> Floats:
        """For systems of these sizes, on these columns."""
        if len(self.table):
            return 4.0 * sizes**2 + 2000
        across = other_side(self.side)
        if new_columns:
            return PASSES * sizes * len(self.train) / new_columns.width + 2000
        reach = walks(self.train, across)[columns] / self.train.by(across).counts[columns]
        return PASSES * sizes * reach + 2000

    @cached_property
    def table(self) -> Floats:
        rows, columns = self.train.by(self.side).counts, self.train.by(other_side(self.side)).counts
        with_table = 5 * (columns @ columns) + 4 * len(rows) ** 2
        if len(rows) > DENSE_LIMIT or with_table > PASSES * (rows @ rows):
            return np.empty(0)
        return _products(self.train, self.side, self.biases)

    def _scratch(self) -> Floats:
        return np.zeros(2 * len(self.train.ids(other_side(self.side))) + 2)


@cached(2)
def _products(train: Ratings, side: Side, biases: Center) -> Floats:
    """Σxy and the overlap of every two rows, as a packed lower triangle."""
    similarity = Similarity(View(train, side, biases), neighbor_kernels.LEARNED)
    table = np.empty(similarity.size * (similarity.size + 1))

    def work(part: slice) -> None:
        scratch = similarity.scratch()
        neighbor_kernels.fill_triangle(similarity.space, part.start, part.stop, table, scratch)

    in_chunks("Comparing", work, similarity.walks)
    return table


@cached(2)
def _log_count_moments(train: Ratings, side: Side) -> tuple[float, float]:
    """The mean and spread of log(1 + count) over the row behind a random rating."""
    counts = train.by(side).counts
    mean = np.average(np.log1p(counts), weights=counts)
    variance = np.average((np.log1p(counts) - mean) ** 2, weights=counts)
    # Where all rows are about as popular, small differences must not be blown up.
    return float(mean), max(float(np.sqrt(variance)), 0.5)
