"""Simulated people whose keeping of habits on each weekday is known, with phones that report unevenly."""

import numpy as np

from wayfold.core.lifestyle.people import person_from_events
from wayfold.core.localtime import EPOCH_WEEKDAY, HOUR_S
from wayfold.core.visits.batch import FIX
from wayfold.schemas.stay_rules import StayRules

THURSDAY, FRIDAY, SATURDAY = 3, 4, 5
PLANTED = {THURSDAY: 0.08, FRIDAY: -0.08}  # added to the chance of being at the usual place
FIRST_DAY = 19_800  # 2024-03-18
_OTHER_CELLS = 12


def planted_fixes(rng, days, planted, steady_nights=False):
    """A fix an hour, while the phone is on. Half of the phones are mostly off in weekend daytime."""
    first_day = FIRST_DAY + rng.integers(14)
    hours = np.arange(first_day * 24, (first_day + rng.integers(days // 2, days + 1)) * 24)
    day, hour = np.divmod(hours, 24)
    weekday = (day + EPOCH_WEEKDAY) % 7
    is_daytime = (hour >= 9) & (hour < 18)

    def each_day(values):
        return values[day - first_day]

    keeps = rng.uniform(0.55, 0.8) + each_day(rng.normal(0, 0.08, days))
    keeps += np.array([planted.get(index, 0) for index in range(7)])[weekday]
    if steady_nights:
        keeps += np.where(is_daytime, -0.2, 0.1)
    cell = np.where(
        rng.random(len(hours)) < keeps, is_daytime, 2 + rng.integers(_OTHER_CELLS, size=len(hours))
    )

    coverage = rng.uniform(0.25, 1) * rng.uniform(0.5, 1, 7)[weekday] * each_day(rng.random(days) > 0.1)
    if rng.random() < 0.5:
        coverage *= np.where((weekday >= SATURDAY) & is_daytime, 0.15, 1)
    is_seen = rng.random(len(hours)) < coverage
    fixes = np.zeros(is_seen.sum(), FIX)
    fixes["time_s"] = hours[is_seen] * HOUR_S + rng.integers(HOUR_S // 2, size=len(fixes))
    fixes["lat"], fixes["lon"] = 40.7 + 0.02 * cell[is_seen], -74.0
    return fixes


def planted_people(seed, users=30, days=84, planted=PLANTED, steady_nights=False):
    rng = np.random.default_rng(seed)
    tracks = (planted_fixes(rng, days, planted, steady_nights) for _ in range(users))
    return [
        person_from_events(f"u{user}", "US", fixes, np.zeros(len(fixes), np.bool_), StayRules())
        for user, fixes in enumerate(tracks)
    ]
