"""The habit that a series has now, from a search over every period."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wayfold.core.habits.bursts import weigh_bursts
from wayfold.core.habits.evidence import score_peak
from wayfold.core.habits.lapses import LAPSE_WORK_SIZE, Lapse, find_lapse
from wayfold.core.habits.search import DAY_HOURS, SCORES_SIZE, Finding, find_period
from wayfold.core.habits.series import MIN_AFTER_LAPSE, MIN_OBSERVATIONS, Series, Subject, series_of_hours
from wayfold.core.habits.window import EVERY_DAY, NO_DAYS, Window, fit_window
from wayfold.core.jit.kernels import Array
from wayfold.core.localtime import EPOCH_WEEKDAY, HOUR_S, WEEK_HOURS
from wayfold.schemas.rules import MAX_PERIOD_HOURS

ALL_PERIODS = np.arange(2.0, MAX_PERIOD_HOURS + 1)

_SHORT_LIST = 6
_RECENT_VISITS = 24
_SECOND_LOOK_LOG_ODDS = 3.0
_MAX_SUCCESSIONS = 4
_MAX_WINDOWS = 3
_OTHER_WINDOW_EVIDENCE = 6.0
_OTHER_WINDOW_SHARE = 0.3  # of the first window's visits


class Observed(NamedTuple):
    """A series among all of a user's visits. `expose` fills the exposure of its part from a visit on."""

    visits: Array
    subject: Subject
    members: Array  # indexes of `visits`
    hours: Array
    expose: Callable[[Series, int], None] | None

    def series_from(self, start: int) -> Series:
        series = series_of_hours(self.hours[start:])
        if self.expose:
            self.expose(series, int(self.members[start]))
        return series


class Current(NamedTuple):
    """With no windows there is no habit; with `lapsed_after_s`, the windows are those of one that stopped."""

    finding: Finding
    start: int  # the first observation that it rests on
    windows: list[Window]
    lapsed_after_s: int | None = None


def search(series: Series, scores: Array | None = None) -> Finding:
    return find_period(series, ALL_PERIODS, _SHORT_LIST, np.empty(SCORES_SIZE) if scores is None else scores)


def current_habit(observed: Observed, start: int = 0, successions: int = 0) -> Current:
    """The habit of the observations from `start` on or, once that one has lapsed, of those since."""
    series = observed.series_from(start)
    finding = search(series)
    if finding.log_odds <= (_SECOND_LOOK_LOG_ODDS if successions else 0):
        # A young habit can drown in a long past.
        if len(series.hours) >= 2 * _RECENT_VISITS:
            recent = current_habit(observed, len(observed.hours) - _RECENT_VISITS, successions + 1)
            if recent.windows:
                return recent
        return Current(finding, start, [])
    window = fit_window(series, finding.peak, NO_DAYS)
    lapse = _lapse(observed, start, window)
    turns = [lapse] if lapse.has_lapsed else [_lapse(observed, start, day) for day in _each_day(window)]
    if not any(turn.has_lapsed for turn in turns):
        turns = [_lapse(observed, start, early) for early in _early_window(series, finding.peak.period)]
    turns = [turn for turn in turns if turn.has_lapsed and turn.observations >= MIN_AFTER_LAPSE]
    if turns and successions < _MAX_SUCCESSIONS:
        since = len(observed.hours) - min(turn.observations for turn in turns)
        successor = current_habit(observed, since, successions + 1)
        if successor.windows:
            return successor
    if lapse.has_lapsed:
        return Current(finding, start, [window], lapse.last_kept_s)
    others = [
        other for other in _other_windows(series, window) if not _lapse(observed, start, other).has_lapsed
    ]
    return Current(finding, start, [window, *others])


def inside(window: Window, hours: Array, margin_hours: float = 0) -> Array:
    """Which local times the window holds."""
    occurrence, after = np.divmod(hours - window.start_min / 60 + margin_hours, window.period)
    due = window.days >> (occurrence.astype(np.int64) + EPOCH_WEEKDAY) % 7 & 1
    held: Array = (after <= window.length_min / 60 + 2 * margin_hours + 0.5 / HOUR_S) & (due == 1)
    return held


def _lapse(observed: Observed, start: int, window: Window) -> Lapse:
    since_s = int(observed.visits["arrival_s"][observed.members[start]])
    return find_lapse(observed.visits, observed.subject, window, since_s, np.empty(LAPSE_WORK_SIZE))


def _early_window(series: Series, period: int) -> list[Window]:
    """The habit of the first third, if it had one. After a move, one wide peak may span old and new."""
    if len(series.hours) < MIN_OBSERVATIONS + MIN_AFTER_LAPSE:
        return []
    hours = series.hours[: max(MIN_OBSERVATIONS, len(series.hours) // 3)]
    early = series_of_hours(hours)._replace(exposure=series.exposure)
    finding = find_period(early, np.array([float(period)]), 1, np.empty(SCORES_SIZE))
    return [fit_window(early, finding.peak, NO_DAYS)] if finding.log_odds > _SECOND_LOOK_LOG_ODDS else []


def _each_day(window: Window) -> list[Window]:
    """A daily window as one weekly window for each of its days, since a single day can be dropped."""
    days = [day for day in range(7) if window.period == DAY_HOURS and window.days >> day & 1]
    starts = [window.start_min + (day - EPOCH_WEEKDAY) % 7 * DAY_HOURS * 60 for day in days]
    return [Window(WEEK_HOURS, start_min, window.length_min, EVERY_DAY) for start_min in starts]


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
