"""The habit that a series has now, from a search over every period."""

from collections.abc import Callable
from math import exp
from typing import NamedTuple

import numpy as np

from wayfold.core.habits.bursts import weigh_bursts
from wayfold.core.habits.changes import SCRATCH_SIZE, SHORTEST_TESTED_HOURS, Tests, replay
from wayfold.core.habits.evidence import score_peak
from wayfold.core.habits.exposure import FLAT, Null
from wayfold.core.habits.keeping import own_log_odds
from wayfold.core.habits.lapses import LAPSE_WORK_SIZE, Lapse, find_lapse
from wayfold.core.habits.regularity import even_gaps_evidence
from wayfold.core.habits.search import (
    DAY_HOURS,
    MIN_CYCLES,
    SCORES_SIZE,
    UNSCORED,
    Finding,
    find_period,
    log_odds_of,
)
from wayfold.core.habits.series import MIN_AFTER_LAPSE, MIN_OBSERVATIONS, Selection, Series, series_of_hours
from wayfold.core.habits.window import NO_DAYS, Window, fit_window, overlap
from wayfold.core.jit.kernels import Array
from wayfold.core.localtime import EPOCH_WEEKDAY, HOUR_S, WEEK_HOURS
from wayfold.schemas.rules import MAX_PERIOD_HOURS, Rules

ALL_PERIODS = np.arange(2.0, MAX_PERIOD_HOURS + 1)

_IS_TRACKED = (np.array(Rules().periods)[:, None] % ALL_PERIODS == 0).any(axis=0)
_USUAL_PERIODS = ALL_PERIODS[_IS_TRACKED & (ALL_PERIODS >= SHORTEST_TESTED_HOURS)]
_SHORT_LIST = 6
_SHOWN_PERIODS = 40
_MAX_WINDOWS = 3
_OTHER_WINDOW_EVIDENCE = 6.0
_OTHER_WINDOW_SHARE = 0.3  # of the first window's visits


class Observed(NamedTuple):
    """A series, and what it would look like with no habit from one of the user's visits on."""

    chosen: Selection
    members: Array  # indexes of the user's visits
    hours: Array
    null_from: Callable[[int], Null] = lambda _: FLAT

    def arrival_s(self, start: int) -> int:
        return int(self.chosen.visits["arrival_s"][self.members[start]])

    def start_of(self, since_s: int) -> int:
        return int(np.searchsorted(self.chosen.visits["arrival_s"][self.members], since_s))

    def series_from(self, start: int) -> tuple[Series, Array]:
        exposure, chances = self.null_from(int(self.members[start]))
        return series_of_hours(self.hours[start:])._replace(exposure=exposure), chances


class Current(NamedTuple):
    """With no windows there is no habit; with `lapsed_after_s`, the windows are those of one that stopped."""

    confidence: float
    start: int  # the first observation that it rests on
    windows: list[Window]
    lapsed_after_s: int | None = None


def search(series: Series, scores: Array | None = None) -> Finding:
    return find_period(series, ALL_PERIODS, _SHORT_LIST, np.empty(SCORES_SIZE) if scores is None else scores)


def likeliest_periods(series: Series) -> tuple[list[int], Array]:
    """Those that the search scored, the usual ones and the best of the screen, with their log odds."""
    scores = np.empty(SCORES_SIZE)
    search(series, scores)
    by_period, screened = np.split(scores, 2)
    promising = ALL_PERIODS[np.argsort(-screened[: len(ALL_PERIODS)])[:_SHOWN_PERIODS]]
    periods = np.unique(np.concatenate([np.flatnonzero(by_period != UNSCORED), promising, Rules().periods]))
    periods = periods[MIN_CYCLES * periods <= np.ptp(series.hours)].astype(np.int64)
    even_gaps = even_gaps_evidence(series)
    odds = [log_odds_of(series, score_peak(series, period), even_gaps) for period in periods.tolist()]
    return periods.tolist(), np.maximum(odds, by_period[periods])


def current_habit(observed: Observed) -> Current:
    """The habit of the visits since the series last changed, or else the one that lapsed then."""
    series, chances = observed.series_from(0)
    finding = search(series)
    periods = np.union1d(_USUAL_PERIODS, finding.peak.period)
    tests = Tests(periods, series.exposure, chances, np.empty(SCRATCH_SIZE))
    held, before, ended_s = replay(observed.chosen, tests)
    start = observed.start_of(held.since_s)
    current = Current(finding.no_habit, 0, [])
    if len(observed.hours) - start >= (MIN_AFTER_LAPSE if held.window.period else MIN_OBSERVATIONS):
        if start:
            series, chances = observed.series_from(start)
            finding = search(series)
        current = _described(observed, start, series, chances, finding, held.window)
    if current.windows or not before.window.period:
        return current
    start = min(observed.start_of(before.since_s), len(observed.hours) - 1)
    return Current(search(observed.series_from(start)[0]).confidence, start, [before.window], ended_s)


def _described(
    observed: Observed, start: int, series: Series, chances: Array, finding: Finding, held: Window
) -> Current:
    if finding.log_odds <= 0:
        return Current(finding.no_habit, start, [])
    window = fit_window(series, finding.peak, NO_DAYS)
    since_s = observed.arrival_s(start)
    if window.period == held.period and overlap(held, window):
        # The days that were announced stand, but for any that the next test would take back.
        tested = fit_window(series, finding.peak, held.days)
        is_narrower = tested.period == held.period and tested.days | held.days == held.days
        window = window._replace(days=tested.days if is_narrower else held.days)
    doubt = 1 / (1 + exp(own_log_odds(observed.chosen, window, since_s, chances)))
    no_habit = finding.no_habit + (1 - finding.no_habit) * doubt
    if no_habit >= 0.5:
        return Current(no_habit, start, [])
    confidence = finding.confidence * (1 - doubt)

    def lapse_of(each: Window) -> Lapse:
        return find_lapse(observed.chosen, each, since_s, np.empty(LAPSE_WORK_SIZE))

    if (lapse := lapse_of(window)).has_lapsed:
        return Current(confidence, start, [window], lapse.last_kept_s)
    others = [
        other
        for other in _other_windows(series, window)
        if own_log_odds(observed.chosen, other, since_s, chances) > 0 and not lapse_of(other).has_lapsed
    ]
    return Current(confidence, start, [window, *others])


def inside(window: Window, hours: Array, margin_hours: float = 0) -> Array:
    """Which local times the window holds."""
    occurrence, after = np.divmod(hours - window.start_min / 60 + margin_hours, window.period)
    due = window.days >> (occurrence.astype(np.int64) + EPOCH_WEEKDAY) % 7 & 1
    held: Array = (after <= window.length_min / 60 + 2 * margin_hours + 0.5 / HOUR_S) & (due == 1)
    return held


def _other_windows(series: Series, first: Window) -> list[Window]:
    """Further peaks of a daily or weekly habit, each sought outside the windows before it."""
    if first.period not in (DAY_HOURS, WEEK_HOURS):
        return []
    windows = [first]
    least = max(MIN_AFTER_LAPSE, _OTHER_WINDOW_SHARE * inside(first, series.hours).sum())
    week_hours = np.arange(WEEK_HOURS) + 0.5
    rest = series
    while len(windows) < _MAX_WINDOWS:
        taken = inside(windows[-1], week_hours, 0.5 + windows[-1].length_min / 240)
        hours = rest.hours[~taken[rest.hours.astype(np.int64) % WEEK_HOURS]]
        if len(hours) < least:
            break
        rest = series_of_hours(hours)._replace(exposure=np.where(taken, 1e-6, 1) * rest.exposure)
        weigh_bursts(rest)
        peak = max(score_peak(rest, DAY_HOURS), score_peak(rest, WEEK_HOURS))
        if peak.evidence < _OTHER_WINDOW_EVIDENCE:
            break
        window = fit_window(rest, peak, first.days if first.period == DAY_HOURS else NO_DAYS)
        quarters = np.arange(0, WEEK_HOURS, 0.25)
        touches = any((inside(window, quarters) & inside(known, quarters)).any() for known in windows)
        if touches or inside(window, hours).sum() < least:
            break
        windows.append(window)
    return windows[1:]
