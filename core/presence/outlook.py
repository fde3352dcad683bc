"""What is expected of a user who is staying or on the way. The topic and the reads both come here."""

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.jit.keys import ABSENT
from wayfold.core.layout.presence import PLACE_TAG, TRIP_PRIORS
from wayfold.core.layout.rows import NO_DEPARTURE, degrees
from wayfold.core.model import Served
from wayfold.core.prediction.likely import fill_own_place
from wayfold.core.prediction.predicting import rank
from wayfold.core.prediction.questions import NEXT_AT_TIME, Question
from wayfold.core.prediction.workspace import Workspace
from wayfold.core.presence.departure import Departure, expect_departure
from wayfold.core.presence.destination import USUAL_TRIP_S, Destinations, rank_destinations, usual_trip_s
from wayfold.core.presence.trip import begin_trip, end_trip, extend_trip, progress_of, spot, spot_of
from wayfold.core.state.user import User
from wayfold.core.user_calendar import calendar_in

_CHECK_INS_IN_A_STAY = 16
_SOONEST_ARRIVAL_S = 30


@lean_kernel
def latest_stay(user: User) -> int:
    """Its position in `user.visits`, or `ABSENT`."""
    end = int64(user.header[0]["end_visit"])
    for position in range(end - 1, max(end - _CHECK_INS_IN_A_STAY, user.header[0]["first_visit"]) - 1, -1):
        if user.visits[position]["is_stay"]:
            return position
    return ABSENT


@lean_kernel
def is_open(user: User, position: int) -> bool:
    return bool(position != ABSENT and user.visits[position]["departure_s"] == NO_DEPARTURE)


@lean_kernel
def departure_of(user: User, position: int, now_s: int, work: Workspace) -> Departure:
    visits = user.visits[user.header[0]["first_visit"] : position + 1]
    return expect_departure(visits, now_s, calendar_in(user.header[0]), work.departure)


@lean_kernel
def time_from_departure(user: User, departure_s: int, ranked: int, work: Workspace) -> None:
    """When the departure is near, the ranked places are reached a usual trip after it."""
    visits = user.visits[user.header[0]["first_visit"] : user.header[0]["end_visit"]]
    for index in range(ranked):
        trip_s = usual_trip_s(visits, int64(work.candidates[work.ranking[index]]["own"]))
        work.arrivals_s[index] = (
            departure_s + trip_s if trip_s else max(work.arrivals_s[index], departure_s + USUAL_TRIP_S)
        )


@lean_kernel
def follow_trip(user: User, position: int) -> bool:
    """Bring the trip in line with the latest stay and the last position. False if there is no trip."""
    trip, phone = user.presence[0]["trip"], user.presence[0]["phone"]
    if position == ABSENT or is_open(user, position):
        if trip["count"]:
            end_trip(trip)
        return False
    departure_s, origin = (
        int64(user.visits[position]["departure_s"]),
        user.places[user.visits[position]["place"]],
    )
    if trip["count"] == 0 or trip["points"][0]["time_s"] != departure_s:
        begin_trip(trip, spot(degrees(origin["lat_units"]), degrees(origin["lon_units"])), departure_s)
    if phone["position_s"] > departure_s:
        extend_trip(trip, spot_of(phone), int64(phone["position_s"]))
    return True


@lean_kernel
def is_under_way(user: User, position: int) -> bool:
    """`follow_trip`, for a reader: true if the visit is a stay since whose end the user has been seen."""
    if len(user.presence) == 0 or not user.visits[position]["is_stay"] or not follow_trip(user, position):
        return False
    return bool(user.presence[0]["phone"]["position_s"] > user.visits[position]["departure_s"])


@lean_kernel
def find_destinations(
    user: User, model: Served, top: int, work: Workspace, destinations: Destinations
) -> int:
    """After `follow_trip`: rank them in `destinations.candidates`, and count them."""
    header, trip, phone = user.header[0], user.presence[0]["trip"], user.presence[0]["phone"]
    here, time_s = spot_of(trip["points"][0]), int64(trip["points"][0]["time_s"])
    if trip["prior_chances"][0] == 0:
        latest = int64(header["end_visit"]) - 1
        due_s = max(time_s, int64(user.visits[latest]["arrival_s"])) + USUAL_TRIP_S
        ranked = rank(user, latest, Question(NEXT_AT_TIME, due_s), model, TRIP_PRIORS, work)
        for index in range(TRIP_PRIORS):
            trip["prior_places"][index] = work.keys[work.ranking[index]] & PLACE_TAG if index < ranked else 0
            trip["prior_chances"][index] = work.probabilities[work.ranking[index]] if index < ranked else 0.0
    if phone["position_s"] > time_s:
        here, time_s = spot_of(phone), int64(phone["position_s"])
    visits, progress = (
        user.visits[header["first_visit"] : header["end_visit"]],
        progress_of(trip, here, time_s),
    )
    return rank_destinations(visits, user.places, user.routes, trip, progress, top, destinations)


@lean_kernel
def fill_destinations(
    draft: Array, made: Row, user: User, model: Served, count: int, now_s: int, destinations: Destinations
) -> None:
    """As `next`. The user is taken to be still on the way at `now_s`."""
    made["next_count"] = count
    for index in range(count):
        found = destinations.candidates[index]
        arrival_s = max(found["arrival_s"], now_s + _SOONEST_ARRIVAL_S)
        fill_own_place(
            draft, made["next"][index], user, found["place"], model, found["probability"], arrival_s
        )
