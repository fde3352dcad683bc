"""Cheap stand-ins for curves of which only the shape matters."""

import numpy as np

from wayfold.core.jit.kernels import vector_kernel
from wayfold.core.localtime import DAY_S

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


@vector_kernel
def rough_exp(power: np.float32) -> np.float32:
    """`(1 + x / n) ** n`, for powers up to 0. Unlike `exp`, it runs in SIMD lanes."""
    value = F32(1) + max(power, F32(-30)) * F32(1 / 2**10)
    for _ in range(10):
        value *= value
    return value
