"""How kernels are compiled and cached."""

from collections.abc import Callable
from functools import cache, wraps
from types import SimpleNamespace
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from wayfold.core.jit.cache import KernelCache
from wayfold.core.jit.uncompiled import uncompiled

Function = TypeVar("Function", bound=Callable[..., Any])

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Row: TypeAlias = Any  # one element of a structured array; writing to its fields writes to the array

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


def kernel(function: Function) -> Function:
    """Compile a function that may allocate and return arrays. Indexes are not checked."""
    return _compiled(function)


def lean_kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, so that passing and slicing arrays counts no references.

    It may return views only to another lean kernel.
    """
    return _compiled(function, _nrt=False)


def vector_kernel(function: Function) -> Function:
    """A `lean_kernel` whose float sums may be reordered into SIMD lanes. It must never see NaN."""
    return _compiled(function, _nrt=False, fastmath=True)


def _compiled(function: Function, **options: object) -> Function:
    """Python calls a cached entry point. Other kernels call a twin, which is compiled as a part of theirs."""
    if numba.config.DISABLE_JIT:
        return cast(Function, uncompiled(function))
    options = _OPTIONS | options

    @cache
    def entry_point() -> Any:
        dispatcher = numba.njit(**options, pipeline_class=_compiler(_Whole))(function)
        dispatcher._cache = KernelCache(function)
        return dispatcher

    twin = numba.njit(**options, no_cpython_wrapper=True, pipeline_class=_compiler(_Part))(function)
    # Left alone, numba compiles a callee again for each constant and each width of integer that it is given.
    template_for = twin.get_call_template
    twin.get_call_template = lambda args, named: template_for(tuple(map(_widened, args)), named)

    @wraps(function)
    def call(*args: Any, **named: Any) -> Any:
        return entry_point()(*args, **named)

    vars(call).update(_numba_type_=numba.typeof(twin), twin=twin)  # the type holds it only weakly
    return cast(Function, call)


def _widened(argument: Any) -> Any:
    return numba.int64 if isinstance(argument, numba.types.Integer) else numba.types.unliteral(argument)


class _Part(JITCodeLibrary):  # type: ignore[misc]
    """Stops short of machine code. numba would optimise and assemble a callee again for each caller above."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Whole(JITCodeLibrary):  # type: ignore[misc]
    """Keeps its parts private, so that LLVM may drop the members of large tuples that they never read."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr and not function.name.startswith("NRT_"):
                function.linkage = Linkage.internal
        super()._optimize_final_module()


@cache
def _compiler(library: Any) -> Any:
    class Into(Compiler):  # type: ignore[misc]
        def compile_extra(self, function: Any) -> Any:
            self.state.library = library(self.state.targetctx.codegen(), function.__qualname__)
            self.state.library.enable_object_caching()
            return super().compile_extra(function)

    return Into
