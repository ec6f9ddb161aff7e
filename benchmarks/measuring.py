"""Times a job in a process of its own, so that its memory is its own too."""

import resource
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import perf_counter
from typing import Any

import psutil

MEMORY_CAP = int(0.8 * psutil.virtual_memory().total)


def isolated[T](job: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, get_context("spawn"), initializer=_cap_memory) as pool:
        return pool.submit(job, *arguments).result()


def _cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))


def peak_gb() -> float:
    """This process's peak resident memory."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e6
    )


def once[T](job: Callable[[], T]) -> tuple[float, T]:
    started = perf_counter()
    result = job()
    return perf_counter() - started, result


def typical[T](job: Callable[[], T]) -> tuple[float, T]:
    """The median of up to 9 runs, as many as start within 10 seconds."""
    times: list[float] = []
    while len(times) < 9 and sum(times) < 10:
        seconds, result = once(job)
        times.append(seconds)
    return sorted(times)[(len(times) - 1) // 2], result


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, each row as soon as it is known."""
    print(f"\n### {title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}", flush=True)
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def print_columns(title: str, columns: Mapping[str, Mapping[str, object]]) -> None:
    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = ([name, *(column.get(name, "") for column in columns.values())] for name in names)
    print_table(title, ["", *columns], rows)
