"""Possible futures of a user: a next visit is drawn from the prediction, added to the history, and so on."""

import numpy as np

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.jit.keys import ABSENT, NO_KEY
from wayfold.core.layout.rows import NO_DEPARTURE, NO_INTENT, local_s
from wayfold.core.localtime import DAY_S, SHORT_BREAK, WORKDAY
from wayfold.core.model import Served
from wayfold.core.prediction.candidates import place_of
from wayfold.core.prediction.predicting import world_of
from wayfold.core.prediction.questions import NEXT, Question
from wayfold.core.prediction.ranking import rank_after
from wayfold.core.prediction.timing import bell_quantile_s
from wayfold.core.prediction.workspace import BELLS, CANDIDATE, ELSEWHERE, LANES, Workspace, new_workspace
from wayfold.core.state.folds import Folds
from wayfold.core.state.record import StoredUser
from wayfold.core.user_calendar import Calendar, is_off

PATHS = 256
_MOST_STEPS = 200
# The place is a candidate's, and `key` is `NO_KEY` for anywhere else.
DRAWN = np.dtype([("path", "<i8"), ("key", "<i8"), ("time_s", "<i8"), *CANDIDATE.descr])


def draw_paths(user: StoredUser, model: Served, not_before_s: int, until_s: int, firsts: Array) -> Array:
    """The visits of `PATHS` futures up to `until_s`, path by path. The same question gets the same answer.

    The first paths begin with `firsts`, which are `DRAWN` visits to the user's own places.
    """
    # Each draw of each step is spread evenly over the paths, which makes shares far steadier than chance.
    evenly = np.broadcast_to((np.arange(PATHS) + 0.5) / PATHS, (_MOST_STEPS, 3, PATHS))
    chances = np.ascontiguousarray(np.random.default_rng(0).permuted(evenly, axis=2))
    visits, places = (
        np.concatenate([rows, np.zeros(_MOST_STEPS, rows.dtype)], dtype=rows.dtype)
        for rows in (user.visits, user.places)
    )
    drawn = np.empty(PATHS * _MOST_STEPS, DRAWN)
    span_s, calendar, work = (not_before_s, until_s), user.calendar, new_workspace()
    drawn = drawn[: _draw(visits, places, user.folds, calendar, model, span_s, firsts, chances, drawn, work)]
    known: Array = drawn[drawn["key"] != NO_KEY]
    return known


@lean_kernel
def _draw(
    visits: Array,
    places: Array,
    folds: Folds,
    calendar: Calendar,
    model: Served,
    span_s: tuple[int, int],
    firsts: Array,
    chances: Array,
    drawn: Array,
    work: Workspace,
) -> int:
    world, question = world_of(model), Question(NEXT, span_s[0])
    past, known, count = len(visits) - _MOST_STEPS, len(places) - _MOST_STEPS, 0
    for path in range(PATHS):
        start = count
        for step in range(_MOST_STEPS):
            history, made = visits[: past + step], drawn[count]
            if step == 0 and path < len(firsts):
                drawn[count] = firsts[path]
            else:
                rank_after(history, places, folds, question, calendar, world, model.rankers[NEXT], 1, work)
                _draw_visit(made, int64(history[-1]["arrival_s"]), chances[step, :, path], work)
            if made["time_s"] > span_s[1]:
                break
            place, time_s = int64(made["own"]), made["time_s"]
            if place >= known:  # first visited on this path
                drawn[count] = drawn[start + place - known]
            elif place == ABSENT:
                place = known + step
                is_unknown = made["key"] == NO_KEY
                places[place] = places[history[-1]["place"]] if is_unknown else place_of(made, places, world)
                places[place]["key"] = -1 - step if is_unknown else made["key"]
            made["path"], made["time_s"] = path, time_s
            _add_visit(visits, past + step, place, made["intent"], time_s, calendar)
            count += 1
    return count


@lean_kernel
def _draw_visit(made: Row, now_s: int, chances: Array, work: Workspace) -> None:
    lane = _pick(work.probabilities, 0, 1, work.asked[0]["lanes"], chances[0])
    bell = _pick(work.probabilities, LANES + lane, LANES, BELLS, chances[1])
    made["time_s"] = now_s + bell_quantile_s(work, bell, lane, work.asked[0]["wait_s"], chances[2])
    made["key"], candidate = work.keys[lane], work.candidates[lane]
    made["own"], made["public"], made["listed"] = candidate["own"], candidate["public"], candidate["listed"]
    made["intent"] = candidate["intent"]
    if lane == ELSEWHERE:
        made["own"], made["intent"] = ABSENT, NO_INTENT


@lean_kernel
def _pick(shares: Array, start: int, stride: int, count: int, chance: float) -> int:
    for index in range(count - 1):
        chance -= shares[start + index * stride]
        if chance < 0:
            return index
    return count - 1


@lean_kernel
def _add_visit(visits: Array, index: int, place: int, intent: int, time_s: int, calendar: Calendar) -> None:
    visits[index] = visits[index - 1]
    visit = visits[index]
    visit["arrival_s"], visit["departure_s"], visit["place"], visit["intent"] = (
        time_s,
        NO_DEPARTURE,
        place,
        intent,
    )
    day = local_s(visit) // DAY_S
    visit["day_type"] = SHORT_BREAK if is_off(calendar, day) else WORKDAY
