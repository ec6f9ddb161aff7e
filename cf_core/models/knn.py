"""The one neighborhood formula. Most methods are settings of it."""

from collections.abc import Iterator, Sequence

import numpy as np

from cf_core.data.arrays import Floats, Ints
from cf_core.models.base import Estimates
from cf_core.models.grid import Axis, Grid
from cf_core.models.lists.ranking import LIST_NEIGHBORS, NeighborRanker, Ranker
from cf_core.models.measures import IMPLICIT_MEASURES, MEASURES, WEIGHT_COSINE, Measure, Similarity
from cf_core.models.neighborhood import Neighborhood, Weights

MOST_LIST_NEIGHBORS = 1000  # More would amount to storing the similarity matrix.
SHARED_SHRINKAGE = 100.0


class KNN(Neighborhood):
    """prediction = center(target) + Σ s·(rating − center(neighbor)) / (Σ s + damping)

    over the `k` most similar neighbors with s > 0 and at least `min_overlap` shared ratings.
    `shrinkage` h multiplies s by (n − 1)/(n − 1 + h) for an overlap n; left at None, it is 100 for
    measures over shared ratings and 0 for the others. `as_taught` ranks by predicted rating and
    lets the formula give 0 where there is no neighbor.
    """

    implicit_settings = ("similarity", "k", "shrinkage", "min_overlap")

    def __init__(
        self,
        side: str = "item",
        *,
        similarity: str = "residual",
        center: str = "bias",
        k: int | str = 40,
        shrinkage: float | None = None,
        min_overlap: int = 1,
        damping: float = 0.5,
        clip: bool = True,
        reg_user: float = 5.0,
        reg_item: float = 5.0,
        as_taught: bool = False,
    ) -> None:
        self.side = side
        self.similarity = similarity
        self.center = center
        self.k = k
        self.shrinkage = shrinkage
        self.min_overlap = min_overlap
        self.damping = damping
        self.clip = clip
        self.reg_user = reg_user
        self.reg_item = reg_item
        self.as_taught = as_taught

    def suits_implicit(self) -> bool:
        return not self.as_taught and self.similarity in ("residual", *IMPLICIT_MEASURES)

    def similarity_(self, targets: Grid | None = None) -> Similarity:
        measure, shrinkage = self._measure, self.shrinkage
        if shrinkage is None:
            shrinkage = SHARED_SHRINKAGE if measure.over_shared else 0.0
        return Similarity(measure, self.grid_, targets, shrinkage, self.min_overlap)

    def sweep(
        self, users: Ints, items: Ints, ks: Sequence[int | str], dampings: Sequence[float]
    ) -> Iterator[tuple[int | str, float, Estimates]]:
        """`estimate_codes` for every k and damping, from one pass over the neighbors."""
        return self._sweep(self._users, users, items, ks, dampings)

    def _estimate(self, axis: Axis, users: Ints, items: Ints) -> Estimates:
        return next(self._sweep(axis, users, items, [self.k], [self.damping]))[2]

    def _sweep(
        self,
        axis: Axis,
        users: Ints,
        items: Ints,
        ks: Sequence[int | str],
        dampings: Sequence[float],
    ) -> Iterator[tuple[int | str, float, Estimates]]:
        targets, pools = self.grid_.asked_by(axis)
        known = (users >= 0) & (items >= 0)
        rows, columns = self.grid_.orient(users[known], items[known])
        ks = sorted(ks, key=self._count, reverse=True)
        sums = self.similarity_(targets).weigh(
            rows, pools.by_column(self.center), columns, [self._count(k) for k in ks]
        )
        center, sigma = self._center(targets, pools, rows, columns)
        unknown = np.full(len(users), self.train_.mean)
        if self.center == "bias":
            unknown = self._bias_estimate(axis, users, items)
        for k, weighted, total, count in zip(ks, *sums, strict=True):
            neighbors = np.zeros(len(users), dtype=int)
            neighbors[known] = count
            for damping in dampings:
                ratings = unknown.copy()
                ratings[known] = center + sigma * weighted / np.maximum(total + damping, 1e-300)
                if self._mean_without_neighbors:
                    ratings[neighbors == 0] = self.train_.mean
                yield k, damping, Estimates(self._clipped(ratings), neighbors, neighbors == 0)

    def _weights(self, axis: Axis, user: int, item: int) -> Weights:
        targets, pools = self.grid_.asked_by(axis)
        row, column = self.grid_.orient(np.array([user]), np.array([item]))
        pool = pools.by_column(self.center).take(column)
        chosen = self.similarity_(targets).nearest(row, self._count(self.k), pool, np.array([0]))
        deviations = pool.values[np.searchsorted(pool.others, chosen.others)]
        center, sigma = self._center(targets, pools, row, column)
        if self.center == "bias":
            start = self._bias_terms(axis, user, item)
        elif self.center != "none":
            start = {f"This {self.side}'s average": float(center[0])}
        elif self._mean_without_neighbors and len(deviations) == 0:
            start = {"Average rating": self.train_.mean}
        else:
            start = {"Start": 0.0}
        shares = chosen.values / (chosen.values.sum() + self.damping)
        return Weights(start, chosen.others, shares, sigma * deviations)

    def _center(
        self, targets: Grid, pools: Grid, rows: Ints, columns: Ints
    ) -> tuple[Floats, Floats]:
        of_rows, of_columns = targets.center(self.center), pools.center(self.center)
        return of_rows.base + (of_rows.row[rows] + of_columns.column[columns]), of_rows.sigma[rows]

    def _ranker(self, axis: Axis, users: Ints) -> Ranker:
        if not self.train_.implicit:
            return NeighborRanker(self.grid_, axis, users, WEIGHT_COSINE, LIST_NEIGHBORS)
        k = min(self._count(self.k), MOST_LIST_NEIGHBORS)
        return NeighborRanker(
            self.grid_, axis, users, self._measure, k, self.shrinkage or 0.0, self.min_overlap
        )

    def _count(self, k: int | str | None) -> int:
        return len(self.grid_.rows.profiles) if k in ("all", None) else int(k or 0)

    @property
    def _measure(self) -> Measure:
        if self._train.implicit:
            return IMPLICIT_MEASURES.get(self.similarity, WEIGHT_COSINE)
        return MEASURES[self.similarity]

    @property
    def _mean_without_neighbors(self) -> bool:
        return self.center == "none" and not self.as_taught

    @property
    def _ranks_by_prediction(self) -> bool:
        return self.as_taught
