"""Rating error and list quality."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Literal

import numpy as np
import pandas as pd

from cf_core.data.arrays import Floats, Ints, Mask

LIST_LENGTH, LONGEST_LIST = 10, 1000


@dataclass(frozen=True)
class Metric:
    """`from_mean` turns the mean of some `Scores` into the figure.

    A gap below the `negligible` share of the figures is too small to matter.
    """

    key: Literal["rmse", "ndcg"]
    term: str
    label: str
    higher_is_better: bool
    negligible: float
    from_mean: Callable[[Floats], Floats]

    def loss(self, figure: float) -> float:
        """Lower is better, whichever the metric."""
        return -figure if self.higher_is_better else figure


RMSE = Metric("rmse", "RMSE", "Typical error", False, 0.001, np.sqrt)


@cache
def ndcg(top: int) -> Metric:
    return Metric("ndcg", f"nDCG@{top}", "List quality", True, 0.02, np.asarray)


@dataclass(frozen=True, eq=False)
class Scores:
    """One number for each test rating (its squared error) or each list (its nDCG), and its user."""

    metric: Metric
    values: Floats
    users: Ints
    fold_ends: tuple[int, ...] = ()

    @staticmethod
    def of_lists(metric: Metric, per_user: pd.DataFrame) -> "Scores":
        return Scores(metric, per_user["ndcg"].to_numpy(), per_user["person"].to_numpy())

    @staticmethod
    def joined(folds: "list[Scores]") -> "Scores":
        values = np.concatenate([f.values for f in folds])
        users = np.concatenate([f.users for f in folds])
        return Scores(
            folds[0].metric, values, users, tuple(accumulate(len(f.values) for f in folds))
        )

    def by_fold(self) -> list[float]:
        parts = np.split(self.values, self.fold_ends[:-1])
        return [float(self.metric.from_mean(part.mean())) if len(part) else 0.0 for part in parts]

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
