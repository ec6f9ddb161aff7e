"""A comparison as users get it: a scoreboard with its verdict, notes and tables."""

import html
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import pandas as pd

from cf_core.data.ratings import Ratings
from cf_core.errors import InputError, require_choice
from cf_core.evaluation.evaluator import Evaluator
from cf_core.evaluation.results import Result
from cf_core.evaluation.scoreboard import Scoreboard
from cf_core.models.registry import ModelLike
from cf_core.reporting import answers
from cf_core.reporting.findings import Finding
from cf_core.reporting.follow_ups import FOLLOW_UPS
from cf_core.reporting.notes import notes
from cf_core.reporting.verdict import Verdict, against_yardstick, judge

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


class Comparison(Scoreboard):
    experiment: "Experiment"

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self.duel, self.experiment.ratings)

    @cached_property
    def list_verdict(self) -> Verdict | None:
        return judge(self.list_duel, self.experiment.ratings) if self.list_duel else None

    @property
    def summary(self) -> str:
        """The answer on ratings and lists in a sentence, and what to do in another."""
        return f"{answers.summary(self)} {answers.advice(self)}".strip()

    def ask(self, question: str) -> Finding:
        """One of the `FOLLOW_UPS`, such as `mf` or `newcomers`. Each trains models again."""
        require_choice("question", question, FOLLOW_UPS)
        if question not in self._answered:
            self._answered[question] = FOLLOW_UPS[question](self)
        return self._answered[question]

    def follow_ups(self, questions: Iterable[str]) -> Iterator[tuple[str, Finding]]:
        """The answers to those of the `questions` that suit the data."""
        for question in questions:
            with suppress(InputError):
                yield question, self.ask(question)

    @cached_property
    def _answered(self) -> dict[str, Finding]:
        return {}

    @cached_property
    def notes(self) -> list[str]:
        return notes(self)

    def table(self) -> pd.DataFrame:
        """A row for each model, with the yardsticks, indexed by the model as typed."""
        table = pd.DataFrame(map(_figures, self.everything)).astype({"fallbacks": "Int64"})
        return table.set_index("model").dropna(axis="columns", how="all")

    def display_table(self, columns: Iterable[str] = HEADINGS) -> pd.DataFrame:
        """With readable headings, and only the models that have one of these figures."""
        table = self.table()
        figures = [
            name for name in columns if name in table and name not in ("label", *FOR_FILES_ONLY)
        ]
        headings = {name: text.format(top=self.experiment.top) for name, text in HEADINGS.items()}
        return table[["label", *figures]].dropna(subset=figures, how="all").rename(columns=headings)

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        experiment = self.experiment
        return {
            "verdict": self.verdict.to_dict(),
            "list_verdict": self.list_verdict and self.list_verdict.to_dict(),
            "summary": self.summary,
            "results": [_figures(result) | {"folds": result.folds} for result in self.results],
            "against_yardstick": [standing.to_dict() for standing in against_yardstick(self.duel)],
            "metric": self.metric.key,
            "split": experiment.hidden,
            "split_name": experiment.split,
            "repeats": experiment.repeats,
            "seed": experiment.seed,
            "top": experiment.top,
            "users": {
                "scored": len(experiment.scored),
                "total": len(experiment.test_users),
                "sampled": experiment.sampled,
            },
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        table = (
            self.table().drop(columns=["label", *FOR_FILES_ONLY], errors="ignore").rename_axis(None)
        )
        if "fallbacks" in table:
            table["fallbacks"] = table["fallbacks"].astype("str").fillna("")
        figures = table.to_string(float_format="{:.4f}".format, na_rep="")
        lines = [f"{question} {text}" for question, text in answers.answers(self)]
        return "\n\n".join([self.summary, *lines, figures])

    def _repr_html_(self) -> str:
        table = self.display_table().to_html(index=False, float_format="{:.4f}".format, na_rep="")
        lines = [self.summary, *map(" ".join, answers.answers(self)), *self.notes]
        return "".join(f"<p>{html.escape(line)}</p>" for line in lines) + table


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
