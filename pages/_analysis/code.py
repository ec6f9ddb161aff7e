"""The Python lines for what a page shows."""

from collections.abc import Sequence

from cf_core.data import Ratings
from cf_core.evaluation.experiment import Experiment
from cf_core.models.ranges import FEWEST_FOR_RANGES
from cf_core.models.registry import Spec
from cf_core.reporting.reproduce import call, code, split_options, test_lines


def model_code(ratings: Ratings, model: str, *calls: str) -> str:
    """Fits `model` on all the ratings and prints the result of each of its `calls`."""
    printed = (f"print(model.{call})" for call in calls)
    return code(ratings, f"model = cf.model({model!r}).fit(ratings)", *printed)


def lists_code(
    ratings: Ratings,
    specs: list[Spec],
    user: object,
    item: str | None,
    genre: str | None,
    time: float | None = None,
) -> str:
    among = "" if genre is None else f", among=cf.items_in_genre(ratings, {genre!r})"
    lines = [
        f"for name in {list(map(str, specs))!r}:",
        "    model = cf.model(name).fit(ratings)",
        f"    print(model.recommend({user!r}{among}).to_string())",
    ]
    if item is not None:
        when = "" if time is None else f", {time:.0f}"
        lines.append(f"    print(model.explain({user!r}, {item!r}{when}))")
        if not ratings.implicit and len(ratings) >= FEWEST_FOR_RANGES:
            lines.append(f"    print(model.predict_range({user!r}, {item!r}))")
    return code(ratings, *lines)


def heatmap_code(ratings: Ratings, model: str, ids: list[str], pair: tuple[str, str]) -> str:
    lines = [
        model_code(ratings, model),
        f"print(cf.heatmap(model, {ids!r}).similarity)",
        f"print(cf.evidence(model, {pair[0]!r}, {pair[1]!r}).measures)",
    ]
    return "\n".join(lines)


def tuning_code(experiment: Experiment, specs: Sequence[Spec], setting: str, lists: bool) -> str:
    test = ["test"] if experiment.test else []
    which = "ratings=False" if lists else "lists=False"
    return code(
        experiment.ratings,
        *test_lines(experiment),
        f"tuner = {call('cf.Experiment', 'ratings', *test, **split_options(experiment))}.tuner()",
        f"for name in {list(map(str, specs))!r}:",
        f"    best = tuner.best(name, keep_written=False, {which})",
        f"    print(best, tuner.score(best, tuner.metric_of({setting!r})))",
        f"    print(tuner.curve(best, {setting!r}))",
    )
