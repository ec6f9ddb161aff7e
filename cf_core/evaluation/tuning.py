"""Picks settings on a validation part of the training ratings. It never sees test ratings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cf_core.caching import cached
from cf_core.data.holdout import FEWEST_TO_VALIDATE, validation
from cf_core.data.ratings import Ratings
from cf_core.data.splitting import SEED
from cf_core.errors import InputError
from cf_core.evaluation import scoring
from cf_core.evaluation.intervals import standard_error
from cf_core.evaluation.metrics import LIST_LENGTH, RMSE, Metric, Scores, ndcg
from cf_core.models.base import Model, on_holdout
from cf_core.models.centers import CENTERS
from cf_core.models.queries import Queries
from cf_core.models.settings import SETTINGS, as_list_settings, candidates, is_list_setting
from cf_core.models.similarity import MEASURES
from cf_core.models.spec import ModelLike, Spec
from cf_core.models.view import transformed
from cf_core.parallel import report

ENOUGH_RATINGS = 20_000
STANDARD_ERRORS = 2.0


class Tuner:
    """Scores settings on a seeded tenth of `train`, after fitting on the rest."""

    def __init__(self, train: Ratings, seed: int = SEED, top: int = LIST_LENGTH) -> None:
        if len(train) < FEWEST_TO_VALIDATE:
            raise InputError(
                f"There are too few {train.noun}s to tune on: it takes {FEWEST_TO_VALIDATE} in the "
                f"training part, and there are {len(train)}."
            )
        self._for_lists = validation(train, seed)
        self.holdout = self._for_lists.thinned(ENOUGH_RATINGS, seed)
        self.implicit = train.implicit
        self.top, self.metric = top, ndcg(top) if train.implicit else RMSE

    def metric_of(self, setting: str) -> Metric:
        """A list setting is judged on lists, whatever the data."""
        return ndcg(self.top) if is_list_setting(setting) else self.metric

    def score(self, model: ModelLike, metric: Metric | None = None) -> float:
        """Validation RMSE or, for implicit data, nDCG."""
        spec = self._spec(model)
        present = self._swept_values(spec) if (metric or self.metric) is RMSE else {}
        if present:
            return self._sweep(spec)[tuple(present.values())]
        return float(np.nan_to_num(self._scores(spec, metric or self.metric).overall))

    def curve(self, model: ModelLike, setting: str) -> pd.Series:
        """The score at each candidate value of one setting."""
        spec = self._spec(model)
        name = setting
        if self.implicit:
            (name,) = as_list_settings({setting: None}, spec.build().get_params())
        values = spec.build().search_space(self.implicit).get(name)
        if values is None and name in SETTINGS:
            values = candidates(name)[name]
        if values is None or not len(values):
            offered = ", ".join(spec.build().search_space(self.implicit))
            raise InputError(f"No curve for {setting!r}. Choose from: {offered}.")
        scores = [
            self.score(spec.with_settings(**{name: value}), self.metric_of(name))
            for value in values
        ]
        return pd.Series(scores, pd.Index(values, dtype=object, name=setting), name=str(spec))

    def grid(self, model: ModelLike) -> pd.DataFrame:
        """The score of each similarity (rows) with each center, at its best k and damping."""
        spec = self._spec(model)
        scores = pd.DataFrame(np.nan, list(MEASURES), list(CENTERS))
        for done, similarity in enumerate(MEASURES):
            report("Trying each similarity", done / len(MEASURES))
            for center in CENTERS:
                cell = spec.with_settings(similarity=similarity, center=center)
                best = self._with_best_swept(cell, list(self._swept_values(cell)))
                scores.loc[similarity, center] = self.score(best)
        return scores

    def best(
        self, model: ModelLike, lists: bool = True, keep_written: bool = True, ratings: bool = True
    ) -> Spec:
        """The model with better settings, found one at a time. A change stays only if it gains
        more than noise. Settings that are written out stay, or else are where the search starts.
        `lists` and `ratings` say which kinds of setting are searched.
        """
        start = spec = self._spec(model)
        fixed = dict(start.settings) if keep_written else {}

        def space() -> dict[str, Sequence[Any]]:
            searched = spec.build().search_space(self.implicit)
            wanted = {True: ratings, False: lists or self.implicit}
            judged = (name for name in searched if wanted[self.metric_of(name) is RMSE])
            return {name: searched[name] for name in judged if name not in fixed}

        free = [name for name in space() if name in self._swept_values(spec)]
        spec = self._if_better(self._with_best_swept(spec, free), spec, self.metric)
        done = list(free)
        while pending := [name for name in space() if name not in done]:
            report(f"Tuning {start}", len(done) / (len(done) + len(pending)))
            name, metric = pending[0], self.metric_of(pending[0])
            found = self._improved(spec, name, space()[name], free if metric is self.metric else [])
            spec = self._if_better(found, spec, metric)
            done.append(name)
        return spec

    def _if_better(self, new: Spec, old: Spec, metric: Metric) -> Spec:
        """Errors go together by user and by item, so the larger of those two noises counts."""
        gain = metric.loss(self.score(old, metric)) - metric.loss(self.score(new, metric))
        if gain <= self._least_gain(old, metric):
            return old
        first, second = self._scores(new, metric), self._scores(old, metric)
        noise = standard_error(first, second)
        if metric is RMSE:
            items = self.holdout.ids("item").codes
            noise = max(
                noise, standard_error(replace(first, users=items), replace(second, users=items))
            )
        return new if gain > STANDARD_ERRORS * noise else old

    def _least_gain(self, spec: Spec, metric: Metric) -> float:
        return metric.negligible / 4 * self.score(spec, metric)

    def _improved(self, spec: Spec, name: str, candidates: Sequence[Any], free: list[str]) -> Spec:
        """Tries every word; for numbers, steps away from the present one while that helps."""
        model, values = self._fit(spec), list(candidates)
        present = (model.get_params() | model.settings_)[name]

        def tried(value: object) -> Spec:
            return self._with_best_swept(spec.with_settings(**{name: value}), free)

        def loss(option: Spec) -> float:
            metric = self.metric_of(name)
            return round(metric.loss(self.score(option, metric)), 9)

        if not isinstance(present, int | float):
            return min([spec, *map(tried, values)], key=loss)
        values = sorted({present, *values}, key=lambda value: np.inf if value == "all" else value)
        above = values[values.index(present) + 1 :]
        below = values[: values.index(present)][::-1]

        def downhill(direction: list[Any]) -> Spec:
            best = spec
            for option in map(tried, direction):
                if loss(option) >= loss(best):
                    break
                best = option
            return best

        if (best := downhill(above)) is not spec or not below:
            return best
        if above and above[0] != "all" and self.metric_of(name) is RMSE:
            # The error is about convex, so the slope on one side bounds the gain on the other.
            slope = (loss(tried(above[0])) - loss(spec)) / (above[0] - present)
            if slope * (present - below[-1]) < self._least_gain(spec, RMSE):
                return spec
        return downhill(below)

    def _with_best_swept(self, spec: Spec, free: list[str]) -> Spec:
        """With the best values of the `free` swept settings, which cost no further pass."""
        if not free:
            return spec
        present, scores = self._swept_values(spec), self._sweep(spec)
        options = [dict(zip(present, values, strict=True)) for values in scores]
        allowed = [o for o in options if all(o[n] == present[n] for n in o if n not in free)]
        best = min([present, *allowed], key=lambda o: round(scores[tuple(o.values())], 9))
        return spec.with_settings(**{name: best[name] for name in free})

    def _spec(self, model: ModelLike) -> Spec:
        spec = Spec.of(model)
        if not self.implicit:
            return spec
        settings = as_list_settings(dict(spec.settings), spec.build().get_params())
        return replace(spec, settings=()).with_settings(**settings)

    @cached(16)
    def _fit(self, spec: Spec) -> Model:
        return spec.build().fit(self.holdout.train)

    def _swept_values(self, spec: Spec) -> dict[str, Any]:
        predictor = self._fit(spec).predictor_
        if predictor is None or spec.method.role == "unnamed":
            return {}
        return {name: getattr(predictor, name) for name in predictor.swept}

    def _sweep(self, spec: Spec) -> dict[tuple[Any, ...], float]:
        """The score at the present value and every candidate of the swept settings."""
        present = self._swept_values(spec)
        space = spec.build().search_space(self.implicit)
        grid = [(n, tuple(dict.fromkeys([*space.get(n, ()), v]))) for n, v in present.items()]
        others = tuple(pair for pair in spec.settings if pair[0] not in present)
        return self._score_all(replace(spec, settings=others), tuple(grid))

    @cached(200)
    def _score_all(
        self, spec: Spec, grid: tuple[tuple[str, tuple[Any, ...]], ...]
    ) -> dict[tuple[Any, ...], float]:
        model, holdout = self._fit(spec), self.holdout
        assert model.predictor_ is not None
        holdout.release(transformed)  # Those of the settings before are as large as the ratings.
        swept = model.predictor_.sweep(Queries.of(holdout), dict(grid))
        return {
            tuple(settings.values()): scoring.errors(model.clipped(estimates), holdout).overall
            for settings, estimates in swept
        }

    @cached(200)
    def _scores(self, spec: Spec, metric: Metric) -> Scores:
        if metric is RMSE:
            return scoring.errors(on_holdout(self._fit(spec), self.holdout), self.holdout)
        lists = scoring.make_lists(self._fit(spec), self._for_lists, self.top)
        return Scores.of_lists(metric, self._for_lists.judge_lists(lists))


def tune(model: ModelLike, train: Ratings, seed: int = SEED) -> str:
    """The name of `model` with the settings that do best on a seeded tenth of `train`."""
    return str(Tuner(train, seed).best(model))
