"""The Python lines for what a page shows."""

from collections.abc import Mapping, Sequence

from cf_core.data import Ratings
from cf_core.data.catalog import Rules
from cf_core.evaluation.experiment import Experiment
from cf_core.models.base import Model
from cf_core.models.ranges import FEWEST_FOR_RANGES
from cf_core.models.registry import Spec
from cf_core.reporting.reproduce import call, code, split_options, test_lines
from pages._analysis.entries import Who, rated_at, user_of


def model_code(ratings: Ratings, model: str, *calls: str) -> str:
    """Fits `model` on all the ratings and prints the result of each of its `calls`."""
    printed = (f"print(model.{call})" for call in calls)
    return code(ratings, f"model = cf.model({model!r}).fit(ratings)", *printed)


def lists_code(
    ratings: Ratings,
    models: Mapping[Spec, Model],
    who: Who,
    item: str | None,
    rules: Rules,
    experiment: Experiment | None = None,
) -> str:
    """With an `experiment`, the models are fitted on its training part."""
    user, lines = user_of(who), []
    if experiment:
        lines += [*test_lines(experiment), f"ratings = {_experiment(experiment)}.folds[0].train"]
    for spec, model in models.items():
        if not (spec.trainable and model.makes_lists):
            continue
        lines.append(f"model = cf.model({str(spec)!r}).fit(ratings)")
        lines.append(f"print(model.recommend({user!r}{keywords(rules)}).to_string())")
        if item in model.train_.item_ids and spec.method.role != "yardstick":
            time = rated_at(model, who, str(item))
            lines.append(
                f"print(model.explain({user!r}, {item!r}{'' if time is None else f', {time:.0f}'}))"
            )
        if item is not None and model.predictor_ and len(model.train_) >= FEWEST_FOR_RANGES:
            lines.append(f"print(model.predict_range({user!r}, {item!r}))")
    return code(ratings, *lines)


def keywords(rules: Rules) -> str:
    return "".join(f", {name}={value!r}" for name, value in rules._asdict().items() if value)


def _experiment(experiment: Experiment) -> str:
    test = ["test"] if experiment.test else []
    return call("cf.Experiment", "ratings", *test, **split_options(experiment))


def heatmap_code(ratings: Ratings, model: str, ids: list[str], pair: tuple[str, str]) -> str:
    lines = [
        model_code(ratings, model),
        f"print(cf.heatmap(model, {ids!r}).similarity)",
        f"print(cf.evidence(model, {pair[0]!r}, {pair[1]!r}).measures)",
    ]
    return "\n".join(lines)


def tuning_code(experiment: Experiment, specs: Sequence[Spec], setting: str, lists: bool) -> str:
    which = "ratings=False" if lists else "lists=False"
    return code(
        experiment.ratings,
        *test_lines(experiment),
        f"tuner = {_experiment(experiment)}.tuner()",
        f"for name in {list(map(str, specs))!r}:",
        f"    best = tuner.best(name, keep_written=False, {which})",
        f"    print(best, tuner.score(best, tuner.metric_of({setting!r})))",
        f"    print(tuner.curve(best, {setting!r}))",
    )
