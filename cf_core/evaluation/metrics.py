"""Rating error and list quality."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import pandas as pd

from cf_core.data.arrays import Floats, Ints, Mask
from cf_core.data.ratings import Ratings

LIST_LENGTH, LONGEST_LIST = 10, 1000


@dataclass(frozen=True)
class Metric:
    """`from_mean` turns the mean of some `Scores` into the figure. `yardstick` is a method."""

    key: Literal["rmse", "ndcg"]
    term: str
    label: str
    higher_is_better: bool
    yardstick: str
    from_mean: Callable[[Floats], Floats]

    def loss(self, figure: float) -> float:
        """Lower is better, whichever the metric."""
        return -figure if self.higher_is_better else figure


RMSE = Metric("rmse", "RMSE", "Typical error", False, "bias", np.sqrt)


@cache
def ndcg(top: int) -> Metric:
    return Metric("ndcg", f"nDCG@{top}", "List quality", True, "popular", np.asarray)


@dataclass(frozen=True, eq=False)
class Scores:
    """One number for each test rating (its squared error) or each list (its nDCG), and its user."""

    metric: Metric
    values: Floats
    users: Ints

    @property
    def overall(self) -> float:
        return float(self.metric.from_mean(self.values.mean())) if len(self.values) else np.nan

    @property
    def loss(self) -> float:
        return self.metric.loss(self.overall)

    def where(self, keep: Mask) -> "Scores":
        return Scores(self.metric, self.values[keep], self.users[keep])

    def by_user(self) -> tuple[Floats, Ints]:
        """Each user's total, and how many values are in it."""
        counts = np.bincount(self.users)
        return np.bincount(self.users, self.values).astype(float)[counts > 0], counts[counts > 0]


def list_metrics(hits: Mask, relevant: Ints) -> pd.DataFrame:
    """Precision, recall and nDCG (binary gains) for each line of hits, best rank first."""
    top = hits.shape[1]
    discounts = 1 / np.log2(np.arange(top) + 2)
    ideal = np.cumsum(discounts)[np.minimum(relevant, top) - 1]
    found = hits.sum(axis=1)
    gains = hits @ discounts
    return pd.DataFrame(
        {"precision": found / top, "recall": found / relevant, "ndcg": gains / ideal}
    )


def bestsellers(ratings: Ratings) -> Ints:
    """The 100 most-rated items or, in a small catalog, the most-rated tenth."""
    return ratings.most_rated("item")[: min(100, max(ratings.n_items // 10, 1))]
