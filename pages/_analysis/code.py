"""The Python lines for what a page shows."""

from cf_core.data.ratings import Ratings
from cf_core.evaluation.evaluator import Evaluator
from cf_core.reporting.recipe import call, code, split_options


def model_code(ratings: Ratings, model: str, *calls: str) -> str:
    """Fits `model` on all the ratings and prints the result of each of its `calls`."""
    printed = (f"print(model.{call})" for call in calls)
    return code(ratings, f"model = cf.model({model!r}).fit(ratings)", *printed)


def lists_code(ratings: Ratings, model: str, user: object, item: str, genre: str | None) -> str:
    among = "" if genre is None else f", among=cf.items_in_genre(ratings, {genre!r})"
    return model_code(ratings, model, f"recommend({user!r}{among})", f"explain({user!r}, {item!r})")


def heatmap_code(ratings: Ratings, model: str, ids: list[str], pair: tuple[str, str]) -> str:
    lines = [
        model_code(ratings, model),
        f"print(cf.heatmap(model, {ids!r}).similarity)",
        f"print(cf.evidence(model, {pair[0]!r}, {pair[1]!r}).measures)",
    ]
    return "\n".join(lines)


def tuning_code(experiment: Evaluator, models: list[str], setting: str) -> str:
    options = split_options(experiment)
    made = (
        "cf.Tuner(ratings)"
        if experiment.test
        else call("cf.Experiment", "ratings", **options) + ".tuner()"
    )
    lines = []
    for model in models:
        lines.append(f"print(tuner.curve({model!r}, {setting!r}))")
        lines.append(f"print(best := tuner.best({model.partition(',')[0]!r}), tuner.score(best))")
    return code(experiment.ratings, f"tuner = {made}", *lines)
