"""From a departure to the next arrival: `departed`, `heading_to`, and what the trip teaches."""

from wayfold.core.engine import outbox as notices
from wayfold.core.engine.context import Context, begin_record, is_live, now_of, send_record
from wayfold.core.jit.kernels import Row, int64, lean_kernel
from wayfold.core.jit.separate import separate
from wayfold.core.layout.presence import PLACE_TAG
from wayfold.core.presence.outlook import fill_destinations, find_destinations
from wayfold.core.presence.records import DEPARTED, HEADING_TO
from wayfold.core.presence.routes import LONGEST_TRIP_S, forget_routes_before, learn_route
from wayfold.core.presence.trip import destination_halfway, end_trip, mark, spot_of, towards_point
from wayfold.core.state.user import User

FRESH_S = 600  # a position that comes later than this says nothing of now
_JUDGE_EVERY_S, _JUDGE_EVERY_M = 30, 100.0
_LEAST_APART_S, _APART_SHARE_OF_TRIP = 60, 0.1
_CLEAR_LEAD = 1.1  # of another place's probability over that of the one last told
_LEAST_CHANCE, _CHANCE_STEP = 0.04, 0.25
_TIME_STEP_S, _TIME_STEP_SHARE, _LEAST_CHANCE_FOR_TIME = 120, 0.2, 0.15


@lean_kernel
def is_worth_judging(trip: Row, phone: Row, now_s: int) -> bool:
    time_s, told_s = int64(phone["position_s"]), int64(trip["told_s"])
    apart_s = max(_LEAST_APART_S, _APART_SHARE_OF_TRIP * (told_s - int64(trip["points"][0]["time_s"])))
    return bool(
        now_s - time_s <= FRESH_S
        and time_s >= max(trip["judged"]["time_s"] + _JUDGE_EVERY_S, told_s + apart_s)
        and towards_point(spot_of(phone), trip["judged"])[2] >= _JUDGE_EVERY_M
    )


@separate
@lean_kernel
def tell_destinations(user: User, position: int, kind: int, context: Context) -> None:
    """`DEPARTED` is always sent, and `HEADING_TO` the first time and whenever there is news."""
    trip, phone, scratch = user.presence[0]["trip"], user.presence[0]["phone"], context.scratch
    count = find_destinations(user, context.model, context.setup.top, scratch.work, scratch.destinations)
    time_s, best = int64(phone["position_s"]), scratch.destinations.candidates[0]
    mark(trip["judged"], spot_of(phone), time_s, 0)
    if kind == HEADING_TO:
        # A long shot is told of only to take back a likely place.
        if count == 0 or (best["probability"] < _LEAST_CHANCE and trip["told_chance"] < _CHANCE_STEP):
            return
        if trip["told_s"] and not _is_news(trip, count, time_s, context):
            return
        trip["told_s"] = time_s
    if count:
        trip["told_place"], trip["told_chance"] = best["tag"], best["probability"]
        trip["told_arrival_s"] = min(best["arrival_s"], 2**32 - 1)
    subject = int64(trip["points"][0]["time_s"]) if kind == DEPARTED else time_s
    made, now_s = begin_record(user, position, kind, subject, context), now_of(context)
    as_of_s = now_s if now_s - time_s <= FRESH_S else time_s
    fill_destinations(scratch.draft, made, user, context.model, count, as_of_s, scratch.destinations)
    send_record(made, context)


@lean_kernel
def _is_news(trip: Row, count: int, time_s: int, context: Context) -> bool:
    candidates = context.scratch.destinations.candidates
    best = candidates[0]
    for told in candidates[:count]:
        if told["tag"] == trip["told_place"] and _CLEAR_LEAD * told["probability"] > best["probability"]:
            step_s = max(_TIME_STEP_S, _TIME_STEP_SHARE * (told["arrival_s"] - time_s))
            is_moved = abs(told["arrival_s"] - int64(trip["told_arrival_s"])) >= step_s
            is_likely = told["probability"] >= _LEAST_CHANCE_FOR_TIME
            return bool(
                abs(told["probability"] - trip["told_chance"]) >= _CHANCE_STEP or (is_moved and is_likely)
            )
    return True


@lean_kernel
def finish_trip(user: User, position: int, context: Context) -> None:
    """The trip, if there is one, has ended with the stay at `position`."""
    trip, visit, counts = user.presence[0]["trip"], user.visits[position], context.outbox.counts
    arrival_s, place = int64(visit["arrival_s"]), user.places[visit["place"]]["key"] & PLACE_TAG
    if trip["count"] > 1 and 0 < arrival_s - int64(trip["points"][0]["time_s"]) <= LONGEST_TRIP_S:
        learn_route(user.routes, trip, place, arrival_s)
        if is_live(context):
            counts[notices.TRIPS_SCORED] += 1
            counts[notices.DESTINATION_HITS] += destination_halfway(trip, arrival_s) == place
    forget_routes_before(user.routes, int64(user.visits[user.header[0]["first_visit"]]["arrival_s"]))
    end_trip(trip)
