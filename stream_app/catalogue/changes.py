"""What the commands and the routes do to the catalogue, and how they list it."""

from collections.abc import Callable, Sequence

import numpy as np

from wayfold.core.jit.kernels import Array
from wayfold.core.jit.keys import ABSENT, NO_KEY
from wayfold.core.layout.rows import UNITS_PER_DEGREE
from wayfold.core.places.catalogue import Catalogue, Edition, Places, texts_of
from wayfold.core.places.editing import find_all, keys_of, with_rows, without_rows
from wayfold.schemas.places import ListedPlace, PlacesChanged, PlacesPage
from wayfold.stream_app.catalogue.versions import Edit, Versions

_NAMED_USERS = 1000  # past this, a change is checked against every user


async def load_places(
    versions: Versions, rows: Places, replaces: bool, left_out: list[str], timeout_s: float
) -> PlacesChanged:
    removed = 0

    def edit(catalogue: Catalogue) -> Edit:
        nonlocal removed
        changed = with_rows(catalogue, rows, replaces)
        removed = int((~np.isin(catalogue.shared.places["key"], rows.places["key"])).sum()) if replaces else 0
        return Edit(changed, None if replaces else _owners(rows))

    edition, applied = await _change(versions, edit, timeout_s)
    return PlacesChanged(
        edition.version, _size(edition.catalogue), len(rows.places), removed, left_out, applied
    )


async def remove_places(
    versions: Versions, place_ids: Sequence[str] | None, user_id: str | None, timeout_s: float
) -> PlacesChanged:
    """These places of one user, or of everyone. With no ids, all such places."""
    [owner_key] = keys_of([user_id or ""])
    removed = 0

    def rows_in(part: Places) -> Array:
        if place_ids is None:
            return np.flatnonzero(part.shapes["owner_key"] == owner_key)
        return find_all(part, owner_key, keys_of(place_ids))

    def edit(catalogue: Catalogue) -> Edit:
        nonlocal removed
        changed = Catalogue(*(without_rows(part, rows_in(part)) for part in catalogue))
        removed = _size(catalogue) - _size(changed)
        return Edit(changed, (user_id,) if user_id else None)

    edition, applied = await _change(versions, edit, timeout_s)
    return PlacesChanged(edition.version, _size(edition.catalogue), 0, removed, [], applied)


async def forget_owners(versions: Versions, user_ids: Sequence[str]) -> None:
    """Take out the places of users who are erased."""

    def edit(catalogue: Catalogue) -> Edit:
        theirs = np.flatnonzero(np.isin(catalogue.personal.shapes["owner_key"], keys_of(user_ids)))
        return Edit(catalogue._replace(personal=without_rows(catalogue.personal, theirs)), ())

    if len((await versions.current()).catalogue.personal.places):
        await versions.change(edit)


def page_of(
    edition: Edition, user_id: str | None, private: bool | None, offset: int, limit: int
) -> PlacesPage:
    """Private places and users' own come first."""
    places: list[ListedPlace] = []
    total = 0
    for part in reversed(edition.catalogue):
        is_wanted = np.ones(len(part.places), np.bool_)
        if user_id:
            is_wanted &= part.shapes["owner_key"] == keys_of([user_id])
        if private is not None:
            is_wanted &= part.shapes["is_private"] == private
        rows = np.flatnonzero(is_wanted)
        places += [
            _listed(part, row) for row in rows[max(offset - total, 0) :][: limit - len(places)].tolist()
        ]
        total += len(rows)
    return PlacesPage(edition.version, total, places, offset + limit if offset + limit < total else None)


def listed_place(catalogue: Catalogue, user_id: str, place_id: str) -> tuple[Places, int] | None:
    """Where the place that this user knows by this id is listed."""
    owner_key, key = keys_of([user_id, place_id])
    for part, owner in (
        (catalogue.personal, owner_key),
        (catalogue.personal, NO_KEY),
        (catalogue.shared, NO_KEY),
    ):
        if (row := int(find_all(part, owner, np.array([key]))[0])) != ABSENT:
            return part, row
    return None


async def _change(
    versions: Versions, edit: Callable[[Catalogue], Edit], timeout_s: float
) -> tuple[Edition, bool]:
    edition, number = await versions.change(edit)
    return edition, await versions.applied(number, timeout_s)


def _size(catalogue: Catalogue) -> int:
    return sum(len(part.places) for part in catalogue)


def _owners(rows: Places) -> tuple[str, ...] | None:
    keys, firsts = np.unique(rows.shapes["owner_key"], return_index=True)
    if NO_KEY in keys or len(keys) > _NAMED_USERS:
        return None
    return tuple(texts_of(rows, row)[-1] for row in firsts.tolist())


def _listed(part: Places, row: int) -> ListedPlace:
    place, shape = part.places[row], part.shapes[row]
    place_id, category, name, user_id = texts_of(part, row)
    return ListedPlace(
        place_id=place_id,
        lat=int(place["lat_units"]) / UNITS_PER_DEGREE,
        lon=int(place["lon_units"]) / UNITS_PER_DEGREE,
        name=name or None,
        category=category or None,
        radius_m=round(float(shape["radius_m"]), 1),
        private=bool(shape["is_private"]),
        user_id=user_id or None,
        is_area=bool(shape["corner_count"]),
    )
