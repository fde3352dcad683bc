"""Every hook into numba's compiler, which is why its version is pinned.

Left alone, numba optimises and assembles a callee, then does so again inside each caller above it. Here a
callee is only lowered, and all of an entry point's callees are linked and optimised once.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numba
from llvmlite import ir
from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from wayfold.core.jit.cache import KernelCache
from wayfold.core.jit.references import as_passed

_OPTIMISATION_LEVEL = 2


def entry_point(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """What Python calls. It is cached on disk."""
    dispatcher = numba.njit(**options, pipeline_class=_WholeCompiler)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def callee(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """What other kernels call, as a part of theirs."""
    dispatcher = numba.njit(**options, no_cpython_wrapper=True, pipeline_class=_PartCompiler)(function)
    template_for = dispatcher.get_call_template

    general = _widened if options["_nrt"] else as_argument
    dispatcher.get_call_template = lambda args, named: template_for(tuple(map(general, args)), named)
    return dispatcher


def _widened(kind: Any) -> Any:
    """Or a callee would be compiled again for each constant and each width of integer that it is given."""
    return numba.int64 if isinstance(kind, numba.types.Integer) else numba.types.unliteral(kind)


def as_argument(kind: Any) -> Any:
    """The type as which a lean kernel takes this one."""
    return as_passed(_widened(kind))


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def add_ir_module(self, module: Any) -> None:
        # Nothing writes to what a `Reference` points at, so its members may be read once, outside loops.
        for argument in (each for function in module.functions for each in function.args):
            target = getattr(argument.type, "pointee", None)
            if argument.name.startswith("arg.") and isinstance(target, ir.LiteralStructType):
                argument.add_attribute("noalias")
                argument.attributes.dereferenceable = target.get_abi_size(self._codegen._target_data)
                argument.attributes.align = target.get_abi_alignment(self._codegen._target_data)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _link_callees(self, module: Any) -> Any:
        pending, seen = list(self._linking_libraries), set()
        for library in pending:
            if library not in seen:
                seen.add(library)
                self._reload_init |= library._reload_init
                module.link_in(JITCodeLibrary._get_module_for_linking(library), preserve=True)
                pending += library._linking_libraries if isinstance(library, _Part) else []
        return module


class _Part(_Library):
    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """For other programs' functions, which share numba's own helpers with kernels."""
        return self._link_callees(super()._get_module_for_linking().clone())


class _Whole(_Library):
    def finalize(self) -> None:
        for function in self._link_callees(self._final_module).functions:
            if function.linkage == Linkage.linkonce_odr and not function.name.startswith("NRT_"):
                function.linkage = Linkage.internal
        passes, builder = self._codegen._module_pass_manager(opt=_OPTIMISATION_LEVEL)
        passes.run(self._final_module, builder)
        self._finalize_final_module()


class _PartCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Part(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _WholeCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = _Whole(codegen, function.__qualname__)
        self.state.library.enable_object_caching()
        with _helpers_as_parts(codegen), _collector_paused():
            return super().compile_extra(function)


@contextmanager
def _helpers_as_parts(codegen: Any) -> Iterator[None]:
    """numba compiles `np.zeros` and the like as it meets them. Its lock keeps other threads out meanwhile."""
    codegen.create_library = lambda name: _Part(codegen, name)
    try:
        yield
    finally:
        del codegen.create_library


@contextmanager
def _collector_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
