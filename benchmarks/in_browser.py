"""The dashboard in Chromium: how long each click takes, and several visitors at once."""

import random
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

import cf_core as cf
from benchmarks.browsing import Visitor, chromium, dashboard
from benchmarks.features import release
from benchmarks.generate import csv_path
from benchmarks.measuring import once, print_columns, print_table

VISITORS = 8
MINUTES = 8
READING = 8  # Seconds
BEFORE_WORKING_AHEAD = "026492e"
METHODS = {
    "learned": "Learned weights",
    "knn": "Nearest neighbors",
    "classic": "Classic course formulas",
}


def clicks(sets: list[str]) -> None:
    columns = {}
    with chromium() as browser:
        for data in sets:
            with dashboard(
                [sys.executable, "-m", "cf_core", "serve", str(csv_path(data))]
            ) as server:
                you = Visitor(browser, server.url)
                columns[data] = _tour(you) | {"server memory, GB": _gigabytes(server.pid)}
                you.page.close()
    print_columns("The browser, in seconds from the click until the page has settled", columns)


def _tour(you: Visitor) -> dict[str, float]:
    times = {"first verdict": once(lambda: _verdict(you))[0]}
    times["the whole page"] = times["first verdict"] + once(you.settle)[0]
    steps: dict[str, Callable[[], object]] = {
        "switch the side": lambda: you.side("user"),
        "switch it back": lambda: you.side("item"),
        "open Data": lambda: you.go("Data"),
        "open Similarity": lambda: you.go("Similarity"),
        "open a group": lambda: you.click_cell(3, 9, 25),
        "click a cell": lambda: you.click_cell(3, 9, 25),
        "neighbors": lambda: you.tab("One item"),
        "map": lambda: you.tab("Map"),
        "open Predictions": lambda: you.go("Predictions"),
        "another user": lambda: you.find("Another user", "15"),
        "another receipt": lambda: you.press(you.entries().nth(3)),
        "open Try it": lambda: you.go("Try it"),
        "rate an item": lambda: you.press(you.main.get_by_role("radio").nth(4)),
        "open Tune": lambda: you.go("Tune"),
        "back to Compare": lambda: you.go("Compare"),
        "open the settings": lambda: you.press(you.page.get_by_text("Settings", exact=True)),
        "change a setting": lambda: you.enter("Ridge (λ)", "5"),
    }
    for name, step in steps.items():
        step()
        times[name] = you.waited
    return times


def reading(sets: list[str]) -> None:
    """A visitor who reads each page for a while, here and in the release before working ahead."""
    with chromium() as browser, release(BEFORE_WORKING_AHEAD) as earlier:
        columns = {}
        for data, (name, folder) in product(sets, {"before": earlier, "now": None}.items()):
            command = [sys.executable, "-m", "cf_core", "serve", str(csv_path(data).resolve())]
            with dashboard(command, cwd=folder) as server:
                you, waits = Visitor(browser, server.url), {}
                time.sleep(READING)
                waits["the verdict"] = once(partial(_verdict, you))[0]
                for page in ("Similarity", "Predictions", "Try it", "Tune"):
                    time.sleep(READING)
                    you.go(page)
                    waits[page] = you.waited
                columns[f"{data}, {name}"] = waits | {"in all": sum(waits.values())}
                you.page.close()
    print_columns(f"Waits, in seconds, after {READING} seconds on each page", columns)


def _verdict(you: Visitor) -> None:
    you.page.goto(you.url)
    you.main.locator("h1").wait_for()


def load(_: list[str]) -> None:
    """Each visitor checks every RMSE on the screen against the library's, for their own data."""
    with (
        dashboard() as server,
        TemporaryDirectory() as folder,
        ProcessPoolExecutor(VISITORS, get_context("spawn")) as pool,
    ):
        end = time.time() + 60 * MINUTES + 30
        visits = [
            pool.submit(_visit, server.url, number, folder, end) for number in range(VISITORS)
        ]
        memory = []
        for _minute in range(MINUTES):
            time.sleep(60)
            memory.append(f"{_gigabytes(server.pid):.2f}")
        checked, faults = map(sum, zip(*(visit.result() for visit in visits), strict=True))
    headings = ["screens checked", "wrong numbers or errors", "server memory each minute, GB"]
    print_table(
        f"{VISITORS} visitors for {MINUTES} minutes",
        headings,
        [[checked, faults, ", ".join(memory)]],
    )
    if faults:
        sys.exit(1)


def _visit(url: str, number: int, folder: str, end: float) -> tuple[int, int]:
    choose, ratings = random.Random(number).choice, cf.load("movies")
    checked = wrong = 0
    with chromium() as browser:
        you = Visitor(browser, url)
        you.open("data")
        if number % 2:
            ratings = cf.split(ratings, 0.05, seed=number).train
            ratings.to_frame().to_csv(path := Path(folder, f"{number}.csv"), index=False)
            you.use(path)
        you.go("Compare")
        you.press(you.page.get_by_text("Settings", exact=True))
        experiment = cf.Experiment(ratings)
        method = "learned"
        regs = dict.fromkeys(METHODS, 5)
        while time.time() < end:
            method = choose([name for name in METHODS if name != method])
            you.choose("Method", METHODS[method])
            regs[method] = choose([n for n in range(1, 40) if n != regs[method]])
            you.enter("User bias regularization", str(regs[method]))
            models = [f"{side}:{method},reg_user={regs[method]}" for side in ("item", "user")]
            wrong += you.metrics() != [
                f"{experiment.result(m, lists=False).rmse:.3f}" for m in models
            ]
            checked += 1
            you.go(choose(["Similarity", "Predictions", "Data"]))
            you.go("Compare")
        print(*you.errors, sep="\n", end="", file=sys.stderr)
        return checked, wrong + len(you.errors)


def _gigabytes(pid: int) -> float:
    return float(psutil.Process(pid).memory_info().rss / 1e9)
