"""The place of a visit: what the event names or the stay's centre shows, as the catalogue has it."""

from math import hypot

from wayfold.core.engine.arrivals import Arrival
from wayfold.core.engine.context import Context
from wayfold.core.engine.inbox import CATEGORY, PLACE_ID, Inbox, text_range
from wayfold.core.events import CHECK_IN
from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.jit.keys import ABSENT, NO_KEY, text_key
from wayfold.core.jit.packing import put_bytes
from wayfold.core.layout.rows import LEARNED, NO_DEPARTURE, degrees, id_range, text_end
from wayfold.core.places.catalogue import Places
from wayfold.core.places.cells import cell_for, write_cell_id
from wayfold.core.places.lookup import find_listed
from wayfold.core.places.matching import HIDDEN, OWN, SHARED, place_of_stay
from wayfold.core.state.history import position_for
from wayfold.core.state.user import User
from wayfold.core.visits.steps import GIVEN, STAYED

# A stay's centre is off by a share of its fixes' accuracy, and by more that no number of fixes takes out.
_USUAL_ACCURACY_M, _WORST_ACCURACY_M, _LEAST_ERROR_M = 20.0, 100.0, 8.0
_FIRST_SHARE, _FINAL_SHARE = 0.75, 0.5
# A check-in belongs to a stay if it is made this long before the stay's first fix, or after its last.
_EARLY_S, _LATE_S = 900, 300
_QUIET_S = 12 * 3600
_NEARBY_VISITS = 8


@lean_kernel
def arrival_of(user: User, inbox: Inbox, step: Row, context: Context) -> Arrival:
    """Its place id is empty if the stay must not be kept."""
    catalogue, stay_id = context.model.catalogue, context.scratch.stay_id
    nothing = stay_id[:0]
    user_key = text_key(context.user_id) if len(catalogue.personal.places) else NO_KEY
    is_stay = step["kind"] == STAYED or step["kind"] == GIVEN
    category, is_shared, row = nothing, True, ABSENT
    if step["kind"] == STAYED or inbox.events[context.row]["kind"] != CHECK_IN:
        header, radius_m = user.header[0], context.setup.stays.place_radius_m
        visits, places = (
            user.visits[header["first_visit"] : header["end_visit"]],
            user.places[: header["place_count"]],
        )
        own = cell_for(visits, places, user.text, step["lat"], step["lon"], radius_m)
        where, row = _match(user, own, user_key, step, context)
        place_id = stay_id[: 0 if where == HIDDEN else _write_stay_id(user, own, step, stay_id)]
        is_shared, row = where == SHARED, ABSENT if where == OWN else row
    else:
        start, end = text_range(inbox, PLACE_ID, context.row)
        place_id = inbox.text[start:end]
        start, end = text_range(inbox, CATEGORY, context.row)
        category = inbox.text[start:end]
        if len(catalogue.personal.places) + len(catalogue.shared.places):
            row = find_listed(catalogue.personal, user_key, text_key(place_id))
            is_shared = row == ABSENT
            row = find_listed(catalogue.shared, NO_KEY, text_key(place_id)) if is_shared else row
    if row == ABSENT:
        lat, lon = float(step["lat"]), float(step["lon"])
        return Arrival(
            context.row,
            is_stay,
            context.user_id,
            place_id,
            text_key(place_id),
            category,
            nothing,
            int64(LEARNED),
            lat,
            lon,
        )
    if is_shared:
        return _listed(catalogue.shared, row, is_stay, category, context)
    return _listed(catalogue.personal, row, is_stay, category, context)


@lean_kernel
def _listed(part: Places, row: int, is_stay: bool, given_category: Array, context: Context) -> Arrival:
    place = part.places[row]
    id_start, id_end = id_range(place)
    name_start = id_end + int64(place["category_bytes"])
    return Arrival(
        context.row,
        is_stay,
        context.user_id,
        part.text[id_start:id_end],
        int64(place["key"]),
        part.text[id_end:name_start] if name_start > id_end else given_category,
        part.text[name_start : text_end(place)],
        int64(place["origin"]),
        degrees(place["lat_units"]),
        degrees(place["lon_units"]),
    )


@lean_kernel
def _match(user: User, own: int, user_key: int, step: Row, context: Context) -> tuple[int, int]:
    catalogue, header, stay = context.model.catalogue, user.header[0], context.scratch.stay[0]
    if len(catalogue.personal.places) + len(catalogue.shared.places) == 0:
        return OWN, own
    is_open = step["is_open"] != 0
    accuracy_m = min(step["accuracy_m"], _WORST_ACCURACY_M) if step["accuracy_m"] > 0 else _USUAL_ACCURACY_M
    stay["user_key"], stay["arrival_s"], stay["offset_min"] = user_key, step["time_s"], step["offset_min"]
    stay["departure_s"] = NO_DEPARTURE if is_open else step["end_s"]
    stay["observed_s"] = (
        step["end_s"] - step["time_s"] if step["kind"] == GIVEN else int64(step["observed_s"])
    )
    stay["lat"] = step["lat"] if is_open else step["centre_lat"]
    stay["lon"] = step["lon"] if is_open else step["centre_lon"]
    stay["error_m"] = hypot(_LEAST_ERROR_M, accuracy_m * (_FIRST_SHARE if is_open else _FINAL_SHARE))
    visits = user.visits[header["first_visit"] : header["end_visit"]]
    return place_of_stay(catalogue, visits, user.places, own, stay, context.scratch.near)


@lean_kernel
def _write_stay_id(user: User, own: int, step: Row, out: Array) -> int:
    if own == ABSENT:
        return write_cell_id(step["lat"], step["lon"], out)
    start, end = id_range(user.places[own])
    return put_bytes(out, 0, user.text[start:end])


@lean_kernel
def _end_s(user: User, stay: Row) -> int:
    if stay["departure_s"] == NO_DEPARTURE and len(user.tracker):
        return int64(user.tracker[0]["newest_s"]) + _QUIET_S
    return int64(stay["departure_s"]) + _LATE_S


@lean_kernel
def is_within_stay(user: User, time_s: int, place_key: int) -> bool:
    """Whether a check-in only repeats a stay at the same place."""
    end = position_for(user, time_s + _EARLY_S)
    for position in range(end - 1, max(end - _NEARBY_VISITS, user.header[0]["first_visit"]) - 1, -1):
        visit = user.visits[position]
        is_during = visit["is_stay"] and time_s <= _end_s(user, visit)
        if is_during and user.places[visit["place"]]["key"] == place_key:
            return True
    return False


@lean_kernel
def find_check_in(user: User, stay_position: int) -> int:
    """A check-in that this stay repeats, or `ABSENT`."""
    stay = user.visits[stay_position]
    first = position_for(user, int64(stay["arrival_s"]) - _EARLY_S - 1)
    for position in range(first, min(user.header[0]["end_visit"], stay_position + _NEARBY_VISITS)):
        visit = user.visits[position]
        if (
            not visit["is_stay"]
            and visit["place"] == stay["place"]
            and visit["arrival_s"] <= _end_s(user, stay)
        ):
            return position
    return ABSENT
