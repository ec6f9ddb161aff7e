"""One model's figures."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from cf_core.evaluation.metrics import Scores
from cf_core.models.queries import Estimates
from cf_core.models.spec import Spec


@dataclass(frozen=True, eq=False)
class Result:
    """A figure is None where it does not apply or was not asked for.

    `model` is the name as given, `settings` what ran in each fold, and `tuned` what tuning picked.
    `seconds` covers fitting and predicting (for a model that only ranks, making the lists), with
    work that models share counted for each of them.
    """

    model: str
    spec: Spec
    n: int
    seconds: float
    settings: list[dict[str, Any]]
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
    coverage: float | None = None
    popularity: float | None = None
    bestsellers: float | None = None
    duds: float | None = None

    @property
    def label(self) -> str:
        return self.spec.label

    @property
    def is_yardstick(self) -> bool:
        return self.spec.method.role == "yardstick"

    @property
    def scores(self) -> Scores:
        """What a verdict is built on: rating errors if there are any, else list quality."""
        scores = self.errors or self.gains
        assert scores is not None
        return scores
