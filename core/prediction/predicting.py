"""One prediction, from a user's record to the fields of `schemas.outputs.Prediction`."""

from wayfold.core.clock_changes import instant_of, reading_of
from wayfold.core.habits.due import habit_period_at
from wayfold.core.jit.encoding import Encoder, text
from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.jit.keys import ABSENT, scramble, text_key
from wayfold.core.jit.separate import separate
from wayfold.core.layout.rows import NO_DEPARTURE, NO_INTENT, local_s
from wayfold.core.model import Served
from wayfold.core.prediction.candidates import World
from wayfold.core.prediction.likely import fill_own, fill_ranked, roles_at, word
from wayfold.core.prediction.questions import NEXT, Question
from wayfold.core.prediction.ranking import rank_after
from wayfold.core.prediction.reasons import main_reason
from wayfold.core.prediction.timing import wait_quantiles_s
from wayfold.core.prediction.workspace import ELSEWHERE, Workspace
from wayfold.core.presence.departure import expect_departure
from wayfold.core.state.user import User
from wayfold.core.user_calendar import NO_CALENDAR, calendar_in
from wayfold.schemas.outputs import Prediction

PREDICTIONS = Encoder(Prediction)
begin_prediction, put_prediction = PREDICTIONS.begin, PREDICTIONS.put
QUANTILES = (0.1, 0.5, 0.9, 0.975)  # of the next visit's time: early, expected, late, and expired
_VERSION_WORD = NO_INTENT + 1
_SHORTEST_TRIP_S = 60


@lean_kernel
def world_of(model: Served) -> World:
    return World(model.population, model.classifier, model.catalogue.shared)


@separate
@lean_kernel
def rank(user: User, position: int, question: Question, model: Served, top: int, work: Workspace) -> int:
    """Put the lanes of the likeliest places after the visit at `position` in `work.ranking`; count them."""
    visits, ranker = user.visits[user.header[0]["first_visit"] : position + 1], model.rankers[question.kind]
    calendar, world = calendar_in(user.header[0]), world_of(model)
    if question.kind == NEXT:
        question = Question(NEXT, reading_of(calendar, visits[-1], question.time_s))
    ranked = rank_after(visits, user.places, user.folds, question, calendar, world, ranker, top, work)
    for index in range(ranked if question.kind == NEXT else 0):
        work.arrivals_s[index] = instant_of(calendar, visits[-1], work.arrivals_s[index])
    return ranked


@separate
@lean_kernel
def draft_prediction(
    draft: Array, user_id: Array, user: User, position: int, model: Served, ranked: int, work: Workspace
) -> None:
    """Fill in a prediction from what `rank` left in the workspace."""
    made, visit, asked = begin_prediction(draft), user.visits[position], work.asked[0]
    arrival_s, roles = int64(visit["arrival_s"]), roles_at(user, position)
    who_and_when = made["id"][0] = scramble(text_key(user_id) ^ scramble(arrival_s))
    made["id"][1] = scramble(who_and_when ^ user.places[visit["place"]]["key"])
    made["user_id"], made["time"] = text(draft, user_id), arrival_s
    made["utc_offset_min"] = visit["offset_min"]
    made["model"] = word(draft, model, _VERSION_WORD)
    made["late"] = position < user.header[0]["end_visit"] - 1
    fill_own(draft, made["visit"], user, visit["place"], roles)
    made["visit"]["intent"] = word(draft, model, visit["intent"])
    fill_ranked(draft, made, user_id, user, roles, model, ranked, work)
    if made["next_count"] == ranked:  # else the first may be one that is private, and left out
        made["because"] = main_reason(draft, model.rankers[asked["kind"]], asked["ranked"], work)

    early_s = expected_s = late_s = expires_s = asked["wait_s"]
    if asked["kind"] == NEXT:
        early_s, expected_s, late_s, expires_s = wait_quantiles_s(
            work, asked["ranked"], asked["wait_s"], QUANTILES
        )
    calendar = calendar_in(user.header[0]) if asked["kind"] == NEXT else NO_CALENDAR
    made["expected_time"] = instant_of(calendar, visit, arrival_s + expected_s)
    made["expected_between"][0] = instant_of(calendar, visit, arrival_s + early_s)
    made["expected_between"][1] = instant_of(calendar, visit, arrival_s + late_s)
    made["expires"] = instant_of(calendar, visit, arrival_s + expires_s)
    _fill_intent(draft, made, user, local_s(visit) + expected_s, model, work)
    if visit["is_stay"] and asked["kind"] == NEXT:
        _fill_departure(made, user, position, work)


@lean_kernel
def _fill_intent(
    draft: Array, made: Row, user: User, local_expected_s: int, model: Served, work: Workspace
) -> None:
    chances = work.intent_counts
    chances[:] = 0
    for lane in range(ELSEWHERE + 1, work.asked[0]["lanes"]):
        chances[work.candidates[lane]["intent"]] += work.probabilities[lane]
    intent, most = NO_INTENT, 0.0
    for other in range(NO_INTENT):
        if chances[other] > most:
            intent, most = other, chances[other]
    place, most = ABSENT, 0.0
    for lane in range(ELSEWHERE + 1, work.asked[0]["lanes"] if intent != NO_INTENT else 0):
        candidate = work.candidates[lane]
        if candidate["intent"] == intent and candidate["own"] != ABSENT and work.probabilities[lane] > most:
            place, most = int64(candidate["own"]), work.probabilities[lane]
    period_hours = (
        0 if place == ABSENT else habit_period_at(user.watches, user.places[place], local_expected_s)
    )
    made["expected_intent"] = word(draft, model, intent)
    if period_hours:
        made["habit"]["intent"], made["habit"]["period_hours"] = made["expected_intent"], period_hours


@lean_kernel
def _fill_departure(made: Row, user: User, position: int, work: Workspace) -> None:
    """A known departure, or else the expected one, which cannot come after the next arrival."""
    visits = user.visits[user.header[0]["first_visit"] : position + 1]
    early_s = likely_s = late_s = int64(visits[-1]["departure_s"])
    if likely_s == NO_DEPARTURE:
        calendar = calendar_in(user.header[0])
        now_s = instant_of(calendar, visits[-1], made["time"] + work.asked[0]["wait_s"])
        early_s, likely_s, late_s = expect_departure(visits, now_s, calendar, work.departure)
        early_s = max(min(early_s, made["expected_between"][0] - _SHORTEST_TRIP_S), now_s)
        likely_s = max(min(likely_s, made["expected_time"] - _SHORTEST_TRIP_S), now_s)
        late_s = max(min(late_s, made["expected_between"][1] - _SHORTEST_TRIP_S), now_s)
    made["expected_departure"] = likely_s
    made["departure_between"][0], made["departure_between"][1] = early_s, late_s
