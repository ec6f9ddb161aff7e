"""Picks settings on a validation part of the training ratings. It never sees test ratings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cf_core.caching import cached
from cf_core.data import Ints, Ratings
from cf_core.data.holdout import FEWEST_TO_VALIDATE, validation
from cf_core.data.splitting import SEED
from cf_core.errors import InputError
from cf_core.evaluation.metrics import LIST_LENGTH, RMSE, Metric, Scores, ndcg
from cf_core.evaluation.outcomes import standard_error
from cf_core.models.base import Model
from cf_core.models.centers import CENTERS, transformed
from cf_core.models.queries import Queries
from cf_core.models.registry import ModelLike, Spec
from cf_core.models.search import Settings, search
from cf_core.models.settings import SETTINGS, as_list_settings, candidates, is_list_setting
from cf_core.models.similarity import MEASURES
from cf_core.parallel import report

ENOUGH_RATINGS = 20_000  # To score a setting on. More would only take longer.
STANDARD_ERRORS = 2.0  # What a change must gain, since many are tried


class Tuner:
    """Scores settings on a tenth of `train` that is cut as its test is, after fitting on the rest.

    Settings that a model fits by itself start at the values that it fits on all of `train`.

    Args:
        train: At least 300 training ratings.
        seed: For the validation part.
        top: The length of the lists that list settings are judged on.
    """

    def __init__(self, train: Ratings, seed: int = SEED, top: int = LIST_LENGTH) -> None:
        if len(train) < FEWEST_TO_VALIDATE:
            raise InputError(
                f"There are too few {train.noun}s to tune on: it takes {FEWEST_TO_VALIDATE} in the "
                f"training part, and there are {len(train)}."
            )
        self.train, self._for_lists = train, validation(train, seed)
        self.holdout = self._for_lists.thinned(ENOUGH_RATINGS, seed=seed)
        self.implicit = train.implicit
        self.top, self.metric = top, ndcg(top) if train.implicit else RMSE

    def metric_of(self, setting: str) -> Metric:
        """A list setting is judged on lists, whatever the data."""
        return ndcg(self.top) if is_list_setting(setting) else self.metric

    def score(self, model: ModelLike, metric: Metric | None = None) -> float:
        """The validation RMSE of a `model`, by name or as an object; for implicit data, nDCG."""
        metric = metric or self.metric
        return self._score(self._pinned(self._spec(model), metric), metric)

    def value(self, model: ModelLike, setting: str) -> Any:
        """The one that the model has, or fits, for a setting."""
        fitted = self._fit(self._pinned(self._spec(model), self.metric_of(setting)))
        part = fitted.predictor_ if self.metric_of(setting) is RMSE else fitted.list_maker_
        return getattr(part, setting, getattr(fitted, setting))

    def curve(self, model: ModelLike, setting: str) -> pd.Series:
        """The `model`'s score at each candidate value of one `setting`, indexed by the value."""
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
        metric = self.metric_of(name)
        pinned = self._pinned(spec, metric)
        scores = [self._score(pinned.with_settings(**{name: value}), metric) for value in values]
        return pd.Series(scores, pd.Index(values, dtype=object, name=setting), name=str(spec))

    def reach(self, model: ModelLike) -> pd.DataFrame:
        """What `novelty` does to a `model`'s lists: at each value, their `ndcg` and `reach`."""
        metric, held = ndcg(self.top), self._for_lists
        spec = self._pinned(self._spec(model), metric)

        def figures(tried: Spec) -> Mapping[str, Any]:
            return held.judge_lists(self._lists(tried)).mean().to_dict()

        return novelty_curve(spec, figures)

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
        """Searches the settings one at a time. A change stays only if it gains more than noise.

        Args:
            model: By name or as an object.
            lists, ratings: Which kinds of setting are searched.
            keep_written: Whether settings that are written out stay, or are only where it starts.

        Returns:
            The model with its best settings. As text, that is its name.
        """
        spec = self._spec(model)
        done = set(dict(spec.settings)) if keep_written else set()
        wanted = {RMSE: ratings, ndcg(self.top): lists or self.implicit}
        for metric in (metric for metric in wanted if wanted[metric]):
            # One setting can bring in others, as a similarity does its shrinkage.
            while space := {
                name: values
                for name, values in spec.build().search_space(self.implicit).items()
                if self.metric_of(name) is metric and name not in done
            }:
                spec = spec.with_settings(**self._changes(spec, space, metric))
                done |= set(space)
        return spec

    def _changes(self, spec: Spec, space: dict[str, Sequence[Any]], metric: Metric) -> Settings:
        """Settings whose values all come from one pass are picked anew for each of the others."""
        start = self._pinned(spec, metric)
        swept = [name for name in space if metric is RMSE and name in self._swept_values(start)]
        present = {name: self.value(spec, name) for name in space if name not in swept}

        def tried(settings: Settings) -> Spec:
            changed = {name: value for name, value in settings.items() if value != present[name]}
            report(f"Tuning {spec}", max(map([*present].index, changed), default=0) / len(space))
            return self._with_best_swept(start.with_settings(**changed), swept)

        def kept(settings: Settings) -> Spec:
            unchanged = settings == present and not self._beats(tried(present), start, metric)
            return start if unchanged else tried(settings)

        found = search(
            lambda settings: metric.loss(self._score(tried(settings), metric)),
            present,
            {name: space[name] for name in present},
            keep=lambda new, old: self._beats(tried(new), kept(old), metric),
        )
        found |= {name: self.value(kept(found), name) for name in swept}
        return {name: value for name, value in found.items() if value != self.value(spec, name)}

    def _beats(self, new: Spec, old: Spec, metric: Metric) -> bool:
        """Errors go together by user and by item, so the larger of those two noises counts."""
        gain = metric.loss(self._score(old, metric)) - metric.loss(self._score(new, metric))
        if gain <= metric.negligible / 4 * self._score(old, metric):
            return False
        first, second = self._scores(new, metric), self._scores(old, metric)
        noise = standard_error(first, second)
        if metric is RMSE:
            items = self.holdout.ids("item").codes
            noise = max(
                noise, standard_error(replace(first, users=items), replace(second, users=items))
            )
        return gain > STANDARD_ERRORS * noise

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

    @cached
    def _pinned(self, spec: Spec, metric: Metric) -> Spec:
        """With the fitted settings that act on this metric written out."""
        model = spec.build().fit(self.train)
        part = model.predictor_ if metric is RMSE else model.list_maker_
        names = set(part.fits) & set(model.get_params()) if part else set()
        fitted = vars(part.fitted()) if part and names else {}
        return spec.with_settings(**{name: fitted[name] for name in names})

    @cached
    def _fit(self, spec: Spec) -> Model:
        return spec.build().fit(self.holdout.train)

    def _score(self, spec: Spec, metric: Metric) -> float:
        if metric is RMSE and (present := self._swept_values(spec)):
            return self._sweep(spec)[tuple(present.values())]
        return float(np.nan_to_num(self._scores(spec, metric).overall))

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

    @cached
    def _score_all(
        self, spec: Spec, grid: tuple[tuple[str, tuple[Any, ...]], ...]
    ) -> dict[tuple[Any, ...], float]:
        model, holdout = self._fit(spec), self.holdout
        assert model.predictor_ is not None
        holdout.release(transformed)  # Those of the settings before are as large as the ratings.
        swept = model.predictor_.sweep(Queries.of(holdout), dict(grid))
        return {
            tuple(settings.values()): Scores.of_errors(model.clipped(estimates), holdout).overall
            for settings, estimates in swept
        }

    @cached
    def _scores(self, spec: Spec, metric: Metric) -> Scores:
        if metric is RMSE:
            return Scores.of_errors(self._fit(spec).estimates_for(self.holdout), self.holdout)
        return Scores.of_lists(self._lists(spec), self._for_lists, metric)

    @cached
    def _lists(self, spec: Spec) -> Ints:
        return self._fit(spec).lists_for(self._for_lists.listed_users, self.top)


def novelty_curve(spec: Spec, figures: Callable[[Spec], Mapping[str, Any]]) -> pd.DataFrame:
    """`reach` is the share of the lists beyond the bestsellers. `in_use` marks the model's own."""
    own, tried = spec.build().get_params().get("novelty"), {None: spec}
    if own is not None and spec.method.role != "unnamed":
        values = sorted({own, *SETTINGS["novelty"].steps})
        tried = {n: spec if n == own else spec.with_settings(novelty=n) for n in values}
    rows = []
    for done, (novelty, each) in enumerate(tried.items()):
        report("Trying each novelty", done / len(tried))
        found = figures(each)
        rows.append((novelty, found["ndcg"], 1 - found["bestsellers"], each is spec))
    return pd.DataFrame(rows, columns=["novelty", "ndcg", "reach", "in_use"])


def tune(model: ModelLike, train: Ratings, seed: int = SEED) -> str:
    """Finds a model's best settings, on a validation part of the training ratings.

    Args:
        model: By name or as an object. Settings that are written out stay.
        train: At least 300 ratings.
        seed: For the validation part.

    Returns:
        The model's name with those settings, for `model` or `compare`.
    """
    return str(Tuner(train, seed).best(model))
