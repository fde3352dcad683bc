"""Functions that kernels call as a few instructions of LLVM's, and Python as plain code."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate
from numba.extending import lower_builtin

from wayfold.core.jit.kernels import Array

BLOCK_BYTES = 32


def intrinsic(plain: Callable[..., Any], typed: Callable[..., Any], generate: Any) -> Callable[..., Any]:
    """`typed` gives the result's type from the arguments' types, among which a constant is a literal."""

    def call(*args: Any) -> Any:
        return plain(*args)

    class Template(AbstractTemplate):  # type: ignore[misc]
        key, prefer_literal = staticmethod(call), True

        def generic(self, kinds: Any, _: Any) -> Any:
            return typed(*kinds)(*kinds)

    vars(call).update(_numba_type_=types.Function(Template))
    lower_builtin(call, types.VarArg(types.Any))(generate)
    return call


def address_of(context: Any, builder: Any, kinds: Any, values: Any, count: Any) -> Any:
    """Of `count` items, from an array and an index. With bounds checks on, they must all be inside it."""
    assert kinds[0].layout == "C"
    array = context.make_array(kinds[0])(context, builder, values[0])
    start = context.cast(builder, values[1], kinds[1], types.intp)
    if context.enable_boundscheck:
        for index in start, builder.add(start, count):
            cgutils.do_boundscheck(context, builder, index, builder.add(array.nitems, count.type(1)))
    return builder.gep(array.data, [start])


def _copy(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    kinds, count = signature.args, context.cast(builder, arguments[4], signature.args[4], types.intp)
    assert kinds[0].dtype == kinds[2].dtype == types.uint8
    target, source = (address_of(context, builder, kinds[at:], arguments[at:], count) for at in (0, 2))
    cgutils.raw_memmove(builder, target, source, count, ir.Constant(count.type, 1))


def _copy_plain(target: Array, at: int, source: Array, start: int, count: int) -> None:
    target[at : at + count] = source[start : start + count]


# `copy_bytes(target, at, source, start, count)`. A constant count of `BLOCK_BYTES` is a load and a store.
copy_bytes = intrinsic(_copy_plain, lambda *_: types.none, _copy)
