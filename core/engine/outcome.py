"""A batch's notices as Python objects, in log order."""

from collections import Counter
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from wayfold.core.engine import outbox as kinds
from wayfold.core.engine.outbox import FATES, FIRST_DROP, Outbox
from wayfold.core.engine.scores import tally_scores
from wayfold.core.events import Events, Rejection
from wayfold.core.habits.watch import HABIT_CHANGE, describe_change
from wayfold.core.jit.kernels import Array
from wayfold.core.lifestyle.live import LIFESTYLE, describe_unusual_day
from wayfold.core.visits.steps import DROP_REASONS
from wayfold.schemas.errors import Reason
from wayfold.schemas.outputs import Alert
from wayfold.schemas.times import format_time

_REJECTIONS = {
    kinds.LATE_FIX: (Reason.LATE_FIX, "the fix is older than the reorder window, or was already seen"),
    kinds.TOO_OLD: (Reason.TOO_OLD, "the visit is older than any that is kept for this user"),
    kinds.DAMAGED: (Reason.DAMAGED_STATE, "the user's stored record is damaged"),
}


class Predictions(NamedTuple):
    """`values` are msgpack. Each came from the event at the same index in `positions`."""

    user_ids: list[str]
    values: list[bytes]
    positions: Array


class Departure(NamedTuple):
    user_id: str
    place_id: str
    arrival_s: int
    departure_s: int


class Outcome(NamedTuple):
    predictions: Predictions
    alerts: list[Alert]
    rejections: list[Rejection]
    tally: dict[str, int]
    changes: bytes  # see `core.state.changes`
    departures: list[Departure]
    hindsight: Predictions


def outcome_of(outbox: Outbox, changes: Array, events: Events, intent_names: tuple[str, ...]) -> Outcome:
    count, size = outbox.fill[0].item()
    notices, payload = outbox.notices[:count], outbox.payload[:size].tobytes()
    kind = notices["kind"]

    def in_order(chosen: Array) -> Array:
        rows = np.flatnonzero(chosen)
        ordered: Array = notices.take(rows[np.argsort(notices["row"][rows], kind="stable")])
        return ordered

    def predictions(chosen: Array) -> Predictions:
        found = in_order(chosen)
        values = [
            payload[start:end]
            for start, end in zip(found["start"].tolist(), found["end"].tolist(), strict=True)
        ]
        user_ids = list(map(events.user_id.__getitem__, found["row"].tolist()))
        return Predictions(user_ids, values, events.position[found["row"]])

    alerts, rejections, departures = [], [], []
    for notice_kind, row, value, start, end in in_order(kind > kinds.SCORE).tolist():
        user_id, attached = events.user_id[row], payload[start:end]
        if notice_kind == kinds.DEPARTURE:
            departures.append(Departure(user_id, attached.decode(), *divmod(value % 2**64, 2**32)))
        elif notice_kind in _REJECTIONS:
            rejections.append(Rejection(int(events.position[row]), *_REJECTIONS[notice_kind]))
        else:
            alerts.append(_alert(notice_kind, user_id, value, attached, intent_names))

    tally = tally_scores(notices["value"][kind == kinds.SCORE]) + _tally_fates(outbox.counts.tolist())
    tally.update(f"rejected:{rejection.reason}" for rejection in rejections)
    tally.update(f"alerts:{alert.kind}" for alert in alerts)
    made, hindsight = predictions(kind == kinds.PREDICTION), predictions(kind == kinds.HINDSIGHT)
    return Outcome(made, alerts, rejections, tally, changes.tobytes(), departures, hindsight)


def _tally_fates(counts: list[int]) -> Counter[str]:
    drops = {f"dropped:{reason}": counts[FIRST_DROP + step] for step, reason in DROP_REASONS.items()}
    return Counter(dict(zip(FATES, counts, strict=False)) | drops)


def _alert(
    notice_kind: int, user_id: str, time_s: int, attached: bytes, intent_names: tuple[str, ...]
) -> Alert:
    def alert_id(subject: object) -> str:
        return blake2b(f"{time_s} {subject} {user_id}".encode(), digest_size=16).hexdigest()

    time = format_time(time_s)
    if notice_kind == kinds.UNUSUAL_DAY:
        message, details = describe_unusual_day(np.frombuffer(bytearray(attached), LIFESTYLE)[0])
        return Alert(
            id=alert_id("day"),
            user_id=user_id,
            time=time,
            kind="unusual_day",
            message=message,
            details=details,
        )
    change = np.frombuffer(attached, HABIT_CHANGE)[0]
    kind, message, details = describe_change(change, intent_names[change["intent"]])
    return Alert(
        id=alert_id(f"{kind} {change['intent']}"),
        user_id=user_id,
        time=time,
        kind=kind,
        message=message,
        details=details,
    )
