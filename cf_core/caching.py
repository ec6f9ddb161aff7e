"""Remembers what follows from ratings, which never change, and what it cost to work out.

A cached function keeps its latest results for each first argument, and drops them with it. So a
result must not refer to that argument. A second asker waits for the first one's work.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from inspect import unwrap
from threading import Condition, Lock, get_ident
from time import perf_counter
from typing import Any, ClassVar, cast
from weakref import WeakKeyDictionary

import cachetools
from cachetools.keys import methodkey


@dataclass(eq=False)
class Stopwatch:
    """Times work as if nothing were cached: each cached result in use counts once, at its cost."""

    own: float = 0.0
    reused: dict[Hashable, float] = field(default_factory=dict)

    @property
    def seconds(self) -> float:
        return self.own + sum(self.reused.values())


_running: ContextVar[Stopwatch | None] = ContextVar("stopwatch", default=None)
_caches: WeakKeyDictionary[Any, dict[Hashable, Callable[..., Any]]] = WeakKeyDictionary()
_lock = Lock()


@contextmanager
def stopwatch() -> Iterator[Stopwatch]:
    watch = Stopwatch(-perf_counter())
    token = _running.set(watch)
    try:
        yield watch
    finally:
        _running.reset(token)
        watch.own += perf_counter()


class Awaited(Condition):
    """Counts those who wait for someone else's work."""

    waiting: ClassVar[set[int]] = set()

    def wait(self, timeout: float | None = None) -> bool:
        self.waiting.add(get_ident())
        try:
            return super().wait(timeout)
        finally:
            self.waiting.discard(get_ident())


def is_awaited() -> bool:
    """Whether any thread is waiting for a result that another has begun."""
    return bool(Awaited.waiting)


def forget(owner: object, function: Callable[..., Any] | None = None) -> None:
    """Drops the results that are kept for `owner`: those of one cached `function`, or all."""
    with _lock:
        if function:
            _caches.get(owner, {}).pop(unwrap(function), None)
        else:
            _caches.pop(owner, None)


def _keeping[F: Callable[..., Any]](size: int) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        def timed(*arguments: Any, **keywords: Any) -> tuple[Any, dict[Hashable, float]]:
            with stopwatch() as watch:
                result = function(*arguments, **keywords)
            return result, {**watch.reused, object(): watch.own}

        @wraps(function)
        def ask(owner: Any, *arguments: Any, **keywords: Any) -> Any:
            started = perf_counter()
            with _lock:
                caches = _caches.setdefault(owner, {})
                if function not in caches:
                    recent: cachetools.LRUCache[Any, Any] = cachetools.LRUCache(size)
                    remember = cachetools.cached(recent, methodkey, condition=Awaited())
                    caches[function] = remember(timed)
                cache = caches[function]
            result, costs = cache(owner, *arguments, **keywords)
            if watch := _running.get():
                watch.own -= perf_counter() - started
                watch.reused |= costs
            return result

        return cast(F, ask)

    return decorate


cached = _keeping(64)  # For small results, or a function that has few to give
cached_arrays = _keeping(6)  # For results as large as the ratings: three forms on each side
cached_large = _keeping(2)  # For results that run to hundreds of MB: one on each side
