"""The paper's 13 calendar factors."""

from functools import lru_cache

import numpy as np

from wayfold.core.calendars import calendar_of
from wayfold.core.jit.kernels import Array
from wayfold.core.lifestyle.live import date_of

WEEKDAYS = {
    "mon": "Monday",
    "tue": "Tuesday",
    "wed": "Wednesday",
    "thu": "Thursday",
    "fri": "Friday",
    "sat": "Saturday",
    "sun": "Sunday",
}
WEEKS = {"wk1": "Days 1–7", "wk2": "Days 8–14", "wk3": "Days 15–21", "wk4": "Days 22–31"}
LABELS = {**WEEKDAYS, **WEEKS, "natl": "National holiday", "wknd": "Weekend"}
FACTORS = tuple(LABELS)

WEEKDAY_COLUMNS = range(len(WEEKDAYS))
WEEK_COLUMNS = range(len(WEEKDAYS), len(WEEKDAYS) + len(WEEKS))
HOLIDAY_COLUMN, WEEKEND_COLUMN = FACTORS.index("natl"), FACTORS.index("wknd")


@lru_cache(maxsize=1 << 16)
def _factors_of_day(local_day: int, region: str | None) -> Array:
    day, calendar = date_of(local_day), calendar_of(region)
    factors = np.zeros(len(FACTORS))
    factors[WEEKDAY_COLUMNS[day.weekday()]] = 1
    factors[WEEK_COLUMNS[min((day.day - 1) // 7, len(WEEKS) - 1)]] = 1
    factors[HOLIDAY_COLUMN] = day in calendar
    factors[WEEKEND_COLUMN] = calendar.is_weekend(day)
    return factors


def factors_of(local_days: Array, region: str | None) -> Array:
    """A row of zeros and ones for each day, with the region's own holidays and weekend."""
    return np.array([_factors_of_day(day, region) for day in local_days.tolist()]).reshape(-1, len(FACTORS))
