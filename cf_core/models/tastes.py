"""Each user and item as a point in a few dimensions, from who rated what and nothing else."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from cf_core.caching import cached
from cf_core.data.arrays import Floats, Ints
from cf_core.data.ratings import Ratings, Side
from cf_core.data.sparse import Sparse
from cf_core.models.blas import one_blas_thread
from cf_core.models.similarity import COUNT_PRIOR

DIMENSIONS = 40
MARGIN = 1.25
HALF_SURE = 6  # With so many ratings, a point has half of the full squared length.


@dataclass(frozen=True, eq=False)
class Tastes:
    """The leading singular vectors of 1 / √((user's count + 3)·(item's count + 3)), over the rated
    pairs. Each point is scaled to the length √(count / (count + 6)).
    Where who rated what looks random, there are no dimensions.
    """

    user: Floats
    item: Floats
    basis: Floats  # A user's direction is the sum of their items' lines.

    def of(self, side: Side, newcomers: Sparse | None = None) -> Floats:
        if newcomers:
            return _points(_marks(newcomers) @ self.basis, newcomers.counts)
        return self.item if side == "item" else self.user


@cached()
@one_blas_thread()
def tastes(train: Ratings) -> Tastes:
    users, items = train.by_user.counts, train.by_item.counts
    of_users, of_items = (((n + COUNT_PRIOR) ** -0.5).astype(np.float32) for n in (users, items))
    marks = _marks(train.by_user)
    scaled = train.by_user.with_data(np.repeat(of_users, users) * of_items[train.items]).to_scipy()
    rank = min(DIMENSIONS, min(scaled.shape) // 4 + 1)
    _, sizes, right = randomized_svd(scaled, rank, n_oversamples=8, n_iter=3, random_state=0)
    # The first vector only follows the counts. Random choices would give others up to this size.
    energy = float(np.square(scaled.data).sum(dtype=float)) * (1 - train.density)
    chance = np.sqrt(energy / train.n_users) + np.sqrt(energy / train.n_items)
    if rank < 2 or sizes[1] < MARGIN * chance:
        sizes, right = sizes[:0], right[:0]
    basis = right.T * of_items[:, None]
    return Tastes(_points(marks @ basis, users), _points(right.T * sizes, items), basis)


def _marks(lines: Sparse) -> csr_array:
    return lines.with_data(np.ones(len(lines.data), np.float32)).to_scipy()


def _points(directions: Floats, counts: Ints) -> Floats:
    # Rows that no leading direction reaches hold rounding noise, which must not be blown up.
    lengths = np.linalg.norm(directions, axis=1).clip(min=1e-4)
    factors = np.sqrt(counts / (counts + HALF_SURE)) / lengths
    return np.ascontiguousarray(directions * factors[:, None], dtype=np.float32)
