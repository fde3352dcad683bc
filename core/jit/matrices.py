"""Two operations on matrices that are flat float32 arrays, spelled out in vectors for use inside kernels."""

from collections.abc import Callable, Iterable, Sequence
from math import gcd
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features

from wayfold.core.jit.intrinsics import intrinsic
from wayfold.core.jit.simd import WIDTH, spread

_QUAD = 4  # floats in 128 bits
# More sums than the registers hold would go through memory. The results are the same either way.
_ROWS_AT_ONCE = 8 if "+avx512f" in (config.CPU_FEATURES or get_host_cpu_features()) else 4


def _indexes(values: Iterable[int]) -> Any:
    listed = list(values)
    return ir.VectorType(ir.IntType(32), len(listed))(listed)


_ZIPS = [
    _indexes(quad + first + lane for quad in range(0, WIDTH, _QUAD) for lane in (0, WIDTH, 1, WIDTH + 1))
    for first in (0, 2)
]


class _Floats:
    """Emits the loads and stores of an array, from some offset on."""

    def __init__(self, builder: Any, start: Any) -> None:
        self._builder, self._start = builder, start

    def after(self, offset: Any, times: int = 1) -> _Floats:
        return _Floats(
            self._builder, self._builder.gep(self._start, [self._builder.mul(offset, offset.type(times))])
        )

    def _vector_at(self, offset: int, width: int = WIDTH) -> Any:
        kind = ir.VectorType(ir.FloatType(), width)
        return self._builder.bitcast(cgutils.gep(self._builder, self._start, offset), kind.as_pointer())

    def load(self, offset: int, width: int = WIDTH) -> Any:
        return self._builder.load(self._vector_at(offset, width), align=4)

    def gather(self, offsets: Sequence[int]) -> Any:
        """The quads at these offsets, as one vector."""
        if (half := len(offsets) // 2) == 0:
            return self.load(offsets[0], _QUAD)
        halves = self.gather(offsets[:half]), self.gather(offsets[half:])
        return self._builder.shuffle_vector(*halves, _indexes(range(_QUAD * len(offsets))))

    def store(self, offset: int, vector: Any) -> None:
        self._builder.store(vector, self._vector_at(offset), align=4)

    def spread(self, offset: int) -> Any:
        return spread(self._builder, self._builder.load(cgutils.gep(self._builder, self._start, offset)))


def _operation(emit: Callable[..., None], plain: Callable[..., None]) -> Callable[..., None]:
    """`emit` takes a builder and a `_Floats` for each array passed. An integer after an array offsets it.

    `plain` does the same in numpy, for when nothing is compiled.
    """

    def uncompiled(*arguments: Any) -> None:
        arrays: list[Any] = []
        for argument in arguments:
            arrays.append(argument if np.ndim(argument) else arrays.pop()[argument:])
        plain(*arrays)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        arrays: list[_Floats] = []
        for kind, value in zip(signature.args, arguments, strict=True):
            if isinstance(kind, types.Integer):
                arrays[-1] = arrays[-1].after(context.cast(builder, value, kind, types.intp))
            else:
                assert kind.dtype == types.float32 and kind.layout == "C"
                arrays.append(_Floats(builder, context.make_array(kind)(context, builder, value).data))
        emit(builder, *arrays)

    return intrinsic(uncompiled, lambda *_: types.none, generate)


def product(rows: int, depth: int, columns: int) -> Callable[..., None]:
    """The operation `(left, right, out)`: `out += left @ right`, for the first `WIDTH` of the columns."""
    block = gcd(rows, _ROWS_AT_ONCE)

    def emit(builder: Any, left: _Floats, right: _Floats, out: _Floats) -> None:
        with cgutils.for_range(builder, cgutils.intp_t(rows // block)) as blocks:
            left, out = left.after(blocks.index, block * depth), out.after(blocks.index, block * columns)
            totals = [cgutils.alloca_once_value(builder, out.load(row * columns)) for row in range(block)]
            with cgutils.for_range(builder, cgutils.intp_t(depth)) as terms:
                factors, vector = left.after(terms.index), right.after(terms.index, columns).load(0)
                for row, total in enumerate(totals):
                    term = builder.fmul(factors.spread(row * depth), vector, flags=["contract"])
                    builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
            for row, total in enumerate(totals):
                out.store(row * columns, builder.load(total))

    def plain(left: Any, right: Any, out: Any) -> None:
        cells = columns * np.arange(max(rows, depth))[:, None] + np.arange(WIDTH)
        out[cells[:rows]] += left[: rows * depth].reshape(rows, depth) @ right[cells[:depth]]

    return _operation(emit, plain)


def transposition(source_columns: int, target_columns: int) -> Callable[..., None]:
    """The operation `(source, target)`: the `WIDTH` × `WIDTH` corner of one matrix, turned, into another."""

    def emit(builder: Any, source: _Floats, target: _Floats) -> None:
        # Four columns at a time, which fit any processor's registers, and no shuffle leaves its quad.
        for column in range(0, WIDTH, _QUAD):
            rows = [
                source.gather(
                    range(row * source_columns + column, WIDTH * source_columns, _QUAD * source_columns)
                )
                for row in range(_QUAD)
            ]
            for _ in range(2):  # each round of zipping rotates a cell's address by one bit
                rows = [
                    builder.shuffle_vector(rows[row], rows[row + 2], mask) for row in (0, 1) for mask in _ZIPS
                ]
            for row, vector in enumerate(rows):
                target.store((column + row) * target_columns, vector)

    def plain(source: Any, target: Any) -> None:
        row, column = np.indices((WIDTH, WIDTH))
        target[column * target_columns + row] = source[row * source_columns + column]

    return _operation(emit, plain)
