"""Runs work in chunks on a thread pool, with progress and a place to stop."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise
from typing import TypeVar

import numpy as np
import pyarrow as pa
from joblib import cpu_count
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

S = TypeVar("S")
T = TypeVar("T")
Listener = Callable[[str, float], None]

THREADS: int = cpu_count()
# Costs count inner-loop steps, each about a nanosecond.
WORTH_A_THREAD = 300_000
LONGEST_CHUNK = 100_000_000

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_in_pool: ContextVar[bool] = ContextVar("in pool", default=False)


def _limit_other_libraries() -> None:
    """Those that are loaded are told; those that load later read the environment."""
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[name] = str(THREADS)
    threadpool_limits(THREADS)
    pa.set_cpu_count(THREADS)


if "LOKY_MAX_CPU_COUNT" in os.environ:
    _limit_other_libraries()


@contextmanager
def progress(listener: Listener | None) -> Iterator[None]:
    """Calls `listener(task, share done)` as work goes on. An exception from it stops the work."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(task: str, done: float) -> None:
    if listener := _listener.get():
        listener(task, done)


def each(work: Callable[[S], T], things: Iterable[S]) -> Iterator[T]:
    """`map` on a thread pool. Work that is on a pool already stays on its thread."""
    if _in_pool.get():
        yield from map(work, things)
        return
    pool = ThreadPoolExecutor(THREADS, initializer=_in_pool.set, initargs=(True,))
    try:
        yield from pool.map(work, things)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_chunks(
    task: str, work: Callable[[slice], T], costs: ArrayLike, longest: int = LONGEST_CHUNK
) -> list[T]:
    """`work` on consecutive slices of about equal cost, which together cover `costs`."""
    spent = np.cumsum(costs, dtype=np.float64)
    if len(spent) == 0 or spent[-1] < WORTH_A_THREAD:
        return [work(slice(0, len(spent)))]
    count = max(1 if _in_pool.get() else 4 * THREADS, int(spent[-1] // longest) + 1)
    inner = np.searchsorted(spent, spent[-1] * np.arange(1, count) / count)
    parts = [slice(*edges) for edges in pairwise(np.unique([0, *inner, len(spent)]).tolist())]
    results = []
    for result in each(work, parts):
        results.append(result)
        report(task, len(results) / len(parts))
    return results
