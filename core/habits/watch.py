"""A user's announced habits, kept up as visits arrive.

A watch follows a category of place or, where there is none, one place. So it needs no model, and a new model
tells nobody of an old habit again. It is written only at a test or a review, and both are rare.
"""

import numpy as np

from wayfold.core.habits.changes import SCRATCH_SIZE as TEST_SCRATCH_SIZE
from wayfold.core.habits.changes import SHORTEST_TESTED_HOURS, Held, Tests, is_test_due, judge
from wayfold.core.habits.due import is_held, subject_of, tag_of, usual_place, window_of
from wayfold.core.habits.keeping import Keeping, keeping_of
from wayfold.core.habits.series import ANY, Selection
from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.jit.keys import ABSENT, NO_KEY
from wayfold.core.jit.separate import separate
from wayfold.core.layout.habits import HABIT_WATCH
from wayfold.core.localtime import WEEK_HOURS
from wayfold.core.visits.usage import NEW
from wayfold.schemas.rules import MAX_PERIOD_HOURS

HABIT_CHANGE = np.dtype(
    [
        ("before", HABIT_WATCH),
        ("after", HABIT_WATCH),
        ("confidence", "<f8"),
        ("place", "<i4"),
        ("intent", "u1"),
        ("usage", "u1"),
        ("is_one_place", "?"),
    ],
    align=True,
)
_PERIODS_START = TEST_SCRATCH_SIZE + WEEK_HOURS
SCRATCH_SIZE = _PERIODS_START + MAX_PERIOD_HOURS

_LEAST_HITS = 3
_LEAST_NEW_PERCENT = 14  # kept less than one time in seven, a habit is no news
_LAST_TIME_S = 2**32 - 1
_FREE = np.zeros(1, HABIT_WATCH)


@lean_kernel
def _list_tracked(base_periods: Array, periods: Array) -> int:
    """List the periods whose folds are kept, which are the base periods' divisors. Returns how many."""
    count = 0
    for index in range(len(base_periods)):
        base = int64(base_periods[index])
        for parts in range(1, base // SHORTEST_TESTED_HOURS + 1):
            is_new = base % parts == 0
            for earlier in range(index if is_new else 0):
                is_new &= base_periods[earlier] % (base // parts) != 0
            periods[count], count = base // parts, count + is_new
    return count


@separate
@lean_kernel
def watch_habits(
    watches: Array,
    visits: Array,
    position: int,
    places: Array,
    base_periods: Array,
    scratch: Array,
    changes: Array,
) -> int:
    """Take in `visits[position]`, which need not be the newest. Returns how many `changes` it wrote."""
    now_s, visited = int64(visits[len(visits) - 1]["arrival_s"]), int64(visits[position]["place"])
    own = _slot_for(watches, subject_of(places[visited]))
    may_recur = visits[position]["usage"] != NEW or places[visited]["category_key"] != NO_KEY
    count = 0
    for slot in range(len(watches)):
        watch = watches[slot]
        is_review = is_held(watch) and now_s >= watch["review_s"]
        if not (is_review or (slot == own and may_recur)):
            continue
        place = visited if slot == own else usual_place(watch, places)
        if place == ABSENT:
            watches[slot] = _FREE[0]
            continue
        chosen = selection_of(visits, places, place)
        is_spare = not is_held(watch) and watch["subject"] != subject_of(places[place])
        held = Held(window_of(watch), 0 if is_spare else int64(watch["since_s"]), int64(watch["review_s"]))
        if not (is_review or is_test_due(held, chosen, position)):
            continue
        flat, periods = scratch[TEST_SCRATCH_SIZE:_PERIODS_START], scratch[_PERIODS_START:SCRATCH_SIZE]
        periods = periods[: _list_tracked(base_periods, periods)]
        for hour in range(WEEK_HOURS):
            flat[hour] = 1.0
        verdict = judge(held, chosen, is_review, Tests(periods, flat, flat[:0], scratch))
        if verdict.is_news:
            change = changes[count]
            change["confidence"] = verdict.confidence
            _report(change, change["before"], held, chosen, verdict.ended_s)
            _report(change, change["after"], verdict.held, chosen, now_s)
            if not is_held(watch) and change["after"]["kept_percent"] < _LEAST_NEW_PERCENT:
                continue
            count += 1
        if verdict.is_news or is_held(watch):
            _write(watch, verdict.held, chosen, now_s)
    return count


@lean_kernel
def revise_habits(watches: Array, visits: Array, places: Array) -> None:
    """Call this once visits have been withdrawn or erased. A habit that rested on them goes, unannounced."""
    for slot in range(len(watches)):
        watch = watches[slot]
        place = usual_place(watch, places)
        if place == ABSENT:
            watches[slot] = _FREE[0]
        elif is_held(watch):
            held = Held(window_of(watch), int64(watch["since_s"]), int64(watch["review_s"]))
            if _write(watch, held, selection_of(visits, places, place), _LAST_TIME_S).hits < _LEAST_HITS:
                watches[slot] = _FREE[0]


@lean_kernel
def selection_of(visits: Array, places: Array, place: int) -> Selection:
    """The series that a watch follows for the visits to this place."""
    return Selection(visits, places, int64(ANY), place, int64(places[place]["category_key"]))


@lean_kernel
def _slot_for(watches: Array, subject: int) -> int:
    """The subject's own, else a free one, else that of the habit that lapsed longest ago, else `ABSENT`."""
    spare = ABSENT
    for slot in range(len(watches)):
        if watches[slot]["subject"] == subject:
            return slot
        is_older = spare == ABSENT or watches[slot]["since_s"] < watches[spare]["since_s"]
        if is_older and not is_held(watches[slot]):
            spare = slot
    return spare


@lean_kernel
def _write(watch: Row, held: Held, chosen: Selection, until_s: int) -> Keeping:
    keeping = Keeping(0, 0, 0, ABSENT, ABSENT, False)
    if held.window.period != 0:
        keeping = keeping_of(chosen, held.window, held.since_s, until_s)
    place = chosen.places[chosen.place if keeping.hits == 0 else keeping.place]
    watch["subject"], watch["place"] = subject_of(place), tag_of(place["key"])
    watch["since_s"], watch["review_s"] = held.since_s, min(held.review_s, _LAST_TIME_S)
    watch["period"], watch["start_min"], watch["length_min"], watch["days"] = held.window
    watch["kept_percent"] = keeping.percent
    return keeping


@lean_kernel
def _report(change: Row, side: Row, held: Held, chosen: Selection, until_s: int) -> None:
    """Fill one side of a change. The later side that has a habit names the place."""
    keeping = _write(side, held, chosen, until_s)
    if held.window.period != 0:
        visit = chosen.visits[keeping.latest if keeping.hits else len(chosen.visits) - 1]
        change["place"] = keeping.place if keeping.hits else chosen.place
        change["intent"], change["usage"] = visit["intent"], visit["usage"]
        change["is_one_place"] = keeping.is_one_place
