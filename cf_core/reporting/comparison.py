"""A comparison as users get it: a scoreboard with its verdict, notes and tables."""

import html
from collections.abc import Iterable
from functools import cached_property
from math import isnan
from typing import Any

import pandas as pd

from cf_core.data.ratings import Ratings
from cf_core.evaluation.evaluator import Evaluator
from cf_core.evaluation.metrics import RMSE
from cf_core.evaluation.results import Result
from cf_core.evaluation.scoreboard import Scoreboard
from cf_core.models.spec import ModelLike
from cf_core.reporting.notes import notes
from cf_core.reporting.verdict import Verdict, judge
from cf_core.text import mid_sentence

HEADINGS = {
    "label": "Model",
    "rmse": "RMSE",
    "mae": "MAE",
    "fallbacks": "Fallbacks",
    "seconds": "Seconds",
    "ndcg": "nDCG@{top}",
    "precision": "Precision@{top}",
    "recall": "Recall@{top}",
    "coverage": "Coverage",
    "popularity": "Popularity",
    "bestsellers": "Bestsellers",
    "duds": "Duds",
    "tuned": "Tuned settings",
}
ERROR_FIGURES = ("rmse", "mae", "fallbacks")
LIST_FIGURES = ("ndcg", "precision", "recall", "duds", "bestsellers", "coverage")
TESTED_ON = {
    "random": "a random fifth of the ratings",
    "kfold": "every rating once, in folds",
    "time": "the latest fifth of the ratings",
    "latest": "each user's latest fifth",
    "file": "separate test ratings",
}


class Comparison(Scoreboard):
    experiment: "Experiment"

    @cached_property
    def verdict(self) -> Verdict:
        return self._judge(self.pair, self.names)

    @cached_property
    def standings(self) -> list[Verdict]:
        """Each of the pair against the yardstick."""
        yardstick = self[self.metric.yardstick]
        rivals = [result for result in self.pair if not result.is_yardstick]
        return [self._judge((r, yardstick), (r.label, yardstick.label)) for r in rivals]

    @cached_property
    def notes(self) -> list[str]:
        return notes(self)

    @property
    def tested_on(self) -> str:
        folds = len(self.experiment.holdouts)
        return TESTED_ON[self.experiment.split].replace("folds", f"{folds} folds")

    @property
    def standing_text(self) -> str:
        plain = "simply listing the most popular items"
        if self.metric is RMSE:
            plain = "a simple guess from the user's and the item's usual ratings (“biases only”)"
        parts = []
        for standing in self.standings:
            name = self.names[standing.first != self.pair[0].model]
            if standing.winner is None:
                parts.append(f"{name} is about level")
            else:
                better = "better" if standing.winner == standing.first else "worse"
                parts.append(f"{name} is {abs(standing.difference):.3f} {better}")
        if not parts or isnan(self.verdict.low):
            return ""
        return f"Against {plain}, {' and '.join(map(mid_sentence, parts))}."

    def table(self) -> pd.DataFrame:
        """A row for each model, with the yardsticks, indexed by the model as typed."""
        table = pd.DataFrame(map(_figures, self.everything)).astype({"fallbacks": "Int64"})
        return table.set_index("model").dropna(axis="columns", how="all")

    def display_table(self, columns: Iterable[str] = HEADINGS) -> pd.DataFrame:
        """With readable headings, and only the models that have one of these figures."""
        table = self.table()
        figures = [
            name for name in columns if name in table and name not in ("label", "popularity")
        ]
        headings = {name: text.format(top=self.experiment.top) for name, text in HEADINGS.items()}
        return table[["label", *figures]].dropna(subset=figures, how="all").rename(columns=headings)

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        experiment = self.experiment
        return {
            "verdict": self.verdict.to_dict(),
            "results": [_figures(result) for result in self.results],
            "against_yardstick": [standing.to_dict() for standing in self.standings],
            "metric": self.metric.key,
            "split": self.tested_on,
            "seed": experiment.seed,
            "top": experiment.top,
            "users": {
                "scored": len(experiment.scored),
                "total": experiment.test_users,
                "sampled": experiment.sampled,
            },
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        table = (
            self.table().drop(columns=["label", "popularity"], errors="ignore").rename_axis(None)
        )
        if "fallbacks" in table:
            table["fallbacks"] = table["fallbacks"].astype("str").fillna("")
        figures = table.to_string(float_format="{:.4f}".format, na_rep="")
        return "\n".join(filter(None, [self.verdict.text, self.standing_text])) + f"\n\n{figures}"

    def _repr_html_(self) -> str:
        table = self.display_table().to_html(index=False, float_format="{:.4f}".format, na_rep="")
        lines = [self.verdict.text, self.standing_text, *self.notes]
        return "".join(f"<p>{html.escape(line)}</p>" for line in lines) + table

    def _judge(self, pair: tuple[Result, Result], names: tuple[str, str]) -> Verdict:
        gap = self.experiment.gap(pair[0].scores, pair[1].scores)
        return judge(gap, pair, names, self.experiment.ratings.unit)


class Experiment(Evaluator):
    def compare(
        self,
        models: Iterable[ModelLike] | None = None,
        *,
        tune: bool = False,
        lists: bool = True,
        between: tuple[ModelLike, ModelLike] | None = None,
    ) -> Comparison:
        """The verdict is `between` two models, or else the two best. `lists=False` skips nDCG."""
        return Comparison(self, models, tune=tune, lists=lists, between=between)


def compare(
    models: Iterable[ModelLike] | None,
    train: Ratings,
    test: Ratings | None = None,
    *,
    tune: bool = False,
    lists: bool = True,
    between: tuple[ModelLike, ModelLike] | None = None,
    **how: Any,
) -> Comparison:
    """Fits each model, given by name or as an object, on `train` and scores it on `test`.

    Without `test`, `train` is split; `how` takes `Experiment`'s `split`, `folds`, `seed`, `top` and
    `all_users`. `tune` first picks each model's settings on a part of the training ratings.
    """
    return Experiment(train, test, **how).compare(models, tune=tune, lists=lists, between=between)


def _figures(result: Result) -> dict[str, Any]:
    return {name: getattr(result, name) for name in ("model", "n", *HEADINGS)}
