"""The forecast three hours ahead, against the same hour of last week and of the last four weeks."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.places.cities import START_S, engine_with, users_after, venues_of
from wayfold.core.localtime import DAY_S, HOUR_S, WEEK_HOURS
from wayfold.core.places.catalogue import NO_CATALOGUE
from wayfold.core.places.crowds import By, area_label, forecasts, keys_to_count
from wayfold.core.simulation.city import City
from wayfold.core.state.record import StoredUser, read_user
from wayfold.schemas.rules import Rules
from wayfold.stream_app.cli.output import print_table
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.reading import read_events
from wayfold.stream_app.offline.replay import Replay

AHEAD_HOURS, ORIGINS, WEEKS = 3, 48, 4


def run(data: Path) -> None:
    rows = [(name, *row) for name, users in people(data, seed=7) for row in score(users, 0.8, 1.0)]
    columns = [
        "people",
        "by",
        "cells",
        "mean count",
        "error",
        "last week",
        "ratio",
        "four weeks",
        "in interval",
    ]
    print_table(
        columns, rows, f"Mean absolute error in users, at {ORIGINS} times in the last fifth of the visits"
    )


def people(data: Path, seed: int) -> Iterator[tuple[str, list[StoredUser]]]:
    city = City(600, seed, START_S)
    engine = engine_with(venues_of(city), visits_only=True)
    yield "simulated", list(users_after(engine, city.columns(0, START_S + 56 * DAY_S)).values())
    for name, path in (("StudentLife", data / "studentlife"), ("New York", data / "foursquare_nyc.csv.gz")):
        if path.exists():
            replay = Replay(Rules(), None, visits_only=True).finish(read_events([path], FileOptions()))
            yield name, [read_user(record) for _, record in replay.records()]


def score(users: list[StoredUser], start: float, end: float) -> Iterator[tuple[object, ...]]:
    """Over the areas or places and hours that the forecast gives."""
    arrivals = np.concatenate([user.visits["arrival_s"] for user in users])
    first, last = (np.quantile(arrivals, [start, end - 0.002]) // HOUR_S).astype(int).tolist()
    counts = _counts(users)
    cells: dict[By, list[tuple[float, ...]]] = {"area": [], "place": []}
    for hour in np.random.default_rng(0).choice(np.arange(first, last), ORIGINS, replace=False).tolist():
        made = forecasts(users, 0, NO_CATALOGUE, (hour - AHEAD_HOURS) * HOUR_S, range(hour, hour + 1))
        for by, forecast in made.items():
            for crowd in forecast.crowds:
                real, *earlier = (counts[by, crowd.id, hour - WEEK_HOURS * week] for week in range(WEEKS + 1))
                cells[by].append(
                    (real, crowd.expected, earlier[0], np.mean(earlier), crowd.low <= real <= crowd.high)
                )
    for by, found in cells.items():
        if found:
            real, *guesses, is_held = np.array(found).T
            error, week, weeks = (np.abs(guess - real).mean() for guess in guesses)
            figures = (f"{each:.2f}" for each in (real.mean(), error, week, error / week, weeks))
            yield by, len(found), *figures, f"{is_held.mean():.0%}"


def _counts(users: list[StoredUser]) -> Counter[tuple[By, str, int]]:
    """The users who were in each area and at each place in each hour, homes apart."""
    counts = Counter[tuple[By, str, int]]()
    for user in users:
        visits = user.visits[["arrival_s", "departure_s", "place"]].tolist()
        for by, keys in keys_to_count(user, NO_CATALOGUE).items():
            ids = [
                key and (area_label(key)[0] if by == "area" else user.place_id(row))
                for row, key in enumerate(keys.tolist())
            ]
            counts.update(
                {
                    (by, ids[place], hour)
                    for arrival_s, departure_s, place in visits
                    if ids[place]
                    for hour in range(arrival_s // HOUR_S, max(arrival_s, departure_s) // HOUR_S + 1)
                }
            )
    return counts
