"""Which place a stay is at: one of the catalogue's, one that was learned of the user, or a new one.

Each place within reach gets a weight: how well the stay's centre fits it, times how used the user is to going
there at that hour. A place of the user's own always has some weight, so an unlikely entry never wins.
"""

from math import exp, sqrt

import numpy as np

from wayfold.core.geo import distance_m
from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.jit.keys import ABSENT, NO_KEY
from wayfold.core.jit.separate import separate
from wayfold.core.layout.rows import GIVEN_HOME, GIVEN_WORK, degrees, local_s
from wayfold.core.localtime import DAY_S, DAY_STARTS_S, HOUR_S
from wayfold.core.places.catalogue import Catalogue, Places
from wayfold.core.places.lookup import find_near
from wayfold.core.places.privacy import is_private, stay_margin_m
from wayfold.schemas.places import DEFAULT_RADIUS_M

# Where a stay is. With `OWN` comes a row of the user's places, or `ABSENT` for a new one.
HIDDEN, OWN, SHARED, PERSONAL = range(4)

NEAR_PLACES = 8
SETTLED_ERROR_M = 10.0  # of a learned place's centre
_OWN_WEIGHT = 0.04
_PERSONAL_WEIGHT = 4.0
_SLEPT_WEIGHT = 2.0
_TOLD_WEIGHT = 2.0  # of the place that the stay was given on arrival, so that it moves only for good cause
_REACH_ERRORS = 3.0
_RECENT_VISITS = 256
_SAME_HOUR_S = 2 * HOUR_S
_OTHER_HOUR_SHARE = 0.15
_CHECK_IN_S = 1800
_CHECK_IN_VISITS = 400.0
_SLEEP_S = 5 * HOUR_S

STAY = np.dtype(
    [
        ("user_key", "<i8"),
        ("arrival_s", "<i8"),
        ("departure_s", "<i8"),  # 0 while it is open
        ("offset_min", "<i8"),
        ("observed_s", "<i8"),
        ("lat", "<f8"),
        ("lon", "<f8"),
        ("error_m", "<f8"),  # of that centre
    ]
)


@lean_kernel
def is_night(visit: Row) -> bool:
    """Whether a stay, or a visit, was a night's sleep."""
    dwell_s = int64(visit["departure_s"]) - int64(visit["arrival_s"])
    return dwell_s >= _SLEEP_S and (local_s(visit) - DAY_STARTS_S) % DAY_S + dwell_s >= DAY_S


@lean_kernel
def _fit(part: Places, near: Row, error_m: float) -> float:
    """1 at the point of a small place, and less towards the edge, beyond it, and in a large one."""
    radius_m = max(part.shapes[near["index"]]["radius_m"], DEFAULT_RADIUS_M)
    misses = near["gap_m"] ** 2 / error_m**2 + near["distance_m"] ** 2 / (error_m**2 + radius_m**2)
    return float(exp(-misses / 2) * (DEFAULT_RADIUS_M / radius_m) ** 0.2)


@lean_kernel
def _past(visits: Array, places: Array, key: int, stay: Row) -> tuple[float, int, int, int]:
    """How much likelier its past makes the place, its other visits and nights, and any role it was given."""
    count, visited, nights, role, is_told = 0.0, 0, 0, 0, False
    for visit in visits[-_RECENT_VISITS:]:
        place = places[visit["place"]]
        if place["key"] != key:
            continue
        if visit["is_stay"] and visit["arrival_s"] == stay["arrival_s"]:
            is_told = True
            continue
        apart_s = (local_s(visit) - local_s(stay) + _SAME_HOUR_S) % DAY_S
        count += 1.0 if apart_s <= 2 * _SAME_HOUR_S else _OTHER_HOUR_SHARE
        if not visit["is_stay"] and abs(int64(visit["arrival_s"]) - stay["arrival_s"]) <= _CHECK_IN_S:
            count += _CHECK_IN_VISITS
        visited += 1
        nights += is_night(visit)
        role = int64(place["given_role"])
    return sqrt(1 + 2 * count) * (_TOLD_WEIGHT if is_told else 1.0), visited, nights, role


@lean_kernel
def entry_at(part: Places, owner_key: int, place: Row, has_nights: bool, found: Array) -> int:
    """The entry that a learned place most likely is, or `ABSENT`. Nobody lives in a shop."""
    lat, lon = degrees(place["lat_units"]), degrees(place["lon_units"])
    is_lived_in = place["given_role"] == GIVEN_HOME or (has_nights and place["given_role"] != GIVEN_WORK)
    best, most = ABSENT, _OWN_WEIGHT
    for near in found[: find_near(part, owner_key, False, lat, lon, _REACH_ERRORS * SETTLED_ERROR_M, found)]:
        may_be = not is_lived_in or owner_key != NO_KEY or part.shapes[near["index"]]["has_beds"]
        weight = _fit(part, near, SETTLED_ERROR_M)
        if may_be and weight > most:
            best, most = near["index"], weight
    return best


@lean_kernel
def _likeliest(
    part: Places, owner_key: int, visits: Array, places: Array, stay: Row, found: Array
) -> tuple[int, float]:
    best, most = ABSENT, 0.0
    reach_m = _REACH_ERRORS * stay["error_m"]
    for near in found[: find_near(part, owner_key, False, stay["lat"], stay["lon"], reach_m, found)]:
        familiarity, _, _, role = _past(visits, places, part.places[near["index"]]["key"], stay)
        has_beds = (
            owner_key != NO_KEY or role in (GIVEN_HOME, GIVEN_WORK) or part.shapes[near["index"]]["has_beds"]
        )
        weight = familiarity * _fit(part, near, stay["error_m"])
        if weight > most and (has_beds or not is_night(stay)):
            best, most = near["index"], weight
    return best, most


@lean_kernel
def _own_weight(
    catalogue: Catalogue, visits: Array, places: Array, own: int, stay: Row, found: Array
) -> float:
    """A learned place that is an entry in all but name does not compete with it."""
    if own == ABSENT:
        return _OWN_WEIGHT
    place = places[own]
    familiarity, visited, nights, _ = _past(visits, places, place["key"], stay)
    if visited == 0 or entry_at(catalogue.shared, NO_KEY, place, nights > 0, found) != ABSENT:
        return _OWN_WEIGHT
    away_m = distance_m(stay["lat"], stay["lon"], degrees(place["lat_units"]), degrees(place["lon_units"]))
    fit = exp(-(away_m**2) / (2 * (stay["error_m"] ** 2 + SETTLED_ERROR_M**2)))
    return float(max(_OWN_WEIGHT, fit * familiarity * (_SLEPT_WEIGHT if nights else 1.0)))


@separate
@lean_kernel
def place_of_stay(
    catalogue: Catalogue, visits: Array, places: Array, own: int, stay: Row, found: Array
) -> tuple[int, int]:
    """Where the stay is, and the row there. `own` is the learned place that it is nearest to, if any."""
    user_key, lat, lon = stay["user_key"], stay["lat"], stay["lon"]
    where, row = OWN, own
    shared, weight = _likeliest(catalogue.shared, NO_KEY, visits, places, stay, found)
    personal, personal_weight = _likeliest(catalogue.personal, user_key, visits, places, stay, found)
    if personal_weight > _OWN_WEIGHT and _PERSONAL_WEIGHT * personal_weight >= weight:
        where, row = PERSONAL, personal
    elif weight > _OWN_WEIGHT and weight > _own_weight(catalogue, visits, places, own, stay, found):
        where, row = SHARED, shared

    if len(catalogue.personal.places) == 0:
        return where, row
    key = NO_KEY if where != SHARED else catalogue.shared.places[row]["key"]
    known_key = places[own]["key"] if where == OWN and own != ABSENT else key
    is_known = where == PERSONAL or (known_key != NO_KEY and _past(visits, places, known_key, stay)[1] > 0)
    margin_m = stay_margin_m(is_known, stay["observed_s"])
    if is_private(catalogue.personal, user_key, key, lat, lon, margin_m, found):
        return HIDDEN, ABSENT
    return where, row
