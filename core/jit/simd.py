"""Vectors of float32 as values inside kernels. LLVM fits them to whichever processor it runs on.

They take arithmetic and comparisons as numpy's arrays do, and uncompiled that is what they are. Plain loops
run up to ten times slower, as the compiler cannot tell that the arrays are apart. Every function that works
lane by lane also takes plain numbers. None may see NaN.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from wayfold.core.jit.intrinsics import address_of, intrinsic
from wayfold.core.jit.kernels import Array, kernel

type Lanes = Any

WIDTH = 16  # floats in a cache line, and in the widest registers
_FLOAT, _INDEX = ir.FloatType(), ir.IntType(32)
_FAST = ["fast"]


class _Vector(types.Type):  # type: ignore[misc]
    """Kept as pieces of `WIDTH`, since LLVM takes a vector of some other lengths apart lane by lane."""

    def __init__(self, width: int, is_mask: bool = False) -> None:
        assert width % WIDTH == 0
        self.width, self.is_mask = width, is_mask
        super().__init__(f"{'Mask' if is_mask else 'Vector'}{width}")


@register_model(_Vector)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Vector) -> None:
        piece = ir.VectorType(ir.IntType(1) if kind.is_mask else _FLOAT, WIDTH)
        super().__init__(manager, kind, ir.ArrayType(piece, kind.width // WIDTH))


def spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, WIDTH)(ir.Undefined), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, WIDTH)(None))


def _like(value: Any, element: Any) -> Any:
    return ir.VectorType(element, value.type.count) if isinstance(value.type, ir.VectorType) else element


def _call(builder: Any, name: str, returns: Any, *values: Any) -> Any:
    suffix = f"v{values[-1].type.count}f32" if isinstance(values[-1].type, ir.VectorType) else "f32"
    kind = ir.FunctionType(returns, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}")
    return builder.call(function, values, fastmath=_FAST)


def _lane_by_lane(emit: Callable[..., Any], masks: int = 0, gives_mask: bool = False) -> tuple[Any, Any]:
    """Typing and code for an operation whose first arguments stay masks. The others become floats."""

    def typed(*kinds: Any) -> Any:
        widths = {kind.width for kind in kinds if isinstance(kind, _Vector)}
        assert len(widths) <= 1
        return _Vector(max(widths), gives_mask) if widths else types.float32

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        count, operands = getattr(signature.return_type, "width", 0) // WIDTH, []
        for index, (kind, value) in enumerate(zip(signature.args, arguments, strict=True)):
            if not isinstance(kind, _Vector):
                value = context.cast(builder, value, kind, types.boolean if index < masks else types.float32)
                operands.append([spread(builder, value)] * count if count else [value])
                continue
            pieces = cgutils.unpack_tuple(builder, value)
            is_counted = kind.is_mask and index >= masks
            operands.append(
                [builder.uitofp(each, _like(each, _FLOAT)) if is_counted else each for each in pieces]
            )
        results = list(map(partial(emit, builder), *operands, strict=True))
        return cgutils.pack_array(builder, results) if count else results[0]

    return typed, generate


def _add_operator(function: Any, count: int, typed: Any, generate: Any) -> None:
    @infer_global(function)
    class Template(AbstractTemplate):  # type: ignore[misc]
        def generic(self, kinds: Any, _: Any) -> Any:
            return typed(*kinds)(*kinds) if any(isinstance(kind, _Vector) for kind in kinds) else None

    for others in [()] if count == 1 else [(_Vector,), (types.Number,), (types.Boolean,)]:
        for kinds in {(_Vector, *others), (*others, _Vector)}:
            lower_builtin(function, *kinds)(generate)


def _binary(name: str) -> Callable[..., Any]:
    return lambda builder, left, right: getattr(builder, name)(left, right, flags=_FAST)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.fcmp_ordered(sign, left, right, flags=_FAST)


def _builtin(name: str) -> Callable[..., Any]:
    return lambda builder, *values: _call(builder, name, values[0].type, *values)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _add_operator(getattr(operator, _name), 2, *_lane_by_lane(_binary(_instruction)))
for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
    _add_operator(getattr(operator, _name), 2, *_lane_by_lane(_comparison(_sign), gives_mask=True))
_add_operator(operator.and_, 2, *_lane_by_lane(ir.IRBuilder.and_, masks=2, gives_mask=True))
_add_operator(abs, 1, *_lane_by_lane(_builtin("fabs")))

where = intrinsic(lambda *args: np.where(*args)[()], *_lane_by_lane(ir.IRBuilder.select, masks=1))
minimum = intrinsic(np.minimum, *_lane_by_lane(_builtin("minnum")))
maximum = intrinsic(np.maximum, *_lane_by_lane(_builtin("maxnum")))
sqrt = intrinsic(np.sqrt, *_lane_by_lane(_builtin("sqrt")))
rint = intrinsic(np.rint, *_lane_by_lane(_builtin("rint")))
floor = intrinsic(np.floor, *_lane_by_lane(_builtin("floor")))
# A float's own bits, read as a number, and the reverse.
bits_of = intrinsic(
    lambda value: np.float32(np.float32(value).view(np.int32)),
    *_lane_by_lane(lambda build, value: build.sitofp(build.bitcast(value, _like(value, _INDEX)), value.type)),
)
with_bits = intrinsic(
    lambda value: np.int32(value).view(np.float32),
    *_lane_by_lane(lambda build, value: build.bitcast(build.fptosi(value, _like(value, _INDEX)), value.type)),
)


def _across(
    plain: Callable[..., Any], join: Callable[..., Any], name: str, *start: Any
) -> Callable[..., Any]:
    def generate(_context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        assert not signature.args[0].is_mask
        piece = reduce(partial(join, builder), cgutils.unpack_tuple(builder, arguments[0]))
        return _call(builder, f"vector.reduce.{name}", _FLOAT, *start, piece)

    return intrinsic(plain, lambda _: types.float32, generate)


sum_of = _across(np.sum, _binary("fadd"), "fadd", _FLOAT(0))
largest = _across(np.max, _builtin("maxnum"), "fmax")


def _pieces_at(context: Any, builder: Any, signature: Any, arguments: Any, vector: _Vector) -> list[Any]:
    assert signature.args[0].dtype == types.float32
    address = address_of(context, builder, signature.args, arguments, cgutils.intp_t(vector.width))
    first = builder.bitcast(address, ir.VectorType(_FLOAT, WIDTH).as_pointer())
    return [cgutils.gep(builder, first, index) for index in range(vector.width // WIDTH)]


def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    addresses = _pieces_at(context, builder, signature, arguments, signature.return_type)
    return cgutils.pack_array(builder, [builder.load(address, align=4) for address in addresses])


def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    for index, address in enumerate(_pieces_at(context, builder, signature, arguments, signature.args[2])):
        builder.store(builder.extract_value(arguments[2], index), address, align=4)


def _store_plain(array: Array, start: int, vector: Lanes) -> None:
    array[start : start + len(vector)] = vector


# A width is a constant: `load(array, start, WIDTH)`, `filled(value, WIDTH)`, `store(array, start, vector)`.
load = intrinsic(
    lambda array, start, width: np.array(array[start : start + width]),
    lambda _array, _start, width: _Vector(width.literal_value),
    _load,
)
filled = intrinsic(
    lambda value, width: np.full(width, value, np.float32),
    lambda _, width: _Vector(width.literal_value),
    _lane_by_lane(lambda _builder, value, _width: value)[1],
)
store = intrinsic(_store_plain, lambda *_: types.none, _store)


@kernel
def aligned_zeros(count: int) -> Array:
    """A vector that straddles two cache lines takes twice as long to read."""
    floats = np.zeros(count + WIDTH, np.float32)
    start = WIDTH - np.int64(floats.ctypes.data) // 4 % WIDTH
    return floats[start : start + count]
