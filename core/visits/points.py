"""Positions as metres from the centre of the Earth, so that means hold at the antimeridian and the poles."""

from math import atan2, cos, degrees, hypot, radians, sin, sqrt

import numpy as np

from wayfold.core.geo import EARTH_RADIUS_M
from wayfold.core.jit.kernels import Row, lean_kernel

type Point = tuple[float, float, float]


@lean_kernel
def to_point(lat: float, lon: float) -> Point:
    from_axis_m = EARTH_RADIUS_M * cos(radians(lat))
    return (
        from_axis_m * cos(radians(lon)),
        from_axis_m * sin(radians(lon)),
        EARTH_RADIUS_M * sin(radians(lat)),
    )


@lean_kernel
def point_of(row: Row) -> Point:
    return np.float64(row["x"]), np.float64(row["y"]), np.float64(row["z"])


@lean_kernel
def coordinates_of(point: Point) -> tuple[float, float]:
    return degrees(atan2(point[2], hypot(point[0], point[1]))), degrees(atan2(point[1], point[0]))


@lean_kernel
def move_to(row: Row, point: Point) -> None:
    row["x"], row["y"], row["z"] = point


@lean_kernel
def apart_m(row: Row, point: Point) -> float:
    """The straight line, which is within 0.1% of the great circle up to 1,000 km."""
    return sqrt((row["x"] - point[0]) ** 2 + (row["y"] - point[1]) ** 2 + (row["z"] - point[2]) ** 2)
