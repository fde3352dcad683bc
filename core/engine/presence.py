"""Presence in the engine: what a GPS user's positions, stays and timer send to subscribers."""

from wayfold.core.clock_changes import reading_of
from wayfold.core.engine import outbox as notices
from wayfold.core.engine.context import Context, begin_record, is_live, now_of, send_record
from wayfold.core.engine.reminders import watch_windows
from wayfold.core.engine.trips import FRESH_S, finish_trip, is_worth_judging, tell_destinations
from wayfold.core.jit.kernels import Row, int64, lean_kernel
from wayfold.core.jit.keys import scramble
from wayfold.core.jit.separate import separate
from wayfold.core.layout.rows import NO_DEPARTURE
from wayfold.core.layout.sections import PRESENCE_TIMER
from wayfold.core.prediction.likely import fill_next
from wayfold.core.prediction.predicting import rank
from wayfold.core.prediction.questions import NEXT, Question
from wayfold.core.presence.departure import Departure, chance_to_last, earlier_stays
from wayfold.core.presence.outlook import departure_of, follow_trip, is_open, latest_stay, time_from_departure
from wayfold.core.presence.records import (
    ADDED,
    ARRIVED,
    CHANGED,
    CORRECTED,
    DEPARTED,
    HEADING_TO,
    LEAVING_SOON,
    SILENT,
)
from wayfold.core.presence.silence import note_fix, patience_s
from wayfold.core.state.timers import NEVER, arm, disarm
from wayfold.core.state.user import User
from wayfold.core.user_calendar import calendar_in

_LEAST_CHANCE_TO_WARN = 0.5  # of leaving in between a quarter of the lead and seven quarters
_LEAST_STAYS_TO_WARN = 2
_LEADS_BETWEEN_WARNINGS = 3
_CLOSE_S = 900


@lean_kernel
def note_evidence(user: User, time_s: int, context: Context) -> None:
    """The phone was alive at this time, whether or not it gave a new position."""
    phone = user.presence[0]["phone"]
    if time_s > phone["last_fix_s"]:
        note_fix(phone, time_s, now_of(context))
        if user.header[0]["timers"][PRESENCE_TIMER] == NEVER:  # the first since a backfill or a silence
            watch_windows(user, context)
        _set_timer(user, context)


@lean_kernel
def note_position(user: User, step: Row, context: Context) -> None:
    phone = user.presence[0]["phone"]
    if context.setup.visits_only or step["time_s"] <= phone["position_s"]:
        return
    phone["lat"], phone["lon"], phone["position_s"] = step["lat"], step["lon"], step["time_s"]
    phone["offset_min"] = step["offset_min"]
    note_evidence(user, step["time_s"], context)
    position = latest_stay(user)
    is_moving = follow_trip(user, position)
    if is_moving and is_live(context) and is_worth_judging(user.presence[0]["trip"], phone, now_of(context)):
        tell_destinations(user, position, HEADING_TO, context)


@separate
@lean_kernel
def announce(user: User, position: int, change: int, context: Context) -> None:
    """Tell of what has happened to the stay at `position`; of a withdrawal, before its row goes."""
    if len(user.presence) == 0:  # all their stays were given whole
        if is_live(context):
            _tell_correction(user, position, change, context)
        return
    presence, visit = user.presence[0], user.visits[position]
    stay = presence["stay"]
    if change == ARRIVED or (change == ADDED and position == latest_stay(user)):
        finish_trip(user, position, context)
        stay["warned_for_s"] = stay["likely_s"] = 0
    if not is_live(context):
        pass
    elif change == ARRIVED:
        last_fix_s = int64(presence["phone"]["last_fix_s"])
        is_upload = int64(presence["phone"]["heard_s"]) - last_fix_s > FRESH_S
        as_of_s = last_fix_s if is_upload else now_of(context)
        departure = departure_of(user, position, as_of_s, context.scratch.work)
        stay["early_s"], stay["likely_s"], stay["late_s"] = departure
        _tell_stay(user, position, ARRIVED, int64(visit["arrival_s"]), as_of_s, departure, context)
    elif change == DEPARTED:
        _score_departure(stay, int64(visit["departure_s"]), context)
        follow_trip(user, position)
        tell_destinations(user, position, DEPARTED, context)
    else:
        # The end of a file closes the last stay where it was last seen, which no live node would tell of.
        is_file_end = (
            context.setup.event_clock and visit["departure_s"] >= presence["phone"]["last_fix_s"] > 0
        )
        if not (is_file_end and change == CHANGED):
            presence["corrections"] += 1
            _tell_correction(user, position, change, context)
    if change in (ARRIVED, DEPARTED) or visit["departure_s"] == NO_DEPARTURE:
        stay["review_s"] = change != DEPARTED  # at once
    _set_timer(user, context)


@lean_kernel
def _tell_correction(user: User, position: int, change: int, context: Context) -> None:
    visit, correction = user.visits[position], max(change, ADDED) - ADDED
    subject = scramble(int64(visit["arrival_s"]) << 2 | correction) ^ int64(visit["departure_s"])
    made = begin_record(user, position, CORRECTED, subject, context)
    made["correction"] = correction
    send_record(made, context)


@separate
@lean_kernel
def review_presence(user: User, context: Context) -> None:
    """The presence timer has come due."""
    phone, stay, now_s = user.presence[0]["phone"], user.presence[0]["stay"], now_of(context)
    position = latest_stay(user)
    if not is_open(user, position):
        stay["review_s"] = 0
    if phone["heard_s"] and now_s >= _silent_s(user):
        phone["heard_s"] = 0
        send_record(begin_record(user, position, SILENT, int64(phone["last_fix_s"]), context), context)
    elif _is_watched(user, now_s) and now_s >= stay["review_s"]:
        _review_departure(user, position, context)
    _set_timer(user, context)


@lean_kernel
def _silent_s(user: User) -> int:
    """From when the last fix came, so that an upload of old ones does not seem to end in silence."""
    phone = user.presence[0]["phone"]
    heard_s = int64(max(phone["heard_s"], phone["last_fix_s"]))
    return heard_s + patience_s(phone, user.presence[0]["trip"]["count"] == 0)


@lean_kernel
def _is_watched(user: User, now_s: int) -> bool:
    """Whether a stay can be taken to go on."""
    phone = user.presence[0]["phone"]
    return bool(
        user.presence[0]["stay"]["review_s"] and now_s < phone["last_fix_s"] + patience_s(phone, True)
    )


@lean_kernel
def _set_timer(user: User, context: Context) -> None:
    presence, now_s = user.presence[0], now_of(context)
    if not is_live(context):
        return
    if not presence["phone"]["heard_s"]:
        disarm(user.header[0], PRESENCE_TIMER)
        return
    due_s = _silent_s(user)
    if _is_watched(user, now_s):
        due_s = min(due_s, int64(presence["stay"]["review_s"]))
    arm(user.header[0], PRESENCE_TIMER, due_s, now_s)


@lean_kernel
def _review_departure(user: User, position: int, context: Context) -> None:
    stay, now_s, lead_s = user.presence[0]["stay"], now_of(context), context.setup.lead_s
    if earlier_stays(user.visits[user.header[0]["first_visit"] : position + 1]) < _LEAST_STAYS_TO_WARN:
        stay["review_s"] = 0
        return
    departure = departure_of(user, position, now_s, context.scratch.work)
    stay["review_s"] = min(max(departure.likely_s - lead_s, now_s + lead_s // 4), 2**32 - 1)
    is_another = departure.likely_s >= stay["warned_for_s"] + _LEADS_BETWEEN_WARNINGS * lead_s
    if is_another and departure.likely_s - now_s <= lead_s + lead_s // 4:
        work, visit = context.scratch.work.departure, user.visits[position]
        stayed_s = reading_of(calendar_in(user.header[0]), visit, now_s) - int64(visit["arrival_s"])
        not_yet = chance_to_last(work, stayed_s, stayed_s + lead_s // 4)
        if not_yet - chance_to_last(work, stayed_s, stayed_s + 7 * lead_s // 4) >= _LEAST_CHANCE_TO_WARN:
            subject = scramble(int64(visit["arrival_s"])) ^ int64(stay["warned_for_s"])
            stay["warned_for_s"] = departure.likely_s
            _tell_stay(user, position, LEAVING_SOON, subject, now_s, departure, context)


@lean_kernel
def _tell_stay(
    user: User, position: int, kind: int, subject: int, as_of_s: int, departure: Departure, context: Context
) -> None:
    scratch, latest = context.scratch, int64(user.header[0]["end_visit"]) - 1
    ranked = rank(user, latest, Question(NEXT, as_of_s), context.model, context.setup.top, scratch.work)
    if kind == LEAVING_SOON:
        time_from_departure(user, departure.likely_s, ranked, scratch.work)
    made = begin_record(user, position, kind, subject, context)
    fill_next(scratch.draft, made, context.user_id, user, latest, context.model, ranked, scratch.work)
    made["expected_departure"] = departure.likely_s
    made["departure_between"][0], made["departure_between"][1] = departure.early_s, departure.late_s
    send_record(made, context)


@lean_kernel
def _score_departure(stay: Row, departure_s: int, context: Context) -> None:
    if stay["likely_s"]:
        counts = context.outbox.counts
        counts[notices.DEPARTURES_SCORED] += 1
        counts[notices.DEPARTURES_WITHIN_INTERVAL] += stay["early_s"] <= departure_s <= stay["late_s"]
        counts[notices.DEPARTURES_WITHIN_15_MIN] += abs(departure_s - int64(stay["likely_s"])) <= _CLOSE_S
        stay["likely_s"] = 0
