"""Fits and scores models on the same split."""

from typing import Any

import numpy as np
import pandas as pd

from cf_core.caching import cached, stopwatch
from cf_core.data.ratings import Ratings
from cf_core.data.splitting import SEED, make_folds, without_leaks
from cf_core.errors import InputError
from cf_core.evaluation.holdout import (
    FULL_WORK,
    Holdout,
    choose_users,
    makes_lists,
    predicts_ratings,
)
from cf_core.evaluation.intervals import Gap, paired_gap
from cf_core.evaluation.metrics import LIST_LENGTH, LONGEST_LIST, RMSE, Scores, ndcg
from cf_core.evaluation.results import Result
from cf_core.evaluation.tuning import FEWEST_TO_TUNE, Tuner
from cf_core.models.base import Model
from cf_core.models.queries import Estimates
from cf_core.models.spec import ModelLike, Spec
from cf_core.models.warm_up import warm_up


class Evaluator:
    """A split of `ratings` (or `ratings` against `test`) that remembers each model's figures."""

    def __init__(
        self,
        ratings: Ratings,
        test: Ratings | None = None,
        *,
        split: str = "random",
        folds: int | None = None,
        seed: int = SEED,
        all_users: bool = False,
        top: int = LIST_LENGTH,
    ) -> None:
        if not isinstance(ratings, Ratings) or not isinstance(test, Ratings | None):
            raise InputError("Models are compared on Ratings. Get them from read_ratings or load.")
        if test is not None and (split != "random" or folds is not None):
            raise InputError("With separate test ratings there is nothing to split. Choose one.")
        if not isinstance(top, int) or not 1 <= top <= LONGEST_LIST:
            raise InputError(f"The scored lists can have 1 to {LONGEST_LIST:,} items, not {top!r}.")
        parts = [without_leaks(ratings, test)] if test else make_folds(ratings, split, folds, seed)
        self.ratings, self.test, self.seed, self.all_users = ratings, test, seed, all_users
        self.split = "file" if test else "kfold" if len(parts) > 1 else split
        self.top, self.list_metric = top, ndcg(top)
        self.metric = self.list_metric if ratings.implicit else RMSE
        self.scored, self.test_users = choose_users(parts, seed, 1e30 if all_users else FULL_WORK)
        self.sampled = len(self.scored) < self.test_users
        self.holdouts = [Holdout(part, self.scored) for part in parts]
        self.actual = np.concatenate([holdout.actual for holdout in self.holdouts])
        self.people = np.concatenate([holdout.people for holdout in self.holdouts])

    def result(self, model: ModelLike, *, tune: bool = False, lists: bool = True) -> Result:
        spec, folds = Spec.of(model), range(len(self.holdouts))
        specs = tuple(self._tuned(spec, fold, lists) if tune else spec for fold in folds)
        fitted = [self.fitted(spec, fold) for fold, spec in enumerate(specs)]
        rates, ranks = predicts_ratings(fitted[0]), makes_lists(fitted[0])
        if not (rates or ranks):
            raise InputError(f"{spec} neither predicts ratings nor makes lists.")
        figures = self._list_figures(specs) if ranks and (lists or not rates) else {}
        return Result(
            model=model if isinstance(model, str) else str(spec),
            spec=spec,
            n=len(self.actual),
            settings=[each.settings_ for each in fitted],
            tuned="; ".join(dict.fromkeys(map(str, specs))) if tune else None,
            **figures | (self._error_figures(specs) if rates else {}),
        )

    @cached(40)
    def fitted(self, spec: Spec, fold: int) -> Model:
        return spec.build().fit(self.holdouts[fold].train)

    @cached()
    def tuner(self, fold: int = 0) -> Tuner:
        """It is given the training ratings alone."""
        return Tuner(self.holdouts[fold].train, self.seed, self.top)

    @cached(128)
    def gap(self, first: Scores, second: Scores) -> Gap:
        return paired_gap(first, second)

    @cached(128)
    def _tuned(self, spec: Spec, fold: int, lists: bool) -> Spec:
        if len(self.holdouts[fold].train) < FEWEST_TO_TUNE:
            return spec
        return self.tuner(fold).best(spec, lists)

    @cached(16)
    def _error_figures(self, specs: tuple[Spec, ...]) -> dict[str, Any]:
        warm_up(lists=False)
        with stopwatch() as watch:
            estimates = Estimates.joined(
                [h.predict(self.fitted(specs[n], n)) for n, h in enumerate(self.holdouts)]
            )
        misses = estimates.ratings - self.actual
        errors = Scores(RMSE, misses**2, self.people)
        return {
            "seconds": watch.seconds,
            "estimates": estimates,
            "errors": errors,
            "rmse": errors.overall,
            "mae": float(np.abs(misses).mean()),
            "fallbacks": int(estimates.fallbacks.sum()),
        }

    @cached(32)
    def _list_figures(self, specs: tuple[Spec, ...]) -> dict[str, Any]:
        warm_up()
        with stopwatch() as watch:
            ranked = [
                h.rank(self.fitted(specs[n], n), self.top) for n, h in enumerate(self.holdouts)
            ]
        lists = pd.concat([per_user for per_user, _ in ranked], ignore_index=True)
        gains = Scores(self.list_metric, lists["ndcg"].to_numpy(), lists["person"].to_numpy())
        figures = {"seconds": watch.seconds, "lists": lists, "gains": gains}
        if len(lists):
            figures |= lists.drop(columns=["person", "activity"]).mean().to_dict()
            figures["coverage"] = float(np.mean([coverage for _, coverage in ranked]))
        return figures
