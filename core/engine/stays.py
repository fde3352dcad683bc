"""Stays become visits, and later fixes change or withdraw them."""

from wayfold.core.engine.arrivals import Arrival, report_visit
from wayfold.core.engine.context import Context
from wayfold.core.engine.outbox import WITHDRAWN_VISITS
from wayfold.core.engine.presence import announce
from wayfold.core.geo import distance_m
from wayfold.core.habits.watch import revise_habits
from wayfold.core.intents.classifier import label_visit
from wayfold.core.jit.kernels import Row, int64, lean_kernel
from wayfold.core.jit.keys import ABSENT
from wayfold.core.layout.rows import (
    GIVEN_STAY,
    LEARNED,
    NO_DEPARTURE,
    degrees,
    is_tracked,
    mark_observed,
)
from wayfold.core.presence import records
from wayfold.core.state.history import position_for, remove_visit
from wayfold.core.state.user import User
from wayfold.core.visits.centres import improve_centre
from wayfold.core.visits.steps import GIVEN
from wayfold.core.visits.usage import usage_of

_LIKELY_STAY_S = 1200
_GIVEN_NEARBY = 8  # how many visits back a given stay that is still going on is looked for


@lean_kernel
def tell(user: User, position: int, change: int, context: Context) -> None:
    if context.setup.visits_only:
        report_visit(user, position, change == records.WITHDRAWN, context.row, context.outbox)
    else:
        announce(user, position, change, context)


@lean_kernel
def withdraw(user: User, position: int, context: Context) -> None:
    tell(user, position, records.WITHDRAWN, context)
    remove_visit(user, position)
    context.outbox.counts[WITHDRAWN_VISITS] += 1
    header = user.header[0]
    visits = user.visits[header["first_visit"] : header["end_visit"]]
    revise_habits(user.watches, visits, user.places[: header["place_count"]])


@lean_kernel
def find_tracked(user: User, from_s: int, to_s: int) -> int:
    """The last stay from fixes that arrived in this span, or `ABSENT`."""
    for position in range(position_for(user, to_s) - 1, user.header[0]["first_visit"] - 1, -1):
        if user.visits[position]["arrival_s"] < from_s:
            break
        if is_tracked(user.visits[position]):
            return position
    return ABSENT


@lean_kernel
def find_given(user: User, arrival_s: int, place_key: int) -> int:
    for position in range(position_for(user, arrival_s) - 1, user.header[0]["first_visit"] - 1, -1):
        visit = user.visits[position]
        if visit["arrival_s"] != arrival_s:
            break
        if visit["observed"] == GIVEN_STAY and user.places[visit["place"]]["key"] == place_key:
            return position
    return ABSENT


@lean_kernel
def find_rival(user: User, step: Row) -> int:
    """A visit that is the same stay as this step from the other source, or `ABSENT`.

    Given stays that cover half of a stay from fixes stand in its place, so that it counts once.
    """
    is_given, from_s, to_s = step["kind"] == GIVEN, step["time_s"], step["end_s"]
    if step["is_open"]:
        to_s = max(to_s, from_s + _LIKELY_STAY_S)
    earlier = covered_s = 0
    for position in range(position_for(user, to_s) - 1, user.header[0]["first_visit"] - 1, -1):
        visit = user.visits[position]
        arrival_s, departure_s = int64(visit["arrival_s"]), int64(visit["departure_s"])
        earlier += arrival_s < from_s
        if earlier > _GIVEN_NEARBY:
            break
        if is_given and is_tracked(visit):
            end_s = int64(user.tracker[0]["newest_s"]) if departure_s == NO_DEPARTURE else departure_s
            if 2 * (min(end_s, to_s) - max(arrival_s, from_s)) >= end_s - arrival_s:
                return position
        elif not is_given and visit["observed"] == GIVEN_STAY and departure_s > from_s:
            covered_s += min(departure_s, to_s) - max(arrival_s, from_s)
            if 2 * covered_s >= to_s - from_s:
                return position
    return ABSENT


@lean_kernel
def is_elsewhere(user: User, position: int, step: Row, arrival: Arrival, context: Context) -> bool:
    """Whether late fixes, or the whole stay, show that it is not at the place of its visit."""
    place = user.places[user.visits[position]["place"]]
    if place["key"] == arrival.key:
        return False
    if len(arrival.place_id) == 0:
        return True
    if place["origin"] != LEARNED or arrival.origin != LEARNED:
        return not step["is_open"]
    lat, lon = degrees(place["lat_units"]), degrees(place["lon_units"])
    first_m = distance_m(lat, lon, step["lat"], step["lon"])
    away_m = min(first_m, distance_m(lat, lon, step["centre_lat"], step["centre_lon"]))
    return away_m > context.setup.stays.place_radius_m


@lean_kernel
def update_stay(user: User, position: int, step: Row, is_new: bool, context: Context) -> None:
    """Give the visit its stay's departure, and tell of what changed."""
    header, visit = user.header[0], user.visits[position]
    before_s, observed = int64(visit["departure_s"]), visit["observed"]
    visit["departure_s"] = NO_DEPARTURE if step["is_open"] else step["end_s"]
    if step["kind"] == GIVEN:
        visit["observed"] = GIVEN_STAY
    else:
        mark_observed(visit, step["observed_s"])
        if before_s == NO_DEPARTURE and not step["is_open"]:
            visits = user.visits[header["first_visit"] : header["end_visit"]]
            improve_centre(user.places, visits, visit["place"], step, context.setup.stays)
    is_latest = True
    for later in range(position + 1, header["end_visit"]):
        if user.visits[later]["is_stay"]:
            is_latest = False
            break
    if is_new:
        change = records.ARRIVED if is_latest and step["is_open"] else records.ADDED
    elif visit["departure_s"] != before_s:
        has_left = is_latest and before_s == NO_DEPARTURE and not step["is_cut"]
        change = records.DEPARTED if has_left else records.CHANGED
    elif context.setup.visits_only and visit["observed"] != observed:
        change = records.CHANGED
    else:
        return
    tell(user, position, change, context)


@lean_kernel
def relabel_from(user: User, from_s: int, context: Context) -> bool:
    """A label rests on the visits before it, which have changed. True if the folds must be recounted."""
    first, has_changed = user.header[0]["first_visit"], False
    visits = user.visits[first : user.header[0]["end_visit"]]
    if user.header[0]["generation"] != context.model.generation:
        return False
    for index in range(position_for(user, from_s - 1) - first, len(visits)):
        visit = visits[index]
        visit["usage"] = usage_of(visits, index, user.places[: user.header[0]["place_count"]], user.text)
        intent = label_visit(context.model.classifier, visits, index, user.places, context.scratch.intents)
        has_changed |= intent != visit["intent"]
        visit["intent"] = intent
    return has_changed
