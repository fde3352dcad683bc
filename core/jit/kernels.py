"""The three kinds of kernel. None checks its indexes, unless `NUMBA_BOUNDSCHECK=1`."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, cast

import numba
import numpy as np

from wayfold.core.jit.compiler import callee, entry_point
from wayfold.core.jit.separate import failures
from wayfold.core.jit.uncompiled import uncompiled

type Array = np.ndarray[Any, np.dtype[Any]]
type Row = Any  # one element of a structured array; writing to its fields writes to the array

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": True,
    "fastmath": False,
}

# Casts for kernels. Stored fields are narrow or unsigned, and an unsigned index needs no wrap-around check.
int64 = cast(Callable[[Any], int], np.int64)
uint64 = cast(Callable[[Any], int], np.uint64)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that may allocate and return arrays."""
    return _compiled(function)


def lean_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that allocates nothing, so that passing and slicing arrays counts no references.

    It may return views only to another lean kernel. It reads a large named tuple by field name only.
    """
    return _compiled(function, _nrt=False)


def vector_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A `lean_kernel` whose float sums may be reordered into SIMD lanes. It must never see NaN."""
    return _compiled(function, _nrt=False, fastmath=True)


def _compiled[Function: Callable[..., Any]](function: Function, **options: object) -> Function:
    """Python calls a cached entry point. Other kernels call a twin, which is compiled as a part of theirs."""
    if numba.config.DISABLE_JIT:
        return cast(Function, uncompiled(function))
    options = _OPTIONS | options
    entry, twin = cache(lambda: entry_point(function, options)), callee(function, options)

    @wraps(function)
    def call(*args: Any, **named: Any) -> Any:
        try:
            return entry()(*args, **named)
        except RuntimeError:
            if failures:
                raise failures.pop() from None
            raise

    vars(call).update(_numba_type_=numba.typeof(twin), twin=twin, options=options)  # the type holds it weakly
    return cast(Function, call)
