"""One prediction, from a user's record to the msgpack of `schemas.outputs.Prediction`."""

from math import floor

from wayfold.core.habits.watch import habit_period_at
from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.jit.keys import ABSENT, scramble, text_key
from wayfold.core.jit.packing import (
    FALSE,
    FIXED_MAP,
    NIL,
    TRUE,
    packed,
    put_array_head,
    put_byte,
    put_bytes,
    put_count,
    put_float,
    put_hex_digits,
    put_text,
    put_text_head,
    put_time,
)
from wayfold.core.layout.rows import NO_INTENT, degrees, id_range
from wayfold.core.model import Served
from wayfold.core.prediction.features import describe
from wayfold.core.prediction.questions import Question
from wayfold.core.prediction.ranker import score
from wayfold.core.prediction.timing import gap_quantile_s
from wayfold.core.prediction.workspace import ELSEWHERE, Workspace
from wayfold.core.state.record import User
from wayfold.schemas.events import MAX_TEXT_BYTES
from wayfold.schemas.outputs import SCHEMA_VERSION, ExpectedHabit, LikelyPlace, Prediction, VisitedPlace
from wayfold.schemas.rules import MAX_TOP

MAX_PREDICTION_BYTES = (MAX_TOP + 4) * (MAX_TEXT_BYTES + 80)
EARLY, LATE, EXPIRED = 0.1, 0.9, 0.975  # quantiles of the time to the next visit
_PROBABILITY_STEPS = 100_000
_VERSION_WORD = NO_INTENT + 1

_PREDICTION, _VISIT, _PLACE, _HABIT = (
    FIXED_MAP | len(struct.__struct_fields__)
    for struct in (Prediction, VisitedPlace, LikelyPlace, ExpectedHabit)
)
_SCHEMA_AND_ID = packed("schema", SCHEMA_VERSION, "id")
_USER_ID, _TIME, _MODEL, _LATE, _VISITED, _NEXT = map(
    packed, ("user_id", "time", "model", "late", "visit", "next")
)
_PLACE_ID, _LAT, _LON, _INTENT, _PROBABILITY = map(
    packed, ("place_id", "lat", "lon", "intent", "probability")
)
_EXPECTED_INTENT, _EXPECTED_HABIT, _PERIOD_HOURS = map(packed, ("expected_intent", "habit", "period_hours"))
_EXPECTED_TIME, _EXPECTED_BETWEEN, _EXPIRES = map(packed, ("expected_time", "expected_between", "expires"))


@lean_kernel
def rank(user: User, position: int, question: Question, model: Served, top: int, work: Workspace) -> int:
    """Put the lanes of the likeliest places after the visit at `position` in `work.ranking`; count them."""
    visits = user.visits[user.header[0]["first_visit"] : position + 1]
    lanes = describe(visits, user.places, user.folds, question, model.population, work)
    ranker = model.rankers[question.kind]
    score(ranker, work.features, work.context, lanes, work.hidden, work.probabilities)
    ranking, probabilities = work.ranking, work.probabilities
    count = 0
    for lane in range(ELSEWHERE + 1, lanes):
        at = count
        while at > 0 and probabilities[ranking[at - 1]] < probabilities[lane]:
            ranking[at] = ranking[at - 1]
            at -= 1
        ranking[at] = lane
        count = min(count + 1, top)

    work.intent_counts[:] = 0
    for lane in range(ELSEWHERE + 1, lanes):
        work.intent_counts[work.candidates[lane]["intent"]] += probabilities[lane]
    return count


@lean_kernel
def put_prediction(
    out: Array,
    at: int,
    user_id: Array,
    user: User,
    position: int,
    model: Served,
    ranked: int,
    work: Workspace,
) -> int:
    """Write what `rank` left in the workspace."""
    visit = user.visits[position]
    place = user.places[visit["place"]]
    arrival_s = int64(visit["arrival_s"])
    at = put_bytes(out, put_byte(out, at, _PREDICTION), _SCHEMA_AND_ID)
    who_and_when = scramble(text_key(user_id) ^ scramble(arrival_s))
    at = put_hex_digits(out, put_text_head(out, at, 32), who_and_when)
    at = put_hex_digits(out, at, scramble(who_and_when ^ place["key"]))
    at = put_text(out, put_bytes(out, at, _USER_ID), user_id)
    at = put_time(out, put_bytes(out, at, _TIME), arrival_s)
    at = _put_word(out, put_bytes(out, at, _MODEL), model, _VERSION_WORD)
    at = put_byte(
        out, put_bytes(out, at, _LATE), TRUE if position < user.header[0]["end_visit"] - 1 else FALSE
    )

    at = _put_place(out, put_byte(out, put_bytes(out, at, _VISITED), _VISIT), place, user.text)
    at = _put_word(out, put_bytes(out, at, _INTENT), model, visit["intent"])
    at = put_array_head(out, put_bytes(out, at, _NEXT), ranked)
    for lane in work.ranking[:ranked]:
        candidate = work.candidates[lane]
        at = put_byte(out, at, _PLACE)
        if candidate["own"] == ABSENT:
            at = _put_place(out, at, model.population.places[candidate["public"]], model.population.text)
        else:
            at = _put_place(out, at, user.places[candidate["own"]], user.text)
        # Rounding down keeps the sum under one.
        probability = floor(work.probabilities[lane] * (_PROBABILITY_STEPS - 1)) / _PROBABILITY_STEPS
        at = put_float(out, put_bytes(out, at, _PROBABILITY), probability)
    return _put_expectation(out, at, user, visit, model, work)


@lean_kernel
def _put_expectation(out: Array, at: int, user: User, visit: Row, model: Served, work: Workspace) -> int:
    intent, most = NO_INTENT, 0.0
    for other in range(NO_INTENT):
        if work.intent_counts[other] > most:
            intent, most = other, work.intent_counts[other]
    arrival_s = int64(visit["arrival_s"])
    expected_s = work.expected_s[0]
    local_expected_s = expected_s + 60 * int64(visit["offset_min"])
    period_hours = 0 if intent == NO_INTENT else habit_period_at(user.watches[intent], local_expected_s)
    at = _put_word(out, put_bytes(out, at, _EXPECTED_INTENT), model, intent)
    at = put_bytes(out, at, _EXPECTED_HABIT)
    if period_hours:
        at = _put_word(out, put_bytes(out, put_byte(out, at, _HABIT), _INTENT), model, intent)
        at = put_count(out, put_bytes(out, at, _PERIOD_HOURS), period_hours)
    else:
        at = put_byte(out, at, NIL)
    at = put_time(out, put_bytes(out, at, _EXPECTED_TIME), expected_s)
    at = put_array_head(out, put_bytes(out, at, _EXPECTED_BETWEEN), 2)
    at = put_time(out, at, arrival_s + gap_quantile_s(work.gap_weights, EARLY))
    at = put_time(out, at, arrival_s + gap_quantile_s(work.gap_weights, LATE))
    expires_s = arrival_s + gap_quantile_s(work.gap_weights, EXPIRED)
    return put_time(out, put_bytes(out, at, _EXPIRES), expires_s)


@lean_kernel
def _put_place(out: Array, at: int, place: Row, text: Array) -> int:
    start, end = id_range(place)
    at = put_text(out, put_bytes(out, at, _PLACE_ID), text[start:end])
    at = put_float(out, put_bytes(out, at, _LAT), degrees(place["lat_units"]))
    return put_float(out, put_bytes(out, at, _LON), degrees(place["lon_units"]))


@lean_kernel
def _put_word(out: Array, at: int, model: Served, word: int) -> int:
    return put_bytes(out, at, model.words[model.word_starts[word] : model.word_starts[word + 1]])
