"""Kernels with machine code of their own, which is compiled or loaded when it is first reached.

A command then compiles only what its data needs, every entry point shares one copy, and a node can compile
several at once. A call goes through a slot, which holds the code's address and a callback that fills it.
"""

import ctypes
from collections.abc import Callable
from functools import cache, partial, wraps
from hashlib import sha256
from importlib import import_module
from typing import Any, cast, get_type_hints

import numba
from llvmlite import binding, ir
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate
from numba.extending import lower_builtin

from wayfold.core.jit.compiler import as_argument, entry_point

_RETURNS = {int: numba.int64, type(None): numba.none, tuple[int, int]: numba.types.UniTuple(numba.int64, 2)}
_Callback = ctypes.CFUNCTYPE(None)

slots: list[Slot] = []  # all that the code loaded so far can reach
failures: list[BaseException] = []  # raised while a kernel waited, for its caller to raise again


class Slot:
    """One kernel for one list of argument types. It pickles, so that another process can compile it."""

    def __init__(self, module: str, name: str, arguments: tuple[Any, ...]) -> None:
        self._key = module, name, arguments
        self._kernel = getattr(import_module(module), name)
        self._signature = self._kernel.returns(*arguments)
        self.symbol = f"wayfold.{name}.{sha256(repr(self._key).encode()).hexdigest()[:16]}"
        self._callback = _Callback(self._fill_for_kernel)
        self._words = (ctypes.c_void_p * 2)(None, ctypes.cast(self._callback, ctypes.c_void_p))
        binding.add_symbol(self.symbol, ctypes.addressof(self._words))
        slots.append(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return _slot, self._key

    def is_compiled(self) -> bool:
        return bool(self._words[0] or self._kernel.dispatcher()._cache.holds(self._signature))

    def fill(self) -> None:
        dispatcher = self._kernel.dispatcher()
        dispatcher.compile(self._signature)
        compiled = dispatcher.overloads[self._signature.args]
        self._words[0] = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)

    def _fill_for_kernel(self) -> None:
        try:
            self.fill()
        except BaseException as error:  # Ctrl-C too, which ctypes would swallow
            failures.append(error)


@cache
def _slot(module: str, name: str, arguments: tuple[Any, ...]) -> Slot:
    return Slot(module, name, arguments)


def separate[Function: Callable[..., Any]](kernel: Function) -> Function:
    """For a large lean kernel that returns nothing, an integer or a pair of them."""
    inner: Any = kernel
    if numba.config.DISABLE_JIT:
        return kernel

    @wraps(kernel, updated=())
    def call(*args: Any) -> Any:
        return kernel(*args)

    returns = _RETURNS[get_type_hints(inner.__wrapped__)["return"]]
    options = inner.options | {"no_cpython_wrapper": True}
    dispatcher = cache(partial(entry_point, inner.__wrapped__, options))

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(call)

        def generic(self, args: Any, _: Any) -> Any:
            return returns(*map(as_argument, args))

    vars(call).update(returns=returns, dispatcher=dispatcher, _numba_type_=numba.types.Function(Template))
    lower_builtin(call, numba.types.VarArg(numba.types.Any))(partial(_lower_call, kernel))
    return cast(Function, call)


def _lower_call(kernel: Any, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    key = kernel.__module__, kernel.__name__, tuple(signature.args)
    # numba runs this before it loads the caller from its cache, which makes the slot again.
    context.active_code_library._reload_init.add(partial(_slot, *key))
    code_type = context.call_conv.get_function_type(signature.return_type, signature.args).as_pointer()
    slot_type = ir.LiteralStructType([code_type, ir.FunctionType(ir.VoidType(), []).as_pointer()])
    symbol = _slot(*key).symbol
    slot = builder.module.globals.get(symbol) or ir.GlobalVariable(builder.module, slot_type, symbol)
    code, callback = (cgutils.gep_inbounds(builder, slot, 0, word) for word in range(2))
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(code))):
        builder.call(builder.load(callback), [])
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(code))):
            context.call_conv.return_user_exc(builder, RuntimeError, (f"{symbol} did not compile",))
    status, result = context.call_conv.call_function(
        builder, builder.load(code), signature.return_type, signature.args, args
    )
    with cgutils.if_unlikely(builder, status.is_error):
        context.call_conv.return_status_propagate(builder, status)
    return result
