"""Which calendar factors move the score per observed hour, comparing each user with themselves."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from wayfold.core.jit.kernels import Array
from wayfold.core.lifestyle.factors import (
    FACTORS,
    HOLIDAY_COLUMN,
    LABELS,
    WEEK_COLUMNS,
    WEEKDAY_COLUMNS,
    WEEKEND_COLUMN,
    factors_of,
)
from wayfold.core.lifestyle.panel import MIN_USERS, Effect, Panel, Rows, against_the_mean, correct
from wayfold.core.lifestyle.people import Person

MIN_DAYS = 3
ERROR_SHARE = 0.8  # of the 5% chance of any false finding; the bands of the day have the rest


class DayModel(Struct):
    users: int
    days: int
    mean_score: float
    effects: list[Effect]
    dropped: dict[str, str]  # the reason for each factor that has no estimate


def with_enough_days(people: Sequence[Person]) -> list[Person]:
    return [person for person in people if len(person.days) >= MIN_DAYS]


def day_rows(person: Person) -> Rows:
    """Each day's score less the user's usual one for the same hours, so that phone coverage cancels out."""
    days = person.days
    return Rows(factors_of(days["day"], person.region), days["score"] - days["usual"], days["hours"])


def fit_days(people: Sequence[Person]) -> DayModel:
    """Fit at least `MIN_USERS` people, each with enough days."""
    users_with, weekdays, weekends = np.zeros(len(FACTORS)), np.zeros(len(FACTORS)), np.zeros(len(FACTORS))

    def tally(rows: Rows) -> Rows:
        users_with[:] += rows.design.any(axis=0)
        weekdays[:] += rows.design.sum(axis=0)
        weekends[:] += rows.design[:, WEEKEND_COLUMN] @ rows.design
        rows.design[:, WEEKEND_COLUMN] = 0  # the weekend is a contrast of the weekdays
        return rows

    panel = Panel(tally(day_rows(person)) for person in people)
    contrasts = _contrasts(users_with >= MIN_USERS, weekends / np.maximum(weekdays, 1))
    effects, dropped = [], {}
    for column, factor in enumerate(FACTORS):
        if users_with[column] == 0:
            dropped[factor] = "none in the scored days"
        elif column not in contrasts:
            dropped[factor] = f"seen in fewer than {MIN_USERS} users"
        elif effect := panel.estimate(factor, LABELS[factor], contrasts[column]):
            effects.append(effect)
        else:
            dropped[factor] = "too few days to tell it apart from the other factors"
    correct(effects, ERROR_SHARE)
    days = np.concatenate([person.days for person in people])
    return DayModel(
        len(people), len(days), float(np.average(days["score"], weights=days["hours"])), effects, dropped
    )


def _contrasts(is_common: Array, weekend_share: Array) -> dict[int, Array]:
    """A weekday against the mean weekday, a week against the mean week, and days off against the others."""
    contrasts: dict[int, Array] = {}
    weekdays, weeks = ([c for c in columns if is_common[c]] for columns in (WEEKDAY_COLUMNS, WEEK_COLUMNS))
    for levels in (weekdays, weeks):
        contrasts |= {column: against_the_mean(column, levels, len(FACTORS)) for column in levels}
    if is_common[HOLIDAY_COLUMN]:
        contrasts[HOLIDAY_COLUMN] = np.eye(len(FACTORS))[HOLIDAY_COLUMN]
    if is_common[WEEKEND_COLUMN]:
        contrasts[WEEKEND_COLUMN] = np.zeros(len(FACTORS))
        off = weekend_share[weekdays]
        if off.any() and (1 - off).any():
            contrasts[WEEKEND_COLUMN][weekdays] = off / off.sum() - (1 - off) / (1 - off).sum()
    return contrasts
