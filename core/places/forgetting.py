"""Taking a place or a period out of every section of a user's record.

Each function changes the record behind `user`, and returns which visits stay. The caller drops the others.
"""

from collections.abc import Iterator

import numpy as np

from wayfold.core.geo import EARTH_RADIUS_M
from wayfold.core.jit.kernels import Array
from wayfold.core.jit.keys import NO_KEY
from wayfold.core.layout.presence import PLACE_TAG
from wayfold.core.layout.rows import NO_DEPARTURE, UNITS_PER_DEGREE
from wayfold.core.lifestyle.cells import NO_CELL, cell_of
from wayfold.core.lifestyle.live import closed_days
from wayfold.core.localtime import DAY_S
from wayfold.core.places.catalogue import Places
from wayfold.core.places.lookup import METRES_PER_DEGREE
from wayfold.core.places.own import has_visits, positions_of, private_places
from wayfold.core.places.privacy import FIX_MARGIN_M, STAY_MARGIN_M, are_private
from wayfold.core.state.record import StoredUser
from wayfold.core.visits.forgetting import Matcher, forget_fixes

END_S = 2**32 - 1
_AROUND_PLACE_M = 200
# What holds positions from fixes. The other sections follow from the visits, and are made again from them.
FIX_SECTIONS = ("presence", "tracker", "lifestyle", "trail", "routes", "checkpoints")


def forget_period(user: StoredUser, from_s: int, to_s: int) -> Array:
    """A stay that was under way when the period began ends there."""
    visits = user.visits
    kept: Array = (visits["arrival_s"] < from_s) | (visits["arrival_s"] >= to_s)
    is_cut = (visits["arrival_s"] < from_s) & (_ends_s(user) > from_s)
    # A stay that outlasts the period would begin again from its fixes.
    until_s = max(to_s, int(_ends_s(user)[is_cut | ~kept].max(initial=0)) + 1)
    visits["departure_s"][is_cut] = from_s
    _forget(user, kept, lambda time_s, lat, lon: (time_s >= from_s) & (time_s < until_s))
    if user.lifestyle is not None:
        nearest = np.abs(visits["arrival_s"].astype(np.int64) - [[from_s], [to_s]]).argsort()[:, :1]
        local_s = np.array([from_s, to_s - 1]) + 60 * visits["offset_min"][nearest].sum(axis=1)
        _forget_days(user.sections["lifestyle"], *(local_s // DAY_S).tolist())
        user.sections["checkpoints"]["lifestyle"][:1] = user.sections["lifestyle"]
    return kept


def forget_places(user: StoredUser, is_gone: Array, from_s: int = 0, to_s: int = END_S) -> Array:
    arrival_s = user.visits["arrival_s"]
    kept: Array = ~is_gone[user.visits["place"]] | (arrival_s < from_s) | (arrival_s >= to_s)
    if not kept.all():
        _forget(user, kept, _at_visits(user, ~kept))
    return kept


def forget_private(user: StoredUser, user_key: int, personal: Places) -> Array:
    kept: Array = ~private_places(user, user_key, personal)[user.visits["place"]]
    at_visits = _at_visits(user, ~kept)

    def is_forgotten(time_s: Array, lat: Array, lon: Array) -> Array:
        is_near: Array = are_private(personal, user_key, NO_KEY, lat, lon, STAY_MARGIN_M)
        return is_near | at_visits(time_s, lat, lon)

    if not kept.all() or has_passed(user, user_key, personal):
        _forget(user, kept, is_forgotten)
    return kept


def has_passed(user: StoredUser, user_key: int, personal: Places) -> bool:
    """Whether a position that is kept of the user's fixes lies in a private place."""
    if user.tracker is None or len(personal.places) == 0:
        return False
    found = [each for name in FIX_SECTIONS for each in positions_in(user.sections[name])]
    lat, lon = map(np.concatenate, zip(*found, strict=True))
    return bool(
        are_private(personal, user_key, NO_KEY, lat, lon, FIX_MARGIN_M)[(lat != 0) | (lon != 0)].any()
    )


def positions_in(rows: Array) -> Iterator[tuple[Array, Array]]:
    """Every position in nested rows, in degrees. One that was never set is 0, 0."""
    names = rows.dtype.names or ()
    if "lat" in names:
        yield rows["lat"].ravel(), rows["lon"].ravel()
    elif "lat_units" in names:
        yield rows["lat_units"].ravel() / UNITS_PER_DEGREE, rows["lon_units"].ravel() / UNITS_PER_DEGREE
    elif "x" in names:
        x, y, z = (rows[axis].ravel() / EARTH_RADIUS_M for axis in "xyz")
        yield np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))
    for name in names:
        if rows.dtype[name].base.names:
            yield from positions_in(rows[name])


def _ends_s(user: StoredUser) -> Array:
    visits = user.visits
    ends_s: Array = np.maximum(visits["arrival_s"], visits["departure_s"]).astype(np.int64)
    if user.tracker is not None:
        is_open = (visits["is_stay"] > 0) & (visits["departure_s"] == NO_DEPARTURE)
        ends_s[is_open] = np.maximum(ends_s[is_open], user.tracker["newest_s"])
    return ends_s


def _at_visits(user: StoredUser, chosen: Array) -> Matcher:
    """Matches the times of these visits, and the surroundings of their places."""
    arrivals_s, ends_s = user.visits["arrival_s"][chosen], np.maximum.accumulate(_ends_s(user)[chosen])
    place_lat, place_lon = positions_of(user.places[has_visits(user, chosen)])

    def matches(time_s: Array, lat: Array, lon: Array) -> Array:
        found: Array = time_s <= np.append(ends_s, -1)[arrivals_s.searchsorted(time_s, "right") - 1]
        for north, east in zip(place_lat, place_lon, strict=True):
            apart = np.hypot(lat - north, ((lon - east + 180) % 360 - 180) * np.cos(np.radians(north)))
            found |= apart * METRES_PER_DEGREE <= _AROUND_PLACE_M
        return found

    return matches


def _forget(user: StoredUser, kept: Array, is_forgotten: Matcher) -> None:
    if user.tracker is None:
        return
    sections, remains = user.sections, has_visits(user, kept)
    _forget_cells(sections["lifestyle"], user.places[remains])
    ends_s = _ends_s(user)
    forget_fixes(sections, is_forgotten)
    if not user.tracker["segmenter"]["here"]["fixes"]:  # no fix will now end the open stay
        is_open = (user.visits["is_stay"] > 0) & (user.visits["departure_s"] == NO_DEPARTURE)
        user.visits["departure_s"][is_open] = ends_s[is_open]

    routes, presence = sections["routes"], sections["presence"]
    is_gone = is_forgotten(routes["time_s"].astype(np.int64), routes["lat"], routes["lon"])
    is_gone |= ~np.isin(routes["place"], user.places["key"][remains] & PLACE_TAG)
    _blank(routes, is_gone)
    phone = presence["phone"]
    if is_forgotten(phone["position_s"].astype(np.int64), phone["lat"], phone["lon"]).any():
        presence.view(np.uint8)[:] = 0
    presence["trip"] = np.zeros(len(presence), presence.dtype["trip"])


def _blank(rows: Array, chosen: Array) -> None:
    rows.view(np.uint8).reshape(len(rows), rows.itemsize)[chosen] = 0


def _forget_cells(lifestyle: Array, places: Array) -> None:
    """Nothing tells which fixes a cell came from, so only the cells of the places that remain are kept."""
    cells = [cell_of(lat, lon) for lat, lon in np.transpose(positions_of(places)).tolist() if lat == lat]
    state = lifestyle[0]
    for index, table in enumerate([*state["templates"]["cells"], state["dwell"]]):
        is_kept = np.isin(table["cell"], cells)
        if index < len(state["templates"]):
            template = state["templates"][index : index + 1]
            template["weight"] = max(template["weight"][0] - table["weight"][~is_kept].sum(), 1)
        left = table[is_kept]
        table[:] = np.zeros(1, table.dtype)
        table[: len(left)] = left
    if state["last_cell"] not in cells:
        state["last_cell"] = NO_CELL


def _forget_days(lifestyle: Array, first_day: int, last_day: int) -> None:
    state = lifestyle[0]
    days = closed_days(state)
    days = days[(days["day"] < first_day) | (days["day"] > last_day)]
    state["days"][:] = np.zeros(1, days.dtype)
    state["days"][: len(days)], state["closed_days"] = days, len(days)
    if first_day <= state["today"]["day"] <= last_day:
        lifestyle["today"] = np.zeros(1, days.dtype)
