"""A batch's notices as Python objects, in log order or, on the events' own clock, in time order."""

from hashlib import blake2b
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from wayfold.core.engine import outbox as kinds
from wayfold.core.engine.outbox import COUNT_NAMES, Outbox
from wayfold.core.engine.scores import tally_scores
from wayfold.core.events import Events, Rejection
from wayfold.core.habits.alerts import describe_change
from wayfold.core.habits.places import place_fields
from wayfold.core.habits.watch import HABIT_CHANGE
from wayfold.core.jit.kernels import Array
from wayfold.core.layout.lifestyle import LIFESTYLE
from wayfold.core.layout.rows import PLACE, VISIT
from wayfold.core.lifestyle.live import describe_unusual_day
from wayfold.core.presence.records import KIND_NAMES
from wayfold.schemas.errors import Reason
from wayfold.schemas.outputs import Alert
from wayfold.schemas.times import format_time

_ROWS = np.dtype([("visit", VISIT), ("place", PLACE)])
_CHANGE_ROWS = np.dtype([("change", HABIT_CHANGE), ("place", PLACE)])
_RARE = kinds.VISIT + 1  # every kind from here on is an alert or a rejection
_PRESENCE_NAMES = [f"presence:{name}" for name in KIND_NAMES]
_REJECTIONS = {
    kinds.TOO_OLD: (Reason.TOO_OLD, "the visit is older than any that is kept for this user"),
    kinds.DAMAGED: (Reason.DAMAGED_STATE, "the user's stored record is damaged"),
}


class Predictions(NamedTuple):
    """`values` are msgpack. Each came from the event at the same index in `positions`."""

    user_ids: list[str]
    values: list[bytes]
    positions: Array


class Visits(NamedTuple):
    """Visits as they were added, changed or withdrawn. The last word on a user, arrival and place holds."""

    user_ids: list[str]
    visits: Array
    places: Array
    place_ids: list[str]
    categories: list[str]
    names: list[str]
    is_withdrawn: Array


_NO_VISITS = Visits([], np.zeros(0, VISIT), np.zeros(0, PLACE), [], [], [], np.zeros(0, np.bool_))


class Outcome(NamedTuple):
    predictions: Predictions
    alerts: list[Alert]
    rejections: list[Rejection]
    tally: dict[str, int]
    changes: bytes  # see `core.state.changes`
    visits: Visits  # only from an engine that is set to give nothing else
    hindsight: Predictions
    presence: Predictions


def outcome_of(
    outbox: Outbox, changes: Array, events: Events, intent_names: tuple[str, ...], by_time: bool
) -> Outcome:
    count, size, _ = outbox.fill[0].item()
    notices, payload = outbox.notices[:count], outbox.payload[:size].tobytes()
    group = np.minimum(notices["kind"], _RARE)
    order = np.lexsort((notices["row"], notices["time_s"], group) if by_time else (notices["row"], group))
    notices, bounds = notices.take(order), [0, *np.bincount(group, minlength=_RARE + 1).cumsum().tolist()]
    of_kind = [notices[start:end] for start, end in pairwise(bounds)]

    def predictions(found: Array) -> Predictions:
        values = [
            payload[start:end]
            for start, end in zip(found["start"].tolist(), found["end"].tolist(), strict=True)
        ]
        user_ids = list(map(events.user_id.__getitem__, found["row"].tolist()))
        return Predictions(user_ids, values, events.position[found["row"]])

    alerts, rejections = [], []
    for notice_kind, row, value, start, end, _ in of_kind[_RARE].tolist():
        if notice_kind in _REJECTIONS:
            rejections.append(Rejection(int(events.position[row]), *_REJECTIONS[notice_kind]))
        else:
            alerts.append(_ALERTS[notice_kind](events.user_id[row], value, payload[start:end], intent_names))

    tally = tally_scores(of_kind[kinds.SCORE]["value"])
    tally.update({COUNT_NAMES[index]: n for index, n in enumerate(outbox.counts.tolist()) if n})
    tally.update([f"rejected:{rejection.reason}" for rejection in rejections])
    tally.update([f"alerts:{alert.kind}" for alert in alerts])
    tally.update(map(_PRESENCE_NAMES.__getitem__, of_kind[kinds.PRESENCE]["value"].tolist()))
    made, hindsight, presence = (
        predictions(of_kind[kind]) for kind in (kinds.PREDICTION, kinds.HINDSIGHT, kinds.PRESENCE)
    )
    visits = _visits(of_kind[kinds.VISIT], payload, events) if len(of_kind[kinds.VISIT]) else _NO_VISITS
    return Outcome(made, alerts, rejections, tally, changes.tobytes(), visits, hindsight, presence)


def _visits(found: Array, payload: bytes, events: Events) -> Visits:
    starts = found["start"].tolist()
    rows = np.frombuffer(b"".join([payload[start : start + _ROWS.itemsize] for start in starts]), _ROWS)
    ids = found["start"] + _ROWS.itemsize
    categories = ids + rows["place"]["id_bytes"]
    names = categories + rows["place"]["category_bytes"]

    def texts(starts: Array, ends: Array) -> list[str]:
        return [
            payload[start:end].decode() for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
        ]

    return Visits(
        list(map(events.user_id.__getitem__, found["row"].tolist())),
        rows["visit"],
        rows["place"],
        texts(ids, categories),
        texts(categories, names),
        texts(names, found["end"]),
        found["value"] != 0,
    )


def _alert(
    user_id: str, time_s: int, subject: str, kind: Any, message: str, details: dict[str, Any]
) -> Alert:
    alert_id = blake2b(f"{time_s} {subject} {user_id}".encode(), digest_size=16).hexdigest()
    return Alert(
        id=alert_id, user_id=user_id, time=format_time(time_s), kind=kind, message=message, details=details
    )


def _unusual_day(user_id: str, time_s: int, attached: bytes, _: tuple[str, ...]) -> Alert:
    state = np.frombuffer(bytearray(attached), LIFESTYLE)[0]
    return _alert(user_id, time_s, "day", "unusual_day", *describe_unusual_day(state))


def _habit_change(user_id: str, time_s: int, attached: bytes, intent_names: tuple[str, ...]) -> Alert:
    rows = np.frombuffer(bytearray(attached), _CHANGE_ROWS, 1)[0]
    rows["place"]["text_start"] = _CHANGE_ROWS.itemsize
    place = place_fields(rows["place"], np.frombuffer(attached, np.uint8))
    kind, message, details = describe_change(rows["change"], place, intent_names)
    return _alert(user_id, time_s, message, kind, message, details)


_ALERTS = {kinds.UNUSUAL_DAY: _unusual_day, kinds.HABIT_CHANGED: _habit_change}
