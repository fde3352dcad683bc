"""How kernels are compiled and cached."""

import sys
from collections.abc import Callable
from functools import cache, wraps
from hashlib import sha256
from pathlib import Path
from re import MULTILINE, findall
from types import FunctionType
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import caching

Function = TypeVar("Function", bound=Callable[..., Any])

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Row: TypeAlias = Any  # one element of a structured array; writing to its fields writes to the array

_OPTIONS = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": True,
    "fastmath": False,
}


# Casts for kernels. Stored fields are narrow or unsigned, and an unsigned index needs no wrap-around check.
int64 = cast(Callable[[Any], int], np.int64)
uint64 = cast(Callable[[Any], int], np.uint64)


def kernel(function: Function) -> Function:
    """Compile a function that may allocate and return arrays. Indexes are not checked."""
    return _compiled(function)


def lean_kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, so that passing and slicing arrays counts no references."""
    return _compiled(function, _nrt=False)


def vector_kernel(function: Function) -> Function:
    """A `lean_kernel` whose float sums may be reordered into SIMD lanes. It must never see NaN."""
    return _compiled(function, _nrt=False, fastmath=True)


def _compiled(function: Function, **options: object) -> Function:
    options = _OPTIONS | options
    # Unpacking Python arguments takes longer to compile than most kernels do, so other kernels call a twin
    # that cannot. Its other name gives it its own cache.
    twin = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    twin.__qualname__ = f"{function.__qualname__}_inner"
    inner = numba.njit(**options, no_cpython_wrapper=True)(twin)
    # Left alone, numba compiles a callee again for each constant and each width of integer that it is given.
    template_for = inner.get_call_template
    inner.get_call_template = lambda args, named: template_for(tuple(map(_widened, args)), named)
    outer = cache(lambda: numba.njit(**options)(function))

    @wraps(function)
    def call(*args: Any, **named: Any) -> Any:
        return outer()(*args, **named)

    vars(call).update(_numba_type_=numba.typeof(inner), inner=inner)  # the type holds it only weakly
    return cast(Function, call)


def _widened(argument: Any) -> Any:
    return numba.int64 if isinstance(argument, numba.types.Integer) else numba.types.unliteral(argument)


@cache
def _source_digest(path: Path) -> bytes:
    source = path.read_bytes()
    digest = sha256(source)
    for module in findall(rb"^from ((?:core|schemas)[\w.]*) import", source, MULTILINE):
        digest.update(_source_digest(Path(sys.modules[module.decode()].__file__ or "")))
    return digest.digest()


class _StampedWithImports:
    """numba inlines kernels across files, but by itself notices a change only in the caller's file."""

    _py_file: str

    def get_source_stamp(self) -> bytes:
        return _source_digest(Path(self._py_file))


class ChosenFolder(_StampedWithImports, caching.UserProvidedCacheLocator):  # type: ignore[misc]
    pass


class BesideSource(_StampedWithImports, caching.InTreeCacheLocator):  # type: ignore[misc]
    pass


class UserFolder(_StampedWithImports, caching.UserWideCacheLocator):  # type: ignore[misc]
    pass


numba.config.CACHE_LOCATOR_CLASSES = ",".join(
    f"{__name__}.{locator.__name__}" for locator in (ChosenFolder, BesideSource, UserFolder)
)
