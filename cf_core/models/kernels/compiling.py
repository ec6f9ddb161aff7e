"""How the Numba kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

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


def _add_pair(_: Any, array: Any, index: Any, first: Any, second: Any) -> Any:
    """`array[2·index] += first; array[2·index + 1] += second`, as one vector instruction.

    Numba does not join the two by itself, and the innermost loops run a quarter faster for it.
    After a change here, delete `__pycache__`: cached kernels in other files will not notice.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pair = ir.VectorType(ir.DoubleType(), 2)
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        place = builder.gep(builder.bitcast(data, pair.as_pointer()), [arguments[1]])
        addend = ir.Constant(pair, ir.Undefined)
        for lane, value in enumerate(arguments[2:]):
            addend = builder.insert_element(addend, value, ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(place, align=8), addend), place, align=8)

    return types.void(types.float64[::1], types.int64, types.float64, types.float64), build


add_pair: Any = intrinsic(_add_pair)
# Indices are unsigned; differences and -1 need a signed copy.
signed: Any = np.int64
