"""Simple predictors to stand beside wayfold's. Each ranks place ids, best first, from one user's past."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from wayfold.core.localtime import EPOCH_WEEKDAY, HOUR_S
from wayfold.core.prediction.workspace import WINDOW
from wayfold.schemas.habits import Habit, HabitWindow

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


@dataclass
class Past:
    """A user's visits so far, oldest first, and their habits as of the latest refit."""

    place_ids: list[str] = field(default_factory=list)
    local_s: list[int] = field(default_factory=list)
    coordinates: dict[str, tuple[float, float]] = field(default_factory=dict)
    habits: list[Habit] = field(default_factory=list)
    refitted_visits: int = 0  # how many there were then


class Baseline(NamedTuple):
    name: str
    time_given: bool
    rank: Callable[[Past, int], list[str]]  # also takes the next visit's local time


def most_frequent(past: Past, _: int) -> list[str]:
    """Ties go to the more recent place, here and below."""
    return [place_id for place_id, _ in Counter(past.place_ids[: -WINDOW - 1 : -1]).most_common()]


def markov(past: Past, target_s: int) -> list[str]:
    here = past.place_ids[-1]
    followers = Counter(after for before, after in pairwise(past.place_ids[-WINDOW:]) if before == here)
    return sorted(most_frequent(past, target_s), key=lambda place_id: -followers[place_id])


def most_frequent_at_hour(past: Past, target_s: int) -> list[str]:
    visits = zip(past.place_ids[-WINDOW:], past.local_s[-WINDOW:], strict=True)
    then = Counter(
        place_id for place_id, local_s in visits if (local_s // HOUR_S - target_s // HOUR_S) % 24 == 0
    )
    return sorted(most_frequent(past, target_s), key=lambda place_id: -then[place_id])


def paper_rule(past: Past, target_s: int) -> list[str]:
    """The commonest places of the periodic intent whose window is nearest; with none, the most frequent."""
    nearest = sorted(
        (_hours_outside(window, habit.period_hours, target_s / HOUR_S), -habit.observations, index)
        for index, habit in enumerate(past.habits)
        if habit.period_hours and habit.window
        for window in (habit.window, *habit.other_windows)
    )
    usual = [place.place_id for *_, index in nearest[:1] for place in past.habits[index].places]
    return list(dict.fromkeys(usual + most_frequent(past, target_s)))


def _hours_outside(window: HabitWindow, period_hours: int, hour: float) -> float:
    openings = [window.phase_hours]
    if window.days and period_hours >= 24:
        days = (_WEEKDAYS.index(day[:3].lower()) - EPOCH_WEEKDAY for day in window.days)
        openings, period_hours = [24 * day + window.phase_hours % 24 for day in days], 168
    since = [(hour - opening) % period_hours for opening in openings]
    return min(min(max(hours - window.length_hours, 0), period_hours - hours) for hours in since)


BASELINES = (
    Baseline("most_frequent", False, most_frequent),
    Baseline("markov", False, markov),
    Baseline("most_frequent_at_hour", True, most_frequent_at_hour),
    Baseline("paper_rule", True, paper_rule),
)
