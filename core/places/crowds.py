"""Where crowds will be: each user's chance of being somewhere in each coming hour, summed over a sample."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

from wayfold.core.jit.kernels import Array
from wayfold.core.jit.keys import ABSENT, NO_KEY
from wayfold.core.layout.rows import LISTED_FOR_USER, MIN_USERS, NO_COORDINATE, UNITS_PER_DEGREE
from wayfold.core.localtime import HOUR_S
from wayfold.core.places.catalogue import Catalogue, texts_of
from wayfold.core.places.editing import find_all
from wayfold.core.places.occupancy import chances_of
from wayfold.core.places.own import gps_cells, homes_of, private_places
from wayfold.core.state.record import StoredUser
from wayfold.schemas.places import Crowd, Forecast
from wayfold.schemas.times import format_time

By = Literal["area", "place"]
Label = tuple[str, str | None, str | None, float | None, float | None]  # as in a `Crowd`

AREA_DEGREES = 0.01
_AREA_UNITS = round(AREA_DEGREES * UNITS_PER_DEGREE)
_AREA_COLUMNS = round(360 / AREA_DEGREES)
_LEAST_CHANCE = 0.01  # for a user to count among the five
_DEVIATIONS = 1.2816  # either side of the mean, for 80%
_OVERDISPERSION = 1.2


class _Tally:
    """Sums over users, for each area or place."""

    def __init__(self, hours: int) -> None:
        self._rows: dict[int, int] = {}
        self.sums = np.zeros((0, 3, hours), np.float32)  # of the chances, their squares, and those that count
        self.ids: list[str] = []
        self.positions: list[list[tuple[int, int]]] = []

    @property
    def keys(self) -> Array:
        return np.fromiter(self._rows, np.int64, len(self._rows))

    def add(self, user: StoredUser, keys: Array, places: Array, chances: Array) -> None:
        rows = [self._rows.setdefault(key, len(self._rows)) for key in keys.tolist()]
        positions = user.places[["lat_units", "lon_units"]][places].tolist()
        for row, place, position in zip(rows, places.tolist(), positions, strict=True):
            if row == len(self.ids):
                self.ids.append(user.place_id(place))
                self.positions.append([])
            if position[0] != NO_COORDINATE:
                self.positions[row].append(position)
        if len(self.ids) > len(self.sums):
            self.sums = np.pad(self.sums, ((0, len(self.ids)), (0, 0), (0, 0)))
        self.sums[rows] += np.stack([chances, chances**2, chances >= _LEAST_CHANCE], axis=1)


def forecasts(
    sample: Iterable[StoredUser], users: int, catalogue: Catalogue, as_of_s: int, hours: range
) -> dict[By, Forecast]:
    """For these hours since 1970, none of them past, from the visits up to `as_of_s`."""
    tallies: dict[By, _Tally] = {"area": _Tally(len(hours)), "place": _Tally(len(hours))}
    sampled = 0
    for user in sample:
        sampled += 1
        for by, keys in keys_to_count(user, catalogue).items():
            if keys.any() and (found := chances_of(user.visits, keys, as_of_s, hours)):
                tallies[by].add(user, *found)
    users = max(users, sampled)
    scale = users / max(sampled, 1)
    return {
        by: Forecast(format_time(as_of_s), by, users, sampled, _crowds(by, tally, scale, catalogue, hours))
        for by, tally in tallies.items()
    }


def areas_of(places: Array) -> Array:
    row, column = (places[axis].astype(np.int64) // _AREA_UNITS for axis in ("lat_units", "lon_units"))
    areas = 1 + (row + _AREA_COLUMNS) * _AREA_COLUMNS + (column + _AREA_COLUMNS // 2) % _AREA_COLUMNS
    return np.where(places["lat_units"] == NO_COORDINATE, NO_KEY, areas)


def area_label(area: int) -> Label:
    row, column = divmod(area - 1, _AREA_COLUMNS)
    lat = round((row - _AREA_COLUMNS + 0.5) * AREA_DEGREES, 3)
    lon = round((column - _AREA_COLUMNS // 2 + 0.5) * AREA_DEGREES, 3)
    return f"{lat:.3f},{lon:.3f}", None, None, lat, lon


def keys_to_count(user: StoredUser, catalogue: Catalogue) -> dict[By, Array]:
    """What each of the user's places counts for, or `NO_KEY`."""
    counts = ~homes_of(user) & ~private_places(user, NO_KEY, catalogue.personal)
    is_shared = ~gps_cells(user) & (user.places["origin"] != LISTED_FOR_USER)
    return {"area": areas_of(user.places) * counts, "place": user.places["key"] * (counts & is_shared)}


def _crowds(by: By, tally: _Tally, scale: float, catalogue: Catalogue, hours: range) -> list[Crowd]:
    """By hour, the largest first."""
    rows, columns = np.nonzero(tally.sums[:, 2] >= MIN_USERS)
    total, squares, _ = tally.sums[rows, :, columns].astype(np.float64).T
    expected = scale * total
    # People's own choices, the error in their estimated chances, and the luck of the sample.
    variance = _OVERDISPERSION * scale * (total - squares) + scale * (scale - 1) * squares
    spread = _DEVIATIONS * np.sqrt(variance.clip(0))
    low, high = (np.round(each).clip(0).astype(np.int64) for each in (expected - spread, expected + spread))

    keys, shown = tally.keys, np.unique(rows).tolist()
    listed = find_all(catalogue.shared, NO_KEY, keys)
    labels = {
        row: area_label(int(keys[row])) if by == "area" else _place_label(tally, row, catalogue, listed[row])
        for row in shown
    }
    times = [format_time(hour * HOUR_S) for hour in hours]
    order = np.lexsort((keys[rows], -expected.round(1), columns))
    table = (each[order].tolist() for each in (columns, rows, expected.round(1), low, high))
    return [Crowd(times[hour], *labels[row], *numbers) for hour, row, *numbers in zip(*table, strict=True)]


def _place_label(tally: _Tally, row: int, catalogue: Catalogue, listed: int) -> Label:
    """Never a name that a user gave, nor a position that fewer than five did."""
    name = category = ""
    positions = tally.positions[row]
    if listed != ABSENT:
        _, category, name, _ = texts_of(catalogue.shared, listed)
        positions = [catalogue.shared.places[["lat_units", "lon_units"]][listed].item()] * MIN_USERS
    lat, lon = (None, None)
    if len(positions) >= MIN_USERS:
        lat, lon = (np.median(positions, axis=0).round() / UNITS_PER_DEGREE).tolist()
    return tally.ids[row], name or None, category or None, lat, lon
