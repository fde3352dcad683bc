"""Three operations on flat float32 arrays, spelled out in vectors, for use inside kernels.

Written as loops they run up to ten times slower, as the compiler cannot tell that the arrays are apart.
LLVM fits the vectors to whichever processor it runs on.
"""

from collections.abc import Callable
from math import gcd
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INDEXES = ir.VectorType(ir.IntType(32), WIDTH)
_ROWS_AT_ONCE = 4


class _Floats:
    """Emits the loads and stores of an array, from some offset on."""

    def __init__(self, builder: Any, start: Any) -> None:
        self._builder, self._start = builder, start

    def after(self, offset: Any, times: int = 1) -> "_Floats":
        return _Floats(
            self._builder, self._builder.gep(self._start, [self._builder.mul(offset, offset.type(times))])
        )

    def _vector_at(self, offset: int) -> Any:
        return self._builder.bitcast(cgutils.gep(self._builder, self._start, offset), _VECTOR.as_pointer())

    def load(self, offset: int) -> Any:
        return self._builder.load(self._vector_at(offset), align=4)

    def store(self, offset: int, vector: Any) -> None:
        self._builder.store(vector, self._vector_at(offset), align=4)

    def spread(self, offset: int) -> Any:
        value = self._builder.load(cgutils.gep(self._builder, self._start, offset))
        first = self._builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
        return self._builder.shuffle_vector(first, first, _INDEXES([0] * WIDTH))


def _operation(emit: Callable[..., None], plain: Callable[..., None]) -> Callable[..., None]:
    """`emit` takes a builder and a `_Floats` for each array passed. An integer after an array offsets it.

    `plain` does the same in numpy, for when nothing is compiled.
    """

    def uncompiled(*arguments: Any) -> None:
        arrays: list[Any] = []
        for argument in arguments:
            arrays.append(argument if np.ndim(argument) else arrays.pop()[argument:])
        plain(*arrays)

    def typed(_: Any, *kinds: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
            arrays: list[_Floats] = []
            for kind, value in zip(kinds, cgutils.unpack_tuple(builder, arguments[0]), strict=True):
                if isinstance(kind, types.Integer):
                    arrays[-1] = arrays[-1].after(context.cast(builder, value, kind, types.intp))
                else:
                    assert kind.dtype == types.float32 and kind.layout == "C"
                    arrays.append(_Floats(builder, context.make_array(kind)(context, builder, value).data))
            emit(builder, *arrays)

        return types.void(types.StarArgTuple.from_types(kinds)), generate

    return uncompiled if config.DISABLE_JIT else cast(Callable[..., None], intrinsic(typed))


def product(rows: int, depth: int, columns: int) -> Callable[..., None]:
    """The operation `(left, right, out)`: `out += left @ right`. `columns` is a multiple of `WIDTH`."""
    block, starts = gcd(rows, _ROWS_AT_ONCE), range(0, columns, WIDTH)

    def emit(builder: Any, left: _Floats, right: _Floats, out: _Floats) -> None:
        with cgutils.for_range(builder, cgutils.intp_t(rows // block)) as blocks:
            left, out = left.after(blocks.index, block * depth), out.after(blocks.index, block * columns)
            cells = [(row, start) for row in range(block) for start in starts]
            totals = [
                cgutils.alloca_once_value(builder, out.load(row * columns + start)) for row, start in cells
            ]
            with cgutils.for_range(builder, cgutils.intp_t(depth)) as terms:
                factors, vectors = left.after(terms.index), right.after(terms.index, columns)
                for (row, start), total in zip(cells, totals, strict=True):
                    term = builder.fmul(factors.spread(row * depth), vectors.load(start), flags=["contract"])
                    builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
            for (row, start), total in zip(cells, totals, strict=True):
                out.store(row * columns + start, builder.load(total))

    def plain(left: Any, right: Any, out: Any) -> None:
        factors = left[: rows * depth].reshape(rows, depth), right[: depth * columns].reshape(depth, columns)
        out[: rows * columns] += np.matmul(*factors).ravel()

    return _operation(emit, plain)


def transposition(source_columns: int, target_columns: int) -> Callable[..., None]:
    """The operation `(source, target)`: the `WIDTH` × `WIDTH` corner of one matrix, turned, into another."""
    half = WIDTH // 2
    zips = [
        _INDEXES([first + lane // 2 + WIDTH * (lane % 2) for lane in range(WIDTH)]) for first in (0, half)
    ]

    def emit(builder: Any, source: _Floats, target: _Floats) -> None:
        rows = [source.load(row * source_columns) for row in range(WIDTH)]
        for _ in range(half.bit_length()):  # each round of zipping rotates a cell's address by one bit
            rows = [
                builder.shuffle_vector(rows[row], rows[row + half], mask)
                for row in range(half)
                for mask in zips
            ]
        for row, vector in enumerate(rows):
            target.store(row * target_columns, vector)

    def plain(source: Any, target: Any) -> None:
        row, column = np.indices((WIDTH, WIDTH))
        target[column * target_columns + row] = source[row * source_columns + column]

    return _operation(emit, plain)


def _emit_sum(builder: Any, source: _Floats, target: _Floats) -> None:
    target.store(0, builder.fadd(target.load(0), source.load(0)))


def _plain_sum(source: Any, target: Any) -> None:
    target[:WIDTH] += source[:WIDTH]


add_vector = _operation(_emit_sum, _plain_sum)
