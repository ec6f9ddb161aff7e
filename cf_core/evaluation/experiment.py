"""Models fitted and scored on the same split."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from cf_core.data.ratings import SIDES, Ratings
from cf_core.data.splitting import SEED, SPLITS, make_folds, without_leaks
from cf_core.errors import InputError
from cf_core.evaluation.metrics import Scores, mae, rmse
from cf_core.evaluation.results import Comparison, Result
from cf_core.evaluation.trial import FULL_WORK, Trial, choose_users
from cf_core.evaluation.tuning import FEWEST_TO_TUNE, Tuner
from cf_core.evaluation.verdict import Verdict, judge
from cf_core.memo import Memo
from cf_core.models.base import Estimates, Model
from cf_core.models.spec import DEFAULT_METHOD, SIDE_LABELS, Spec
from cf_core.models.warm_up import warm_up

DEFAULT_MODELS = tuple(f"{side}:{DEFAULT_METHOD}" for side in SIDES)


class Experiment:
    """A split of `ratings` (or `ratings` against `test`) that remembers each model's result."""

    def __init__(
        self,
        ratings: Ratings,
        test: Ratings | None = None,
        *,
        split: str = "random",
        folds: int | None = None,
        seed: int = SEED,
        all_users: bool = False,
    ) -> None:
        if not isinstance(ratings, Ratings) or not isinstance(test, Ratings | None):
            raise InputError("Models are compared on Ratings. Get them from read_ratings or load.")
        if test is not None and (split != "random" or folds is not None):
            raise InputError("With separate test ratings there is nothing to split. Choose one.")
        parts = [without_leaks(ratings, test)] if test else make_folds(ratings, split, folds, seed)
        self.ratings, self.test, self.seed, self.all_users = ratings, test, seed, all_users
        self.split = "file" if test else "kfold" if len(parts) > 1 else split
        self.description = SPLITS.get(self.split, "separate test ratings").replace(
            "folds", f"{len(parts)} folds"
        )
        self.implicit = ratings.implicit
        self.unit = "stars" if ratings.in_stars else "points"
        self.scored, self.test_users = choose_users(parts, seed, 1e30 if all_users else FULL_WORK)
        self.sampled = len(self.scored) < self.test_users
        self.trials = [Trial(part, self.scored) for part in parts]
        self.actual = np.concatenate([trial.actual for trial in self.trials])
        self.people = np.concatenate([trial.people for trial in self.trials])
        self._results, self._verdicts = Memo(32), Memo(128)
        self._tuners, self._picks, self._fitted = Memo(1), Memo(128), Memo(8)

    def compare(
        self,
        models: Iterable[str] | None = None,
        *,
        tune: bool = False,
        lists: bool = True,
        between: tuple[str, str] | None = None,
    ) -> Comparison:
        """The verdict is `between` two models, or else the two best. `lists=False` skips nDCG."""
        typed = (
            [models]
            if isinstance(models, str)
            else list(DEFAULT_MODELS if models is None else models)
        )
        typed += [name for name in between or () if Spec.parse(name) not in map(Spec.parse, typed)]
        for name in typed:  # A slip in the last name should not cost the wait for the first.
            Spec.parse(name).build().check(self.ratings)
        if not typed:
            raise InputError("Name at least one model, such as item:knn.")
        results = [self.result(name, tune=tune, lists=lists) for name in typed]
        names = ["popular"] if self.implicit else ["bias", "mean"] + ["popular"] * lists
        yardsticks = [self.result(name, lists=lists and name != "bias") for name in names]
        first, second = _finalists(results, yardsticks)
        if between:
            first, second = (self.result(name, tune=tune, lists=lists) for name in between)
            if first.scores.metric != second.scores.metric:
                raise InputError("popular predicts no ratings, so it cannot be judged on RMSE.")
        standings = [self._judge(r, yardsticks[0]) for r in (first, second) if r.spec.side]
        return Comparison(
            self,
            results,
            yardsticks,
            (first, second),
            _names(first.spec, second.spec),
            self._judge(first, second),
            standings,
            self._notes(results, lists),
            tune,
            between,
        )

    def result(self, name: str, *, tune: bool = False, lists: bool = True) -> Result:
        spec = Spec.parse(name)
        model = spec.build()
        ranks_only = self.implicit or not model.predicts_ratings
        result = Result(str(spec), spec, len(self.actual), 0.0)
        specs = [spec] * len(self.trials)
        if tune:
            specs = [self._tuned(spec, fold) for fold in range(len(self.trials))]
            result = replace(result, tuned="; ".join(dict.fromkeys(map(str, specs))))
        if not ranks_only:
            figures = self._results.get((*specs, "errors"), lambda: self._predict(specs))
            result = replace(result, **figures)
        if ranks_only or (lists and model.makes_lists):
            figures = self._results.get((*specs, "lists"), lambda: self._rank(specs))
            kept = {k: v for k, v in figures.items() if ranks_only or k != "seconds"}
            result = replace(result, **kept)
        return replace(result, model=str(name))

    def fitted(self, spec: Spec) -> Model:
        """The model of the first fold's training ratings."""
        return self._fitted.get(spec, lambda: spec.build().fit(self.trials[0].train))

    def tuner(self, fold: int = 0) -> Tuner:
        """It is given the training ratings alone."""
        return self._tuners.get(fold, lambda: Tuner(self.trials[fold].train, self.seed))

    def _tuned(self, spec: Spec, fold: int) -> Spec:
        if len(self.trials[fold].train) < FEWEST_TO_TUNE:
            return spec
        return self._picks.get((spec, fold), lambda: self.tuner(fold).best(spec))

    def _predict(self, specs: list[Spec]) -> dict[str, Any]:
        warm_up(lists=False)
        started = perf_counter()
        parts = [
            spec.build().fit(trial.train).estimate_codes(trial.users, trial.items)
            for spec, trial in zip(specs, self.trials, strict=True)
        ]
        seconds = perf_counter() - started
        joined = Estimates(
            *map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True))
        )
        return {
            "estimates": joined,
            "errors": Scores("rmse", (joined.ratings - self.actual) ** 2, self.people),
            "rmse": rmse(joined.ratings, self.actual),
            "mae": mae(joined.ratings, self.actual),
            "fallbacks": int(joined.fallbacks.sum()),
            "seconds": seconds,
        }

    def _rank(self, specs: list[Spec]) -> dict[str, Any]:
        warm_up()
        started = perf_counter()
        folds = zip(specs, self.trials, strict=True)
        frames, coverages = zip(*(t.rank(s.build().fit(t.train)) for s, t in folds), strict=True)
        lists = pd.concat(frames, ignore_index=True)
        scores = Scores("ndcg", lists["ndcg"].to_numpy(), lists["person"].to_numpy())
        figures = {"seconds": perf_counter() - started, "lists": lists, "gains": scores}
        if len(lists):
            figures |= lists[["ndcg", "precision", "recall", "popularity"]].mean().to_dict()
            figures["coverage"] = float(np.mean(coverages))
        return figures

    def _judge(self, first: Result, second: Result) -> Verdict:
        scores = first.scores, second.scores
        models, names = (first.model, second.model), _names(first.spec, second.spec)
        key = models, first.tuned, second.tuned
        return self._verdicts.get(key, lambda: judge(models, names, scores, self.unit))

    def _notes(self, results: list[Result], lists: bool) -> list[str]:
        train, test = self.trials[0].train, self.trials[0].test
        notes = []
        if self.sampled:
            notes.append(
                f"Scored on a seeded sample of {len(self.scored):,} of {self.test_users:,} test "
                "users, the same for every model; the interval allows for that."
            )
        if self.test and (leaks := len(self.ratings) - len(train)):
            notes.append(
                f"{leaks:,} test ratings were also in the training data, and were taken out of it."
            )
        elif not self.test and (untimed := len(self.ratings) - len(train) - len(test)):
            notes.append(f"{untimed:,} ratings have no time, so they were left out.")
        if results[0].tuned and len(train) < FEWEST_TO_TUNE:
            notes.append(f"Nothing was tuned: that takes {FEWEST_TO_TUNE} training ratings.")
        unknown = np.mean(np.concatenate([(t.users < 0) | (t.items < 0) for t in self.trials]))
        if unknown > 0.25:
            notes.append(
                f"{unknown:.0%} of the test ratings have a user or an item that is not in the "
                "training ratings, so no model has neighbors for them."
            )
        for result in results:
            notes += self.fitted(result.spec).limits(lists or self.implicit)
        return list(dict.fromkeys(notes + self._textbook_notes(results)))

    def _textbook_notes(self, results: list[Result]) -> list[str]:
        taught = [result for result in results if result.spec.method == "textbook"]
        guess = self.result("mean").rmse if taught else 0
        worse = [f"{r.spec.side}-based" for r in taught if (r.rmse or 0) > (guess or 0)]
        if not worse:
            return []
        return [
            f"Textbook does worse than guessing the mean ({' and '.join(dict.fromkeys(worse))}). "
            "Its formula divides by the sum of the similarities plus 1, which pulls a prediction "
            "toward 0 whenever few or weak neighbors support it."
        ]


def compare(
    models: Iterable[str] | None,
    train: Ratings,
    test: Ratings | None = None,
    *,
    tune: bool = False,
    lists: bool = True,
    between: tuple[str, str] | None = None,
    **how: Any,
) -> Comparison:
    """Fits each model on `train` and scores it on `test`.

    Without `test`, `train` is split; `how` takes `Experiment`'s `split`, `folds`, `seed` and
    `all_users`. `tune` first picks each model's settings on a part of the training ratings.
    """
    return Experiment(train, test, **how).compare(models, tune=tune, lists=lists, between=between)


def _finalists(results: list[Result], yardsticks: list[Result]) -> tuple[Result, Result]:
    """The two best on the data's own metric, in the order asked; yardsticks only to fill up."""
    metric = yardsticks[0].scores.metric
    rivals = [result for result in results if result.scores.metric == metric]
    best = sorted(rivals, key=lambda r: (r.spec.side is None, np.nan_to_num(r.scores.loss)))[:2]
    chosen = [result for result in rivals if result in best]
    spare = [y for y in yardsticks if all(y.spec != result.spec for result in chosen)]
    first, second, *_ = chosen + spare + yardsticks
    return first, second


def _names(first: Spec, second: Spec) -> tuple[str, str]:
    if first.side and second.side and first.side != second.side and first.method == second.method:
        return SIDE_LABELS[first.side], SIDE_LABELS[second.side]
    return first.label, second.label
