"""Rating error and list quality."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cf_core.data.arrays import Floats, Ints, Mask

LIST_LENGTH = 10


def rmse(predicted: Floats, actual: Floats) -> float:
    return float(np.sqrt(np.mean((predicted - actual) ** 2)))


def mae(predicted: Floats, actual: Floats) -> float:
    return float(np.mean(np.abs(predicted - actual)))


def list_metrics(hits: Mask, relevant: Ints) -> pd.DataFrame:
    """Precision, recall and nDCG (binary gains) for each line of hits, best rank first."""
    discounts = 1 / np.log2(np.arange(LIST_LENGTH) + 2)
    ideal = np.cumsum(discounts)[np.minimum(relevant, LIST_LENGTH) - 1]
    found = hits.sum(axis=1)
    gains = hits @ discounts[: hits.shape[1]]
    return pd.DataFrame(
        {"precision": found / LIST_LENGTH, "recall": found / relevant, "ndcg": gains / ideal}
    )


@dataclass(frozen=True, eq=False)
class Scores:
    """One number for each test rating (its squared error) or each list (its nDCG), and its user."""

    metric: str
    values: Floats
    users: Ints

    @property
    def overall(self) -> float:
        return float(self.from_mean(self.values.mean())) if len(self.values) else np.nan

    @property
    def loss(self) -> float:
        """Lower is better, whichever the metric."""
        return self.overall if self.metric == "rmse" else -self.overall

    def from_mean(self, mean: Floats) -> Floats:
        return np.sqrt(mean) if self.metric == "rmse" else mean

    def where(self, keep: Mask) -> "Scores":
        return Scores(self.metric, self.values[keep], self.users[keep])

    def by_user(self) -> tuple[Floats, Ints]:
        """Each user's total, and how many values are in it."""
        counts = np.bincount(self.users)
        return np.bincount(self.users, self.values).astype(float)[counts > 0], counts[counts > 0]
