"""Fast arithmetic: small matrix products, and stand-ins for curves of which features need only the shape."""

from collections.abc import Callable

import numpy as np

from core.compiled import Array, vector_kernel
from core.localtime import DAY_S

F32 = np.float32
_MANTISSA = 1 << 23
_EXPONENT_BIAS = 127


@vector_kernel
def rough_log2(value: np.float32) -> np.float32:
    """Exact at powers of two and linear between them: a float's own bits, read as a number."""
    return F32(F32(value).view(np.int32)) * F32(1 / _MANTISSA) - F32(_EXPONENT_BIAS)


@vector_kernel
def rough_exp2(power: float) -> float:
    """The inverse of `rough_log2`, for powers from 0 up."""
    whole = int(power)
    return float((1 << whole) * (1 + power - whole))


@vector_kernel
def bump(distance: np.float32, width: float) -> np.float32:
    """1 at no distance, a half at `width`, and never quite 0."""
    scaled = distance * F32(1 / width)
    return F32(1) / (F32(1) + scaled * scaled)


@vector_kernel
def clock_distance_s(second_of_day: np.float32, other: np.float32) -> np.float32:
    apart = abs(second_of_day - other)
    return min(apart, F32(DAY_S) - apart)


def product_kernel(rows: int, depth: int, columns: int) -> Callable[[Array, Array, Array], None]:
    """A kernel for `out += left @ right` on flat arrays of one shape, whose `depth` is a multiple of 8."""

    @vector_kernel
    def add_product(left: Array, right: Array, out: Array) -> None:
        for row in range(rows):
            # Eight terms at a time: the compiler then puts the columns in SIMD lanes, and rarely stores.
            for step in range(depth // 8):
                at = row * depth + 8 * step
                a, b, c, d = left[at], left[at + 1], left[at + 2], left[at + 3]
                e, f, g, h = left[at + 4], left[at + 5], left[at + 6], left[at + 7]
                for column in range(columns):
                    at = 8 * step * columns + column
                    total = a * right[at] + b * right[at + columns] + c * right[at + 2 * columns]
                    total += d * right[at + 3 * columns] + e * right[at + 4 * columns]
                    total += f * right[at + 5 * columns] + g * right[at + 6 * columns]
                    out[row * columns + column] += total + h * right[at + 7 * columns]

    return add_product
