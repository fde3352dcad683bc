"""Changing part of one user, for commands and routes: a name, a role, a private place or an erasure."""

import re
from secrets import token_hex

import numpy as np
from msgspec import UNSET

from wayfold.core.jit.kernels import Array
from wayfold.core.jit.keys import ABSENT
from wayfold.core.jit.packing import joined
from wayfold.core.localtime import DAY_S
from wayfold.core.places.catalogue import NO_PLACES, Catalogue, Places
from wayfold.core.places.editing import NewPlaces, rows_of, with_rows
from wayfold.core.places.forgetting import END_S
from wayfold.core.places.own import gps_cells, positions_of, row_of
from wayfold.core.state.record import StoredUser, read_user
from wayfold.schemas.errors import RejectionError, WayfoldError
from wayfold.schemas.events import Control
from wayfold.schemas.places import PRIVATE_RADIUS_M, PlaceChange
from wayfold.schemas.times import WALL_CLOCK, parse_time
from wayfold.stream_app.answers import NotFoundError
from wayfold.stream_app.catalogue.changes import listed_place
from wayfold.stream_app.catalogue.versions import Edit
from wayfold.stream_app.client import Client

_DATE = re.compile(r"\d{4}-\d\d-\d\d")


async def change_place(
    client: Client, user_id: str, place_id: str, change: PlaceChange, timeout_s: float
) -> bool:
    """Each of these returns whether the change, which is durable, was carried out in time."""
    if change.private:
        if change.name or change.role:
            raise WayfoldError("nothing is kept of a private place, so it can have no name and no role")
        return await _make_private(client, user_id, place_id, timeout_s)
    if change.name is UNSET and change.role is UNSET:
        raise WayfoldError("give the place a name or a role, or make it private")
    await _user_with(client, user_id, place_id)
    control = Control("name_place", user_id, place_id=place_id)
    if change.name is not UNSET:
        control.name = (change.name or "").strip()
    if change.role is not UNSET:
        control.role = change.role or ""
    return await client.erased(await client.submit([control]), timeout_s)


async def erase_place(client: Client, user_id: str, place_id: str, timeout_s: float) -> bool:
    await _user_with(client, user_id, place_id)
    return await client.erased(
        await client.submit([Control("erase_visits", user_id, place_id=place_id)]), timeout_s
    )


async def erase_period(
    client: Client, user_id: str, start: str | None, end: str | None, timeout_s: float
) -> bool:
    """A time with no zone is on the user's clock, and a date is that whole day."""
    if not start and not end:
        raise WayfoldError("give the start of the period, its end, or both")
    record = await client.read_user(user_id)
    user = read_user(record) if record else None
    from_s = _instant_s(start, user, 0) if start else 0
    to_s = _instant_s(end, user, DAY_S) if end else END_S
    if from_s >= to_s:
        raise WayfoldError("the period must end after it begins")
    control = Control("erase_visits", user_id, from_s=from_s, to_s=to_s)
    return await client.erased(await client.submit([control]), timeout_s)


async def _user_with(client: Client, user_id: str, place_id: str) -> StoredUser:
    if (record := await client.read_user(user_id)) is None:
        raise NotFoundError("nothing is stored for this user")
    if row_of(user := read_user(record), place_id) == ABSENT:
        raise NotFoundError("this user has no such place")
    return user


async def _make_private(client: Client, user_id: str, place_id: str, timeout_s: float) -> bool:
    listed = listed_place((await client.places.current()).catalogue, user_id, place_id)
    if listed:
        part, row = listed
        shape = part.shapes[row]
        corners = part.corners[shape["corner_start"] :][: shape["corner_count"]]
        rows = _private_entry(user_id, place_id, part.places[row : row + 1], shape["radius_m"], corners)
    else:
        user = await _user_with(client, user_id, place_id)
        row, entry_id = row_of(user, place_id), place_id
        if gps_cells(user)[row]:  # its id spells out where it is
            entry_id = f"private-{token_hex(4)}"
        rows = _private_entry(
            user_id, entry_id, user.places[row : row + 1], PRIVATE_RADIUS_M, NO_PLACES.corners
        )

    def edit(catalogue: Catalogue) -> Edit:
        return Edit(with_rows(catalogue, rows), (user_id,))

    _, number = await client.places.change(edit)
    # The catalogue goes back in time with a restored store, but this is in the log.
    receipt = await client.submit([Control("erase_visits", user_id, place_id=place_id)])
    return await client.places.applied(number, timeout_s) and await client.erased(receipt, timeout_s)


def _private_entry(user_id: str, place_id: str, place: Array, radius_m: float, corners: Array) -> Places:
    """A place with no position is known by its id alone."""
    lat, lon = np.nan_to_num(positions_of(place))
    text, starts = joined([each.encode() for each in (place_id, "", "", user_id)])
    flags, lengths = (np.ones(1), np.zeros(1)), np.diff(starts)[None]
    return rows_of(
        NewPlaces(lat, lon, np.full(1, radius_m), *flags, text, lengths, corners, np.array([len(corners)]))
    )


def _instant_s(text: str, user: StoredUser | None, into_day_s: int) -> int:
    is_date = bool(_DATE.fullmatch(text))
    try:
        time_s, offset_min = parse_time(f"{text}T00:00" if is_date else text)
    except RejectionError:
        raise WayfoldError("a period begins and ends with a date, an ISO 8601 time or an epoch") from None
    time_s += into_day_s * is_date
    if offset_min == WALL_CLOCK:
        if user is None or len(user.visits) == 0:
            raise WayfoldError(
                "this user has no visit to tell their time zone: give the time an offset, or Z"
            )
        nearest = np.abs(user.visits["arrival_s"].astype(np.int64) - time_s).argmin()
        time_s -= 60 * int(user.visits["offset_min"][nearest])
    return min(max(time_s, 0), END_S)
