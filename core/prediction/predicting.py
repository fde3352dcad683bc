"""One prediction, from a user's record to the fields of `schemas.outputs.Prediction`."""

from math import floor

from wayfold.core.habits.watch import habit_period_at
from wayfold.core.jit.encoding import Encoder, text
from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.jit.keys import ABSENT, scramble, text_key
from wayfold.core.layout.rows import NO_INTENT, degrees, id_range
from wayfold.core.model import Served
from wayfold.core.prediction.features import describe
from wayfold.core.prediction.questions import Question
from wayfold.core.prediction.ranker import score
from wayfold.core.prediction.timing import gap_quantile_s
from wayfold.core.prediction.workspace import ELSEWHERE, Workspace
from wayfold.core.state.user import User
from wayfold.schemas.outputs import Prediction

PREDICTIONS = Encoder(Prediction)
begin_prediction, put_prediction = PREDICTIONS.begin, PREDICTIONS.put
EARLY, LATE, EXPIRED = 0.1, 0.9, 0.975  # quantiles of the time to the next visit
_PROBABILITY_STEPS = 100_000
_VERSION_WORD = NO_INTENT + 1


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
def draft_prediction(
    draft: Array, user_id: Array, user: User, position: int, model: Served, ranked: int, work: Workspace
) -> None:
    """Fill in a prediction from what `rank` left in the workspace."""
    made, visit = begin_prediction(draft), user.visits[position]
    place, arrival_s = user.places[visit["place"]], int64(visit["arrival_s"])
    who_and_when = made["id"][0] = scramble(text_key(user_id) ^ scramble(arrival_s))
    made["id"][1] = scramble(who_and_when ^ place["key"])
    made["user_id"], made["time"] = text(draft, user_id), arrival_s
    made["model"] = _word(draft, model, _VERSION_WORD)
    made["late"] = position < user.header[0]["end_visit"] - 1
    _fill_place(draft, made["visit"], place, user.text)
    made["visit"]["intent"] = _word(draft, model, visit["intent"])
    made["next_count"] = ranked
    for index in range(ranked):
        lane, likely = work.ranking[index], made["next"][index]
        candidate = work.candidates[lane]
        if candidate["own"] == ABSENT:
            _fill_place(draft, likely, model.population.places[candidate["public"]], model.population.text)
        else:
            _fill_place(draft, likely, user.places[candidate["own"]], user.text)
        # Rounding down keeps the sum under one.
        likely["probability"] = (
            floor(work.probabilities[lane] * (_PROBABILITY_STEPS - 1)) / _PROBABILITY_STEPS
        )
    _fill_expectation(draft, made, user, visit, model, work)


@lean_kernel
def _fill_expectation(
    draft: Array, made: Row, user: User, visit: Row, model: Served, work: Workspace
) -> None:
    intent, most = NO_INTENT, 0.0
    for other in range(NO_INTENT):
        if work.intent_counts[other] > most:
            intent, most = other, work.intent_counts[other]
    arrival_s, expected_s = int64(visit["arrival_s"]), work.expected_s[0]
    local_expected_s = expected_s + 60 * int64(visit["offset_min"])
    period_hours = 0 if intent == NO_INTENT else habit_period_at(user.watches[intent], local_expected_s)
    made["expected_intent"] = _word(draft, model, intent)
    if period_hours:
        made["habit"]["intent"], made["habit"]["period_hours"] = made["expected_intent"], period_hours
    made["expected_time"] = expected_s
    made["expected_between"][0] = arrival_s + gap_quantile_s(work.gap_weights, EARLY)
    made["expected_between"][1] = arrival_s + gap_quantile_s(work.gap_weights, LATE)
    made["expires"] = arrival_s + gap_quantile_s(work.gap_weights, EXPIRED)


@lean_kernel
def _fill_place(draft: Array, row: Row, place: Row, texts: Array) -> None:
    start, end = id_range(place)
    row["place_id"] = text(draft, texts[start:end])
    row["lat"], row["lon"] = degrees(place["lat_units"]), degrees(place["lon_units"])


@lean_kernel
def _word(draft: Array, model: Served, word: int) -> int:
    return text(draft, model.words[model.word_starts[word] : model.word_starts[word + 1]])
