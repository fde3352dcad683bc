"""Which stays get the id of the venue that they were at, beside simply taking the nearest within 50 m."""

from collections import Counter

import numpy as np
from scipy.spatial import KDTree

from benchmarks.places.cities import START_S, engine_with, users_after, venues_of
from wayfold.core.jit.kernels import Array
from wayfold.core.localtime import DAY_S
from wayfold.core.places.lookup import METRES_PER_DEGREE
from wayfold.core.simulation.city import City
from wayfold.core.simulation.population import CENTRE_LAT, CENTRE_LON
from wayfold.stream_app.cli.output import print_table

USERS, DAYS = 240, 28
_CITY_NOISE_M, _NEAR_M = 11, 50
_SCALE = METRES_PER_DEGREE * np.array([1, np.cos(np.radians(CENTRE_LAT))])


def run(seed: int = 7) -> None:
    rows = [
        ("places 400 m apart, 11 m of noise", *_score(seed, False, _CITY_NOISE_M)),
        ("places 50 m apart, 30 m of noise", *_score(seed, True, 30)),
    ]
    columns = [
        "city",
        "stays at venues",
        "right",
        "nearest",
        "stays at home",
        "taken for a venue",
        "nearest",
        "homes lost",
    ]
    print_table(columns, rows, f"Stays of {USERS} simulated people in {DAYS} days")


def _metres(lat: Array, lon: Array) -> Array:
    return np.column_stack([lat - CENTRE_LAT, lon - CENTRE_LON]) * _SCALE


def _score(seed: int, is_crowded: bool, noise_m: float) -> tuple[object, ...]:
    city, random = City(USERS, seed, START_S, gps_share=1), np.random.default_rng(seed)
    people, events = city._people, city.columns(0, START_S + DAYS * DAY_S)
    away_m, truth = KDTree(_metres(people.lat, people.lon)).query(_metres(events.lat, events.lon))
    if is_crowded:  # streets of ten, homes among them
        city = City(USERS, seed, START_S, gps_share=1)
        people = city._people
        street, number = np.divmod(random.permutation(len(people.lat)), 10)
        north_m, east_m = 400 * (street // 5), 900 * (street % 5) + 50 * number
        people.lat, people.lon = CENTRE_LAT + north_m / _SCALE[0], CENTRE_LON + east_m / _SCALE[1]
        events = city.columns(0, START_S + DAYS * DAY_S)
        noise = random.normal(0, np.sqrt(noise_m**2 - _CITY_NOISE_M**2), (len(truth), 2)) / _SCALE
        accuracy_m = np.full(len(truth), noise_m, float)
        events = events._replace(
            lat=events.lat + noise[:, 0], lon=events.lon + noise[:, 1], accuracy_m=accuracy_m
        )
    users = users_after(engine_with(venues_of(city), visits_only=True), events)

    points, user_of = _metres(events.lat, events.lon), np.array(events.user_id)
    venues, counts = KDTree(_metres(people.lat, people.lon)[USERS:]), Counter[str]()
    for user_id, user in users.items():
        rows, at_home = np.flatnonzero(user_of == user_id), Counter[bool]()
        for arrival_s, departure_s, place in user.visits[["arrival_s", "departure_s", "place"]].tolist():
            start, end = events.time_s[rows].searchsorted([arrival_s, (departure_s or 2**32) + 1])
            fixes = rows[start:end][away_m[rows[start:end]] < _NEAR_M]
            if len(fixes) == 0:
                continue
            real = np.bincount(truth[fixes]).argmax()
            gap_m, nearest = venues.query(points[fixes].mean(axis=0))
            if real < USERS:
                at_home[bool(user.places[place]["origin"])] += 1
                counts["home by nearest"] += gap_m <= _NEAR_M
            else:
                counts["venue"] += 1
                counts["right"] += user.place_id(place) == people.place_ids[real]
                counts["nearest"] += gap_m <= _NEAR_M and nearest + USERS == real
        counts.update(
            {"home": at_home.total(), "taken": at_home[True], "lost": at_home[True] > at_home[False]}
        )
    right = (f"{counts[name] / counts['venue']:.1%}" for name in ("right", "nearest"))
    taken = (f"{counts[name] / counts['home']:.1%}" for name in ("taken", "home by nearest"))
    return counts["venue"], *right, counts["home"], *taken, f"{counts['lost']} of {len(users)}"
