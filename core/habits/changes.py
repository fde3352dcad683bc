"""When a series' habit forms, changes or lapses. Alerts apply this visit by visit, and reports replay it."""

from typing import NamedTuple

from wayfold.core.habits.evidence import score_peak
from wayfold.core.habits.keeping import own_log_odds
from wayfold.core.habits.lapses import days_still_kept, find_lapse
from wayfold.core.habits.search import DAY_HOURS, SCORES_SIZE, find_period, fold_log_odds
from wayfold.core.habits.series import (
    BURST_SCALES,
    MIN_AFTER_LAPSE,
    MIN_OBSERVATIONS,
    WORK_SIZE,
    Selection,
    Series,
    belongs,
)
from wayfold.core.habits.window import (
    EVERY_DAY,
    LOYALTY,
    NO_DAYS,
    Window,
    fit_window,
    holds,
    on_days,
    overlap,
)
from wayfold.core.jit.kernels import Array, int64, lean_kernel, uint64
from wayfold.core.layout.rows import local_s
from wayfold.core.localtime import DAY_S, HOUR_S, WEEK_HOURS

_RECENT_VISITS = 64
_ALERT_LOG_ODDS = 4.5  # stricter than a report, since a series is tested again and again
_ALERT_OWN_LOG_ODDS = 2.5
SHORTEST_TESTED_HOURS = 12
_WAKING_HOURS_MIN = 10 * 60  # a longer daily window says only when someone is awake

# A series is tested when it reaches one of these counts, and after that at one visit in so many.
_COUNTED_VISITS = 512
_FIRST_TESTS = (MIN_OBSERVATIONS, 16, 28)
_TEST_ONE_IN, _OFF_DAY_ONE_IN = 48, 4

_HOURS_END = WORK_SIZE + SCORES_SIZE + _RECENT_VISITS
SCRATCH_SIZE = _HOURS_END + (BURST_SCALES + 1) * _RECENT_VISITS


class Held(NamedTuple):
    """What is believed of a series. With no habit, the window's period is 0."""

    window: Window
    since_s: int  # earlier visits belong to an earlier habit, or to none
    review_s: int  # the habit cannot have lapsed before this


class Verdict(NamedTuple):
    held: Held
    is_news: bool
    confidence: float
    ended_s: int  # when the habit before was last kept


class Tests(NamedTuple):
    """The periods to try, and what no habit would look like: see `Series` and `own_log_odds`."""

    periods: Array
    exposure: Array
    chances: Array
    scratch: Array


@lean_kernel
def is_test_due(held: Held, chosen: Selection, position: int) -> bool:
    """Whether the series' visit at `position` calls for a test. This keeps no count of its own."""
    visits, window = chosen.visits, held.window
    lot = int64(visits[position]["arrival_s"]) * 1_540_483_477 >> 16 & 0xFFFF_FFFF
    lot = (lot ^ lot >> 13) * 1_540_483_477 >> 24
    # A habit is refitted only while its time is being kept, or a move would just widen its window.
    if window.period != 0 and not holds(window, local_s(visits[position])):
        any_day = Window(DAY_HOURS, window.start_min % (60 * DAY_HOURS), window.length_min, EVERY_DAY)
        is_weekly = window.period in (DAY_HOURS, WEEK_HOURS)
        return is_weekly and lot % _OFF_DAY_ONE_IN == 0 and holds(any_day, local_s(visits[position]))
    count = 0
    for index in range(len(visits) - 1, max(len(visits) - _COUNTED_VISITS, 0) - 1, -1):
        visit = visits[uint64(index)]
        if count > _FIRST_TESTS[-1] or visit["arrival_s"] < held.since_s:
            break
        count += belongs(visit, chosen)
    is_first = count == _FIRST_TESTS[-1] if window.period != 0 else count in _FIRST_TESTS
    # In a long history, a count can stand still between two tests.
    is_past = count > (MIN_OBSERVATIONS if len(visits) > _COUNTED_VISITS else _FIRST_TESTS[-1])
    return is_first or (is_past and lot % _TEST_ONE_IN == 0)


@lean_kernel
def judge(held: Held, chosen: Selection, is_review: bool, tests: Tests) -> Verdict:
    """Test the series anew or, in a review, see whether its habit has lapsed and what has replaced it."""
    now_s = int64(chosen.visits[len(chosen.visits) - 1]["arrival_s"])
    window, since_s, ended_s = held.window, held.since_s, now_s
    may_wait = True
    if is_review:
        lapse = find_lapse(chosen, window, since_s, tests.scratch)
        if not lapse.has_lapsed:
            days, ended_s = days_still_kept(chosen, window, since_s, lapse, tests.scratch)
            if days == window.days:
                return Verdict(Held(window, since_s, now_s + lapse.safe_s), False, 1.0, now_s)
            return Verdict(Held(on_days(window, days), ended_s + 1, now_s + lapse.safe_s), True, 1.0, ended_s)
        held = Held(window, since_s, now_s + DAY_S)
        since_s, ended_s = lapse.last_kept_s + 1, lapse.last_kept_s
        # While the visits go on at other times, a new habit may be about to show.
        may_wait = lapse.expected_hits <= 2 * lapse.observations < 2 * MIN_OBSERVATIONS
    for _ in range(2):  # once more if the habit that shows is over already
        series, start_s = _recent(chosen, since_s, tests)
        if len(series.hours) < (MIN_AFTER_LAPSE if window.period else MIN_OBSERVATIONS):
            break
        finding = find_period(series, tests.periods, 1, tests.scratch[WORK_SIZE : WORK_SIZE + SCORES_SIZE])
        if finding.log_odds <= _ALERT_LOG_ODDS:
            break
        found = fit_window(series, finding.peak, window.days if window.period == DAY_HOURS else NO_DAYS)
        is_same = found.period == window.period and overlap(window, found)
        # A habit that is still kept gives way only to a clearly better period, not to a second peak.
        if window.period != 0 and not is_review and not is_same:
            held_odds = fold_log_odds(score_peak(series, window.period))
            if found.period == window.period or fold_log_odds(finding.peak) < held_odds + LOYALTY:
                break
        is_vague = found.period <= DAY_HOURS and found.length_min > _WAKING_HOURS_MIN
        if is_vague or own_log_odds(chosen, found, start_s, tests.chances) <= _ALERT_OWN_LOG_ODDS:
            break
        lapse = find_lapse(chosen, found, start_s, tests.scratch)
        if not lapse.has_lapsed:
            is_news = not is_same or found.days != window.days
            adopted = Held(found, start_s if is_news else since_s, now_s + lapse.safe_s)
            return Verdict(adopted, is_news, finding.confidence, ended_s)
        if window.period != 0:
            break
        since_s = lapse.last_kept_s + 1
    if may_wait:
        return Verdict(held, False, 1.0, ended_s)
    return Verdict(Held(Window(0, 0, 0, 0), now_s, 0), True, 1.0, ended_s)


@lean_kernel
def _recent(chosen: Selection, since_s: int, tests: Tests) -> tuple[Series, int]:
    """The series' latest visits, and when the first of them was."""
    scratch, count, start_s = tests.scratch, 0, since_s
    for index in range(len(chosen.visits) - 1, -1, -1):
        visit = chosen.visits[uint64(index)]
        if count == _RECENT_VISITS or visit["arrival_s"] < since_s:
            break
        if belongs(visit, chosen):
            count, start_s = count + 1, int64(visit["arrival_s"])
            scratch[_HOURS_END - count] = local_s(visit) / HOUR_S
    hours, weights = scratch[_HOURS_END - count : _HOURS_END], scratch[_HOURS_END:SCRATCH_SIZE]
    return Series(hours, weights, tests.exposure, scratch[0:WORK_SIZE]), start_s


@lean_kernel
def replay(chosen: Selection, tests: Tests) -> tuple[Held, Held, int]:
    """What is held after every visit; and the habit before its last change, with when that was last kept."""
    held = before = Held(Window(0, 0, 0, 0), 0, 0)
    ended_s, count = 0, len(chosen.visits)
    # A report does not wait for the next review or test, so the last visit is judged again.
    for step in range(count + 1):
        end = min(step + 1, count)
        so_far = Selection(
            chosen.visits[:end], chosen.places, chosen.intent, chosen.place, chosen.category_key
        )
        visit, is_last = chosen.visits[end - 1], step == count
        is_review = held.window.period != 0 and (is_last or visit["arrival_s"] >= held.review_s)
        if is_review or is_last or (belongs(visit, so_far) and is_test_due(held, so_far, end - 1)):
            verdict = judge(held, so_far, is_review, tests)
            if verdict.is_news:
                before, ended_s = held, verdict.ended_s
            held = verdict.held
    return held, before, ended_s
