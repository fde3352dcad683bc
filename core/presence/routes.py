"""A user's routes: waypoints that say where the trips through them ended, and how long after.

The table has a fixed size. A route that is taken again strengthens its waypoints, and a new one takes the
rows that were used least and longest ago.
"""

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.core.presence.trip import Progress, Spot, spacing_m, spot_of, towards_point

LONGEST_TRIP_S = 3 * HOUR_S
_MOST_TRIPS, _AVERAGED_TRIPS = 50, 6
_SAME_WAYPOINT_SPACINGS = 0.8
_HALF_WORTH_AGE_S, _HALF_WEIGHT_AGE_S = 7 * DAY_S, 60 * DAY_S
_LEAST_REACH_M, _REACH_SHARE, _MOST_REACHES = 200.0, 0.06, 4.0
_HUNDREDTHS = 100


@lean_kernel
def learn_route(routes: Array, trip: Row, place: int, arrival_s: int) -> None:
    points, path_m = trip["points"], 0.0
    for index in range(1, trip["count"]):
        here, time_s = spot_of(points[index]), int64(points[index]["time_s"])
        south_m, west_m, step_m = towards_point(here, points[index - 1])
        north, east = -south_m / max(step_m, 1.0), -west_m / max(step_m, 1.0)
        path_m += step_m
        if time_s >= arrival_s:
            break
        row = routes[_row_for(routes, here, north, east, place, time_s, spacing_m(path_m))]
        row["trips"] = min(row["trips"] + 1, _MOST_TRIPS)
        share = 1 / min(row["trips"], _AVERAGED_TRIPS)
        is_across = abs(here.lon - row["lon"]) > 180
        row["lat"] += share * (here.lat - row["lat"])
        row["lon"] = here.lon if is_across else row["lon"] + share * (here.lon - row["lon"])
        row["left_s"] = round((arrival_s - time_s) ** share * max(row["left_s"], 1) ** (1 - share))
        row["place"], row["time_s"] = place, time_s
        row["north"], row["east"] = round(_HUNDREDTHS * north), round(_HUNDREDTHS * east)


@lean_kernel
def _row_for(
    routes: Array, here: Spot, north: float, east: float, place: int, time_s: int, spacing: float
) -> int:
    """The waypoint of this route that is nearest or, with none near, the least valued one, emptied."""
    nearest, nearest_m = -1, _SAME_WAYPOINT_SPACINGS * spacing
    cheapest, least_worth = 0, 2.0 * _MOST_TRIPS
    for index in range(len(routes)):
        row = routes[index]
        if row["trips"] and row["place"] == place and north * row["north"] + east * row["east"] > 0:
            away_m = towards_point(here, row)[2]
            if away_m < nearest_m:
                nearest, nearest_m = index, away_m
        worth = row["trips"] / (1 + abs(time_s - row["time_s"]) / _HALF_WORTH_AGE_S)
        if worth < least_worth:
            cheapest, least_worth = index, worth
    if nearest < 0:
        _free(routes[cheapest])
    return cheapest if nearest < 0 else nearest


@lean_kernel
def _free(row: Row) -> None:
    row["lat"] = row["lon"] = row["time_s"] = row["place"] = row["left_s"] = 0
    row["trips"] = row["north"] = row["east"] = 0


@lean_kernel
def forget_routes_before(routes: Array, oldest_s: int) -> None:
    """No waypoint outlives the visits of its time."""
    for row in routes:
        if row["time_s"] < oldest_s:
            _free(row)


@lean_kernel
def support(row: Row, progress: Progress) -> float:
    """How many trips through this waypoint are like the one under way, by position and direction."""
    reaches = towards_point(progress.here, row)[2] / max(_LEAST_REACH_M, _REACH_SHARE * progress.gone_m)
    if row["trips"] == 0 or reaches > _MOST_REACHES:
        return 0.0
    along = (1 + (progress.north * row["north"] + progress.east * row["east"]) / _HUNDREDTHS) / 2
    age = abs(progress.time_s - row["time_s"]) / _HALF_WEIGHT_AGE_S
    return float(row["trips"] * (along / (1 + reaches * reaches)) ** 2 / (1 + age))
