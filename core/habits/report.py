"""One user's habits on demand, by intent or by place. `visits` are their retained rows, oldest first."""

import numpy as np

from wayfold.core.clock_changes import instant_of, reading_of
from wayfold.core.habits.current import Observed, current_habit, inside, likeliest_periods
from wayfold.core.habits.exposure import Null, kinds_of, null_of
from wayfold.core.habits.keeping import keeping_of
from wayfold.core.habits.measures import best_interval, relative_entropy
from wayfold.core.habits.places import place_fields, roles_of, usual_time
from wayfold.core.habits.search import DAY_HOURS
from wayfold.core.habits.series import ANY, MIN_OBSERVATIONS, Selection
from wayfold.core.habits.window import Window, habit_period, is_due, locate, opening_s
from wayfold.core.habits.wording import describe_all, spell_window
from wayfold.core.intents.model import Intents
from wayfold.core.jit.kernels import Array
from wayfold.core.jit.keys import NO_KEY
from wayfold.core.localtime import DAY_S, EPOCH_WEEKDAY, HOUR_S, WEEK_HOURS
from wayfold.core.rotas import WEEK_DAYS, cycle_days
from wayfold.core.state.folds import Folds, read_fold
from wayfold.core.user_calendar import NO_CALENDAR, Calendar, is_for_working_days, is_holiday
from wayfold.schemas.habits import FoldDetail, Habit, UsualPlace
from wayfold.schemas.times import format_time

_USUAL_PLACES = 3
_LOWEST_SCORE = -20.0
_LIKELY_PERCENT = 50


def habits_by_intent(
    visits: Array,
    places: Array,
    text: Array,
    folds: Folds,
    intents: Intents,
    now_s: int = 0,
    calendar: Calendar = NO_CALENDAR,
) -> list[Habit]:
    """Next occurrences follow the newest visit, or `now_s` if that is later."""
    habits = []
    for intent in _frequent(visits["intent"]):
        if intent < len(intents.names):
            habit = _report(of_intent(visits, places, intents, intent), text, folds, now_s, calendar)
            habit.intent = intents.names[intent]
            habits.append(habit)
    return habits


def habits_by_place(
    visits: Array, places: Array, text: Array, now_s: int = 0, calendar: Calendar = NO_CALENDAR
) -> list[Habit]:
    habits = []
    for place in _frequent(visits["place"]):
        habit = _report(of_place(visits, places, place), text, None, now_s, calendar)
        habit.place_id = habit.places[0].place_id
        habits.append(habit)
    return habits


def of_intent(visits: Array, places: Array, intents: Intents, intent: int) -> Observed:
    members, kinds = np.flatnonzero(visits["intent"] == intent), kinds_of(intents.classifier, visits, places)

    def null_from(first: int) -> Null:
        return null_of(intent, int((members >= first).sum()), kinds[first:], intents.classifier)

    return Observed(
        Selection(visits, places, intent, ANY, NO_KEY), members, _hours(visits[members]), null_from
    )


def of_place(visits: Array, places: Array, place: int) -> Observed:
    members = np.flatnonzero(visits["place"] == place)
    return Observed(Selection(visits, places, ANY, place, NO_KEY), members, _hours(visits[members]))


def fold_detail(
    visits: Array, places: Array, folds: Folds, intents: Intents, intent: int, period_hours: int | None = None
) -> FoldDetail | None:
    return series_detail(of_intent(visits, places, intents, intent), folds, period_hours)


def series_detail(observed: Observed, folds: Folds | None, period_hours: int | None) -> FoldDetail | None:
    """The fold by this period, else by the habit's, else by the week. None with too few visits."""
    if len(observed.hours) < MIN_OBSERVATIONS:
        return None
    current = current_habit(observed)
    period = period_hours or (habit_period(current.windows[0]) if current.windows else WEEK_HOURS)
    counts = _fold(observed, period, folds)
    if period % WEEK_HOURS == 0:
        counts = np.roll(counts, DAY_HOURS * EPOCH_WEEKDAY)
    periods, scores = likeliest_periods(observed.series_from(current.start)[0])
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


def _hours(visits: Array) -> Array:
    hours: Array = (visits["arrival_s"] + 60.0 * visits["offset_min"]) / HOUR_S
    return hours


def _fold(observed: Observed, period: int, folds: Folds | None) -> Array:
    counts = np.empty(period, np.int64)
    if folds is not None and read_fold(folds, observed.chosen.intent, counts):
        return counts
    return np.bincount(np.floor(observed.hours).astype(np.int64) % period, minlength=period)


def _report(observed: Observed, text: Array, folds: Folds | None, now_s: int, calendar: Calendar) -> Habit:
    confidence, start, windows, lapsed_after_s = current_habit(observed)
    visits = observed.chosen.visits[observed.members]
    until_s = lapsed_after_s or int(observed.chosen.visits["arrival_s"][-1])
    percents = [
        keeping_of(observed.chosen, each, observed.arrival_s(start), until_s).percent for each in windows
    ]
    held = np.array([inside(window, observed.hours[start:]) for window in windows])
    kept = visits[start:][held.any(axis=0)] if held.any() else visits
    habit = Habit(
        observations=len(visits),
        confidence=round(confidence, 4),
        description=describe_all(windows, percents) if windows else "no regular time",
        places=_usual_places(kept, observed.chosen, text),
    )
    if lapsed_after_s is not None:
        habit.description, habit.lapsed_after = f"no longer {habit.description}", format_time(lapsed_after_s)
    elif windows:
        habit.period_hours = habit_period(windows[0])
        counts = _fold(observed, habit.period_hours, folds)
        habit.kl, habit.cwc = relative_entropy(counts), best_interval(counts).cwc
        habit.window, *habit.other_windows = map(spell_window, windows)
        habit.coverage, habit.rate = round(float(held.any(axis=0).mean()), 4), percents[0] / 100
        habit.usual_departure = usual_time(visits[start:][held[0]], "departure_s")
        likely = [each for each, percent in zip(windows, percents, strict=True) if percent >= _LIKELY_PERCENT]
        if not is_for_working_days(observed.chosen.visits, int(np.bincount(kept["place"]).argmax())):
            calendar = calendar._replace(days_off=0)
        habit.next_expected = _next_expected(observed, likely, now_s, calendar) if likely else None
    return habit


def _usual_places(kept: Array, chosen: Selection, text: Array) -> list[UsualPlace]:
    counts, roles = np.bincount(kept["place"]), roles_of(chosen.visits, chosen.places)
    busiest = np.argsort(-counts, kind="stable")[: min(_USUAL_PLACES, np.count_nonzero(counts))].tolist()
    return [
        UsualPlace(
            **place_fields(chosen.places[place], text),
            share=round(int(counts[place]) / len(kept), 4),
            role=roles.get(place),
        )
        for place in busiest
    ]


def _next_expected(observed: Observed, windows: list[Window], now_s: int, calendar: Calendar) -> str:
    """The middle of the next window that is neither over nor kept already."""
    latest = observed.chosen.visits[-1]
    offset_min = int(latest["offset_min"])
    local_now_s = reading_of(calendar, latest, max(int(latest["arrival_s"]), now_s)) + 60 * offset_min
    rota_days, expected = cycle_days(observed.chosen.visits), []
    for window in windows:
        occurrence, after_s = locate(window, local_now_s)
        is_kept = observed.hours[-1] * HOUR_S >= opening_s(window, occurrence) - 30 * window.length_min
        occurrence += bool(is_kept or after_s >= 60 * window.length_min)
        while (
            not is_due(window, occurrence)
            or is_holiday(calendar, opening_s(window, occurrence) // DAY_S)
            or _is_off_rota(observed, rota_days, window, occurrence)
        ):
            occurrence += 1
        opens_s = opening_s(window, occurrence)
        expected.append((max(opens_s, local_now_s) + opens_s + 60 * window.length_min) // 2 // 60 * 60)
    reading_s = min(expected) - 60 * offset_min
    time_s = instant_of(calendar, latest, reading_s)
    return format_time(time_s, offset_min if time_s == reading_s else calendar.after_min)


def _is_off_rota(observed: Observed, days: int, window: Window, occurrence: int) -> bool:
    """Whether the user has a rota, and did not come at this point of its last round."""
    hour = (opening_s(window, occurrence) + 30 * window.length_min) / HOUR_S - days * DAY_HOURS
    if days == WEEK_DAYS or window.period % WEEK_HOURS == 0 or hour > observed.hours[-1]:
        return False
    return bool(np.abs(observed.hours - hour).min() > window.length_min / 60)
