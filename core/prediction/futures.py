"""What drawn paths add up to: the places that are reached within some time, and the visits of a day."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict, replace

from wayfold.core.habits.places import place_fields
from wayfold.core.habits.roles import home_and_work
from wayfold.core.jit.kernels import Array
from wayfold.core.jit.keys import ABSENT, NO_KEY
from wayfold.core.layout.rows import degrees
from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.core.model import Model
from wayfold.core.places.editing import keys_of
from wayfold.core.places.lookup import find_listed
from wayfold.core.places.privacy import are_private
from wayfold.core.prediction.paths import DRAWN, PATHS, draw_paths
from wayfold.core.state.record import StoredUser
from wayfold.schemas.day import Day, DayVisit
from wayfold.schemas.outputs import LikelyPlace, Role
from wayfold.schemas.times import format_time, parse_instant

_LEAST_CHANCE = 0.2  # of a visit that a day lists
_SAME_VISIT_S = HOUR_S
_TRIP_SPREAD = 0.3  # of the logarithm of a trip's remaining time
_EPOCH = date(1970, 1, 1)


class Outset(NamedTuple):
    """A user who has a visit, and has made no other by `as_of_s`. `heading` is where a trip may end."""

    user_id: str
    user: StoredUser
    model: Model
    as_of_s: int
    now_s: int
    heading: Sequence[LikelyPlace] = ()


def reached_within(outset: Outset, within_s: int, usual: Sequence[LikelyPlace]) -> list[LikelyPlace]:
    """Each place's chance of being reached by then, and its time if it is. `usual` ones follow with none."""
    places = []
    for place, drawn in _by_place(outset, _drawn(outset, outset.now_s + within_s)):
        times_s = drawn["time_s"][np.unique(drawn["path"], return_index=True)[1]]
        time = format_time(int(np.median(times_s)))
        places.append(replace(place, probability=_chance(len(times_s)), expected_time=time))
    reached = {place.place_id for place in places}
    places += [replace(place, probability=0.0) for place in usual if place.place_id not in reached]
    return sorted(places, key=lambda place: -place.probability)


def day_of(outset: Outset, day: date, offset_min: int) -> Day:
    """`offset_min` is that of the user's clock on the day. Habits keep to the clock when it changes."""
    visits, start_s = outset.user.visits, (day - _EPOCH).days * DAY_S
    latest_offset_s = 60 * int(visits[-1]["offset_min"])
    local_s = visits["arrival_s"].astype(np.int64) + 60 * visits["offset_min"].astype(np.int64)
    made = _own(outset.user, np.flatnonzero(local_s // DAY_S == start_s // DAY_S))
    listed = [
        _day_visit(place, 1.0, np.array([time_s]), has_happened=True)
        for place, rows in _by_place(outset, made)
        for time_s in rows["time_s"]
    ]
    drawn = _drawn(outset, start_s + DAY_S - latest_offset_s - 1)
    drawn = drawn[drawn["time_s"] + latest_offset_s >= start_s]
    drawn["time_s"] = np.maximum(drawn["time_s"] + latest_offset_s - 60 * offset_min, outset.now_s)
    for place, rows in _by_place(outset, drawn):
        listed += [_day_visit(place, _chance(len(times_s)), times_s) for times_s in _visits_among(rows)]
    listed.sort(key=lambda visit: visit.expected_time or "")
    return Day(outset.user_id, outset.model.version, day.isoformat(), offset_min, listed)


def date_at(time_s: int, offset_min: int) -> date:
    return _EPOCH + timedelta((time_s + 60 * offset_min) // DAY_S)


def _chance(paths: int) -> float:
    """Short of 1, since no number of paths shows that a visit is certain."""
    return round(paths / (PATHS + 1), 3)


def _day_visit(place: LikelyPlace, chance: float, times_s: Array, has_happened: bool = False) -> DayVisit:
    early, time, late = (format_time(int(each)) for each in np.quantile(times_s, (0.1, 0.5, 0.9)))
    fields = asdict(replace(place, probability=chance, expected_time=time))
    return DayVisit(**fields, expected_between=(early, late), has_happened=has_happened)


def _visits_among(drawn: Array) -> Iterator[Array]:
    """The times of each likely visit to one place: every path's nearest to the busiest hour, and so on."""
    while len(np.unique(drawn["path"])) >= _LEAST_CHANCE * PATHS:
        times_s = np.sort(drawn["time_s"])
        near = np.searchsorted(times_s, times_s + _SAME_VISIT_S) - np.arange(len(times_s))
        order = np.argsort(abs(drawn["time_s"] - times_s[near.argmax() + near.max() // 2]), kind="stable")
        nearest = order[np.unique(drawn["path"][order], return_index=True)[1]]
        yield drawn["time_s"][nearest]
        drawn = np.delete(drawn, nearest)


def _own(user: StoredUser, indexes: Array) -> Array:
    """Retained visits, as if they had been drawn."""
    rows, visits = np.zeros(len(indexes), DRAWN), user.visits[indexes]
    rows["own"], rows["intent"], rows["time_s"] = visits["place"], visits["intent"], visits["arrival_s"]
    rows["key"] = user.places["key"][visits["place"]]
    return rows


def _drawn(outset: Outset, until_s: int) -> Array:
    """On a trip, its likely ends begin their share of the paths."""
    user, firsts, random = outset.user, [np.zeros(0, DRAWN)], np.random.default_rng(0)
    visited = user.places["key"][user.visits["place"]]
    for place, key in zip(outset.heading, keys_of([each.place_id for each in outset.heading]), strict=True):
        rows = _own(user, np.flatnonzero(visited == key)[-1:].repeat(int(place.probability * PATHS)))
        left_s = max(parse_instant(place.expected_time or 0) - outset.as_of_s, 1)
        rows["time_s"] = outset.as_of_s + left_s * random.lognormal(0, _TRIP_SPREAD, len(rows))
        firsts.append(rows)
    drawn = draw_paths(user, outset.model.served, outset.as_of_s, until_s, np.concatenate(firsts))
    to_come: Array = drawn[drawn["time_s"] >= outset.now_s]
    return to_come


def _by_place(outset: Outset, drawn: Array) -> Iterator[tuple[LikelyPlace, Array]]:
    """Each place that is not private for the user, with its rows."""
    user, model = outset.user, outset.model.served
    roles: dict[int, Role] = dict(zip(home_and_work(user.visits, user.places), ("home", "work"), strict=True))
    intents, user_key = dict(enumerate(outset.model.intents.names)), int(keys_of([outset.user_id])[0])
    drawn = drawn[np.argsort(drawn["key"], kind="stable")]
    for rows in np.split(drawn, np.unique(drawn["key"], return_index=True)[1])[1:]:
        own, key = int(rows["own"][0]), int(rows["key"][0])
        if own != ABSENT:
            place, text = user.places[own], user.text
        elif (listed := find_listed(model.catalogue.shared, NO_KEY, key)) != ABSENT:
            place, text = model.catalogue.shared.places[listed], model.catalogue.shared.text
        else:
            place, text = model.population.places[rows["public"][0]], model.population.text
        lat, lon = (degrees(int(place[axis])) for axis in ("lat_units", "lon_units"))
        if own == ABSENT and are_private(
            model.catalogue.personal, user_key, key, np.array(lat), np.array(lon), 0
        ):
            continue
        yield (
            LikelyPlace(
                **place_fields(place, text),
                probability=0,
                intent=intents.get(int(np.bincount(rows["intent"]).argmax())),
                role=None if own == ABSENT else roles.get(own),
            ),
            rows,
        )
