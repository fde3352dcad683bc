"""The trip under way, as a few points that lie further apart the longer it gets."""

from math import cos, radians, sqrt
from typing import NamedTuple

from wayfold.core.geo import EARTH_RADIUS_M
from wayfold.core.jit.kernels import Row, int64, lean_kernel
from wayfold.core.layout.presence import TRIP_POINTS

_METRES_PER_DEGREE = radians(EARTH_RADIUS_M)
_LEAST_SPACING_M, _SPACING_SHARE = 300.0, 0.1
_STEADY_HEADING_M = 50.0  # a shorter move shows little of a direction


class Spot(NamedTuple):
    """A position, with the scale of a flat map around it."""

    lat: float
    lon: float
    metres_per_degree_east: float


_NOWHERE = Spot(0.0, 0.0, 0.0)


class Progress(NamedTuple):
    """How far a trip has come. `north` and `east` are its direction, shorter the less that is known."""

    here: Spot
    time_s: int
    elapsed_s: int
    path_m: float
    gone_m: float  # from the origin, in a straight line
    north: float
    east: float


@lean_kernel
def spot(lat: float, lon: float) -> Spot:
    return Spot(lat + 0.0, lon + 0.0, _METRES_PER_DEGREE * cos(radians(lat)))


@lean_kernel
def spot_of(point: Row) -> Spot:
    return spot(point["lat"] + 0.0, point["lon"] + 0.0)


@lean_kernel
def towards(here: Spot, lat: float, lon: float) -> tuple[float, float, float]:
    """Metres north, metres east, and the distance."""
    degrees_east = lon - here.lon
    if abs(degrees_east) > 180:
        degrees_east -= 360 if degrees_east > 0 else -360
    north_m, east_m = (lat - here.lat) * _METRES_PER_DEGREE, degrees_east * here.metres_per_degree_east
    return north_m, east_m, sqrt(north_m * north_m + east_m * east_m)


@lean_kernel
def towards_point(here: Spot, point: Row) -> tuple[float, float, float]:
    return towards(here, point["lat"] + 0.0, point["lon"] + 0.0)


@lean_kernel
def spacing_m(path_m: float) -> float:
    return max(_LEAST_SPACING_M, _SPACING_SHARE * path_m)


@lean_kernel
def mark(point: Row, here: Spot, time_s: int, destination: int) -> None:
    point["lat"], point["lon"], point["time_s"], point["destination"] = (
        here.lat,
        here.lon,
        time_s,
        destination,
    )


@lean_kernel
def end_trip(trip: Row) -> None:
    """Leave no position behind."""
    for point in trip["points"]:
        mark(point, _NOWHERE, 0, 0)
    mark(trip["judged"], _NOWHERE, 0, 0)
    trip["count"] = trip["path_m"] = trip["told_s"] = trip["told_place"] = trip["prior_chances"][0] = 0


@lean_kernel
def begin_trip(trip: Row, origin: Spot, departure_s: int) -> None:
    end_trip(trip)
    trip["count"] = 1
    mark(trip["points"][0], origin, departure_s, 0)
    mark(trip["judged"], origin, departure_s, 0)


@lean_kernel
def extend_trip(trip: Row, here: Spot, time_s: int) -> None:
    points, count = trip["points"], int64(trip["count"])
    _, _, step_m = towards_point(here, points[count - 1])
    if step_m < spacing_m(trip["path_m"] + 0.0):
        return
    if count == TRIP_POINTS:
        count //= 2
        for index in range(1, count):
            points[index] = points[2 * index + 1]
    mark(points[count], here, time_s, int64(trip["told_place"]))
    trip["count"] = count + 1
    trip["path_m"] += step_m


@lean_kernel
def progress_of(trip: Row, here: Spot, time_s: int) -> Progress:
    points, last = trip["points"], int64(trip["count"]) - 1
    south_m, west_m, back_m = towards_point(here, points[max(last - 1, 0)])
    return Progress(
        here,
        time_s,
        max(time_s - int64(points[0]["time_s"]), 0),
        trip["path_m"] + towards_point(here, points[last])[2],
        towards_point(here, points[0])[2],
        -south_m / (back_m + _STEADY_HEADING_M),
        -west_m / (back_m + _STEADY_HEADING_M),
    )


@lean_kernel
def destination_halfway(trip: Row, arrival_s: int) -> int:
    """The place that subscribers had been told of at the middle of the trip, or else were told of first."""
    points = trip["points"]
    middle_s = (int64(points[0]["time_s"]) + arrival_s) // 2
    for index in range(1, trip["count"]):
        if points[index]["time_s"] > middle_s and points[index]["destination"]:
            return int64(points[index]["destination"])
    return int64(trip["told_place"])
