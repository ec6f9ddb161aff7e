"""The command line, and the Python lines, that give the same numbers again."""

import re
import shlex
import sys
from subprocess import list2cmdline
from typing import Any

from cf_core.data import Ratings
from cf_core.data.account import Account
from cf_core.data.splitting import SEED
from cf_core.errors import as_flags
from cf_core.evaluation.experiment import Comparison, Experiment
from cf_core.evaluation.metrics import LIST_LENGTH
from cf_core.reading.formats import in_memory
from cf_core.reading.sources import name_of


def command(comparison: Comparison) -> str:
    """Empty if the ratings or a model were made or changed in Python."""
    experiment = comparison.experiment
    brought, names = _brought(comparison), _names(comparison)
    sources = [experiment.ratings, experiment.test]
    if len(brought) + len(names) < len(comparison.results):
        return ""
    if not all(r.account and r.account.repeatable for r in sources if r):
        return ""
    if any(in_memory(source) for files in brought.values() for source in files.values()):
        return ""
    account = _account(experiment.ratings)
    options = {**account.options, **split_options(experiment), "tune": comparison.tune}
    if comparison.between:
        options["between"] = comparison.between
    if experiment.test:
        options["test"] = _account(experiment.test).name
    data = [f"./{name}" if name[0] == "-" else name for name in account.parts or [account.name]]
    words = ["cf-lab", "compare", *data]
    for model in names:
        words += ["--model", model]
    for model, files in brought.items():
        for kind, source in files.items():
            words += [f"--{kind}", f"{model}={name_of(source)}"]
    return " ".join(map(_quoted, [*words, *as_flags(options)]))


def _quoted(word: str) -> str:
    """Double quotes mean the same to sh, cmd.exe and PowerShell, but for a few characters."""
    if re.fullmatch(r"[\w+=:,./-]+", word):
        return word
    if not re.search(r'["$`!]|\\(\\|$)', word):
        return f'"{word}"'
    if sys.platform == "win32":
        return list2cmdline([word])
    return shlex.quote(word)


def comparison_code(comparison: Comparison) -> str:
    experiment = comparison.experiment
    models = [repr(name) for name in _names(comparison)]
    for name, files in _brought(comparison).items():
        models.append(call("cf.outside", repr(name), **{k: name_of(f) for k, f in files.items()}))
    lines = test_lines(experiment)
    arguments = [f"[{', '.join(models)}]", "ratings"]
    if experiment.test:
        arguments.append("test")
    asked = {"tune": comparison.tune, "between": comparison.between}
    keywords = split_options(experiment) | {name: value for name, value in asked.items() if value}
    lines.append(f"result = {call('cf.compare', *arguments, **keywords)}")
    return code(experiment.ratings, *lines, "print(result)")


def test_lines(experiment: Experiment) -> list[str]:
    test = experiment.test
    return [f"test = cf.read_ratings({_account(test).name!r}, like=ratings)"] if test else []


def code(ratings: Ratings, *lines: str) -> str:
    account = _account(ratings)
    reader = "cf.load" if account.built_in else "cf.read_ratings"
    load = call(reader, repr(list(account.parts) or account.name), **account.options)
    return "\n".join(["import cf_core as cf", "", f"ratings = {load}", *lines])


def _names(comparison: Comparison) -> list[str]:
    return [str(r.spec) for r in comparison.results if r.spec.method.role != "unnamed"]


def _brought(comparison: Comparison) -> dict[str, dict[str, Any]]:
    """The files of each model from outside."""
    return {
        r.model: {k: file for k, file in r.fitted[0].get_params(False).items() if file is not None}
        for r in comparison.results
        if not r.spec.trainable
    }


def _account(ratings: Ratings) -> Account:
    return ratings.account or Account("ratings.csv")


def split_options(experiment: Experiment) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if experiment.split == "kfold":
        options["folds"] = len(experiment.holdouts)
    elif experiment.split_was_chosen and not experiment.test:
        options["split"] = experiment.split
    if experiment.top != LIST_LENGTH:
        options["top"] = experiment.top
    if experiment.seed != SEED:
        options["seed"] = experiment.seed
    flags = {"all_users": experiment.all_users, "repeats": experiment.with_repeats}
    return options | {name: True for name, is_on in flags.items() if is_on}


def call(function: str, *arguments: str, **keywords: Any) -> str:
    return f"{function}({', '.join([*arguments, *(f'{k}={v!r}' for k, v in keywords.items())])})"
