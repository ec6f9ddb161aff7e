"""Runs work in chunks on a thread pool, with progress and a place to stop."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from threading import Event, Lock, Thread

import numpy as np
import pyarrow as pa
from joblib import cpu_count
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController, threadpool_limits

type Listener = Callable[[str, float], None]

THREADS: int = cpu_count()
# Costs count inner-loop steps, each about a nanosecond.
WORTH_A_THREAD = 300_000  # Less takes no longer than starting one.
LONGEST_CHUNK = 100_000_000  # So that progress moves, and work can stop, ten times a second.

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_gate: ContextVar[Callable[[], None]] = ContextVar("gate", default=lambda: None)
_in_pool: ContextVar[bool] = ContextVar("in pool", default=False)

_lock = Lock()
_limit = ExitStack()
_askers = 0


if "LOKY_MAX_CPU_COUNT" in os.environ:
    # The libraries that are loaded are told; those that load later read the environment.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[name] = str(THREADS)
    with ThreadPoolExecutor(1) as passing:  # See `_hold_blas`.
        passing.submit(threadpool_limits, THREADS, "blas")
    threadpool_limits(THREADS, "openmp")
    pa.set_cpu_count(THREADS)


@contextmanager
def progress(listener: Listener | None) -> Iterator[None]:
    """Reports on the work that is done inside a `with` block.

    Args:
        listener: Is called with a task's name and the share of it that is done. An exception from
            it stops the work.
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def as_one_step(task: str, done: float) -> Iterator[None]:
    """Inside, all work reports this, so that a bar does not start again for each part of it."""
    outer = _listener.get()
    with progress(outer and (lambda *_: outer(task, done))):
        yield


def give_way(gate: Callable[[], None]) -> None:
    """From now on, this thread's work calls the `gate` between steps, which may wait or raise."""
    _gate.set(gate)


def report(task: str, done: float) -> None:
    _gate.get()()
    if listener := _listener.get():
        listener(task, done)


def each[S, T](work: Callable[[S], T], things: Iterable[S]) -> Iterator[T]:
    """`map` on a thread pool. Work that is on a pool already stays on its thread."""
    if _in_pool.get():
        yield from map(work, things)
        return
    pool, gate = (
        ThreadPoolExecutor(THREADS, initializer=_in_pool.set, initargs=(True,)),
        _gate.get(),
    )

    def in_turn(thing: S) -> T:
        gate()
        return work(thing)

    try:
        yield from pool.map(in_turn, things)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_chunks[T](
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


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keeps NumPy's linear algebra on one thread while many small products are made.

    Its threads spin while they wait for each other, which on a busy machine makes such work ten
    times slower. The limit is the whole process's, so it ends only when the last asker is done.
    """
    global _askers
    with _lock:
        if not _askers:
            _limit.enter_context(_hold_blas())
        _askers += 1
    try:
        yield
    finally:
        with _lock:
            _askers -= 1
            if not _askers:
                _limit.close()


@contextmanager
def _hold_blas() -> Iterator[None]:
    """On a thread of its own: threadpoolctl lets only the thread that set a limit change it."""
    held, done = Event(), Event()

    def hold() -> None:
        with libraries.limit(limits=1, user_api="blas"):
            held.set()
            done.wait()

    libraries, holder = _libraries(), Thread(target=hold, daemon=True)
    holder.start()
    try:
        held.wait(1)
        yield
    finally:
        done.set()
        holder.join()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
