"""How kernels are compiled and cached."""

import sys
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from re import MULTILINE, findall
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import caching

Function = TypeVar("Function", bound=Callable[..., Any])

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Row: TypeAlias = Any  # one element of a structured array; writing to its fields writes to the array

_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that may allocate and return arrays. Indexes are not checked."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def lean_kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, so that passing and slicing arrays counts no references."""
    return cast(Function, numba.njit(**_OPTIONS, _nrt=False)(function))


def vector_kernel(function: Function) -> Function:
    """A `lean_kernel` whose float sums may be reordered into SIMD lanes. It must never see NaN."""
    return cast(Function, numba.njit(**_OPTIONS, _nrt=False, fastmath=True)(function))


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
