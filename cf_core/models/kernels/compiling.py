"""How the Numba kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

from cf_core.data import sparse

# Numba only watches a kernel's own file, but kernels call each other and share `Sparse`.
_SOURCES = [*sorted(Path(__file__).parent.glob("*.py")), Path(sparse.__file__)]
_FINGERPRINT = sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()


class _Cache(FunctionCache):
    """Compiled code is only a saving, so no fault of the cache may stop the work."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling a cut or outdated file can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), _FINGERPRINT


def kernel[F: Callable[..., Any]](function: F, fastmath: set[str] | bool = False) -> F:
    """Serial and without the GIL: Numba's own thread pool aborts when two visitors use it."""
    compiled: Any = njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    with suppress(RuntimeError):  # Neither the install folder nor the user's cache is writable.
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def summing_kernel[F: Callable[..., Any]](function: F) -> F:
    """A kernel whose sums may be reordered, so that they can use vector instructions."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz"})


def _add_pair(_: Any, array: Any, index: Any, first: Any, second: Any) -> Any:
    """`array[2·index] += first; array[2·index + 1] += second`, as one vector instruction.

    Numba does not join the two by itself, and the innermost loops run a quarter faster for it.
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
