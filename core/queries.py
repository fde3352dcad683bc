"""Answers about one user, computed on demand from their stored record by any process."""

import msgspec
import numpy as np

from wayfold.core.intents.classifier import SCRATCH_SIZE
from wayfold.core.jit.kernels import Array, kernel
from wayfold.core.layout.rows import degrees
from wayfold.core.localtime import HOUR_S, WEEK_HOURS, localise
from wayfold.core.model import Model, Served
from wayfold.core.prediction.predicting import PREDICTIONS, draft_prediction, put_prediction, rank
from wayfold.core.prediction.questions import AT_ANY_TIME, NEXT, NEXT_AT_TIME, Question
from wayfold.core.prediction.workspace import new_workspace
from wayfold.core.screening import EARLIEST_TIME_S, LATEST_TIME_S
from wayfold.core.state.record import StoredUser, checked_record, view_user
from wayfold.core.state.repacking import compacted, relabel
from wayfold.core.state.user import open_user
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.outputs import Prediction
from wayfold.schemas.times import NO_OFFSET, WALL_CLOCK, format_time, parse_time

_WEEK_S = WEEK_HOURS * HOUR_S
_DRAFT_WORDS, _MAX_BYTES = PREDICTIONS.draft_words, PREDICTIONS.max_bytes


def current_user(stored: bytes, model: Model) -> StoredUser:
    """The user under this model's intents: relabelled in memory, if their owner has not done so yet."""
    return view_user(_current(checked_record(stored), model.served))


def predict(user_id: str, stored: bytes, model: Model, top: int, at: str | None = None) -> Prediction | None:
    """Where the user goes after their latest visit, or is `at` a later time. None if no visit."""
    record = _current(checked_record(stored), model.served)
    user = view_user(record)
    if len(user.visits) == 0:
        return None
    user_text = np.frombuffer(bytearray(user_id.encode()), np.uint8)

    def answer(question: Question) -> Prediction:
        return msgspec.msgpack.decode(
            _predict(record, user_text, question, model.served, top).data, type=Prediction
        )

    prediction = answer(Question(NEXT, 0))
    if at is None:
        return prediction
    time_s, target_s = _target(user, at)
    time = format_time(time_s)
    # A check-in within the prediction's life is taken to be the next. A stay may simply go on.
    is_next = time <= prediction.expires and not user.visits[-1]["is_stay"]
    prediction = answer(Question(NEXT_AT_TIME if is_next else AT_ANY_TIME, target_s))
    return msgspec.structs.replace(
        prediction, expected_time=time, expected_between=(time, time), expires=time
    )


def _target(user: StoredUser, at: str) -> tuple[int, int]:
    """The instant, and a time soon after the latest visit when that visit's clock shows the same hour."""
    time_s, offset_min = parse_time(at)
    if not EARLIEST_TIME_S <= time_s <= LATEST_TIME_S:
        raise WayfoldError("the time must lie between 1990 and 2100")
    latest = user.visits[-1]
    arrival_s, latest_min = int(latest["arrival_s"]), int(latest["offset_min"])
    place = user.places[latest["place"]]
    lat, lon = (np.full(2, degrees(int(place[axis]))) for axis in ("lat_units", "lon_units"))
    markers = np.array([NO_OFFSET, WALL_CLOCK if offset_min == WALL_CLOCK else NO_OFFSET], np.int16)
    then, asked = localise(np.array([arrival_s, time_s]), markers, lat, lon, "UTC").offset_min.tolist()
    # The place's zone tells of daylight saving, if it agrees with the visit's own offset.
    local_min = asked if then == latest_min else latest_min
    if offset_min == WALL_CLOCK:
        time_s -= 60 * local_min
    if time_s < arrival_s:
        raise WayfoldError(f"the time is before the user's latest visit, at {format_time(arrival_s)}")
    ahead_s = max(time_s + 60 * (local_min - latest_min) - arrival_s, 0)
    return time_s, arrival_s + (ahead_s if ahead_s < 2 * _WEEK_S else _WEEK_S + ahead_s % _WEEK_S)


@kernel
def _current(record: Array, model: Served) -> Array:
    user = open_user(record)
    if user.header[0]["generation"] == model.generation:
        return record
    relabel(user, model.classifier, model.generation, np.empty(SCRATCH_SIZE, np.float32))
    return compacted(record)


@kernel
def _predict(record: Array, user_id: Array, question: Question, model: Served, top: int) -> Array:
    user, work, out = open_user(record), new_workspace(), np.empty(_MAX_BYTES, np.uint8)
    draft = np.empty(_DRAFT_WORDS, np.int64)
    latest = user.header[0]["end_visit"] - 1
    ranked = rank(user, latest, question, model, top, work)
    draft_prediction(draft, user_id, user, latest, model, ranked, work)
    return out[: put_prediction(out, 0, draft)]
