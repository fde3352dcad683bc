"""Answers about one user, computed on demand from their stored record by any process."""

import msgspec
import numpy as np
from msgspec.structs import replace

from wayfold.core.intents.classifier import SCRATCH_SIZE
from wayfold.core.intents.relabelling import relabel
from wayfold.core.jit.kernels import Array, kernel
from wayfold.core.layout.rows import degrees
from wayfold.core.localtime import HOUR_S, WEEK_HOURS, localise
from wayfold.core.model import Model, Served
from wayfold.core.prediction.predicting import PREDICTIONS, draft_prediction, put_prediction, rank
from wayfold.core.prediction.questions import AT_ANY_TIME, NEXT, NEXT_AT_TIME, Question
from wayfold.core.prediction.workspace import new_workspace
from wayfold.core.presence.destination import new_destinations
from wayfold.core.presence.outlook import fill_destinations, find_destinations, is_under_way
from wayfold.core.presence.records import HEADING_TO, PRESENCES, draft_presence, put_presence
from wayfold.core.presence.whereabouts import at_time, known_until_s, present_state, under_way
from wayfold.core.screening import EARLIEST_TIME_S, LATEST_TIME_S
from wayfold.core.state.record import StoredUser, checked_record, view_user
from wayfold.core.state.repacking import compacted
from wayfold.core.state.user import open_user
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.presence import Presence, PresentPrediction
from wayfold.schemas.rules import MAX_TOP
from wayfold.schemas.times import NO_OFFSET, WALL_CLOCK, format_time, parse_time

_WEEK_S = WEEK_HOURS * HOUR_S
_DRAFT_WORDS = max(PREDICTIONS.draft_words, PRESENCES.draft_words)
_MAX_BYTES = PREDICTIONS.max_bytes + PRESENCES.max_bytes
_PREDICTION, _PRESENCE = msgspec.msgpack.Decoder(PresentPrediction), msgspec.msgpack.Decoder(Presence)


def current_user(stored: bytes, model: Model) -> StoredUser:
    """The user under this model's intents: relabelled in memory, if their owner has not done so yet."""
    return view_user(_current(checked_record(stored), model.served))


def predict(
    user_id: str, stored: bytes, model: Model, top: int, at: str | None = None, now_s: int = 0
) -> PresentPrediction | None:
    """Where the user goes next as seen at `now_s`, or is `at` a time or "now". None if no visit."""
    record = _current(checked_record(stored), model.served)
    user = view_user(record)
    if len(user.visits) == 0:
        return None
    user_text = np.frombuffer(bytearray(user_id.encode()), np.uint8)

    def answer(question: Question, top: int) -> PresentPrediction:
        made, on_the_way = _predict(record, user_text, question, model.served, top)
        prediction = _PREDICTION.decode(made.data)
        return under_way(prediction, _PRESENCE.decode(on_the_way.data)) if len(on_the_way) else prediction

    as_of_s = known_until_s(user, now_s)
    prediction = answer(Question(NEXT, as_of_s), top if at is None else MAX_TOP)
    if at is not None:
        time_s, target_s = _target(
            user, str(max(now_s, int(user.visits[-1]["arrival_s"]))) if at == "now" else at
        )
        time, following = format_time(time_s), prediction
        # A check-in within the prediction's life is taken to be the next. A stay may simply go on.
        is_next = time <= prediction.expires and not user.visits[-1]["is_stay"]
        prediction = answer(Question(NEXT_AT_TIME if is_next else AT_ANY_TIME, target_s), MAX_TOP)
        prediction.next = [replace(place, expected_time=time) for place in prediction.next]
        if user.visits[-1]["is_stay"]:
            prediction = at_time(user, as_of_s, time_s, following, prediction)
        prediction.next = prediction.next[:top]
        prediction.expected_time, prediction.expected_between, prediction.expires = time, (time, time), time
    prediction.presence = present_state(user, now_s)
    return prediction


def offset_at(user: StoredUser, time_s: int, marker: int = NO_OFFSET) -> int:
    """The user's offset from UTC at an instant or, with `WALL_CLOCK`, at a reading of their clock."""
    latest = user.visits[-1]
    place, latest_min = user.places[latest["place"]], int(latest["offset_min"])
    lat, lon = (np.full(2, degrees(int(place[axis]))) for axis in ("lat_units", "lon_units"))
    times_s, markers = np.array([int(latest["arrival_s"]), time_s]), np.array([NO_OFFSET, marker], np.int16)
    then, asked = localise(times_s, markers, lat, lon, "UTC").offset_min.tolist()
    # The place's zone tells of daylight saving, if it agrees with the visit's own offset.
    return int(asked if then == latest_min else latest_min)


def _target(user: StoredUser, at: str) -> tuple[int, int]:
    """The instant, and a time soon after the latest visit when that visit's clock shows the same hour."""
    time_s, offset_min = parse_time(at)
    if not EARLIEST_TIME_S <= time_s <= LATEST_TIME_S:
        raise WayfoldError("the time must lie between 1990 and 2100")
    arrival_s, latest_min = int(user.visits[-1]["arrival_s"]), int(user.visits[-1]["offset_min"])
    local_min = offset_at(user, time_s, WALL_CLOCK if offset_min == WALL_CLOCK else NO_OFFSET)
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
def _predict(
    record: Array, user_id: Array, question: Question, model: Served, top: int
) -> tuple[Array, Array]:
    """The prediction's msgpack and, for the next visit of a user on the way, that of a `heading_to`."""
    user, work, out = open_user(record), new_workspace(), np.empty(_MAX_BYTES, np.uint8)
    draft = np.empty(_DRAFT_WORDS, np.int64)
    latest = user.header[0]["end_visit"] - 1
    ranked = rank(user, latest, question, model, top, work)
    draft_prediction(draft, user_id, user, latest, model, ranked, work)
    middle = end = put_prediction(out, 0, draft)
    if question.kind == NEXT and is_under_way(user, latest):
        destinations = new_destinations()
        count = find_destinations(user, model, top, work, destinations)
        made = draft_presence(draft, user_id, user, latest, HEADING_TO, 0, question.time_s)
        fill_destinations(draft, made, user, model, count, question.time_s, destinations)
        end = put_presence(out, middle, draft)
    return out[:middle], out[middle:end]
