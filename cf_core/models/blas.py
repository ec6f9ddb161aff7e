"""Keeps NumPy's linear algebra on one thread while many small products are made.

Its threads spin while they wait for each other. On small products they gain nothing, and on a busy
machine they make the work ten times slower.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock = Lock()
_limit = ExitStack()
_askers = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so it ends only when the last asker is done."""
    global _askers
    with _lock:
        if not _askers:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _askers += 1
    try:
        yield
    finally:
        with _lock:
            _askers -= 1
            if not _askers:
                _limit.close()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
