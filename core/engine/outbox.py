"""What kernels hand back: notices about events, some with bytes attached, and counts of their fates."""

from typing import NamedTuple

import numpy as np

from wayfold.core.habits.watch import HABIT_CHANGE
from wayfold.core.jit.kernels import Array, kernel, lean_kernel
from wayfold.core.jit.packing import put_bytes
from wayfold.core.layout.habits import MAX_WATCHES
from wayfold.core.layout.lifestyle import LIFESTYLE
from wayfold.core.layout.rows import PLACE
from wayfold.core.prediction.predicting import PREDICTIONS
from wayfold.core.presence.records import PRESENCES
from wayfold.core.visits.steps import DROP_REASONS
from wayfold.schemas.events import MAX_TEXT_BYTES

# Kinds of notice, with what their `value` and bytes hold.
(
    PREDICTION,  # bytes: its msgpack
    HINDSIGHT,  # bytes: a prediction given the time of the visit that is about to be learned
    PRESENCE,  # value: its kind; bytes: its msgpack
    SCORE,  # value: see `core.engine.scores`
    VISIT,  # value: whether it is withdrawn; bytes: its `VISIT` and `PLACE` rows, and the place's text
    HABIT_CHANGED,  # value: the time; bytes: a `HABIT_CHANGE`, its `PLACE` row, and the place's text
    UNUSUAL_DAY,  # value: the time; bytes: the user's `LIFESTYLE`
    TOO_OLD,
    DAMAGED,
) = range(9)

FATES = (
    *("check_ins", "fixes", "late_fixes", "duplicates", "erased", "expired"),
    *("visits", "late_visits", "withdrawn_visits", "stays_too_old"),
)
(
    CHECK_INS,
    FIXES,
    LATE_FIXES,
    DUPLICATES,
    ERASED,
    EXPIRED,
    VISITS,
    LATE_VISITS,
    WITHDRAWN_VISITS,
    STAYS_TOO_OLD,
) = range(len(FATES))
SETTLED = (
    *("departures_scored", "departures_within_interval", "departures_within_15_min"),
    *("trips_scored", "destination_hits"),
)
DEPARTURES_SCORED, DEPARTURES_WITHIN_INTERVAL, DEPARTURES_WITHIN_15_MIN, TRIPS_SCORED, DESTINATION_HITS = (
    range(len(FATES), len(FATES + SETTLED))
)
FIRST_DROP = len(FATES + SETTLED)  # then one count for each kind of step that drops a fix
COUNT_NAMES = dict(enumerate(FATES + SETTLED)) | {
    FIRST_DROP + step: f"dropped:{reason}" for step, reason in DROP_REASONS.items()
}
_COUNTS = max(COUNT_NAMES) + 1

NOTICE = np.dtype([(name, "<i8") for name in ("kind", "row", "value", "start", "end", "time_s")])
_FILL = np.dtype([("notices", "<i8"), ("bytes", "<i8"), ("changes", "<i8")])
_CLOCK = np.dtype([("now_s", "<i8"), ("is_backfill", "<i8")])

# The most that one step of an event can add.
_CHANGE_BYTES = HABIT_CHANGE.itemsize + PLACE.itemsize + 3 * MAX_TEXT_BYTES
_REMINDERS, _REMINDER_BYTES = 2 * MAX_WATCHES, 12 * MAX_TEXT_BYTES
_STEP_NOTICES = _REMINDERS + 5
_STEP_BYTES = max(
    _REMINDERS * _REMINDER_BYTES,
    2 * PREDICTIONS.max_bytes + PRESENCES.max_bytes + LIFESTYLE.itemsize + MAX_WATCHES * _CHANGE_BYTES,
)


class Outbox(NamedTuple):
    notices: Array
    payload: Array
    fill: Array
    counts: Array
    clock: Array  # one row: the engine's time for the event or timer in hand, which stamps each notice


@kernel
def new_outbox(events: int) -> Outbox:
    return Outbox(
        np.empty(2 * events + _STEP_NOTICES, NOTICE),
        np.empty(1400 * events + _STEP_BYTES, np.uint8),
        np.zeros(1, _FILL),
        np.zeros(_COUNTS, np.int64),
        np.zeros(1, _CLOCK),
    )


@lean_kernel
def is_full(outbox: Outbox) -> bool:
    fill = outbox.fill[0]
    return bool(
        fill["notices"] + _STEP_NOTICES > len(outbox.notices)
        or fill["bytes"] + _STEP_BYTES > len(outbox.payload)
    )


@kernel
def grown(buffer: Array, used: int, extra: int) -> Array:
    larger = np.empty(2 * len(buffer) + extra, np.uint8)
    put_bytes(larger, 0, buffer[:used])
    return larger


@kernel
def grown_outbox(outbox: Outbox) -> Outbox:
    notices = outbox.notices.view(np.uint8)
    more_notices = grown(notices, len(notices), len(notices)).view(NOTICE)
    payload = grown(outbox.payload, outbox.fill[0]["bytes"], _STEP_BYTES)
    return Outbox(more_notices, payload, outbox.fill, outbox.counts, outbox.clock)


@lean_kernel
def post(outbox: Outbox, kind: int, row: int, value: int, end: int) -> None:
    """Add a notice, whose bytes are those written to `payload` since the last one, up to `end`."""
    fill = outbox.fill[0]
    notice = outbox.notices[fill["notices"]]
    notice["kind"], notice["row"], notice["value"] = kind, row, value
    notice["time_s"] = outbox.clock[0]["now_s"]
    notice["start"], notice["end"] = fill["bytes"], max(end, fill["bytes"])
    fill["notices"] += 1
    fill["bytes"] = notice["end"]


@lean_kernel
def post_bytes(outbox: Outbox, kind: int, row: int, value: int, attached: Array) -> None:
    post(outbox, kind, row, value, put_bytes(outbox.payload, outbox.fill[0]["bytes"], attached))
