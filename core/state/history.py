"""Changes to a user's visits and places. Each keeps the folds equal to a recount of the retained visits."""

import numpy as np

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.jit.keys import ABSENT, text_key
from wayfold.core.jit.packing import put_bytes
from wayfold.core.layout.rows import LEARNED, NO_COORDINATE, PLACE, UNITS_PER_DEGREE, VISIT, local_s, text_end
from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.core.state.folds import Folds, add_to_folds
from wayfold.core.state.user import User
from wayfold.schemas.rules import HistoryRules

_NO_VISIT = np.zeros(1, VISIT)
_NO_PLACE = np.zeros(1, PLACE)


@lean_kernel
def fold_visit(folds: Folds, visit: Row, change: int) -> int:
    return add_to_folds(folds, int64(visit["intent"]), local_s(visit) // HOUR_S, change)


@lean_kernel
def find_place(user: User, key: int) -> int:
    for place in range(user.header[0]["place_count"]):
        if user.places[place]["key"] == key:
            return place
    return ABSENT


@lean_kernel
def position_for(user: User, arrival_s: int) -> int:
    """Where a visit belongs in `user.visits`: after every one that is not later."""
    position = int64(user.header[0]["end_visit"])
    while position > user.header[0]["first_visit"] and user.visits[position - 1]["arrival_s"] > arrival_s:
        position -= 1
    return int(position)


@lean_kernel
def is_known(user: User, position: int, arrival_s: int, place_key: int) -> bool:
    """Whether one of the visits just before `position` is this one."""
    for earlier in range(position - 1, user.header[0]["first_visit"] - 1, -1):
        visit = user.visits[earlier]
        if visit["arrival_s"] != arrival_s:
            break
        if user.places[visit["place"]]["key"] == place_key:
            return True
    return False


@lean_kernel
def _oldest_kept_s(user: User, rules: HistoryRules) -> int:
    newest_s = int64(user.visits[user.header[0]["end_visit"] - 1]["arrival_s"])
    return newest_s - rules.max_age_days * DAY_S if rules.max_age_days else 0


@lean_kernel
def is_too_old(user: User, arrival_s: int, rules: HistoryRules) -> bool:
    """Whether retention would drop such a visit at once. It could not be told from a duplicate."""
    first, end = user.header[0]["first_visit"], user.header[0]["end_visit"]
    if first == end:
        return False
    if end - first >= rules.max_visits and arrival_s <= user.visits[end - rules.max_visits]["arrival_s"]:
        return True
    return arrival_s < _oldest_kept_s(user, rules)


@lean_kernel
def _blank_text(user: User, place: Row) -> None:
    user.text[int64(place["text_start"]) : text_end(place)] = 0


@lean_kernel
def _set_text(user: User, place: Row, place_id: Array, category: Array, name: Array) -> None:
    """The user must have room for all three. Any of them may be a part of the place's present text."""
    start = int64(user.header[0]["text_bytes"])
    end = put_bytes(user.text, put_bytes(user.text, put_bytes(user.text, start, place_id), category), name)
    place["key"], place["category_key"] = text_key(place_id), text_key(category)
    _blank_text(user, place)
    place["text_start"], user.header[0]["text_bytes"] = start, end
    place["id_bytes"], place["category_bytes"], place["name_bytes"] = len(place_id), len(category), len(name)


@lean_kernel
def text_to_note(user: User, key: int, place_id: Array, category: Array, name: Array) -> int:
    """The most room that `note_place` takes."""
    place = find_place(user, key)
    own_name_bytes = 0 if place == ABSENT else int64(user.places[place]["name_bytes"])
    return len(place_id) + len(category) + max(len(name), own_name_bytes)


@lean_kernel
def note_place(user: User, place: int, place_id: Array, category: Array, name: Array, origin: int) -> int:
    """Add an `ABSENT` place, or fill in what a known one lacks. Only a catalogue overrules what was known."""
    if place == ABSENT:
        place = int64(user.header[0]["place_count"])
        user.header[0]["place_count"] += 1
    row = user.places[place]
    is_fresh = row["id_bytes"] == 0 or (origin != LEARNED and row["origin"] != origin)
    if is_fresh:
        row["origin"] = origin
        row["lat_units"] = row["lon_units"] = NO_COORDINATE
    if is_fresh or (row["category_bytes"] == 0 and len(category) > 0):
        own_name = user.text[text_end(row) - int64(row["name_bytes"]) : text_end(row)]
        _set_text(user, row, place_id, category, own_name if row["is_named"] else name)
    return place


@lean_kernel
def locate_place(place: Row, lat: float, lon: float) -> None:
    if place["lat_units"] == NO_COORDINATE and lat == lat:
        place["lat_units"], place["lon_units"] = round(lat * UNITS_PER_DEGREE), round(lon * UNITS_PER_DEGREE)


@lean_kernel
def open_gap(user: User, position: int) -> None:
    """Move later visits up, and leave a blank one at `position`."""
    for later in range(user.header[0]["end_visit"], position, -1):
        user.visits[later] = user.visits[later - 1]
    user.visits[position] = _NO_VISIT[0]
    user.header[0]["end_visit"] += 1


@lean_kernel
def _is_visited(user: User, place: int) -> bool:
    for visit in user.visits[user.header[0]["first_visit"] : user.header[0]["end_visit"]]:
        if visit["place"] == place:
            return True
    return False


@lean_kernel
def remove_visit(user: User, position: int) -> None:
    """Take out a visit, and its place if no other is to it, and blank their bytes."""
    header, place = user.header[0], user.visits[position]["place"]
    fold_visit(user.folds, user.visits[position], -1)
    if position == header["first_visit"]:
        header["first_visit"] += 1
    else:
        header["end_visit"] -= 1
        while position < header["end_visit"]:
            user.visits[position] = user.visits[position + 1]
            position += 1
    user.visits[position] = _NO_VISIT[0]
    if not _is_visited(user, place):
        _blank_text(user, user.places[place])
        user.places[place] = _NO_PLACE[0]


@lean_kernel
def trim(user: User, rules: HistoryRules) -> None:
    """Drop what retention no longer covers."""
    header = user.header[0]
    oldest_kept_s = _oldest_kept_s(user, rules)
    while (
        header["end_visit"] - header["first_visit"] > rules.max_visits
        or user.visits[header["first_visit"]]["arrival_s"] < oldest_kept_s
    ):
        remove_visit(user, int64(header["first_visit"]))
