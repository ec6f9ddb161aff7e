"""One model's figures."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from cf_core.evaluation.metrics import RMSE, Metric, Scores
from cf_core.models.base import Model
from cf_core.models.queries import Estimates
from cf_core.models.registry import Spec


@dataclass(frozen=True, eq=False)
class Result:
    """A figure is None where it does not apply or was not asked for.

    `model` is the name as given, `ran` and `fitted` what ran in each fold, and `tuned` its name.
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
    lists: pd.DataFrame | None = None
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

    def has(self, metric: Metric) -> bool:
        return (self.errors if metric is RMSE else self.gains) is not None

    def on(self, metric: Metric) -> Scores:
        scores = self.errors if metric is RMSE else self.gains
        assert scores is not None
        return scores
