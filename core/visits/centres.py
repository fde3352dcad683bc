"""The centre of a learned place, which improves with its visits."""

from wayfold.core.geo import distance_m
from wayfold.core.jit.kernels import Array, Row, lean_kernel
from wayfold.core.layout.rows import LEARNED, UNITS_PER_DEGREE, degrees
from wayfold.core.visits.points import coordinates_of, to_point
from wayfold.schemas.stay_rules import StayRules

_MEMORY_VISITS = 32  # a centre rests on about this many visits


@lean_kernel
def improve_centre(places: Array, visits: Array, index: int, stay: Row, rules: StayRules) -> None:
    """Move a learned place towards the centre of a stay there, by that stay's share of its visits."""
    place, count = places[index], 0
    lat, lon = degrees(place["lat_units"]), degrees(place["lon_units"])
    is_close = distance_m(lat, lon, stay["centre_lat"], stay["centre_lon"]) <= rules.place_radius_m
    if place["origin"] != LEARNED or not is_close:
        return
    for position in range(len(visits) - 1, -1, -1):
        count += visits[position]["place"] == index
        if count == _MEMORY_VISITS:
            break
    old, new = to_point(lat, lon), to_point(stay["centre_lat"], stay["centre_lon"])
    x, y = old[0] + (new[0] - old[0]) / count, old[1] + (new[1] - old[1]) / count
    lat, lon = coordinates_of((x, y, old[2] + (new[2] - old[2]) / count))
    place["lat_units"], place["lon_units"] = round(lat * UNITS_PER_DEGREE), round(lon * UNITS_PER_DEGREE)
