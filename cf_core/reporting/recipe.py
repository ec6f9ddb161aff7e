"""The command line, and the Python lines, that give the same numbers again."""

import shlex
from typing import Any

from cf_core.data.account import Account
from cf_core.data.ratings import Ratings
from cf_core.data.splitting import SEED
from cf_core.evaluation.experiment import Experiment
from cf_core.evaluation.results import Comparison


def command(comparison: Comparison) -> str:
    """Empty if the ratings were made or changed in Python, so that no command can give them."""
    experiment = comparison.experiment
    if not all(
        r.account and r.account.repeatable for r in (experiment.ratings, experiment.test) if r
    ):
        return ""
    account = _account(experiment.ratings)
    options = {**_reading_options(account), **_split_options(experiment), "tune": comparison.tune}
    if comparison.between:
        options["between"] = comparison.between
    if experiment.test:
        options["test"] = _account(experiment.test).name
    name = f"./{account.name}" if account.name.startswith("-") else account.name
    words = ["cf-lab", "compare", name]
    for result in comparison.results:
        words += ["--model", str(result.spec)]
    for option, value in options.items():
        if value is not False:
            values = [] if value is True else value if isinstance(value, tuple | list) else [value]
            words += [f"--{option.replace('_', '-')}", *map(str, values)]
    return shlex.join(words)


def comparison_code(comparison: Comparison) -> str:
    experiment = comparison.experiment
    lines, arguments = [], [repr([str(result.spec) for result in comparison.results]), "ratings"]
    if experiment.test:
        lines.append(f"test = cf.read_ratings({_account(experiment.test).name!r}, like=ratings)")
        arguments.append("test")
    asked = {"tune": comparison.tune, "between": comparison.between}
    keywords = _split_options(experiment) | {name: value for name, value in asked.items() if value}
    lines.append(f"result = {_call('cf.compare', *arguments, **keywords)}")
    return code(experiment.ratings, *lines, "print(result)")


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


def tuning_code(experiment: Experiment, models: list[str], setting: str) -> str:
    options = _split_options(experiment)
    made = (
        "cf.Tuner(ratings)"
        if experiment.test
        else _call("cf.Experiment", "ratings", **options) + ".tuner()"
    )
    lines = []
    for model in models:
        lines.append(f"print(tuner.curve({model!r}, {setting!r}))")
        lines.append(f"print(best := tuner.best({model.partition(',')[0]!r}), tuner.score(best))")
    return code(experiment.ratings, f"tuner = {made}", *lines)


def code(ratings: Ratings, *lines: str) -> str:
    account = _account(ratings)
    reader = "cf.load" if account.built_in else "cf.read_ratings"
    load = _call(reader, repr(account.name), **_reading_options(account))
    return "\n".join(["import cf_core as cf", "", f"ratings = {load}", *lines])


def _account(ratings: Ratings) -> Account:
    return ratings.account or Account("ratings.csv")


def _reading_options(account: Account) -> dict[str, Any]:
    return account.options.given() | ({"items": account.items_name} if account.items_name else {})


def _split_options(experiment: Experiment) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if experiment.split == "kfold":
        options["folds"] = len(experiment.trials)
    elif experiment.split in ("time", "latest"):
        options["split"] = experiment.split
    if experiment.seed != SEED:
        options["seed"] = experiment.seed
    return options | ({"all_users": True} if experiment.all_users else {})


def _call(function: str, *arguments: str, **keywords: Any) -> str:
    return f"{function}({', '.join([*arguments, *(f'{k}={v!r}' for k, v in keywords.items())])})"
