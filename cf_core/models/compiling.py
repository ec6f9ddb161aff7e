"""How the Numba kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F, fastmath: set[str] | bool = False) -> F:
    """Serial and without the GIL: Numba's own thread pool aborts when two visitors use it."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        return cast(F, njit(cache=True, **options)(function))
    except RuntimeError:  # Neither the install folder nor the user's cache folder is writable.
        return cast(F, njit(**options)(function))


def summing_kernel(function: F) -> F:
    """A kernel whose sums may be reordered, so that they can use vector instructions."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz"})
