"""The features of the candidates for a user's next visit. Training and serving both call `describe`."""

import numpy as np

from wayfold.core.jit.kernels import Array, int64, uint64, vector_kernel
from wayfold.core.jit.keys import NO_KEY
from wayfold.core.jit.matrices import transposition
from wayfold.core.jit.simd import WIDTH, filled, largest, load, maximum, store, sum_of, where
from wayfold.core.layout.rows import NO_INTENT, local_s
from wayfold.core.localtime import DAY_S, HOUR_S, WORKDAY
from wayfold.core.prediction import features as names
from wayfold.core.prediction import folding
from wayfold.core.prediction.arithmetic import F32, bump, clock_distance_s, rough_log2
from wayfold.core.prediction.candidates import World, choose_own, place_of, suggest_others
from wayfold.core.prediction.distances import distances_km, put_on_map
from wayfold.core.prediction.features import CONTEXT_TABLE, CONTEXTS, FEATURE_TABLE, FEATURES, SUMS
from wayfold.core.prediction.gaps import WIDTH_PER_DEVIATION, weigh_followers, weigh_gaps
from wayfold.core.prediction.population import category_hour, category_of
from wayfold.core.prediction.questions import NEXT, Question
from wayfold.core.prediction.recent import log_gap, split_time, unpack_recent
from wayfold.core.prediction.rhythms import find_rhythms
from wayfold.core.prediction.scan import add_up, weigh_visits
from wayfold.core.prediction.workspace import (
    AGE_S,
    DUE_BELL,
    ELSEWHERE,
    LANES,
    OWN_LANES,
    PLACE,
    SPAN,
    STAY_S,
    SUM_ROOM,
    Workspace,
)
from wayfold.core.state.folds import Folds, weekly_count
from wayfold.core.user_calendar import Calendar

_turn = transposition(SUM_ROOM, LANES)
_RECENT_VISITS = 24
_VAGUE_WIDTH = 2
_FLOORS = np.array([feature.floor for feature in FEATURE_TABLE], np.float32)
_CONTEXT_FLOORS = np.array([context.floor for context in CONTEXT_TABLE], np.float32)


@vector_kernel
def describe(
    visits: Array,
    places: Array,
    folds: Folds,
    question: Question,
    calendar: Calendar,
    world: World,
    work: Workspace,
) -> int:
    """Fill in the candidates for a question about the time after `visits[-1]`. Returns their lanes."""
    count, now_s = unpack_recent(visits, places, work.recent), local_s(visits[-1])
    asked_s = max(question.time_s - int64(visits[-1]["arrival_s"]), 0)
    usual_s = weigh_gaps(count, asked_s if question.kind == NEXT else 0, work)
    ahead_s = usual_s if question.kind == NEXT else asked_s
    weigh_visits(work.recent, count, ahead_s, now_s + ahead_s, question.kind, work.weights)
    seen = add_up(visits, count, split_time(now_s + asked_s)[0] - split_time(now_s)[0], work)

    features, here = work.features, places[visits[-1]["place"]]
    before = places[visits[max(len(visits) - 2, 0)]["place"]]
    features[:] = 0
    work.keys[:] = NO_KEY
    own = choose_own(visits, places, seen, work)
    find_rhythms(visits, count, own, asked_s, calendar, work)
    _describe_own(own, ahead_s, work)
    features[names.IS_ELSEWHERE * LANES + ELSEWHERE] = 1
    _describe_rhythms(asked_s, ahead_s, work)
    weigh_followers(count, usual_s, work)
    lanes = suggest_others(world, places, here, now_s + ahead_s, own, work)
    work.intent_folds[:], hour = -1, category_hour(now_s + ahead_s)
    work.intent_folds[NO_INTENT] = 0
    for lane in range(ELSEWHERE + 1, lanes):
        candidate = work.candidates[lane]
        place = place_of(candidate, places, world)
        category = category_of(world.population, place)
        put_on_map(work.spare, lane, place, here)
        features[names.CATEGORY_RETURNS * LANES + lane] = category["returns"]
        features[names.CATEGORY_AT_TARGET_HOUR * LANES + lane] = category["hours"][hour]
        fold = _intent_fold(folds, len(visits), candidate["intent"], (now_s + ahead_s) // HOUR_S, work)
        features[names.INTENT_FOLD * LANES + lane] = fold
    _describe_context(visits, seen, asked_s, ahead_s, work)
    put_on_map(work.spare, ELSEWHERE, before, here)
    store(features, names.DISTANCE_KM * LANES, distances_km(work.spare, here, here))
    store(features, names.DISTANCE_FROM_LAST_KM * LANES, distances_km(work.spare, before, here))
    work.context[names.LAST_STEP_KM] = features[names.DISTANCE_KM * LANES + ELSEWHERE]
    features[names.DISTANCE_KM * LANES + ELSEWHERE] = features[
        names.DISTANCE_FROM_LAST_KM * LANES + ELSEWHERE
    ] = 0

    for feature in range(FEATURES):
        scale = F32(1) / (work.totals[feature] + F32(0.1)) if feature < SUMS else F32(1)
        store(
            features,
            feature * LANES,
            rough_log2(load(features, feature * LANES, LANES) * scale + _FLOORS[feature]),
        )
    for name in range(CONTEXTS):
        work.context[name] = rough_log2(work.context[name] + _CONTEXT_FLOORS[name])
    return lanes


@vector_kernel
def _describe_own(own: int, ahead_s: int, work: Workspace) -> None:
    features, recent = work.features, work.recent
    for first in range(0, own, WIDTH):
        for lane in range(first, first + WIDTH):
            sums = load(work.sums, work.own_rows[lane] * SUM_ROOM, SUM_ROOM)
            store(work.turned, (lane - first) * SUM_ROOM, where((lane > ELSEWHERE) & (lane < own), sums, 0))
        for block in range(0, SUM_ROOM, WIDTH):
            _turn(work.turned, block, features, block * LANES + first)
    for lane in range(ELSEWHERE + 1, own):
        place = work.seen[work.own_rows[lane]]
        last_age = uint64(place["last_age"])
        first_s, last_s = recent[uint64(AGE_S + place["first_age"])], recent[uint64(AGE_S) + last_age]
        count = features[names.COUNT * LANES + lane] = features[names.VISITS * LANES + lane]
        features[names.TIMES_TODAY * LANES + lane] = place["today"]
        # Ages are by the clock, which a traveller may have set back.
        features[names.HOURS_SINCE * LANES + lane] = maximum(F32(ahead_s) + last_s, 0) * F32(1 / HOUR_S)
        features[names.DAYS_KNOWN * LANES + lane] = maximum(F32(ahead_s) + first_s, 0) * F32(1 / DAY_S)
        features[names.DAYS_BETWEEN * LANES + lane] = abs(first_s - last_s) / (
            F32(DAY_S) * maximum(count - F32(1), 1)
        )
        features[names.VISITS_SINCE * LANES + lane] = place["last_age"]
        features[names.LAST_STAY_HOURS * LANES + lane] = maximum(recent[uint64(STAY_S) + last_age], 0) * F32(
            1 / HOUR_S
        )
        features[names.IS_HERE * LANES + lane] = last_age == 0


@vector_kernel
def _describe_rhythms(asked_s: int, ahead_s: int, work: Workspace) -> None:
    table, features = work.rhythms, work.features
    chance, due = load(table, folding.CHANCE, OWN_LANES), load(table, folding.DUE, OWN_LANES)
    jitter, first = load(table, folding.JITTER, OWN_LANES), load(table, folding.FIRST, OWN_LANES)
    visits = load(features, names.VISITS * LANES, OWN_LANES)
    off_target = (due - (ahead_s - asked_s) / HOUR_S) / (jitter + 0.1)
    store(features, names.DUE_FIRST * LANES, first)
    store(features, names.DUE_AT_TARGET * LANES, chance * bump(off_target, 2))
    store(features, names.DUE_CHANCE * LANES, chance)
    store(features, names.DUE_IN_HOURS * LANES, where(visits > 0, maximum(due, 0), 0))
    store(features, names.DUE_JITTER_HOURS * LANES, where(visits > 0, jitter, 0))
    store(features, names.OVERDUE * LANES, load(table, folding.LATENESS, OWN_LANES))
    work.context[names.IRREGULARITY] = 1 - sum_of(chance * visits) / work.totals[names.VISITS]
    work.context[names.NONE_DUE_FIRST] = 1 - largest(first)

    vague, jitter_s = log_gap(F32(ahead_s)), jitter * HOUR_S
    due_s = asked_s + maximum(due * HOUR_S, jitter_s)
    width = maximum(WIDTH_PER_DEVIATION * (log_gap(due_s + jitter_s) - log_gap(due_s)), 1e-4)
    store(work.centres, DUE_BELL * LANES, filled(vague, LANES))
    store(work.widths, DUE_BELL * LANES, filled(_VAGUE_WIDTH, LANES))
    store(work.centres, DUE_BELL * LANES, where(chance > 0, log_gap(due_s), vague))
    store(work.widths, DUE_BELL * LANES, where(chance > 0, width, _VAGUE_WIDTH))


@vector_kernel
def _intent_fold(folds: Folds, visits: int, intent: int, hour: int, work: Workspace) -> np.float32:
    """How usual the intent is around that hour of the week, over all of the user's retained visits."""
    if work.intent_folds[intent] < 0:
        around = weekly_count(folds, intent, hour - 1) + weekly_count(folds, intent, hour + 1)
        work.intent_folds[intent] = (weekly_count(folds, intent, hour) + 0.5 * around) * 84 / (visits + 20)
    return F32(work.intent_folds[intent])


@vector_kernel
def _describe_context(visits: Array, seen: int, asked_s: int, ahead_s: int, work: Workspace) -> None:
    now, before, context = visits[-1], visits[max(len(visits) - 2, 0)], work.context
    recent, totals = work.recent, work.totals
    recently_new = new_after_here = single = today = 0
    new_at_hour = F32(0)
    for place in work.seen[:seen]:
        first_age = uint64(place["first_age"])
        recently_new += place["first_age"] < _RECENT_VISITS
        new_after_here += recent[first_age + uint64(PLACE + 1)] == recent[PLACE]
        new_at_hour += work.weights[first_age + uint64(names.AT_TARGET_HOUR_OF_SUCH_DAYS * SPAN)]
        single += place["first_age"] == place["last_age"]
        today += place["today"]
    for name in range(SUMS):
        context[name] = totals[name]
    context[names.VISITS_TODAY] = today
    context[names.NOVELTY] = single / totals[names.VISITS]
    context[names.RECENT_NOVELTY] = recently_new / min(len(visits), _RECENT_VISITS)
    context[names.NOVELTY_AFTER_HERE] = (new_after_here + 0.3) / (work.sums[names.VISITS] + 1)
    at_hour = totals[names.AT_TARGET_HOUR_OF_SUCH_DAYS]
    context[names.NOVELTY_AT_TARGET_HOUR] = (new_at_hour + 0.1) / (at_hour + 0.4)
    context[names.LAST_GAP_HOURS] = (int64(now["arrival_s"]) - int64(before["arrival_s"])) / HOUR_S
    context[names.HOURS_AHEAD] = ahead_s / HOUR_S
    context[names.HOURS_WAITED] = asked_s / HOUR_S
    clock = F32(local_s(now) % DAY_S)
    for name, hour in ((names.MORNING, 8), (names.MIDDAY, 13), (names.EVENING, 18), (names.NIGHT, 23)):
        context[name] = bump(clock_distance_s(clock, F32(hour * HOUR_S)), 3 * HOUR_S)
    context[names.DAY_OFF] = now["day_type"] != WORKDAY
    context[names.IS_STAY] = now["is_stay"]
