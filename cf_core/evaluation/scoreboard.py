"""Several models' results beside the yardsticks, and the duels that the verdicts are about."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from cf_core.data.ratings import SIDES
from cf_core.errors import InputError
from cf_core.evaluation.evaluator import Evaluator
from cf_core.evaluation.intervals import Gap
from cf_core.evaluation.metrics import RMSE, Metric
from cf_core.evaluation.outside import Outside
from cf_core.evaluation.results import Result
from cf_core.models.base import Model
from cf_core.models.methods import DEFAULT_METHOD
from cf_core.models.spec import SIDE_LABELS, ModelLike, Spec

Pair = tuple[Result, Result]


@dataclass(frozen=True, eq=False)
class Duel:
    """Two models on one metric. `standings` set each against the best simple `yardstick`."""

    metric: Metric
    pair: Pair
    gap: Gap
    yardstick: Result
    standings: tuple[Gap, Gap]

    @property
    def best(self) -> Result:
        return self.pair[self.gap.ahead]

    @property
    def futile(self) -> bool:
        """Whether there is evidence enough, and yet neither of two rivals beats the yardstick."""
        rivals = not any(result.is_yardstick for result in self.pair)
        return (
            rivals and self.gap.outcome != "too few" and all(g.leader != 0 for g in self.standings)
        )

    @property
    def winner(self) -> Result | None:
        return None if self.futile or self.gap.leader is None else self.best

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
        gaps = self.duel.gap, self.duel.standings[self.duel.gap.ahead]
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

    def duel_of(self, pair: Pair, metric: Metric) -> Duel:
        yardsticks = [result for result in self.yardsticks if result.has(metric)]
        yardstick = min(yardsticks, key=lambda result: np.nan_to_num(result.on(metric).loss))

        def gap(first: Result, second: Result) -> Gap:
            return self.experiment.gap(first.on(metric), second.on(metric))

        standings = gap(pair[0], yardstick), gap(pair[1], yardstick)
        return Duel(metric, pair, gap(*pair), yardstick, standings)

    def _score(self, specs: list[Spec], between: tuple[ModelLike, ModelLike] | None) -> None:
        experiment, self.results = self.experiment, []
        for model, spec in zip(self._asked, specs, strict=True):
            result = experiment.result(spec, tune=self.tune, lists=self.with_lists)
            self.results.append(replace(result, model=model) if isinstance(model, str) else result)
        simple = ["bias", "mean"] if experiment.metric is RMSE else []
        if self.with_lists or any(result.gains for result in self.results):
            simple.append("popular")
        self.yardsticks = [experiment.result(name, lists=False) for name in simple]
        chosen = between and (self[between[0]], self[between[1]])
        metrics = dict.fromkeys([experiment.metric, experiment.list_metric])
        pairs = {metric: self._finalists(metric, chosen) for metric in metrics}
        duels = {metric: self.duel_of(pair, metric) for metric, pair in pairs.items() if pair}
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
        ranked = sorted(rivals, key=lambda r: (r.is_yardstick, np.nan_to_num(r.on(metric).loss)))
        brought = [r for r in ranked if isinstance(r.spec.method.template, Outside)][:1]
        best = (brought + [result for result in ranked if result not in brought])[:2]
        spare = [y for y in self.yardsticks if y.has(metric)]
        others = [y for y in spare if all(y.spec != result.spec for result in best)]
        lineup = [result for result in rivals if result in best] + others + spare
        return (lineup[0], lineup[1]) if rivals else None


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
