"""What a comparison found."""

from __future__ import annotations

import html
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cf_core.evaluation.metrics import Scores
from cf_core.evaluation.verdict import Verdict
from cf_core.models.base import Estimates
from cf_core.models.spec import Spec
from cf_core.text import mid_sentence

if TYPE_CHECKING:
    from cf_core.evaluation.experiment import Experiment

HEADINGS = {
    "label": "Model",
    "rmse": "RMSE",
    "mae": "MAE",
    "fallbacks": "Fallbacks",
    "seconds": "Seconds",
    "ndcg": "nDCG@10",
    "precision": "Precision@10",
    "recall": "Recall@10",
    "coverage": "Coverage",
    "popularity": "Popularity",
    "tuned": "Tuned settings",
}
ERROR_FIGURES = ("rmse", "mae", "fallbacks")
LIST_FIGURES = ("ndcg", "precision", "recall", "coverage", "popularity")


@dataclass(frozen=True, eq=False)
class Result:
    """One model's figures; None where they do not apply or were not asked for.

    `seconds` covers fitting and predicting (for a model that only ranks, making the lists).
    `tuned` is what tuning picked.
    """

    model: str
    spec: Spec
    n: int
    seconds: float
    errors: Scores | None = None
    gains: Scores | None = None
    estimates: Estimates | None = None
    rmse: float | None = None
    mae: float | None = None
    fallbacks: int | None = None
    ndcg: float | None = None
    precision: float | None = None
    recall: float | None = None
    coverage: float | None = None
    popularity: float | None = None
    lists: pd.DataFrame | None = None
    tuned: str | None = None

    @property
    def label(self) -> str:
        return self.spec.label

    @property
    def scores(self) -> Scores:
        """What a verdict is built on: rating errors if there are any, else list quality."""
        scores = self.errors or self.gains
        assert scores is not None
        return scores

    def figures(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("model", "n", *HEADINGS)}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """`results` are in the order asked. `pair` are the two that the `verdict` is about, and
    `standings` set each of them against the yardstick (`bias`, or `popular` for implicit data).
    """

    experiment: Experiment
    results: list[Result]
    yardsticks: list[Result]
    pair: tuple[Result, Result]
    names: tuple[str, str]
    verdict: Verdict
    standings: list[Verdict]
    notes: list[str]
    tune: bool
    between: tuple[str, str] | None

    def __getitem__(self, model: str) -> Result:
        wanted = Spec.parse(model)
        for result in self.everything:
            if result.spec == wanted:
                return result
        raise KeyError(model)

    @property
    def scores(self) -> tuple[Scores, Scores]:
        return self.pair[0].scores, self.pair[1].scores

    @property
    def everything(self) -> list[Result]:
        """The results, then any yardsticks that are not among them."""
        asked = {result.spec for result in self.results}
        return self.results + [result for result in self.yardsticks if result.spec not in asked]

    @property
    def standing_text(self) -> str:
        plain = (
            "simply listing the most popular items"
            if self.experiment.implicit
            else "a simple guess from the user's and the item's usual ratings (“biases only”)"
        )
        parts = []
        for standing in self.standings:
            name = self.names[standing.first != self.pair[0].model]
            if standing.winner is None:
                parts.append(f"{name} is about level")
            else:
                better = "better" if standing.winner == standing.first else "worse"
                parts.append(f"{name} is {abs(standing.difference):.3f} {better}")
        if not parts or np.isnan(self.verdict.low):
            return ""
        joined = " and ".join(map(mid_sentence, parts))
        return f"Against {plain}, {joined}."

    def table(self) -> pd.DataFrame:
        """A row for each model, with the yardsticks, indexed by the model as typed."""
        table = pd.DataFrame([result.figures() for result in self.everything]).set_index("model")
        return table.dropna(axis="columns", how="all").astype(
            {"fallbacks": "Int64"} if not self.experiment.implicit else {}
        )

    def display_table(self, columns: Iterable[str] = HEADINGS) -> pd.DataFrame:
        """With readable headings, and only the models that have one of these figures."""
        table = self.table()
        figures = [name for name in columns if name in table and name != "label"]
        return table[["label", *figures]].dropna(subset=figures, how="all").rename(columns=HEADINGS)

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        experiment = self.experiment
        return {
            "verdict": _plain(self.verdict),
            "results": [result.figures() for result in self.results],
            "against_yardstick": [_plain(standing) for standing in self.standings],
            "metric": "ndcg" if experiment.implicit else "rmse",
            "split": experiment.description,
            "seed": experiment.seed,
            "users": {
                "scored": len(experiment.scored),
                "total": experiment.test_users,
                "sampled": experiment.sampled,
            },
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        table = self.table().drop(columns="label").rename_axis(None)
        if "fallbacks" in table:
            table["fallbacks"] = table["fallbacks"].astype("str").fillna("")
        figures = table.to_string(float_format="{:.4f}".format, na_rep="")
        return "\n".join(filter(None, [self.verdict.text, self.standing_text])) + f"\n\n{figures}"

    def _repr_html_(self) -> str:
        table = self.display_table().to_html(index=False, float_format="{:.4f}".format, na_rep="")
        lines = [self.verdict.text, self.standing_text, *self.notes]
        return "".join(f"<p>{html.escape(line)}</p>" for line in lines) + table


def _plain(verdict: Verdict) -> dict[str, Any]:
    fields = {**asdict(verdict), "text": verdict.text}
    return {
        name: None if isinstance(value, float) and np.isnan(value) else value
        for name, value in fields.items()
        if name not in ("headline", "detail")
    }
