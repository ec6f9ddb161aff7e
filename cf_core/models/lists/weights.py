"""W, on which list scores are built."""

from dataclasses import dataclass

import numpy as np

from cf_core.data.ratings import Ratings, Side
from cf_core.data.sparse import Sparse
from cf_core.models.view import Transform


@dataclass(frozen=True)
class Weights(Transform):
    """W = 0.1 + 0.9·(rating − lowest)/(highest − lowest); or 1, where there is no scale."""

    lowest: float
    highest: float

    @staticmethod
    def of(train: Ratings) -> "Weights":
        return Weights(0, 0) if train.implicit else Weights(*train.scale)

    def apply(self, lines: Sparse, by: Side) -> Sparse:
        if self.lowest == self.highest:
            return lines.with_data(np.ones(len(lines.data)))
        slope = 0.9 / (self.highest - self.lowest)
        return lines.with_data(0.1 + slope * (lines.data - self.lowest))
