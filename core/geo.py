"""Distances on the globe."""

from math import asin, cos, radians, sin, sqrt

from wayfold.core.jit.kernels import lean_kernel

EARTH_RADIUS_M = 6_371_008.8


@lean_kernel
def distance_m(lat: float, lon: float, other_lat: float, other_lon: float) -> float:
    """The great-circle distance, which holds at the poles and across the antimeridian."""
    north = sin(radians(other_lat - lat) / 2)
    east = sin(radians(other_lon - lon) / 2)
    haversine = north * north + cos(radians(lat)) * cos(radians(other_lat)) * east * east
    return 2 * EARTH_RADIUS_M * asin(sqrt(min(haversine, 1.0)))
