"""Each intent's habit as visits arrive: when one forms, changes or lapses.

A watch is written only when its series is retested or its habit reviewed, and both are rare.
"""

from math import sqrt
from typing import Any, Literal

import msgspec
import numpy as np

from wayfold.core.habits.evidence import score_peak
from wayfold.core.habits.exposure import expose
from wayfold.core.habits.lapses import find_lapse
from wayfold.core.habits.search import DAY_HOURS, SCORES_SIZE, find_period, fold_log_odds
from wayfold.core.habits.series import (
    ANY,
    BURST_SCALES,
    MIN_AFTER_LAPSE,
    MIN_OBSERVATIONS,
    WORK_SIZE,
    Series,
    Subject,
)
from wayfold.core.habits.window import LOYALTY, NO_DAYS, Window, fit_window, habit_period, holds, locate
from wayfold.core.habits.wording import describe, spell_window
from wayfold.core.intents.classifier import Classifier
from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.layout.rows import MAX_INTENTS, local_s
from wayfold.core.localtime import DAY_S, HOUR_S, WEEK_HOURS
from wayfold.core.state.folds import Folds
from wayfold.schemas.rules import MAX_PERIOD_HOURS

_WINDOW = np.dtype([("period", "<u2"), ("start_min", "<u2"), ("length_min", "<u2"), ("days", "<u2")])

HABIT_WATCH = np.dtype(
    [
        ("window", _WINDOW),  # with period 0 while there is no habit
        ("since_s", "<u4"),  # earlier visits belong to an earlier habit, or to none
        ("tested_s", "<u4"),
        ("review_s", "<u4"),  # the habit cannot have lapsed before this
        ("wait", "<u4"),  # visits from one test to the next; 0 for `MIN_OBSERVATIONS`
    ],
    align=True,
)

HABIT_CHANGE = np.dtype(
    [("intent", "<i8"), ("before", _WINDOW), ("after", _WINDOW), ("confidence", "<f8")], align=True
)

_RECENT_VISITS = 64
_SHORT_LIST = 1
_ALERT_LOG_ODDS = 4.5  # stricter than a report, since a series is tested again and again
_WAKING_HOURS_MIN = 10 * 60  # a longer daily window says only when someone is awake
_MAX_WAIT = 32
_LAST_TIME_S = 2**32 - 1

_EXPOSURE_START = WORK_SIZE
_SCORES_START = _EXPOSURE_START + WEEK_HOURS
_TRACKED_START = _SCORES_START + SCORES_SIZE
_HOURS_END = _TRACKED_START + MAX_PERIOD_HOURS + _RECENT_VISITS
SCRATCH_SIZE = _HOURS_END + (BURST_SCALES + 1) * _RECENT_VISITS


@lean_kernel
def _read(row: Row) -> Window:
    return Window(int64(row["period"]), int64(row["start_min"]), int64(row["length_min"]), int64(row["days"]))


@lean_kernel
def _write(row: Row, window: Window) -> None:
    row["period"], row["start_min"], row["length_min"], row["days"] = window


@lean_kernel
def habit_period_at(watch: Row, local_time_s: int) -> int:
    """The habit's period in hours if its window holds that time, else 0."""
    window = _read(watch["window"])
    return habit_period(window) if window.period != 0 and holds(window, local_time_s) else 0


@lean_kernel
def watch_habits(
    watches: Array,
    visits: Array,
    places: Array,
    folds: Folds,
    classifier: Classifier,
    scratch: Array,
    changes: Array,
) -> int:
    """Take in the newest visit, which is already labelled. Returns how many `changes` it wrote."""
    visit = visits[len(visits) - 1]
    count = 0
    for intent in range(MAX_INTENTS):
        watch = watches[intent]
        has_habit = watch["window"]["period"] != 0
        is_review = has_habit and visit["arrival_s"] >= watch["review_s"]
        if not is_review and (visit["intent"] != intent or not _is_test_due(watch, visits)):
            continue
        change = changes[count]
        change["intent"] = intent
        _write(change["before"], _read(watch["window"]))
        if _update(watch, is_review, visits, places, folds.base_periods, classifier, scratch, change):
            _write(change["after"], _read(watch["window"]))
            count += 1
    return count


@lean_kernel
def _is_test_due(watch: Row, visits: Array) -> bool:
    newest = visits[len(visits) - 1]
    # A habit is refitted only while it is being kept, or a move would just widen its window.
    if watch["window"]["period"] != 0 and habit_period_at(watch, local_s(newest)) == 0:
        return False
    missing = int64(watch["wait"]) if watch["wait"] else MIN_OBSERVATIONS
    for index in range(len(visits) - 1, -1, -1):
        if missing == 0 or visits[index]["arrival_s"] <= watch["tested_s"]:
            break
        missing -= visits[index]["intent"] == newest["intent"]
    return bool(missing == 0)


@lean_kernel
def _update(
    watch: Row,
    is_review: bool,
    visits: Array,
    places: Array,
    base_periods: Array,
    classifier: Classifier,
    scratch: Array,
    change: Row,
) -> bool:
    """Review or retest one intent. True if that calls for an alert."""
    subject = Subject(change["intent"], int64(ANY))
    now_s, since_s = int64(visits[len(visits) - 1]["arrival_s"]), int64(watch["since_s"])
    held = _read(watch["window"])
    may_wait = True
    if is_review:
        lapse = find_lapse(visits, subject, held, since_s, scratch)
        watch["review_s"] = min(now_s + (DAY_S if lapse.has_lapsed else lapse.safe_s), _LAST_TIME_S)
        if not lapse.has_lapsed:
            return False
        since_s = lapse.last_kept_s + 1
        # While the visits go on at other times, a new habit may be about to show.
        may_wait = lapse.expected_hits <= 2 * lapse.observations < 2 * MIN_OBSERVATIONS

    first, count = _gather(visits, subject.intent, since_s, scratch)
    watch["tested_s"], watch["wait"] = now_s, min(count, _MAX_WAIT)
    if count >= (MIN_AFTER_LAPSE if held.period else MIN_OBSERVATIONS):
        series = Series(
            scratch[_HOURS_END - count : _HOURS_END],
            scratch[_HOURS_END:SCRATCH_SIZE],
            scratch[_EXPOSURE_START:_SCORES_START],
            scratch[0:WORK_SIZE],
        )
        expose(series, subject.intent, visits[first:], places, classifier)
        tracked = scratch[_TRACKED_START : _TRACKED_START + _list_tracked(base_periods, scratch)]
        finding = find_period(series, tracked, _SHORT_LIST, scratch[_SCORES_START:_TRACKED_START])
        if held.period == 0 and 0 < finding.log_odds <= _ALERT_LOG_ODDS:
            watch["wait"] = count // 3
        if finding.log_odds > _ALERT_LOG_ODDS:
            found = fit_window(series, finding.peak, held.days if held.period == DAY_HOURS else NO_DAYS)
            is_same = found.period == held.period and _overlap(held, found)
            # A habit that is still kept gives way only to a clearly better period, not to a second peak.
            if held.period != 0 and not is_review and not is_same:
                held_odds = fold_log_odds(score_peak(series, held.period))
                if found.period == held.period or fold_log_odds(finding.peak) < held_odds + LOYALTY:
                    return False
            change["confidence"] = finding.confidence
            if _adopt(watch, found, visits, first, subject, scratch):
                return not is_same or found.days != held.days
    if not may_wait:
        watch["window"]["period"], watch["since_s"], watch["wait"] = 0, now_s, 0
    return not may_wait


@lean_kernel
def _gather(visits: Array, intent: int, since_s: int, scratch: Array) -> tuple[int, int]:
    """Write the intent's recent hours to scratch. Returns the first one's visit, and how many there are."""
    first, count = len(visits), 0
    for index in range(len(visits) - 1, -1, -1):
        if count == _RECENT_VISITS or visits[index]["arrival_s"] < since_s:
            break
        if visits[index]["intent"] == intent:
            first, count = index, count + 1
            scratch[_HOURS_END - count] = local_s(visits[index]) / HOUR_S
    return first, count


@lean_kernel
def _adopt(watch: Row, found: Window, visits: Array, first: int, subject: Subject, scratch: Array) -> bool:
    """Make it the intent's habit, unless it is too vague to tell anyone of, or over already."""
    start_s, now_s = int64(visits[first]["arrival_s"]), visits[len(visits) - 1]["arrival_s"]
    if found.period <= DAY_HOURS and found.length_min > _WAKING_HOURS_MIN:
        return False
    lapse = find_lapse(visits, subject, found, start_s, scratch)
    if not lapse.has_lapsed:
        _write(watch["window"], found)
        watch["since_s"], watch["review_s"] = start_s, min(now_s + lapse.safe_s, _LAST_TIME_S)
    elif watch["window"]["period"] == 0:
        watch["since_s"] = lapse.last_kept_s + 1
    return not lapse.has_lapsed


@lean_kernel
def _list_tracked(base_periods: Array, scratch: Array) -> int:
    """List the periods whose folds are kept, which are the base periods' divisors. Returns how many."""
    count = 0
    for base in base_periods:
        for divisor in range(1, int(sqrt(base)) + 1):
            if base % divisor != 0:
                continue
            for period in (divisor, base // divisor):
                is_new = period > 1
                for index in range(count):
                    is_new &= scratch[_TRACKED_START + index] != period
                scratch[_TRACKED_START + count] = period
                count += is_new
    return count


@lean_kernel
def _overlap(held: Window, found: Window) -> bool:
    """Whether either window holds the other's middle."""
    _, after_s = locate(held, 60 * found.start_min + 30 * found.length_min)
    return abs(after_s - 30 * held.length_min) <= 30 * max(held.length_min, found.length_min)


def describe_change(
    change: Row, intent_name: str
) -> tuple[Literal["habit_formed", "habit_changed", "habit_lapsed"], str, dict[str, Any]]:
    """An alert's kind, message and details."""
    before, after = Window(*change["before"].item()), Window(*change["after"].item())
    if not after.period:
        details = {"intent": intent_name, **_details(before)}
        return "habit_lapsed", f"{intent_name}: no longer {describe(before)}", details
    details = {"intent": intent_name, **_details(after), "confidence": round(float(change["confidence"]), 4)}
    if not before.period:
        return "habit_formed", f"{intent_name}: {describe(after)}", details
    message = f"{intent_name}: now {describe(after)}, was {describe(before)}"
    return "habit_changed", message, details | {"before": _details(before)}


def _details(window: Window) -> dict[str, Any]:
    return {
        "period_hours": habit_period(window),
        "description": describe(window),
        "window": msgspec.to_builtins(spell_window(window)),
    }
