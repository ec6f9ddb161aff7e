"""Rating error and list quality, and one model's figures on both."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate
from typing import Any, Literal

import numpy as np

from cf_core.data import Floats, Ints, Mask
from cf_core.data.holdout import Holdout
from cf_core.models.base import Model
from cf_core.models.queries import Estimates
from cf_core.models.registry import Spec

LIST_LENGTH, LONGEST_LIST = 10, 1000


HEADINGS = {
    "label": "Model",
    "rmse": "RMSE",
    "mae": "MAE",
    "fallbacks": "Fallbacks",
    "seconds": "Seconds",
    "ndcg": "nDCG@{top}",
    "precision": "Precision@{top}",
    "recall": "Recall@{top}",
    "hit_rate": "Hit rate",
    "map": "MAP@{top}",
    "mrr": "MRR",
    "coverage": "Coverage",
    "popularity": "Popularity",
    "bestsellers": "Bestsellers",
    "duds": "Duds",
    "tuned": "Tuned settings",
}
FOR_FILES_ONLY = ("popularity", "map", "mrr")
ERROR_FIGURES = ("rmse", "mae", "fallbacks")
LIST_FIGURES = ("ndcg", "hit_rate", "precision", "recall", "duds", "bestsellers", "coverage")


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
    from_mean: Callable[[Any], Any]

    def loss[T: (float, Floats)](self, figure: T) -> T:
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
    def of_errors(estimates: Estimates, held: Holdout) -> Scores:
        return Scores(RMSE, (estimates.ratings - held.actual) ** 2, held.people)

    @staticmethod
    def of_lists(lists: Ints, held: Holdout, metric: Metric) -> Scores:
        gains = held.list_metrics(lists)["ndcg"]
        return Scores(metric, gains.to_numpy(), gains.index.to_numpy())

    @staticmethod
    def joined(folds: list[Scores]) -> Scores:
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

    def where(self, keep: Mask) -> Scores:
        return Scores(self.metric, self.values[keep], self.users[keep])

    def by_user(self) -> tuple[Floats, Ints]:
        """Each user's total, and how many values are in it."""
        counts = np.bincount(self.users)
        return np.bincount(self.users, self.values).astype(float)[counts > 0], counts[counts > 0]


@dataclass(frozen=True, eq=False)
class Result:
    """A figure is None where it does not apply or was not asked for.

    `model` is the name as given, `ran` and `fitted` what ran in each fold, and `tuned` its name.
    `lists` has each fold's, as item codes.
    `seconds` covers fitting and predicting (for a model that only ranks, making the lists), with
    work that models share counted for each of them.
    """

    model: str
    spec: Spec
    ran: tuple[Spec, ...]
    n: int
    seconds: float
    fitted: list[Model]
    tuned: str | None = None
    errors: Scores | None = None
    estimates: Estimates | None = None
    rmse: float | None = None
    mae: float | None = None
    fallbacks: int | None = None
    gains: Scores | None = None
    lists: list[Ints] = field(default_factory=list)
    ndcg: float | None = None
    precision: float | None = None
    recall: float | None = None
    hit_rate: float | None = None
    map: float | None = None
    mrr: float | None = None
    coverage: float | None = None
    popularity: float | None = None
    bestsellers: float | None = None
    duds: float | None = None

    @property
    def label(self) -> str:
        return self.spec.label

    @property
    def settings(self) -> list[dict[str, Any]]:
        """Those in use in each fold, the fitted ones too."""
        return [model.settings_ for model in self.fitted]

    @property
    def is_yardstick(self) -> bool:
        return self.spec.method.role == "yardstick"

    @property
    def is_simple(self) -> bool:
        """Whether it is a yardstick that takes no recommender to build."""
        return self.is_yardstick and self.spec.method.name != "mf"

    @property
    def folds(self) -> list[float] | None:
        """The RMSE or, for a model that only ranks, the nDCG of each fold."""
        scores = self.errors or self.gains
        return scores.by_fold() if scores and len(self.ran) > 1 else None

    def figures(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("model", "n", *HEADINGS)}

    def has(self, metric: Metric) -> bool:
        return (self.errors if metric is RMSE else self.gains) is not None

    def on(self, metric: Metric) -> Scores:
        scores = self.errors if metric is RMSE else self.gains
        assert scores is not None
        return scores
