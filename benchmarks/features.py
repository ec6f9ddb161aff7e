"""Each feature's time through the library and the command line, with peak memory."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import pandas as pd

import cf_core as cf
from benchmarks.generate import SHAPES, csv_path
from benchmarks.measuring import isolated, once, peak_gb, print_columns, print_table, typical
from cf_core.figures.map import layout
from cf_core.models.registry import warm_up

MOST_FOR_ALL_LISTS = 2_000_000  # Past this, every user's list is timed without predicted ratings.


def _evaluation(data: str) -> dict[str, float]:
    warm_up()
    times: dict[str, float] = {}
    times["read"], ratings = once(lambda: cf.read_ratings(csv_path(data)))
    times["split"], experiment = once(lambda: cf.Experiment(ratings))
    times["compare: the verdict"], _ = once(lambda: experiment.compare(lists=False))
    times["compare: nDCG too"], comparison = once(experiment.compare)
    times["report"], _ = once(lambda: cf.html_report(comparison))
    times["tune `item:learned`"], _ = once(lambda: experiment.tuner().best("item:learned"))
    return times | {"peak memory so far, GB": peak_gb()}


def _exploring(data: str) -> dict[str, float]:
    warm_up()
    ratings = cf.read_ratings(csv_path(data))
    user, other = ratings.user_ids[[10, 20]]
    item = ratings.item_ids[ratings.by_item.counts.argmax()]
    newcomer = dict.fromkeys(ratings.item_ids[ratings.most_rated("item")[:5]], ratings.scale[1])
    model, project = cf.model("item:learned"), Path(gettempdir(), "cf-lab-bench.cflab")
    jobs: dict[str, Callable[[], Any]] = {
        "fit and first heatmap": lambda: cf.heatmap(model.fit(ratings), 25),
        "heatmap, 100 rows": lambda: cf.heatmap(model, 100),
        "map": lambda: layout(model),
        "neighbors": lambda: model.neighbors(item),
        "first list": lambda: model.recommend(other),
        "a later list": lambda: model.recommend(user),
        "audience": lambda: model.audience(item),
        "a list with repeats": lambda: model.recommend(user, repeats=True),
        "save a project": lambda: cf.save(project, ratings, model),
        "explain": lambda: model.explain(user, item),
        "new person": lambda: model.recommend(newcomer),
        "every user's list": lambda: model.recommend_all(
            predictions=len(ratings) < MOST_FOR_ALL_LISTS
        ),
    }
    times = {name: once(job)[0] for name, job in jobs.items()} | {"peak memory, GB": peak_gb()}
    return times | {"open the project": once(lambda: cf.open(project))[0]}


def library(sets: list[str]) -> None:
    columns = {data: isolated(_evaluation, data) | isolated(_exploring, data) for data in sets}
    print_columns("The library, in seconds (default method)", columns)


def _run(
    *arguments: object, folder: str | None = None, cpu: bool = False, **environment: str
) -> str:
    """`folder` holds another release to run."""

    def job() -> Any:
        command = [sys.executable, "-m", "cf_core", *map(str, arguments)]
        quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(command, cwd=folder, env=os.environ | environment, **quiet)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"{command} failed.")
        return usage

    seconds, usage = once(job)
    seconds = usage.ru_utime + usage.ru_stime if cpu else seconds
    return f"{seconds:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB"


def command_line(sets: list[str]) -> None:
    columns = {}
    with TemporaryDirectory() as folder:
        for data in sets:
            path, pairs = csv_path(data), Path(folder, "pairs.csv")
            first = pd.read_csv(path, nrows=100)
            first[["user"]].assign(item=first["item"].to_numpy()[::-1]).to_csv(pairs, index=False)
            user, item = first["user"][0], first["item"][99]
            commands = {
                "inspect": ["inspect", path],
                "compare --report": ["compare", path, "--report", Path(folder, "report.html")],
                "predict, 100 pairs": ["predict", path, "--pairs", pairs],
                "recommend --user": ["recommend", path, "--user", user],
                "explain": ["explain", path, "--user", user, "--item", item],
            }
            commands["predict --range, combined"] = [
                *commands["predict, 100 pairs"],
                *("--range", "--model", "combined"),
            ]
            if data not in ("10M", "32M"):
                commands |= {
                    "compare --tune": ["compare", path, "--tune"],
                    "recommend": ["recommend", path],
                }
            columns[data] = {f"`{name}`": _run(*words) for name, words in commands.items()}
    print_columns("The command line, from start to exit", columns)


@contextmanager
def release(commit: str) -> Iterator[str]:
    """A folder with the project as it was, whose kernels are compiled, as are today's."""
    with TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit])
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        for place in (folder, None):
            _run("compare", "lectures", folder=place)
        yield folder


def compiling(_: list[str]) -> None:
    with TemporaryDirectory() as cache:
        runs = [
            [when, _run("compare", "movies", NUMBA_CACHE_DIR=cache)]
            for when in ("first ever", "later")
        ]
    print_table("Compile time: `cf-lab compare movies`", ["run", "time and memory"], runs)


def _read(data: str, with_pandas: bool) -> float:
    def by_pandas() -> object:
        frame = pd.read_csv(csv_path(data)).drop_duplicates(["user", "item"], keep="last")
        return pd.factorize(frame["user"]), pd.factorize(frame["item"])

    read = cf.read_ratings
    return typical(by_pandas if with_pandas else lambda: read(csv_path(data)))[0]


def reading(sets: list[str]) -> None:
    sets = [*sets, *["10M-shuffled"] * ("10M" in sets)]
    isolated(csv_path, sets[-1])
    rows = ([data, isolated(_read, data, False), isolated(_read, data, True)] for data in sets)
    print_table("Reading a CSV, in seconds", ["data", "CF Lab", "pandas"], rows)


def shapes(sets: list[str]) -> None:
    commands = ("compare --all-users --ask none", "compare --ask mf", "recommend --model popular")

    def rows() -> Iterator[list[str]]:
        for shape in sets or ("1M", "wide", *SHAPES):
            path = isolated(csv_path, shape)
            yield [shape, *(_run(*command.split(), path, cpu=True) for command in commands)]

    print_table(
        "Skewed shapes, in seconds of processor time",
        ["shape", *(f"`{command}`" for command in commands)],
        rows(),
    )
