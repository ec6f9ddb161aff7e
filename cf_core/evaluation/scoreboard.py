"""Several models' results beside the yardsticks, and the duels that the verdicts are about."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from cf_core.data.ratings import SIDES
from cf_core.data.splitting import BY_TIME, is_dated
from cf_core.errors import InputError
from cf_core.evaluation.evaluator import Evaluator
from cf_core.evaluation.metrics import RMSE, Metric
from cf_core.evaluation.outcomes import Duel, Outcome, Pair
from cf_core.evaluation.results import Result
from cf_core.models.base import Model
from cf_core.models.registry import DEFAULT_METHOD, ModelLike, Spec


class Scoreboard:
    """`results` are in the order asked. `duel` is on the data's own metric, `list_duel` on lists.

    If a sample of users leaves the duel open, everything is scored again on a larger one.
    """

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
            experiment.check(spec)
        self._score(specs, between)
        gaps = self.duel.gap, self.duel.standing.gap
        if experiment.sampled and not all(gap.settled_early for gap in gaps):
            self.experiment = experiment.widened()
            self._score(specs, between)
        self.between = between and (self.pair[0].model, self.pair[1].model)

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
    def pair(self) -> Pair:
        return self.duel.pair

    @property
    def metric(self) -> Metric:
        return self.duel.metric

    @property
    def duels(self) -> list[Duel]:
        """On ratings, then on lists."""
        return list(dict.fromkeys(filter(None, [self.duel, self.list_duel])))

    @property
    def judged(self) -> list[Duel]:
        """The duels that there is evidence enough to speak of."""
        return [duel for duel in self.duels if duel.state not in ("too few", "alone")]

    def outcome(self, first: Result | Spec, second: Result | Spec, metric: Metric) -> Outcome:
        """Any two models on one metric. Against a yardstick, lists are judged on the `proof`."""
        specs = [each.spec if isinstance(each, Result) else each for each in (first, second)]
        stage = self.experiment
        if any(spec.method.role == "yardstick" for spec in specs):
            stage = self._stage(specs, metric)
        return self._outcome(first, second, metric, stage)

    def on_stage(self, model: Result | Spec, metric: Metric, stage: Evaluator) -> Result:
        """The model's result on that split, under the name that it has here."""
        if isinstance(model, Spec):
            return stage.result(model, lists=metric is not RMSE, ratings=metric is RMSE)
        if stage is self.experiment:
            return model
        result = stage.result(model.spec, tune=model.tuned is not None, ratings=False)
        return replace(result, model=model.model)

    def _stage(self, specs: list[Spec], metric: Metric) -> Evaluator:
        """A model from outside cannot be trained again on another split."""
        brought = any(not spec.trainable for spec in specs)
        return self.experiment if metric is RMSE or brought else self.experiment.proof

    def _outcome(
        self, first: Result | Spec, second: Result | Spec, metric: Metric, stage: Evaluator
    ) -> Outcome:
        pair = self.on_stage(first, metric, stage), self.on_stage(second, metric, stage)
        gap = stage.gap(pair[0].on(metric), pair[1].on(metric))
        return Outcome(metric, pair, gap, stage.hidden)

    def _duel(self, pair: Pair, metric: Metric) -> Duel:
        stage = self._stage([result.spec for result in pair], metric)
        simple = min(_simple_ways(stage, metric), key=lambda result: _loss(result, metric))
        first, second = (self._outcome(result, simple.spec, metric, stage) for result in pair)
        return Duel(pair, self.outcome(*pair, metric), (first, second))

    def _score(self, specs: list[Spec], between: tuple[ModelLike, ModelLike] | None) -> None:
        experiment, self.results = self.experiment, []
        for model, spec in zip(self._asked, specs, strict=True):
            result = experiment.result(spec, tune=self.tune, lists=self.with_lists)
            self.results.append(replace(result, model=model) if isinstance(model, str) else result)
        self.yardsticks = _simple_ways(experiment, RMSE) if experiment.metric is RMSE else []
        if self.with_lists or any(result.gains for result in self.results):
            self.yardsticks += _simple_ways(experiment, experiment.list_metric)
        chosen = between and (self[between[0]], self[between[1]])
        metrics = dict.fromkeys([experiment.metric, experiment.list_metric])
        pairs = {metric: self._finalists(metric, chosen) for metric in metrics}
        duels = {metric: self._duel(pair, metric) for metric, pair in pairs.items() if pair}
        if not duels:
            raise InputError(
                "One of the two predicts no ratings and the other has no lists to judge."
            )
        self.duel = next(iter(duels.values()))
        self.list_duel = duels.get(experiment.list_metric)

    def _finalists(self, metric: Metric, chosen: Pair | None) -> Pair | None:
        """The two best, in the order asked; yardsticks only to fill up.

        A model from outside was brought to be judged, so the best of those is always one of them.
        """
        if chosen:
            return chosen if all(result.has(metric) for result in chosen) else None
        rivals = [result for result in self.results if result.has(metric)]
        ranked = sorted(rivals, key=lambda r: (r.is_yardstick, _loss(r, metric)))
        brought = [r for r in ranked if not r.spec.trainable][:1]
        best = (brought + [result for result in ranked if result not in brought])[:2]
        spare = sorted(
            (y for y in self.yardsticks if y.has(metric)), key=lambda y: _loss(y, metric)
        )
        others = [y for y in spare if all(y.spec != result.spec for result in best)]
        lineup = [result for result in rivals if result in best] + others + best
        return (lineup[0], lineup[1]) if rivals else None


def _simple_ways(experiment: Evaluator, metric: Metric) -> list[Result]:
    """What a model must beat to be worth building."""
    names = ["bias", "mean"] if metric is RMSE else ["popular"]
    if metric is not RMSE and experiment.cut in BY_TIME and is_dated(experiment.folds[0].train):
        names.append("trending")
    return [experiment.result(name, lists=False) for name in names]


def _loss(result: Result, metric: Metric) -> float:
    return float(np.nan_to_num(result.on(metric).loss))


def _lineup(models: Iterable[ModelLike] | None, judged: Iterable[ModelLike]) -> list[ModelLike]:
    if models is None:
        models = [Spec(DEFAULT_METHOD, side) for side in SIDES]
    lineup: list[ModelLike] = [models] if isinstance(models, str | Model | Spec) else list(models)
    for model in judged:
        specs = [Spec.of(each) for each in lineup]
        if model not in [*lineup, *map(str, specs)] and Spec.of(model) not in specs:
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
