"""Kernels as plain Python, for a debugger: `NUMBA_DISABLE_JIT=1`.

numba does arithmetic on narrow integers in 64 bits, and numpy does not. So inside a kernel, arrays and rows
widen the integers that are read from them, and wrap those that are written.
"""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import wraps
from typing import Any

import numpy as np

_in_kernel = ContextVar("in_kernel", default=False)


def uncompiled(function: Callable[..., Any]) -> Any:
    @wraps(function)
    def call(*args: Any) -> Any:
        is_nested, token = _in_kernel.get(), _in_kernel.set(True)
        try:
            with np.errstate(all="ignore"):  # hashes and checksums overflow by design
                result = function(*map(_widening, args))
        finally:
            _in_kernel.reset(token)
        return _widening(result) if is_nested else _plain(result)

    return call


class _Row:
    def __init__(self, row: Any) -> None:
        self.row = row

    def __getitem__(self, field: str) -> Any:
        return _widening(self.row[field])

    def __setitem__(self, field: str, value: Any) -> None:
        self.row[field] = _stored(value, self.row.dtype[field])


class _Array(np.ndarray[Any, Any]):
    def __getitem__(self, index: Any) -> Any:
        return _widening(np.asarray(self)[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        np.asarray(self)[index] = _stored(value, self.dtype)

    def __iter__(self) -> Iterator[Any]:
        return map(_widening, np.asarray(self))


def _stored(value: Any, dtype: Any) -> Any:
    return np.array(value).astype(dtype) if isinstance(value, int | np.integer) else _plain(value)


def _widening(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.view(_Array)
    if isinstance(value, np.integer | np.bool_) and value.itemsize < 8:
        return value.item() if isinstance(value, np.bool_) else np.int64(value)
    return _Row(value) if isinstance(value, np.void) else _members(_widening, value)


def _plain(value: Any) -> Any:
    if isinstance(value, _Array):
        return np.asarray(value)
    return value.row if isinstance(value, _Row) else _members(_plain, value)


def _members(convert: Callable[[Any], Any], value: Any) -> Any:
    return tuple.__new__(type(value), map(convert, value)) if isinstance(value, tuple) else value
