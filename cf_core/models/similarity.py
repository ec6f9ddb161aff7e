"""How alike two items, or two users, are.

Item-based, the *rows* that are compared are items, and their *columns* are users. User-based it is
the other way round, and all else is the same. Over the ratings x and y of two rows:

    cosine = Σ x·y / √(Σ x² · Σ y²)    jaccard = shared / either    msd = 1 / (1 + mean (x − y)²)

The other `MEASURES` are cosines of the ratings less some center, and Pearson's correlation is one
of them.

To predict Ann's rating of Alien item-based, Alien is the *target* row and Ann the column. That pair
is a *cell*, and its *pool* of possible neighbors is the rows with a rating in its column: the films
that Ann rated. A *line* is one row of a `Sparse` matrix.

No similarity matrix is stored: the compiled loops work out one row's similarities, use them, and go
on to the next. So memory grows with the ratings, and not with the square of the rows.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from cf_core.caching import cached
from cf_core.data import Floats, Ints, Mask, Ratings, Side, Sparse, other_side, unsigned
from cf_core.models.centers import Transform, View, transformed
from cf_core.models.kernels import neighbors as kernels
from cf_core.models.kernels.neighbors import look_up
from cf_core.models.queries import Cells
from cf_core.parallel import in_chunks

type Count = int | Literal["all"]  # A number of neighbors
COUNT_PRIOR = (
    3.0  # Added to counts in a cosine of who rated what, or one shared rater would give 1.
)


@dataclass(frozen=True)
class Measure:
    """A `formula` of the kernels, on the ratings less a `center`.

    `caution` times the variance of the residuals is added to each squared norm, which draws the
    similarities of thinly rated rows toward 0.
    """

    label: str
    formula: int
    center: Literal["none", "mean", "other mean", "bias"] = "none"
    caution: float = 0.0

    @property
    def over_shared(self) -> bool:
        return self.formula >= kernels.SHARED_COSINE


MEASURES = {
    "cosine": Measure("Cosine", kernels.COSINE),
    "centered": Measure("Centered cosine", kernels.COSINE, "mean"),
    "residual": Measure("Residual cosine", kernels.COSINE, "bias", caution=4.0),
    "jaccard": Measure("Jaccard", kernels.JACCARD),
    "shared_cosine": Measure("Cosine on shared", kernels.SHARED_COSINE),
    "adjusted": Measure("Adjusted cosine", kernels.SHARED_COSINE, "other mean"),
    "pearson": Measure("Pearson", kernels.PEARSON),
    "pearson_overall": Measure("Pearson, overall means", kernels.SHARED_COSINE, "mean"),
    "pearson_baseline": Measure("Pearson baseline", kernels.SHARED_COSINE, "bias"),
    "msd": Measure("1 / (1 + MSD)", kernels.MSD),
}
LIST_MEASURES = ("cosine", "jaccard")


class Sums(NamedTuple):
    """Over each cell's neighbors: Σ s·deviation, Σ s, and their number."""

    weighted: Floats
    total: Floats
    neighbors: Floats


class Similarity:
    """One `formula` between the `view`'s targets and its training rows.

    Two things draw an unsure similarity toward 0. `prior` is added to each squared norm, which acts
    on rows with few ratings. `shrinkage` h acts on pairs that share few: with n shared ratings, it
    multiplies by (n − 1) / (n − 1 + h). With fewer than `min_overlap`, the similarity is 0.
    """

    def __init__(
        self,
        view: View,
        formula: int,
        prior: float = 0.0,
        shrinkage: float = 0.0,
        min_overlap: int = 1,
    ) -> None:
        self.prior, self.side, self.size = prior, view.side, view.rows.height
        targets, columns = view.targets, view.columns
        squares = squared_norms(view.train, view.side, view.transform)
        norms = target_norms = _norms(formula, squares + prior, view.rows.counts)
        self.walks = walks(view.train, view.side)
        if view.new_targets:
            target_norms = _norms(formula, targets.totals(targets.data**2) + prior, targets.counts)
            self.walks = targets.totals(columns.counts[targets.indices])
        self.space = kernels.Space(
            formula=formula,
            shrinkage=float(shrinkage),
            min_overlap=int(min_overlap),
            targets=targets,
            target_norms=target_norms,
            columns=columns,
            row_norms=norms,
            targets_are_rows=not view.new_targets,
        )

    def scratch(self) -> kernels.Scratch:
        return kernels.scratch_for(self.size, self.space.formula)

    def between(self, targets: Ints, rows: Ints) -> tuple[Floats, Ints]:
        """The similarity and the overlap of each target with each of the distinct `rows`."""

        def work(part: slice) -> Floats:
            chosen = unsigned(targets[part])
            return kernels.compare_rows(self.space, chosen, unsigned(rows), self.scratch())

        costs = self.walks[targets] + len(rows)
        values, overlaps = np.concatenate(in_chunks("Comparing", work, costs), axis=1)
        return values, overlaps.astype(np.int64)

    def nearest(
        self,
        targets: Ints,
        k: int,
        pools: Sparse | None = None,
        asked: Ints | None = None,
        *,
        opposites: bool = False,
    ) -> Sparse:
        """Each target's `k` most similar rows, unsorted: among all, or in its pool.

        With `opposites`, the strongest count, whatever their sign.
        """
        k, among = min(k, self.size), pools or self.space.columns

        def work(part: slice) -> Sparse:
            chosen = unsigned(targets[part])
            lines = unsigned([] if asked is None else asked[part])
            found = kernels.nearest(self.space, chosen, among, lines, k, opposites, self.scratch())
            return Sparse.from_counts(*found, self.size)

        costs = self._costs(targets, among, asked) + 50 * k
        return Sparse.stacked(in_chunks("Finding neighbors", work, costs))

    def sum_neighbors(self, cells: Cells, pools: Sparse, ks: list[int]) -> list[Floats]:
        """The `Sums` over the k nearest rows in each cell's pool, for each of falling `ks`."""
        order = np.argsort(cells.rows, kind="stable")
        rows = unsigned(cells.rows[order])
        columns = unsigned(cells.columns[order])

        def work(part: slice) -> Floats:
            return kernels.sum_neighbors(
                self.space, rows[part], pools, columns[part], np.array(ks), self.scratch()
            )

        sums = np.empty((len(ks), 3, len(order)))
        costs = self._costs(rows, pools, columns) + 500
        sums[:, :, order] = np.concatenate(in_chunks("Predicting", work, costs), axis=2)
        return list(sums)

    def sum_fixed_neighbors(self, cells: Cells, pools: Sparse, k: int) -> Floats:
        """The `Sums` over those of each target's `k` nearest rows that are in the cell's pool."""
        if k >= self.size:
            return self.sum_neighbors(cells, pools, [k])[0]
        order = np.argsort(cells.rows, kind="stable")

        def work(part: slice) -> Floats:
            targets, lines = np.unique(cells.rows[order[part]], return_inverse=True)
            near = self.nearest(targets, k).take(lines)
            values = look_up(
                pools, unsigned(cells.columns[order[part]][near.owners()]), near.indices
            )
            rated = ~np.isnan(values)
            terms = near.data * np.nan_to_num(values), near.data * rated, rated
            return np.array([near.totals(term) for term in terms])

        sums = np.empty((3, len(order)))
        sums[:, order] = np.hstack(in_chunks("Predicting", work, np.full(len(order), 100 * k)))
        return sums

    def _costs(self, targets: Ints, pools: Sparse, asked: Ints | None) -> Floats:
        steps = self.walks[targets]
        if asked is None:
            return steps + np.minimum(4 * steps, self.size)
        steps[1:][targets[1:] == targets[:-1]] = 0  # Queries on one target share its walk.
        return steps + 4.0 * (pools.indptr[asked + 1] - pools.indptr[asked])


def neighbor_table(
    train: Ratings, similarity: Similarity, targets: Ints, n: int, allowed: Mask | None = None
) -> pd.DataFrame:
    """Each target's `n` nearest, best first. Ties go to the larger overlap, then the smaller id."""
    if allowed is None:
        nearest = similarity.nearest(targets, n)
    else:
        pool = Sparse.from_counts([allowed.sum()], np.flatnonzero(allowed), [], len(allowed))
        nearest = similarity.nearest(targets, n, pool, np.zeros(len(targets), dtype=int))
    rated = train.by(similarity.side)
    overlaps = kernels.count_shared(similarity.space.targets, unsigned(targets), rated, nearest)
    lines = nearest.owners()
    rows = nearest.indices
    order = np.lexsort((rows, -overlaps, -nearest.data.round(11), lines))
    columns = {
        "target": targets[lines],
        "rank": np.arange(len(lines)) - nearest.indptr[lines] + 1,
        "neighbor": train.ids(similarity.side)[rows[order]],
        "title": train.labels(similarity.side)[rows[order]],
        "similarity": nearest.data[order],
        "overlap": overlaps[order],
    }
    return pd.DataFrame(columns)


@cached
def squared_norms(train: Ratings, side: Side, transform: Transform) -> Floats:
    rows = transformed(train, side, transform)
    return rows.totals(rows.data**2)


@cached
def walks(train: Ratings, side: Side) -> Floats:
    """For each row, the steps that it takes to compare it with all the others."""
    rows = train.by(side)
    return rows.totals(train.by(other_side(side)).counts.astype(np.int32)[rows.indices])


def inverse_root(squares: Floats) -> Floats:
    """1/√squares, or 0: a similarity with a zero denominator is 0."""
    return 1 / np.sqrt(np.where(squares > 0, squares, np.inf))


def _norms(formula: int, squares: Floats, counts: Ints) -> kernels.Norms:
    if formula == kernels.LEARNED:
        return kernels.Norms(inverse_root(2 * squares), inverse_root(2 * (counts + COUNT_PRIOR)))
    return kernels.Norms(inverse_root(squares), counts.astype(float))
