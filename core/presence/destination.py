"""Where a trip will end, and when.

Each of the user's recent places gets a score, as does "somewhere else", and the scores' softmax is their
probabilities. A score adds what was known at the departure to what the way has shown since.
"""

from math import exp, log
from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, Row, int64, kernel, lean_kernel
from wayfold.core.layout.presence import PLACE_TAG, TRIP_PRIORS
from wayfold.core.layout.rows import NO_COORDINATE, degrees, local_s
from wayfold.core.localtime import DAY_S, HOUR_S, SATURDAY
from wayfold.core.prediction.recent import split_time
from wayfold.core.presence.routes import LONGEST_TRIP_S, support
from wayfold.core.presence.trip import Progress, spot, spot_of, towards, towards_point

USUAL_TRIP_S = 900
_RECENT_VISITS, _AVERAGED_TRIPS = 256, 8
_MOST_PLACES = 2**16

# Rounded from a conditional logit on the first four fifths of the trips of GeoLife's even users.
_RANKED, _AT_THIS_HOUR, _LONG_STAYS = 0.42, 0.72, 0.24
_DETOUR, _HEADING, _DISTANCE, _PASSING, _ROUTE, _ROUTE_AT_THIS_HOUR = -2.7, 0.7, -0.9, -1.0, 0.6, 0.8
_ELSE, _ELSE_PATH, _ELSE_UNRANKED = -0.5, -0.23, 0.35
_ORIGIN = -1.5  # it is the nearest place at first, but few trips turn back
_RANKER_SURE = 1.5  # those trips are irregular; where the ranker is sure, it knows a habit

_LIKE_HOUR_S, _HALF_WEIGHT_AGE_S, _USUAL_STAY_S = 2 * HOUR_S, 7 * DAY_S, 1800
_OTHER_WEEKDAY_WEIGHT, _OTHER_KIND_OF_DAY_WEIGHT = 0.7, 0.3
# With no precedent the time left is this factor times these powers of the distance and of the speed so far.
_GUESS_FACTOR, _GUESS_DISTANCE_POWER, _GUESS_SPEED_POWER = 5.8, 0.64, -0.23
_GUESS_WEIGHT, _SAME_TRIP_WEIGHT = 0.1, 0.15

_CANDIDATE = np.dtype(
    [("place", "<i8"), ("tag", "<i8"), ("arrival_s", "<i8")]
    + [(name, "<f8") for name in ("probability", "visits", "at_this_hour", "log_stays", "away_m")]
    + [(name, "<f8") for name in ("route", "route_at_this_hour", "log_left", "same_trips", "log_same_trips")]
)
_BLANK = np.zeros(1, _CANDIDATE)


class Destinations(NamedTuple):
    """Scratch space. A row of `candidates` has a `place`, its `probability` and its `arrival_s`."""

    candidates: Array
    rows: Array  # of each place among the candidates; an entry counts only if its row points back


@kernel
def new_destinations() -> Destinations:
    return Destinations(np.empty(_RECENT_VISITS, _CANDIDATE), np.empty(_MOST_PLACES, np.uint8))


@lean_kernel
def rank_destinations(
    visits: Array, places: Array, routes: Array, trip: Row, progress: Progress, top: int, work: Destinations
) -> int:
    """Put the likeliest ends of the trip that follows `visits` first in `work.candidates`, and count them."""
    candidates = work.candidates[: _gather(visits, places, trip, work)]
    _follow_routes(candidates, places, routes, progress)
    total = _score(candidates, places, places[visits[len(visits) - 1]["place"]]["key"], trip, progress)
    count = min(top, len(candidates))
    for position in range(count):
        best = position
        for other in range(position + 1, len(candidates)):
            if candidates[other]["probability"] > candidates[best]["probability"]:
                best = other
        place, chance = candidates[best]["place"], candidates[best]["probability"] / total
        arrival_s = progress.time_s + _time_left_s(candidates[best], progress)
        candidates[best] = candidates[position]
        chosen = candidates[position]
        chosen["place"], chosen["probability"], chosen["arrival_s"] = place, chance, arrival_s
        chosen["tag"] = places[place]["key"] & PLACE_TAG
    return count


@lean_kernel
def usual_trip_s(visits: Array, place: int) -> int:
    """From the place of the last visit to this one: a geometric mean of the latest such trips, or 0."""
    last, trips, log_total = len(visits) - 1, 0, 0.0
    for index in range(last, max(last - _RECENT_VISITS, 0), -1):
        trip_s = _trip_s(visits, index)
        if trip_s and visits[index]["place"] == place and trips < _AVERAGED_TRIPS:
            trips, log_total = trips + 1, log_total + log(trip_s)
    return int(exp(log_total / trips)) if trips else 0


@lean_kernel
def _trip_s(visits: Array, index: int) -> int:
    """How long the trip to this visit took if it began where the last visit is; else 0."""
    before = visits[max(index - 1, 0)]
    trip_s = int64(visits[index]["arrival_s"]) - int64(before["departure_s"])
    return (
        trip_s if before["place"] == visits[len(visits) - 1]["place"] and 0 < trip_s <= LONGEST_TRIP_S else 0
    )


@lean_kernel
def _like_hour(time_s: int, other_s: int) -> float:
    return 1 / (1 + (((time_s - other_s + DAY_S // 2) % DAY_S - DAY_S // 2) / _LIKE_HOUR_S) ** 2)


@lean_kernel
def _gather(visits: Array, places: Array, trip: Row, work: Destinations) -> int:
    last, count = len(visits) - 1, 0
    due_s = int64(trip["points"][0]["time_s"]) + 60 * int64(visits[last]["offset_min"]) + USUAL_TRIP_S
    today = split_time(due_s)[2]
    for index in range(last, max(last - _RECENT_VISITS, -1), -1):
        visit = visits[index]
        place = int64(visit["place"])
        if places[place]["lat_units"] == NO_COORDINATE:
            continue
        row = int64(work.rows[place])
        if row >= count or work.candidates[row]["place"] != place:
            work.rows[place], work.candidates[count] = count, _BLANK[0]
            row, count = count, count + 1
            work.candidates[row]["place"], work.candidates[row]["tag"] = (
                place,
                places[place]["key"] & PLACE_TAG,
            )
        candidate, then_s = work.candidates[row], local_s(visit)
        weight = _like_hour(then_s, due_s) / (1 + abs(due_s - then_s) / _HALF_WEIGHT_AGE_S)
        weekday = split_time(then_s)[2]
        if weekday != today:
            is_alike = (weekday >= SATURDAY) == (today >= SATURDAY)
            weight *= _OTHER_WEEKDAY_WEIGHT if is_alike else _OTHER_KIND_OF_DAY_WEIGHT
        candidate["visits"] += 1
        candidate["at_this_hour"] += weight
        stay_s = int64(visit["departure_s"]) - int64(visit["arrival_s"])
        if stay_s > 0:
            candidate["log_stays"] += log((stay_s + 60) / _USUAL_STAY_S)
        trip_s = _trip_s(visits, index)
        if trip_s:
            candidate["same_trips"] += weight
            candidate["log_same_trips"] += weight * log(trip_s)
    return count


@lean_kernel
def _follow_routes(candidates: Array, places: Array, routes: Array, progress: Progress) -> None:
    for waypoint in routes:
        weight = support(waypoint, progress)
        for candidate in candidates[: len(candidates) if weight > 0 else 0]:
            if candidate["tag"] == waypoint["place"]:
                place = places[candidate["place"]]
                end = spot(degrees(place["lat_units"]), degrees(place["lon_units"]))
                from_here_m = towards(end, progress.here.lat, progress.here.lon)[2]
                stretch = (from_here_m + 100) / (towards_point(end, waypoint)[2] + 100)
                candidate["route"] += weight
                candidate["route_at_this_hour"] += weight * _like_hour(waypoint["time_s"], progress.time_s)
                candidate["log_left"] += weight * log(max(waypoint["left_s"], 1) * stretch)


@lean_kernel
def _score(candidates: Array, places: Array, origin_key: int, trip: Row, progress: Progress) -> float:
    """Give each its odds, and return their sum with those of somewhere else.

    The small constants keep the logarithms and the shares tame when there is little to go on.
    """
    origin, routes, routes_at_this_hour = spot_of(trip["points"][0]), 0.3, 0.2
    for candidate in candidates:
        routes += candidate["route"]
        routes_at_this_hour += candidate["route_at_this_hour"]
    total, unranked = 0.0, 1.0
    for candidate in candidates:
        place = places[candidate["place"]]
        lat, lon = degrees(place["lat_units"]), degrees(place["lon_units"])
        north_m, east_m, away_m = towards(progress.here, lat, lon)
        detour_m = progress.gone_m + away_m - towards(origin, lat, lon)[2]
        ranked = 0.0
        for index in range(TRIP_PRIORS):
            ranked += trip["prior_chances"][index] * (trip["prior_places"][index] == candidate["tag"])
        odds = exp(
            _RANKED * log(ranked + 0.01)
            + _RANKER_SURE * ranked**2
            + _AT_THIS_HOUR * log(candidate["at_this_hour"] + 0.05)
            + _LONG_STAYS * candidate["log_stays"] / (candidate["visits"] + 1)
            + _DETOUR * min(max(detour_m / (2 * progress.gone_m + 200), 0.0), 1.0)
            + _HEADING * (north_m * progress.north + east_m * progress.east) / (away_m + 150)
            + _DISTANCE * log(away_m / 1000 + 0.6)
            + _PASSING / (1 + (away_m / 150) ** 2)
            + _ORIGIN * (place["key"] == origin_key)
            + _ROUTE * candidate["route"] / routes * log(1 + candidate["route"])
            + _ROUTE_AT_THIS_HOUR * candidate["route_at_this_hour"] / routes_at_this_hour
        )
        candidate["probability"], candidate["away_m"] = odds, away_m
        total, unranked = total + odds, unranked - ranked
    elsewhere = _ELSE_PATH * log(progress.path_m / 1000 + 0.2) + _ELSE_UNRANKED * log(max(unranked, 0.01))
    return total + exp(_ELSE + elsewhere)


@lean_kernel
def _time_left_s(candidate: Row, progress: Progress) -> int:
    """A geometric mean of what the waypoints say, the same trip's usual time, and a guess from the speed."""
    away_m = candidate["away_m"] + 50
    speed_m_s = (progress.path_m + 200) / (progress.elapsed_s + 150)
    guess = log(_GUESS_FACTOR) + _GUESS_DISTANCE_POWER * log(away_m) + _GUESS_SPEED_POWER * log(speed_m_s)
    guess = max(guess, log(away_m / (3 * speed_m_s + 25)))  # the power law is for towns
    share_left = away_m / (away_m + progress.gone_m)
    same_trips = candidate["log_same_trips"] + candidate["same_trips"] * log(share_left)
    same_weight = _SAME_TRIP_WEIGHT + 1 / (1 + 10 * candidate["route"])
    total = candidate["log_left"] + same_weight * same_trips + _GUESS_WEIGHT * guess
    return int(exp(total / (candidate["route"] + same_weight * candidate["same_trips"] + _GUESS_WEIGHT)))
