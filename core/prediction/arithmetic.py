"""Cheap stand-ins for curves of which only the shape matters."""

from math import radians

import numpy as np

from wayfold.core.geo import EARTH_RADIUS_M
from wayfold.core.jit.kernels import Row, int64, vector_kernel
from wayfold.core.jit.simd import Lanes, bits_of, maximum, minimum, with_bits
from wayfold.core.layout.rows import NO_COORDINATE, UNITS_PER_DEGREE
from wayfold.core.localtime import DAY_S

F32 = np.float32
_MANTISSA = 1 << 23
_EXPONENT_BIAS = 127
_KM_PER_UNIT = radians(EARTH_RADIUS_M / 1000) / UNITS_PER_DEGREE
_FULL_CIRCLE_UNITS = 360 * UNITS_PER_DEGREE
_UNKNOWN_KM = 2.0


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


@vector_kernel
def nearby_km(here: Row, place: Row, squeeze: np.float32) -> np.float32:
    """Flat-map distance: right within a city, and large enough beyond it."""
    if here["lat_units"] == NO_COORDINATE or place["lat_units"] == NO_COORDINATE:
        return F32(_UNKNOWN_KM)
    apart = abs(int64(place["lon_units"]) - here["lon_units"])
    east = F32(min(apart, _FULL_CIRCLE_UNITS - apart)) * squeeze
    north = F32(int64(place["lat_units"]) - here["lat_units"])
    return F32(_KM_PER_UNIT) * F32(np.sqrt(north * north + east * east))
