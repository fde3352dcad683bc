"""The candidates for a user's next visit, and their features. Training and serving both call `describe`."""

from math import cos, radians, sqrt

import numpy as np

from wayfold.core.geo import EARTH_RADIUS_M
from wayfold.core.jit.kernels import Array, Row, int64, uint64, vector_kernel
from wayfold.core.jit.keys import ABSENT, NO_KEY
from wayfold.core.layout.rows import NO_COORDINATE, NO_INTENT, UNITS_PER_DEGREE, local_s
from wayfold.core.localtime import DAY_S, HOUR_S, WORKDAY
from wayfold.core.prediction import workspace as names
from wayfold.core.prediction.arithmetic import F32, bump, clock_distance_s, rough_log2
from wayfold.core.prediction.population import (
    Population,
    category_hour,
    category_of,
    list_range,
    nearby_range,
)
from wayfold.core.prediction.questions import NEXT, Question
from wayfold.core.prediction.recent import split_time, unpack_recent
from wayfold.core.prediction.scan import add_up, weigh_visits
from wayfold.core.prediction.timing import gap_quantile_s, share_within, weigh_gaps
from wayfold.core.prediction.workspace import (
    CONTEXTS,
    ELSEWHERE,
    FEATURES,
    LANES,
    OWN_CANDIDATES,
    SUMS,
    WINDOW,
    Workspace,
)
from wayfold.core.state.folds import Folds, weekly_count

_KM_PER_UNIT = radians(EARTH_RADIUS_M / 1000) / UNITS_PER_DEGREE
_FULL_CIRCLE_UNITS = 360 * UNITS_PER_DEGREE
_UNKNOWN_KM = 2.0
_RECENT_VISITS = 24

# The network sees log2(floor + value): the floor sets how small a value is as good as none.
_FLOORS = np.full(FEATURES, 0.01, np.float32)
_FLOORS[[names.IS_HERE, names.IS_ELSEWHERE]] = 1
_FLOORS[[names.DAYS_KNOWN, names.CROWD_SIZE, names.CROWD_NEARBY]] = 1
_FLOORS[[names.COUNT, names.TIMES_TODAY, names.CROWD_AFTER_HERE, names.HOURS_SINCE]] = 0.5
_FLOORS[[names.DISTANCE_KM, names.DISTANCE_FROM_LAST_KM]] = 0.05
_FLOORS[[names.CATEGORY_RETURNS, names.CATEGORY_AT_TARGET_HOUR]] = 0.05
_CONTEXT_FLOORS = np.full(CONTEXTS, 0.3, np.float32)
_CONTEXT_FLOORS[[names.LAST_GAP_HOURS, names.HOURS_AHEAD, names.LAST_STEP_KM]] = 0.02
_CONTEXT_FLOORS[names.NOVELTY : names.NOVELTY_AT_TARGET_HOUR + 1] = 0.05


@vector_kernel
def describe(
    visits: Array, places: Array, folds: Folds, question: Question, population: Population, work: Workspace
) -> int:
    """Fill in the candidates for a question about the time after `visits[-1]`.

    Returns how many lanes they take.
    """
    count = unpack_recent(visits, work.recent)
    weigh_gaps(work.recent, count, population.usual_gaps, work.gap_weights)
    now_s, time_given = int64(visits[-1]["arrival_s"]), question.kind != NEXT
    ahead_s = question.time_s - now_s if time_given else gap_quantile_s(work.gap_weights, 0.5)
    expected_s = work.expected_s[0] = now_s + ahead_s
    target_local_s = local_s(visits[-1]) + ahead_s
    weigh_visits(work.recent, count, ahead_s, target_local_s, question.kind, work.weights)
    seen = add_up(visits, count, split_time(target_local_s if time_given else local_s(visits[-1]))[0], work)
    here = places[visits[-1]["place"]]
    squeeze = F32(cos(here["lat_units"] * (np.pi / 180 / UNITS_PER_DEGREE)))

    work.features[:] = 0
    work.keys[:] = NO_KEY
    work.features[names.IS_ELSEWHERE * LANES + ELSEWHERE] = 1
    work.intent_folds[:] = -1
    lanes = ELSEWHERE + 1
    bar, hour = _merit_bar(seen, work), category_hour(target_local_s)
    for row in range(seen):
        if work.merits[row] > bar:
            _describe_own(visits, places, folds, row, expected_s, squeeze, work, lanes)
            category = category_of(population, places[work.seen[row]["place"]])
            work.features[names.CATEGORY_RETURNS * LANES + lanes] = category["returns"]
            work.features[names.CATEGORY_AT_TARGET_HOUR * LANES + lanes] = category["hours"][hour]
            lanes += 1
    start, end = list_range(population, here["key"])
    lanes = _suggest(population, start, end, names.CROWD_AFTER_HERE, here, squeeze, work, lanes)
    start, end = nearby_range(population, here)
    lanes = _suggest(population, start, end, names.CROWD_NEARBY, here, squeeze, work, lanes)
    _describe_context(visits, places, seen, expected_s, squeeze, work)

    features = work.features
    for feature in range(FEATURES):
        floor = _FLOORS[feature]
        scale = F32(1) / (work.totals[feature] + F32(0.1)) if feature < SUMS else F32(1)
        for lane in range(LANES):
            features[feature * LANES + lane] = rough_log2(features[feature * LANES + lane] * scale + floor)
    for name in range(CONTEXTS):
        work.context[name] = rough_log2(work.context[name] + _CONTEXT_FLOORS[name])
    return lanes


@vector_kernel
def _merit_bar(seen: int, work: Workspace) -> np.float32:
    """Rate the user's places roughly, and find a bar that at most `OWN_CANDIDATES` of them clear."""
    for row in range(seen):
        merit = F32(0)
        for name in (
            names.LATELY,
            names.THIS_WEEK,
            names.AFTER_HERE,
            names.AT_TARGET_HOUR_OF_SUCH_DAYS,
            names.AFTER_THIS_HOUR,
        ):
            merit += work.sums[row * SUMS + name] / (work.totals[name] + F32(1))
        work.merits[row] = merit
    low, high = F32(0), F32(5 / OWN_CANDIDATES)
    if seen <= OWN_CANDIDATES:
        return low
    for _ in range(12):
        middle = (low + high) / F32(2)
        above = np.int32(0)
        for row in range(seen):
            above += np.int32(work.merits[row] > middle)
        low, high = (middle, high) if above > OWN_CANDIDATES else (low, middle)
    return high


@vector_kernel
def _nearby_km(here: Row, place: Row, squeeze: np.float32) -> np.float32:
    """Flat-map distance: right within a city, and large enough beyond it."""
    if here["lat_units"] == NO_COORDINATE or place["lat_units"] == NO_COORDINATE:
        return F32(_UNKNOWN_KM)
    apart = abs(int64(place["lon_units"]) - here["lon_units"])
    east = F32(min(apart, _FULL_CIRCLE_UNITS - apart)) * squeeze
    north = F32(int64(place["lat_units"]) - here["lat_units"])
    return F32(_KM_PER_UNIT) * F32(sqrt(north * north + east * east))


@vector_kernel
def _describe_own(
    visits: Array,
    places: Array,
    folds: Folds,
    row: int,
    expected_s: int,
    squeeze: np.float32,
    work: Workspace,
    lane: int,
) -> None:
    seen, now = work.seen[row], visits[-1]
    place, here, last = places[seen["place"]], places[now["place"]], visits[-1 - seen["last_age"]]
    intent = int64(last["intent"])
    candidate = work.candidates[lane]
    work.keys[lane], candidate["own"], candidate["public"] = place["key"], seen["place"], ABSENT
    candidate["intent"] = intent
    if work.intent_folds[intent] < 0:
        hour = (expected_s + 60 * int64(now["offset_min"])) // HOUR_S
        count = weekly_count(folds, intent, hour)
        around = weekly_count(folds, intent, hour - 1) + weekly_count(folds, intent, hour + 1)
        work.intent_folds[intent] = (count + 0.5 * around) * 84 / (len(visits) + 20)

    values = work.features[lane:]
    for name in range(SUMS):
        values[name * LANES] = work.sums[uint64(row * SUMS + name)]
    first_s, last_s = int64(visits[-1 - seen["first_age"]]["arrival_s"]), int64(last["arrival_s"])
    count, before = values[names.VISITS * LANES], places[visits[max(len(visits) - 2, 0)]["place"]]
    values[names.COUNT * LANES] = count
    values[names.TIMES_TODAY * LANES] = seen["today"]
    values[names.HOURS_SINCE * LANES] = F32(expected_s - last_s) * F32(1 / HOUR_S)
    values[names.DAYS_KNOWN * LANES] = F32(expected_s - first_s) * F32(1 / DAY_S)
    values[names.DAYS_BETWEEN * LANES] = F32(last_s - first_s) / (F32(DAY_S) * max(count - F32(1), F32(1)))
    values[names.DISTANCE_KM * LANES] = _nearby_km(here, place, squeeze)
    values[names.DISTANCE_FROM_LAST_KM * LANES] = _nearby_km(before, place, squeeze)
    values[names.IS_HERE * LANES] = row == 0
    values[names.INTENT_FOLD * LANES] = work.intent_folds[intent]
    values[names.INTENT_AFTER_THIS_INTENT * LANES] = work.intent_counts[intent]


@vector_kernel
def _suggest(
    population: Population,
    start: int,
    end: int,
    feature: int,
    here: Row,
    squeeze: np.float32,
    work: Workspace,
    lanes: int,
) -> int:
    """Note the weight of each suggested place, and make it a candidate while there are free lanes."""
    for suggestion in population.suggestions[start:end]:
        place = population.places[suggestion["place"]]
        lane, key = lanes, place["key"]
        for other in range(LANES):
            lane = min(lane, other if work.keys[other] == key else LANES)
        if lane == LANES:
            continue
        values = work.features[lane:]
        if lane == lanes:
            lanes += 1
            candidate = work.candidates[lane]
            work.keys[lane], candidate["own"], candidate["public"] = (
                place["key"],
                ABSENT,
                suggestion["place"],
            )
            candidate["intent"] = NO_INTENT
            values[names.DISTANCE_KM * LANES] = _nearby_km(here, place, squeeze)
        values[feature * LANES] = suggestion["weight"]
        values[names.CROWD_SIZE * LANES] = population.user_counts[suggestion["place"]]
    return lanes


@vector_kernel
def _describe_context(
    visits: Array, places: Array, seen: int, expected_s: int, squeeze: np.float32, work: Workspace
) -> None:
    now, before, context = visits[-1], visits[max(len(visits) - 2, 0)], work.context
    recent, totals = work.recent, work.totals
    recently_new = new_after_here = single = today = 0
    new_at_hour = F32(0)
    for place in work.seen[:seen]:
        first_age = uint64(place["first_age"])
        recently_new += place["first_age"] < _RECENT_VISITS
        new_after_here += recent[first_age + uint64(names.PLACE + 1)] == recent[names.PLACE]
        new_at_hour += work.weights[first_age + uint64(names.AT_TARGET_HOUR_OF_SUCH_DAYS * WINDOW)]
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
    context[names.SOON] = share_within(work.gap_weights, HOUR_S // 4)
    context[names.NEXT_DAY] = 1 - share_within(work.gap_weights, 8 * HOUR_S)
    context[names.LAST_GAP_HOURS] = (int64(now["arrival_s"]) - int64(before["arrival_s"])) / HOUR_S
    context[names.HOURS_AHEAD] = (expected_s - int64(now["arrival_s"])) / HOUR_S
    clock = F32(local_s(now) % DAY_S)
    for name, hour in ((names.MORNING, 8), (names.MIDDAY, 13), (names.EVENING, 18), (names.NIGHT, 23)):
        context[name] = bump(clock_distance_s(clock, F32(hour * HOUR_S)), 3 * HOUR_S)
    context[names.DAY_OFF] = now["day_type"] != WORKDAY
    context[names.IS_STAY] = now["is_stay"]
    context[names.LAST_STEP_KM] = _nearby_km(places[now["place"]], places[before["place"]], squeeze)
