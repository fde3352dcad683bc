"""One user's habits on demand, by intent or by place. `visits` are their retained rows, oldest first."""

from math import isnan

import numpy as np

from wayfold.core.habits.current import ALL_PERIODS, Current, Observed, current_habit, inside, search
from wayfold.core.habits.evidence import score_peak
from wayfold.core.habits.exposure import expose
from wayfold.core.habits.measures import best_interval, relative_entropy
from wayfold.core.habits.regularity import even_gaps_evidence
from wayfold.core.habits.search import DAY_HOURS, MIN_CYCLES, SCORES_SIZE, log_odds_of
from wayfold.core.habits.series import ANY, MIN_OBSERVATIONS, Series, Subject
from wayfold.core.habits.window import Window, habit_period, is_due, locate, opening_s
from wayfold.core.habits.wording import describe_all, spell_window
from wayfold.core.intents.model import Intents
from wayfold.core.jit.kernels import Array
from wayfold.core.layout.rows import degrees
from wayfold.core.localtime import EPOCH_WEEKDAY, HOUR_S, WEEK_HOURS
from wayfold.core.state.folds import Folds, read_fold
from wayfold.schemas.habits import FoldDetail, Habit, UsualPlace
from wayfold.schemas.times import format_time

_USUAL_PLACES = 3
_LOWEST_SCORE = -20.0


def habits_by_intent(
    visits: Array, places: Array, text: Array, folds: Folds, intents: Intents, now_s: int = 0
) -> list[Habit]:
    """Next occurrences follow the newest visit, or `now_s` if that is later."""
    habits = []
    for intent in _frequent(visits["intent"]):
        if intent < len(intents.names):
            habit = _report(_of_intent(visits, places, intents, intent), places, text, folds, now_s)
            habit.intent = intents.names[intent]
            habits.append(habit)
    return habits


def habits_by_place(visits: Array, places: Array, text: Array, now_s: int = 0) -> list[Habit]:
    habits = []
    for place in _frequent(visits["place"]):
        habit = _report(_of_place(visits, place), places, text, None, now_s)
        habit.place_id = habit.places[0].place_id
        habits.append(habit)
    return habits


def fold_detail(
    visits: Array, places: Array, folds: Folds, intents: Intents, intent: int, period_hours: int | None = None
) -> FoldDetail | None:
    """An intent's fold by this period, else by its habit's, else by the week. None with too few visits."""
    observed = _of_intent(visits, places, intents, intent)
    if len(observed.hours) < MIN_OBSERVATIONS:
        return None
    current = current_habit(observed)
    period = period_hours or (_period(current) if current.windows else WEEK_HOURS)
    counts = _fold(observed, period, folds)
    if period % WEEK_HOURS == 0:
        counts = np.roll(counts, DAY_HOURS * EPOCH_WEEKDAY)
    series = observed.series_from(current.start)
    searched = np.empty(SCORES_SIZE)
    search(series, searched)
    periods = ALL_PERIODS[np.ptp(series.hours) >= MIN_CYCLES * ALL_PERIODS].astype(np.int64).tolist()
    even_gaps = even_gaps_evidence(series)
    scores = [
        max(log_odds_of(series, score_peak(series, each), even_gaps), searched[each]) for each in periods
    ]
    interval = best_interval(counts)
    return FoldDetail(
        period_hours=period,
        counts=counts.tolist(),
        kl=relative_entropy(counts),
        cwc=interval.cwc,
        cwc_start=interval.start,
        cwc_hours=interval.hours,
        cwc_coverage=interval.coverage,
        periods=periods,
        scores=np.maximum(scores, _LOWEST_SCORE).round(2).tolist(),
    )


def _frequent(labels: Array) -> list[int]:
    """Those with enough visits, the busiest first."""
    counts = np.bincount(labels)
    enough = np.flatnonzero(counts >= MIN_OBSERVATIONS)
    return sorted(map(int, enough), key=lambda label: -counts[label])


def _of_intent(visits: Array, places: Array, intents: Intents, intent: int) -> Observed:
    def fill_exposure(series: Series, first_visit: int) -> None:
        expose(series, intent, visits[first_visit:], places, intents.classifier)

    members = np.flatnonzero(visits["intent"] == intent)
    return Observed(visits, Subject(intent, ANY), members, _local_hours(visits, members), fill_exposure)


def _of_place(visits: Array, place: int) -> Observed:
    members = np.flatnonzero(visits["place"] == place)
    return Observed(visits, Subject(ANY, place), members, _local_hours(visits, members), None)


def _local_hours(visits: Array, members: Array) -> Array:
    hours: Array = (visits["arrival_s"][members] + 60.0 * visits["offset_min"][members]) / HOUR_S
    return hours


def _period(current: Current) -> int:
    return habit_period(current.windows[0])


def _fold(observed: Observed, period: int, folds: Folds | None) -> Array:
    counts = np.empty(period, np.int64)
    if folds is not None and read_fold(folds, observed.subject.intent, counts):
        return counts
    return np.bincount(np.floor(observed.hours).astype(np.int64) % period, minlength=period)


def _report(observed: Observed, places: Array, text: Array, folds: Folds | None, now_s: int) -> Habit:
    current = current_habit(observed)
    visited = observed.visits["place"][observed.members]
    if not current.windows or current.lapsed_after_s is not None:
        habit = Habit(
            observations=len(visited),
            confidence=round(current.finding.no_habit, 4),
            description="no regular time",
            places=_usual_places(visited, places, text),
        )
        if current.lapsed_after_s is not None:
            habit.description = f"no longer {describe_all(current.windows)}"
            habit.lapsed_after = format_time(current.lapsed_after_s)
            habit.confidence = round(current.finding.confidence, 4)
        return habit
    kept = np.logical_or.reduce(
        [inside(window, observed.hours[current.start :]) for window in current.windows]
    )
    counts = _fold(observed, _period(current), folds)
    return Habit(
        observations=len(visited),
        period_hours=_period(current),
        confidence=round(current.finding.confidence, 4),
        kl=relative_entropy(counts),
        cwc=best_interval(counts).cwc,
        description=describe_all(current.windows),
        window=spell_window(current.windows[0]),
        other_windows=[spell_window(window) for window in current.windows[1:]],
        coverage=round(float(kept.mean()), 4),
        places=_usual_places(visited[current.start :][kept] if kept.any() else visited, places, text),
        next_expected=_next_expected(observed, current.windows, now_s),
    )


def _usual_places(visited: Array, places: Array, text: Array) -> list[UsualPlace]:
    counts = np.bincount(visited)
    usual = []
    for place in np.argsort(-counts, kind="stable")[: min(_USUAL_PLACES, np.count_nonzero(counts))].tolist():
        row = places[place]
        id_end = int(row["text_start"]) + int(row["id_bytes"])
        lat, lon = degrees(int(row["lat_units"])), degrees(int(row["lon_units"]))
        usual.append(
            UsualPlace(
                place_id=text[row["text_start"] : id_end].tobytes().decode(),
                category=text[id_end : id_end + int(row["category_bytes"])].tobytes().decode() or None,
                lat=None if isnan(lat) else lat,
                lon=None if isnan(lon) else lon,
                share=round(int(counts[place]) / len(visited), 4),
            )
        )
    return usual


def _next_expected(observed: Observed, windows: list[Window], now_s: int) -> str:
    """The middle of the next window that is neither over nor kept already, at the user's latest offset."""
    offset_min = int(observed.visits["offset_min"][-1])
    local_now_s = max(int(observed.visits["arrival_s"][-1]), now_s) + 60 * offset_min
    expected = []
    for window in windows:
        occurrence, after_s = locate(window, local_now_s)
        is_kept = observed.hours[-1] * HOUR_S >= opening_s(window, occurrence) - 30 * window.length_min
        occurrence += bool(is_kept or after_s >= 60 * window.length_min)
        while not is_due(window, occurrence):
            occurrence += 1
        opens_s = opening_s(window, occurrence)
        expected.append((max(opens_s, local_now_s) + opens_s + 60 * window.length_min) // 2 // 60 * 60)
    return format_time(min(expected) - 60 * offset_min, offset_min)
