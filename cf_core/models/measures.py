"""The similarity measures, and the calls that put them to work."""

from dataclasses import dataclass

import numpy as np

from cf_core.data.arrays import Floats, Ints, Sparse, starts_of, unsigned
from cf_core.models.grid import Grid
from cf_core.models.kernels import neighbors as kernels
from cf_core.parallel import in_chunks

COUNT_PRIOR = 3.0


@dataclass(frozen=True)
class Measure:
    """A `formula` of the kernels over some `values` of the grid.

    `caution` times the variance of the residuals is added to each squared norm, which draws the
    similarities of thinly rated rows toward 0.
    """

    label: str
    values: str
    formula: int
    caution: float = 0.0

    @property
    def over_shared(self) -> bool:
        return self.formula >= kernels.SHARED_COSINE


MEASURES = {
    "cosine": Measure("Cosine", "none", kernels.COSINE),
    "centered": Measure("Centered cosine", "mean", kernels.COSINE),
    "residual": Measure("Residual cosine", "bias", kernels.COSINE, caution=4.0),
    "jaccard": Measure("Jaccard", "none", kernels.JACCARD),
    "shared_cosine": Measure("Cosine on shared", "none", kernels.SHARED_COSINE),
    "adjusted": Measure("Adjusted cosine", "adjusted", kernels.SHARED_COSINE),
    "pearson": Measure("Pearson", "none", kernels.PEARSON),
    "pearson_baseline": Measure("Pearson baseline", "bias", kernels.SHARED_COSINE),
    "msd": Measure("1 / (1 + MSD)", "none", kernels.MSD),
}
WEIGHT_COSINE = Measure("Cosine", "weights", kernels.COSINE)
IMPLICIT_MEASURES = {"cosine": WEIGHT_COSINE, "jaccard": MEASURES["jaccard"]}


def inverse_root(squares: Floats) -> Floats:
    """1/√squares, or 0: a similarity with a zero denominator is 0."""
    return 1 / np.sqrt(np.where(squares > 0, squares, np.inf))


class Similarity:
    """One measure between the rows of `targets` (the training rows, or a newcomer) and `grid`."""

    def __init__(
        self,
        measure: Measure,
        grid: Grid,
        targets: Grid | None = None,
        shrinkage: float = 0.0,
        min_overlap: int = 1,
    ) -> None:
        self.grid, self.targets = grid, targets or grid
        prior = measure.caution * grid.residual_variance if measure.caution else 0.0

        def norms(of: Grid) -> Floats:
            counts = of.rows.profiles.counts.astype(float)
            if measure.formula == kernels.LEARNED:
                counts = inverse_root(counts + COUNT_PRIOR)
            if measure.formula not in (kernels.COSINE, kernels.LEARNED):
                return np.repeat(counts, 2)
            return np.column_stack(
                [inverse_root(of.squares(measure.values) + prior), counts]
            ).ravel()

        row_norms = norms(grid)
        self.space = kernels.Space(
            measure.formula,
            float(shrinkage),
            int(min_overlap),
            self.targets.by_row(measure.values),
            row_norms if self.targets is grid else norms(self.targets),
            grid.by_column(measure.values),
            row_norms,
            self.targets is grid,
        )

    def scratch(self) -> kernels.Scratch:
        return kernels.scratch_for(len(self.grid.rows.profiles), self.space.formula)

    def between(self, targets: Ints, rows: Ints) -> tuple[Floats, Ints]:
        """The similarity and the overlap of each target with each of the distinct `rows`."""

        def work(part: slice) -> Floats:
            chosen = unsigned(targets[part])
            return kernels.compare_rows(self.space, chosen, unsigned(rows), self.scratch())

        costs = self.targets.walk_costs[targets] + len(rows)
        values, overlaps = np.concatenate(in_chunks("Comparing", work, costs), axis=1)
        return values, overlaps.astype(np.int64)

    def nearest(
        self, targets: Ints, k: int, pools: Sparse | None = None, asked: Ints | None = None
    ) -> Sparse:
        """Each target's `k` most similar rows, unsorted: among all rows, or in its pool."""
        k = min(k, len(self.grid.rows.profiles))
        among = self.space.columns if pools is None else pools

        def work(part: slice) -> tuple[Ints, Ints, Floats]:
            lines = unsigned([] if asked is None else asked[part])
            chosen = unsigned(targets[part])
            return kernels.nearest(self.space, chosen, among, lines, k, self.scratch())

        costs = self._costs(targets, among, asked) + 50 * k
        counts, rows, values = zip(*in_chunks("Finding neighbors", work, costs), strict=True)
        return Sparse(
            starts_of(np.concatenate(counts)), np.concatenate(rows), np.concatenate(values)
        )

    def weigh(self, targets: Ints, pools: Sparse, asked: Ints, ks: list[int]) -> Floats:
        """Σ s·value, Σ s and the number of neighbors: each an array of falling k by query."""
        order = np.argsort(targets, kind="stable")
        targets, asked, steps = unsigned(targets[order]), unsigned(asked[order]), np.array(ks)

        def work(part: slice) -> Floats:
            scratch = self.scratch()
            return kernels.weigh_neighbors(
                self.space, targets[part], pools, asked[part], steps, scratch
            )

        sums = np.empty((3, len(ks), len(order)))
        costs = self._costs(targets, pools, asked) + 500
        sums[:, :, order] = np.concatenate(in_chunks("Predicting", work, costs), axis=2)
        return sums

    def _costs(self, targets: Ints, pools: Sparse, asked: Ints | None) -> Floats:
        walks = self.targets.walk_costs[targets]
        if asked is None:
            return walks + np.minimum(4 * walks, len(self.grid.rows.profiles))
        walks[1:][targets[1:] == targets[:-1]] = 0  # Queries on one target share its walk.
        return walks + 4.0 * (pools.starts[asked + 1] - pools.starts[asked])
