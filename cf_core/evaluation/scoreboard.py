"""Several models' results beside the yardsticks, and the two that a verdict is about."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from cf_core.data.ratings import SIDES
from cf_core.errors import InputError
from cf_core.evaluation.evaluator import Evaluator
from cf_core.evaluation.metrics import RMSE
from cf_core.evaluation.results import Result
from cf_core.models.base import Model
from cf_core.models.methods import DEFAULT_METHOD
from cf_core.models.spec import SIDE_LABELS, ModelLike, Spec


class Scoreboard:
    """`results` are in the order asked. `pair` are those `between`, or else the two best."""

    def __init__(
        self,
        experiment: Evaluator,
        models: Iterable[ModelLike] | None = None,
        *,
        tune: bool = False,
        lists: bool = True,
        between: tuple[ModelLike, ModelLike] | None = None,
    ) -> None:
        self.experiment, self.tune, self.with_lists = experiment, tune, lists
        self._asked = _lineup(models, between or ())
        specs = _with_unique_names([Spec.of(model) for model in self._asked])
        for spec in specs:  # A slip in the last name should not cost the wait for the first.
            spec.check(experiment.ratings)
        self.results = []
        for model, spec in zip(self._asked, specs, strict=True):
            result = experiment.result(spec, tune=tune, lists=lists)
            self.results.append(replace(result, model=model) if isinstance(model, str) else result)
        self.yardsticks = [experiment.result(experiment.metric.yardstick, lists=False)]
        if experiment.metric is RMSE:
            self.yardsticks.append(experiment.result("mean"))
            if lists:
                self.yardsticks.append(experiment.result("popular"))
        self.pair = (self[between[0]], self[between[1]]) if between else self._finalists()
        self.between = between and (self.pair[0].model, self.pair[1].model)
        self.metric = self.pair[0].scores.metric
        if self.pair[1].scores.metric is not self.metric:
            ranker = next(result for result in self.pair if result.errors is None)
            raise InputError(f"{ranker.model} predicts no ratings, so it cannot be judged on RMSE.")

    def __getitem__(self, model: ModelLike) -> Result:
        for asked, result in zip(self._asked, self.results, strict=True):
            if model is asked or model == result.model:
                return result
        for result in self.everything:
            if result.spec == Spec.of(model):
                return result
        raise KeyError(model)

    @property
    def everything(self) -> list[Result]:
        """The results, then any yardsticks that are not among them."""
        asked = {result.spec for result in self.results}
        return self.results + [result for result in self.yardsticks if result.spec not in asked]

    @property
    def names(self) -> tuple[str, str]:
        """The shortest that tell the pair apart."""
        first, second = (result.spec for result in self.pair)
        if (
            first.side
            and second.side
            and first.side != second.side
            and first.method is second.method
        ):
            return SIDE_LABELS[first.side], SIDE_LABELS[second.side]
        return first.label, second.label

    def _finalists(self) -> tuple[Result, Result]:
        """The two best on the data's own metric, in the order asked; yardsticks only to fill up."""
        rivals = [r for r in self.results if r.scores.metric is self.experiment.metric]
        best = sorted(rivals, key=lambda r: (r.is_yardstick, np.nan_to_num(r.scores.loss)))[:2]
        chosen = [result for result in rivals if result in best]
        spare = [y for y in self.yardsticks if all(y.spec != result.spec for result in chosen)]
        first, second, *_ = chosen + spare + self.yardsticks
        return first, second


def _lineup(models: Iterable[ModelLike] | None, judged: Iterable[ModelLike]) -> list[ModelLike]:
    if models is None:
        models = [Spec(DEFAULT_METHOD, side) for side in SIDES]
    lineup: list[ModelLike] = [models] if isinstance(models, str | Model) else list(models)
    for model in judged:
        if model not in lineup and Spec.of(model) not in map(Spec.of, lineup):
            lineup.append(model)
    if not lineup:
        raise InputError("Name at least one model, such as item:knn.")
    return lineup


def _with_unique_names(specs: list[Spec]) -> list[Spec]:
    """Two objects of a user's class may differ in ways that their names do not show."""
    names, unique = [str(spec) for spec in specs], []
    for place, spec in enumerate(specs):
        if spec.method.role == "unnamed" and (earlier := names[:place].count(names[place])):
            name = f"{spec.method.name} {earlier + 1}"
            spec = replace(spec, method=replace(spec.method, name=name, label=name))
        unique.append(spec)
    return unique
