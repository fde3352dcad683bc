"""Finding catalogue places by id and by position.

A place is filed once, in the cell of its point, on the finest of several grids whose cells dwarf it. A search
reads the few cells within reach on each grid that is in use.
"""

from math import cos, inf, radians, sqrt

import numpy as np

from wayfold.core.geo import EARTH_RADIUS_M
from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel, uint64
from wayfold.core.jit.keys import ABSENT
from wayfold.core.layout.rows import UNITS_PER_DEGREE
from wayfold.core.places.catalogue import Places

METRES_PER_DEGREE = radians(EARTH_RADIUS_M)
_METRES_PER_UNIT = METRES_PER_DEGREE / UNITS_PER_DEGREE
_HALF_TURN = 180 * UNITS_PER_DEGREE
_FINEST_BITS = 15  # cells of 360 m; each further grid's are four times as wide
_FINEST_RADIUS_M = 90.0
_INDEX_BITS = 20

NEAR = np.dtype([("index", "<i8"), ("gap_m", "<f8"), ("distance_m", "<f8")])  # to its edge, and to its point


def cells_of(lat_units: Array, lon_units: Array, radius_m: Array) -> Array:
    grid = np.ceil(np.log2(np.maximum(radius_m / _FINEST_RADIUS_M, 1)) / 2).astype(np.int64)
    row = (lat_units.astype(np.int64) + _HALF_TURN) >> (_FINEST_BITS + 2 * grid)
    column = (lon_units.astype(np.int64) + _HALF_TURN) >> (_FINEST_BITS + 2 * grid)
    cells: Array = (grid << _INDEX_BITS | row) << _INDEX_BITS | column
    return cells


@lean_kernel
def first_from(shapes: Array, owner_key: int, cell: int, low: int) -> int:
    """The first row from `low` on that is not before this owner's cell."""
    high = len(shapes)
    while low < high:
        middle = (low + high) >> 1
        shape = shapes[uint64(middle)]
        if shape["owner_key"] < owner_key or (shape["owner_key"] == owner_key and shape["cell"] < cell):
            low = middle + 1
        else:
            high = middle
    return low


@lean_kernel
def find_listed(part: Places, owner_key: int, key: int) -> int:
    """The row of this owner's place with this key, or `ABSENT`."""
    low, high = 0, len(part.places)
    while low < high:
        middle = (low + high) >> 1
        row = int64(part.shapes[middle]["by_key"])
        row_owner, row_key = part.shapes[row]["owner_key"], part.places[row]["key"]
        if row_owner == owner_key and row_key == key:
            return row
        if row_owner < owner_key or (row_owner == owner_key and row_key < key):
            low = middle + 1
        else:
            high = middle
    return ABSENT


@lean_kernel
def _area_gap_m(corners: Array, east_m: float, north_m: float) -> float:
    is_inside, least = False, inf
    for index in range(len(corners) - 1):
        x, y = corners[index]["east_m"] - east_m, corners[index]["north_m"] - north_m
        dx, dy = corners[index + 1]["east_m"] - east_m - x, corners[index + 1]["north_m"] - north_m - y
        if dx * dx + dy * dy > 0:  # false between rings
            is_inside ^= (y > 0) != (corners[index + 1]["north_m"] > north_m) and x - y * dx / dy > 0
            along = min(max(-(x * dx + y * dy) / (dx * dx + dy * dy), 0.0), 1.0)
            least = min(least, (x + along * dx) ** 2 + (y + along * dy) ** 2)
    return 0.0 if is_inside else sqrt(least)


@lean_kernel
def _measure(part: Places, row: int, lat: float, lon: float, reach_m: float) -> tuple[float, float]:
    """The gap to a place's edge, which is exact within `reach_m`, and the distance to its point."""
    place: Row = part.places[row]
    shape: Row = part.shapes[row]
    place_lat = place["lat_units"] / UNITS_PER_DEGREE
    north_m = (lat - place_lat) * METRES_PER_DEGREE
    east = (lon - place["lon_units"] / UNITS_PER_DEGREE + 180) % 360 - 180
    east_m = east * METRES_PER_DEGREE * cos(radians(place_lat))
    distance_m = sqrt(east_m * east_m + north_m * north_m)
    gap_m = max(distance_m - shape["radius_m"], 0.0)
    if shape["corner_count"] and gap_m <= reach_m:
        start = int64(shape["corner_start"])
        gap_m = _area_gap_m(part.corners[start : start + shape["corner_count"]], east_m, north_m)
    return gap_m, distance_m


@lean_kernel
def _keep(found: Array, count: int, row: int, gap_m: float, distance_m: float) -> int:
    at = count
    while at and (gap_m, distance_m) < (found[at - 1]["gap_m"], found[at - 1]["distance_m"]):
        if at < len(found):
            found[at] = found[at - 1]
        at -= 1
    if at < len(found):
        found[at]["index"], found[at]["gap_m"], found[at]["distance_m"] = row, gap_m, distance_m
    return min(count + 1, len(found))


@lean_kernel
def find_near(
    part: Places, owner_key: int, is_private: bool, lat: float, lon: float, reach_m: float, found: Array
) -> int:
    """Fill `found` with the owner's private or open places whose edge is within reach, nearest first.

    Returns how many there are, up to its length.
    """
    shapes, count = part.shapes, 0
    start = (
        0 if len(shapes) == 0 or shapes[0]["owner_key"] >= owner_key else first_from(shapes, owner_key, 0, 0)
    )
    while start < len(shapes) and shapes[start]["owner_key"] == owner_key:
        grid = shapes[start]["cell"] >> 2 * _INDEX_BITS
        bits = _FINEST_BITS + 2 * grid
        north = (reach_m + _FINEST_RADIUS_M * (1 << 2 * grid)) / _METRES_PER_UNIT
        squeeze = max(cos(radians(abs(lat) + north / UNITS_PER_DEGREE)), 0.0)  # the least within reach
        east = north / max(squeeze, north / (_HALF_TURN - 1))
        y, x = lat * UNITS_PER_DEGREE + _HALF_TURN, lon * UNITS_PER_DEGREE + _HALF_TURN
        for grid_row in range(int(y - north) >> bits, (int(y + north) >> bits) + 1):
            first_cell = (grid << _INDEX_BITS | grid_row) << _INDEX_BITS
            for turn in range(-1, 2):  # the reach may cross the antimeridian
                turned_x = x + 2 * turn * _HALF_TURN
                west, end = turned_x - east, turned_x + east
                if end < 0 or west > 2 * _HALF_TURN:
                    continue
                last_cell = first_cell | int(min(end, 2.0 * _HALF_TURN)) >> bits
                row = first_from(shapes, owner_key, first_cell | int(max(west, 0.0)) >> bits, start)
                while row < len(shapes) and shapes[row]["cell"] <= last_cell:
                    if shapes[row]["owner_key"] != owner_key:
                        break
                    place, limit = (
                        part.places[uint64(row)],
                        (shapes[row]["radius_m"] + reach_m) / _METRES_PER_UNIT,
                    )
                    up, across = (
                        place["lat_units"] + _HALF_TURN - y,
                        place["lon_units"] + _HALF_TURN - turned_x,
                    )
                    may_be_near = up * up + (squeeze * across) ** 2 <= (limit + 1) ** 2
                    if may_be_near & (shapes[row]["is_private"] == is_private):
                        gap_m, distance_m = _measure(part, row, lat, lon, reach_m)
                        if gap_m <= reach_m:
                            count = _keep(found, count, row, gap_m, distance_m)
                            reach_m = found[count - 1]["gap_m"] if count == len(found) else reach_m
                    row += 1
        if shapes[-1]["owner_key"] == owner_key and shapes[-1]["cell"] >> 2 * _INDEX_BITS == grid:
            break
        start = first_from(shapes, owner_key, grid + 1 << 2 * _INDEX_BITS, start)
    return count
