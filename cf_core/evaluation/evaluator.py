"""Fits and scores models on the same split."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from cf_core.caching import cached, forget, stopwatch
from cf_core.data.holdout import FEWEST_TO_VALIDATE, Holdout, affordable_users, sample_users
from cf_core.data.ratings import Ratings
from cf_core.data.splitting import SEED, cut_of, is_dated, make_folds, without_leaks
from cf_core.data.times import moment_in_words
from cf_core.errors import InputError
from cf_core.evaluation import scoring
from cf_core.evaluation.metrics import LIST_LENGTH, LONGEST_LIST, RMSE, Scores, ndcg
from cf_core.evaluation.outcomes import FEWEST_RATINGS, Gap, paired_gap
from cf_core.evaluation.outside import Outside
from cf_core.evaluation.results import Result
from cf_core.evaluation.tuning import Tuner
from cf_core.models.base import Model, on_holdout
from cf_core.models.queries import Estimates
from cf_core.models.registry import ModelLike, Spec
from cf_core.models.warm_up import warm_up

T = TypeVar("T")
FULL_WORK = 1e9
MOST_FOR_ALL_USERS = 3_000_000  # Training ratings; past this, a second look is still a sample.


class Evaluator:
    """A split of `ratings` (or `ratings` against `test`) that remembers each model's figures."""

    def __init__(
        self,
        ratings: Ratings,
        test: Ratings | None = None,
        *,
        split: str = "auto",
        folds: int | None = None,
        seed: int = SEED,
        all_users: bool = False,
        top: int = LIST_LENGTH,
    ) -> None:
        if not isinstance(ratings, Ratings) or not isinstance(test, Ratings | None):
            raise InputError("Models are compared on Ratings. Get them from read_ratings or load.")
        if test is not None and (split not in ("auto", "random") or folds is not None):
            raise InputError("With separate test ratings there is nothing to split. Choose one.")
        if not isinstance(top, int) or not 1 <= top <= LONGEST_LIST:
            raise InputError(f"The scored lists can have 1 to {LONGEST_LIST:,} items, not {top!r}.")
        self.ratings, self.test, self.seed, self.all_users = ratings, test, seed, all_users
        self.folds = (
            [without_leaks(ratings, test)] if test else make_folds(ratings, split, folds, seed)
        )
        self.split_was_chosen = split != "auto" or bool(test or folds)
        self.cut = cut_of(self.folds[0].train)
        self.split = "file" if test else "kfold" if len(self.folds) > 1 else self.cut
        self.top, self.list_metric = top, ndcg(top)
        self.metric = self.list_metric if ratings.implicit else RMSE
        self.test_users = self.folds[0].test.user_ids
        for fold in self.folds[1:]:
            self.test_users = self.test_users.union(fold.test.user_ids, sort=False)
        affordable = affordable_users(self.folds[0].train, FULL_WORK)
        self._sample(len(self.test_users) if all_users else affordable)
        if not len(self.actual):
            raise InputError(
                f"Every test {ratings.noun} repeats one from before, so there is nothing new to "
                "find. Use the random split."
            )

    @property
    def sampled(self) -> bool:
        return len(self.scored) < len(self.test_users)

    @cached()
    def widened(self) -> Self:
        """The same split with all its users or, on very large data, four times as many."""
        wider = copy(self)
        affordable = len(self.folds[0].train) <= MOST_FOR_ALL_USERS
        wider._sample(len(self.test_users) if affordable else 4 * len(self.scored))
        return wider

    @cached()
    def by_latest(self) -> Self:
        """The same ratings, tested on each user's latest."""
        return type(self)(
            self.ratings, split="latest", seed=self.seed, all_users=self.all_users, top=self.top
        )

    @property
    def proof(self) -> Self:
        """Where lists are set against the yardsticks: here or, on dated data that `auto` leaves on
        the random split, on each user's latest. Hiding a part of one sitting flatters lists.
        """
        if not self.split_was_chosen and self.cut == "random" and is_dated(self.ratings):
            with suppress(InputError):
                if len(self.by_latest().holdouts[0].listed_users()) >= FEWEST_RATINGS:
                    return self.by_latest()
        return self

    @property
    def hidden(self) -> str:
        """What the models are tested on, in plain words."""
        (train, test), noun = self.folds[0], self.ratings.noun
        if self.cut == "time":
            assert train.events.times is not None and test.events.times is not None
            after = f"after {moment_in_words(train.events.times, test.events.times)}"
            if self.test:
                return f"separate test {noun}s, all {after} (a split by time)"
            return f"everything {after} (a split by time)"
        return {
            "random": f"a random fifth of the {noun}s",
            "kfold": f"every {noun} once, in {len(self.folds)} folds",
            "latest": f"each {self.ratings.words.user}'s latest fifth",
            "file": f"separate test {noun}s",
        }[self.split]

    @property
    def repeats(self) -> float:
        """The share of the test pairs that are in training too, and so are not scored."""
        return float(np.mean([holdout.repeats for holdout in self.holdouts]))

    @property
    def repeats_note(self) -> str:
        if not self.repeats:
            return ""
        share = f"{self.repeats:.0%}" if self.repeats >= 0.01 else "Under 1%"
        return (
            f"{share} of that was something that the {self.ratings.words.user} had before. Such "
            "repeats are not scored."
        )

    @cached(64)
    def check(self, spec: Spec) -> None:
        spec.check(self.ratings)
        if isinstance(spec.method.template, Outside):
            spec.method.template.require_match(self.folds)

    def result(
        self, model: ModelLike, *, tune: bool = False, lists: bool = True, ratings: bool = True
    ) -> Result:
        """A model's figures on `ratings` and on `lists`, or on whichever of the two it has."""
        spec, folds = Spec.of(model), range(len(self.folds))
        specs = tuple(self._tuned(spec, fold, lists, ratings) if tune else spec for fold in folds)
        fitted = [self.fitted(spec, fold) for fold, spec in enumerate(specs)]
        rates = scoring.predicts_ratings(fitted[0])
        ranks = scoring.makes_lists(fitted[0])
        if not (rates or ranks):
            raise InputError(f"{spec} neither predicts ratings nor makes lists.")
        figures = self._error_figures(specs) if rates and (ratings or not ranks) else {}
        if ranks and (lists or not rates):
            figures = self._list_figures(self._first_with_same_lists(specs, fitted[0])) | figures
        return Result(
            model=model if isinstance(model, str) else str(spec),
            spec=spec,
            ran=specs,
            n=len(self.actual),
            fitted=fitted,
            tuned="; ".join(dict.fromkeys(map(str, specs))) if tune else None,
            **figures,
        )

    @cached(40)
    def fitted(self, spec: Spec, fold: int) -> Model:
        return spec.build().fit(self.folds[fold].train)

    def tuner(self, fold: int = 0) -> Tuner:
        """It is given the training ratings alone."""
        return self._tuner(fold)

    @cached()
    def _tuner(self, fold: int) -> Tuner:
        return Tuner(self.folds[fold].train, self.seed, self.top)

    @cached(128)
    def gap(self, first: Scores, second: Scores) -> Gap:
        return paired_gap(first, second)

    def _sample(self, size: int) -> None:
        self.scored = sample_users(self.test_users, size, self.seed)
        self.holdouts = [Holdout(fold, self.scored) for fold in self.folds]
        self.actual = np.concatenate([holdout.actual for holdout in self.holdouts])
        self.people = np.concatenate([holdout.people for holdout in self.holdouts])

    @cached(128)
    def _tuned(self, spec: Spec, fold: int, lists: bool, ratings: bool) -> Spec:
        if len(self.folds[fold].train) < FEWEST_TO_VALIDATE:
            return spec
        best = self.tuner(fold).best(spec, lists, ratings=ratings)
        self._release(fold)
        return best

    def _first_with_same_lists(self, specs: tuple[Spec, ...], model: Model) -> tuple[Spec, ...]:
        """A setting that acts only on ratings leaves the lists as they were scored."""
        if specs[0].method.role != "main" or len(set(specs)) > 1:
            return specs
        return self._by_list_maker().setdefault(model.list_maker_, specs)

    @cached()
    def _by_list_maker(self) -> dict[object, tuple[Spec, ...]]:
        return {}

    def _in_each_fold(
        self, specs: tuple[Spec, ...], work: Callable[[Model, Holdout], T]
    ) -> list[T]:
        results = []
        for fold, holdout in enumerate(self.holdouts):
            results.append(work(self.fitted(specs[fold], fold), holdout))
            self._release(fold)
        return results

    def _release(self, fold: int) -> None:
        """Otherwise the large arrays of all the folds would be in memory at once."""
        if len(self.folds) > 1:
            forget(self.folds[fold].train)

    @cached(16)
    def _error_figures(self, specs: tuple[Spec, ...]) -> dict[str, Any]:
        warm_up(lists=False)
        with stopwatch() as watch:
            parts = self._in_each_fold(specs, on_holdout)
        estimates = Estimates.joined(parts)
        errors = Scores.joined(
            [scoring.errors(*pair) for pair in zip(parts, self.holdouts, strict=True)]
        )
        return {
            "seconds": watch.seconds,
            "estimates": estimates,
            "errors": errors,
            "rmse": errors.overall,
            "mae": float(np.abs(estimates.ratings - self.actual).mean()),
            "fallbacks": int(estimates.fallbacks.sum()),
        }

    @cached(32)
    def _list_figures(self, specs: tuple[Spec, ...]) -> dict[str, Any]:
        warm_up()
        with stopwatch() as watch:
            made = self._in_each_fold(specs, lambda m, h: scoring.make_lists(m, h, self.top))
        tables = [h.judge_lists(lists) for h, lists in zip(self.holdouts, made, strict=True)]
        gains = Scores.joined([Scores.of_lists(self.list_metric, table) for table in tables])
        per_user = pd.concat(tables, ignore_index=True)
        figures = {"seconds": watch.seconds, "lists": per_user, "gains": gains}
        if len(per_user):
            shares = [
                len(np.unique(m[m >= 0])) / f.train.n_items
                for m, f in zip(made, self.folds, strict=True)
            ]
            figures |= per_user.drop(columns=["person", "activity"]).mean().to_dict()
            figures["coverage"] = float(np.mean(shares))
        return figures
