"""A stored user's places, brought into line with a catalogue that has changed since they were learned."""

from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, kernel
from wayfold.core.jit.keys import ABSENT, NO_KEY
from wayfold.core.layout.rows import LEARNED, degrees
from wayfold.core.places.catalogue import Catalogue, texts_of
from wayfold.core.places.cells import CELL_ID_BYTES, write_cell_id
from wayfold.core.places.lookup import NEAR, find_listed
from wayfold.core.places.matching import NEAR_PLACES, entry_at
from wayfold.core.places.own import gps_cells, has_visits, slept_in
from wayfold.core.state.record import StoredUser


class Identity(NamedTuple):
    place_id: str
    category: str
    name: str
    origin: int
    lat_units: int
    lon_units: int


def identity_of(user: StoredUser, row: int) -> Identity:
    texts = user.place_id(row), user.category(row), user.name(row)
    return Identity(*texts, *user.places[["origin", "lat_units", "lon_units"]][row].item())


def new_identities(user: StoredUser, user_key: int, catalogue: Catalogue) -> dict[int, Identity]:
    """For the places that join an entry, or whose entry has changed or gone."""
    entries = _entries(catalogue, user_key, user.places, gps_cells(user), slept_in(user))
    changed = {}
    for row in np.flatnonzero((entries != ABSENT).any(axis=1) | (user.places["origin"] != LEARNED)).tolist():
        old = identity_of(user, row)
        new = _listed(catalogue, int(entries[row, 0]), int(entries[row, 1]), old) or _unlisted(user, row, old)
        if user.places[row]["is_named"]:
            new = new._replace(name=old.name)
        if new != old:
            changed[row] = new
    return changed


def _listed(catalogue: Catalogue, shared: int, personal: int, old: Identity) -> Identity | None:
    part, row = (catalogue.shared, shared) if personal == ABSENT else (catalogue.personal, personal)
    if row == ABSENT:
        return None
    place_id, category, name, _ = texts_of(part, row)
    where = part.places[["origin", "lat_units", "lon_units"]][row].item()
    return Identity(place_id, category or old.category, name, *where)


def _unlisted(user: StoredUser, row: int, old: Identity) -> Identity:
    """A place that the user has checked in at keeps its id, and any other is a cell again."""
    if has_visits(user, user.visits["is_stay"] == 0)[row]:
        return old._replace(name="", origin=LEARNED)
    cell_id = np.empty(CELL_ID_BYTES, np.uint8)
    write_cell_id(degrees(old.lat_units), degrees(old.lon_units), cell_id)
    return Identity(cell_id.tobytes().decode(), "", "", LEARNED, old.lat_units, old.lon_units)


@kernel
def _entries(catalogue: Catalogue, user_key: int, places: Array, is_cell: Array, has_nights: Array) -> Array:
    """[place, part]: its row in the shared and in the personal part, or `ABSENT`."""
    entries, found = np.full((len(places), 2), ABSENT), np.empty(NEAR_PLACES, NEAR)
    for row, place in enumerate(places):
        for index in range(2):
            part, owner_key = (catalogue.personal, user_key) if index else (catalogue.shared, NO_KEY)
            if is_cell[row]:
                entries[row, index] = entry_at(part, owner_key, place, has_nights[row], found)
            elif place["key"] != NO_KEY:
                entries[row, index] = find_listed(part, owner_key, place["key"])
    return entries
