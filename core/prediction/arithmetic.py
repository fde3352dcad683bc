"""Cheap stand-ins for curves of which only the shape matters."""

import numpy as np

from wayfold.core.jit.kernels import vector_kernel
from wayfold.core.jit.simd import Lanes, bits_of, maximum, minimum, with_bits
from wayfold.core.localtime import DAY_S

F32 = np.float32
_MANTISSA = 1 << 23
_EXPONENT_BIAS = 127


@vector_kernel
def rough_log2(value: Lanes) -> Lanes:
    """Exact at powers of two and linear between them: a float's own bits, read as a number."""
    return bits_of(value) * F32(1 / _MANTISSA) - F32(_EXPONENT_BIAS)


@vector_kernel
def rough_exp2(power: Lanes) -> Lanes:
    """The inverse of `rough_log2`."""
    return with_bits((power + F32(_EXPONENT_BIAS)) * F32(_MANTISSA))


@vector_kernel
def bump(distance: Lanes, width: float) -> Lanes:
    """1 at no distance, a half at `width`, and never quite 0."""
    scaled = distance * F32(1 / width)
    return F32(1) / (F32(1) + scaled * scaled)


@vector_kernel
def clock_distance_s(second_of_day: Lanes, other: Lanes) -> Lanes:
    apart = abs(second_of_day - other)
    return minimum(apart, F32(DAY_S) - apart)


@vector_kernel
def rough_exp(power: Lanes) -> Lanes:
    """`(1 + x / n) ** n`, for powers up to 0. Unlike `exp`, it runs in SIMD lanes."""
    value = F32(1) + maximum(power, -30) * F32(1 / 2**10)
    for _ in range(10):
        value = value * value
    return value
