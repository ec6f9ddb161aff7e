"""A bounded store of computed results that threads can share."""

from collections.abc import Callable, Hashable
from threading import Condition
from typing import Any, TypeVar, cast

from cachetools import LRUCache, cached

T = TypeVar("T")


class Memo:
    """Keeps the `size` results last asked for. A second asker waits for the first one's work."""

    def __init__(self, size: int) -> None:
        self._size = size
        remember = cached(LRUCache(size), key=lambda key, _: key, condition=Condition())
        self._get = remember(lambda _, compute: compute())

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        return cast(T, self._get(key, compute))

    def __reduce__(self) -> tuple[Any, ...]:
        # Locks cannot be pickled, and the contents can be computed again.
        return Memo, (self._size,)
