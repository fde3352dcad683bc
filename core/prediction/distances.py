"""How far the candidates are, on a flat map: right within a city, and large enough beyond it."""

from math import cos, radians

from wayfold.core.geo import EARTH_RADIUS_M
from wayfold.core.jit.kernels import Array, Row, int64, vector_kernel
from wayfold.core.jit.simd import Lanes, load, minimum, sqrt, where
from wayfold.core.layout.rows import NO_COORDINATE, UNITS_PER_DEGREE
from wayfold.core.prediction.workspace import LANES

_KM_PER_UNIT = radians(EARTH_RADIUS_M / 1000) / UNITS_PER_DEGREE
_FULL_CIRCLE_UNITS = 360 * UNITS_PER_DEGREE
_UNKNOWN_KM = 2.0
_NORTH, _EAST, _IS_LOCATED = range(0, 3 * LANES, LANES)


@vector_kernel
def put_on_map(chart: Array, lane: int, place: Row, centre: Row) -> None:
    """Positions are kept from a centre, which spares float32's digits."""
    chart[_NORTH + lane] = int64(place["lat_units"]) - centre["lat_units"]
    chart[_EAST + lane] = int64(place["lon_units"]) - centre["lon_units"]
    chart[_IS_LOCATED + lane] = place["lat_units"] != NO_COORDINATE


@vector_kernel
def distances_km(chart: Array, origin: Row, centre: Row) -> Lanes:
    """From the origin to every lane's place."""
    north = load(chart, _NORTH, LANES) - (int64(origin["lat_units"]) - centre["lat_units"])
    apart = abs(load(chart, _EAST, LANES) - (int64(origin["lon_units"]) - centre["lon_units"]))
    east = minimum(apart, _FULL_CIRCLE_UNITS - apart) * cos(radians(origin["lat_units"] / UNITS_PER_DEGREE))
    is_known = (load(chart, _IS_LOCATED, LANES) > 0) & (origin["lat_units"] != NO_COORDINATE)
    return where(is_known, _KM_PER_UNIT * sqrt(north * north + east * east), _UNKNOWN_KM)
