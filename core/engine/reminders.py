"""`habit_due` and `habit_missed`, for any user with a sharp, well-kept habit."""

from wayfold.core.engine.context import Context, begin_record, is_live, now_of, send_record
from wayfold.core.habits.due import (
    has_precedent,
    is_excused,
    is_firm,
    next_window,
    usual_place,
    was_kept,
    window_of,
)
from wayfold.core.habits.window import habit_period
from wayfold.core.jit.kernels import Row, int64, lean_kernel
from wayfold.core.jit.keys import ABSENT, scramble
from wayfold.core.jit.separate import separate
from wayfold.core.layout.sections import HABIT_TIMER
from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.core.prediction.likely import fill_own_place
from wayfold.core.presence.records import HABIT_DUE, HABIT_MISSED
from wayfold.core.state.timers import NEVER, arm, disarm
from wayfold.core.state.user import User
from wayfold.core.user_calendar import calendar_in

_CONFIRMATION_S = 600  # a phone's arrival just before the window closes is known only this much later
_MOST_LATE_S = 1800
_DORMANT_S = 7 * DAY_S
_NONE_DUE = 2**62


@lean_kernel
def watch_windows(user: User, context: Context) -> None:
    """Set the timer after the habits may have changed. One that is overdue still has its turn to come."""
    has_habit = False
    for watch in user.watches:
        has_habit |= is_firm(watch)
    if (
        has_habit
        and is_live(context)
        and not NEVER < user.header[0]["timers"][HABIT_TIMER] <= now_of(context)
    ):
        remind(user, now_of(context) + 1, context)


@separate
@lean_kernel
def remind(user: User, since_s: int, context: Context) -> None:
    """Send what has come due from that time until now, and set the timer for the next."""
    header, now_s, lead_s = user.header[0], now_of(context), context.setup.lead_s
    visits = user.visits[header["first_visit"] : header["end_visit"]]
    since_s, wait_s, next_s = (
        max(since_s, now_s - _MOST_LATE_S),
        _CONFIRMATION_S * len(user.presence),
        _NONE_DUE,
    )
    for watch in user.watches[: len(user.watches) if len(visits) else 0]:
        if not is_firm(watch) or now_s - _last_heard_s(user) > max(
            _DORMANT_S, 2 * HOUR_S * habit_period(window_of(watch))
        ):
            continue
        due_s, closes_s = 0, since_s - wait_s - 3
        while due_s <= now_s:
            opens_s, closes_s = next_window(watch, calendar_in(header), visits, closes_s + 1)
            due_s, missed_s = opens_s - lead_s, closes_s + wait_s + 1
            is_due = since_s <= due_s <= now_s < opens_s
            if (is_due or since_s <= missed_s <= now_s) and not (
                was_kept(watch, visits, user.places, opens_s, closes_s)
                or is_excused(watch, header, visits, user.places, (opens_s + closes_s) // 2)
                or not has_precedent(watch, header, visits, user.places, opens_s, closes_s)
            ):
                _tell(user, watch, HABIT_DUE if is_due else HABIT_MISSED, opens_s, closes_s, context)
            if missed_s > now_s:
                next_s = min(next_s, due_s if due_s > now_s else missed_s)
    if next_s == _NONE_DUE:
        disarm(header, HABIT_TIMER)
    else:
        arm(header, HABIT_TIMER, next_s, now_s)


@lean_kernel
def _last_heard_s(user: User) -> int:
    last_fix_s = int64(user.presence[0]["phone"]["last_fix_s"]) if len(user.presence) else 0
    return max(last_fix_s, int64(user.visits[user.header[0]["end_visit"] - 1]["arrival_s"]))


@lean_kernel
def _tell(user: User, watch: Row, kind: int, opens_s: int, closes_s: int, context: Context) -> None:
    place, draft = usual_place(watch, user.places[: user.header[0]["place_count"]]), context.scratch.draft
    if place == ABSENT:
        return
    subject = scramble(opens_s) ^ user.places[place]["key"]
    made = begin_record(user, int64(user.header[0]["end_visit"]) - 1, kind, subject, context)
    habit, kept = made["habit"], watch["kept_percent"] / 100
    fill_own_place(draft, made["next"][0], user, place, context.model, kept, (opens_s + closes_s) // 2)
    made["next_count"] = kind == HABIT_DUE
    habit["place_id"], habit["period_hours"] = made["next"][0]["place_id"], habit_period(window_of(watch))
    habit["opens"], habit["closes"], habit["kept"] = opens_s, closes_s, kept
    send_record(made, context)
