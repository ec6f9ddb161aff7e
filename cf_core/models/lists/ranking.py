"""The scores that order a list. Predicted ratings alone would fill it with obscure items."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cf_core.data.arrays import Floats, Ints, Sparse
from cf_core.data.profiles import transposed
from cf_core.models.grid import Axis, Grid
from cf_core.models.kernels import neighbors as kernels
from cf_core.models.measures import Measure, Similarity

LIST_NEIGHBORS = 40


@dataclass(frozen=True)
class Reasons:
    """A list score is Σ link·weight over `neighbors`; `weight` is the neighbor's entry of W."""

    neighbors: Ints
    links: Floats
    weights: Floats


class Ranker(Protocol):
    def scores(self, codes: Ints) -> Floats:
        """Every item's score, in a line for each of the users coded."""

    def reasons(self, user: int, item: int) -> Reasons: ...


def product(left: Sparse, right: Sparse, width: int) -> Floats:
    out = np.zeros((len(left.starts) - 1, width))
    kernels.sparse_product(left, right, out, -1)
    return out


def _shared(links: Sparse, rated: Sparse) -> Reasons:
    rows, in_links, in_rated = np.intersect1d(links.others, rated.others, return_indices=True)
    return Reasons(rows, links.values[in_links], rated.values[in_rated])


class NeighborRanker:
    """score = Σ s·w over a row's `k` most similar rows overall.

    Item-based: those of the item's k that the user rated. User-based: those of the user's k who
    rated the item.
    """

    def __init__(
        self,
        grid: Grid,
        users: Axis,
        asked: Ints,
        measure: Measure,
        k: int,
        shrinkage: float = 0.0,
        min_overlap: int = 1,
    ) -> None:
        targets, self.pools = grid.asked_by(users)
        self.grid = grid
        rows = np.arange(len(targets.rows.profiles))

        def nearest(of: Ints) -> Sparse:
            return Similarity(measure, grid, targets, shrinkage, min_overlap).nearest(of, k)

        def table() -> tuple[Sparse, Sparse]:
            links = nearest(rows)
            return links, transposed(links, len(rows))

        if grid.side == "item":  # Any item may be listed, so every item needs its neighbors.
            self.rows = rows
            key = "nearest items", measure, k, shrinkage, min_overlap
            self.links, self.right = grid.train.memo.get(key, table)
            self.left = self.pools.by_column("weights")
        else:
            self.rows = np.unique(asked)
            self.left = self.links = nearest(self.rows)
            self.right = grid.by_row("weights")

    def scores(self, codes: Ints) -> Floats:
        lines = codes if self.grid.side == "item" else np.searchsorted(self.rows, codes)
        return product(self.left.take(lines), self.right, self.grid.train.n_items)

    def reasons(self, user: int, item: int) -> Reasons:
        target, column = self.grid.orient(np.array([user]), np.array([item]))
        links = self.links.take(np.searchsorted(self.rows, target))
        return _shared(links, self.pools.by_column("weights").take(column))


@dataclass(frozen=True)
class Scorer:
    """What a list is ordered by. A score above `floor` is evidence; others defer to `popular`."""

    scores: Callable[[Ints], Floats]
    floor: float = kernels.SMALLEST
    cells: int = 500_000  # How many scores to work out at a time.
