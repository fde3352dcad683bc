"""Synthetic series for the study of periods: sorted times in hours, more than ten in each."""

from typing import NamedTuple

import numpy as np

from wayfold.core.habits.report import habits_by_place
from wayfold.core.habits.series import MIN_OBSERVATIONS
from wayfold.core.layout.rows import NO_COORDINATE, PLACE, VISIT

START_HOUR = 460_000  # in 2022

# Each has a standard deviation of one.
JITTERS = {
    "normal": lambda random, count: random.normal(0, 1, count),
    "uniform": lambda random, count: random.uniform(-(3**0.5), 3**0.5, count),
    "Laplace": lambda random, count: random.laplace(0, 0.5**0.5, count),
    "one-sided": lambda random, count: random.exponential(1, count),
}


class Recipe(NamedTuple):
    period_hours: int = 24
    cycles: int = 60
    sampling_rate: float = 0.3
    noise_share: float = 0.3  # of all events
    jitter_hours: float = 1.0


def sparse_recipe(random, favour_short):
    return Recipe(
        period_hours=round(12 * 14 ** random.random()) if favour_short else int(random.integers(12, 169)),
        cycles=int(random.integers(15, 61)),
        sampling_rate=random.uniform(0.3, 0.8),
        noise_share=random.uniform(0, 0.5),
        jitter_hours=random.uniform(0, 2),
    )


def _periodic(random, recipe, jitter):
    seen = np.flatnonzero(random.random(recipe.cycles) < recipe.sampling_rate)
    on_time = (seen + random.random()) * recipe.period_hours
    noise = round(len(seen) * recipe.noise_share / (1 - recipe.noise_share))
    return np.concatenate(
        [
            on_time + recipe.jitter_hours * JITTERS[jitter](random, len(seen)),
            random.uniform(0, recipe.cycles * recipe.period_hours, noise),
        ]
    )


def periodic_series(random, recipe=None, jitter="normal", favour_short=False):
    """The times and the true period. With no recipe, a sparse one is drawn, at will log-uniform in period."""
    while True:
        drawn = recipe or sparse_recipe(random, favour_short)
        hours = _periodic(random, drawn, jitter)
        if len(hours) >= MIN_OBSERVATIONS:
            return _placed(random, hours), drawn.period_hours


def _bursts(size, delays):
    def draw(random, count, span_hours):
        starts = random.uniform(0, span_hours, max(2, round(count / size)))
        return np.concatenate([start + delays(random, 1 + random.poisson(size - 1)) for start in starts])

    return draw


def _renewal(gaps):
    def draw(random, count, span_hours):
        hours = gaps(random, count).cumsum()
        return hours * span_hours / hours[-1]

    return draw


APERIODIC = {
    "uniform": lambda random, count, span_hours: random.uniform(0, span_hours, count),
    "uniform, 11 to 14 events": lambda random, _, span: random.uniform(0, span, random.integers(11, 15)),
    "fading rate": lambda random, count, span_hours: span_hours * random.random(count) ** 3,
    "pairs within hours": _bursts(1.5, lambda random, size: random.exponential(2, size)),
    "bursts within an hour": _bursts(4, lambda random, size: random.uniform(0, 1, size)),
    "bursts over hours": _bursts(5, lambda random, size: random.exponential(2, size).cumsum()),
    "bursts over two days": _bursts(6, lambda random, size: random.uniform(0, 48, size)),
    "Pareto gaps": _renewal(lambda random, count: random.pareto(1.1, count)),
    "log-normal gaps": _renewal(lambda random, count: random.lognormal(0, 1.8, count)),
    "fairly even gaps": _renewal(lambda random, count: random.gamma(4, 1, count)),
}


def aperiodic_series(random, kind):
    """As many events as a sparse periodic series has, over as long."""
    while True:
        like, _ = periodic_series(random)
        hours = APERIODIC[kind](random, len(like), np.ptp(like))
        if len(hours) >= MIN_OBSERVATIONS:
            return _placed(random, hours)


def _placed(random, hours):
    return np.sort(hours) + START_HOUR + random.uniform(0, 1000)


def wayfold_period(hours):
    """What `wayfold habits --by place` reports for check-ins at one place at these times."""
    visits, places = np.zeros(len(hours), VISIT), np.zeros(1, PLACE)
    visits["arrival_s"] = hours * 3600
    places["lat_units"] = places["lon_units"] = NO_COORDINATE
    [habit] = habits_by_place(visits, places, np.zeros(0, np.uint8))
    return habit.period_hours
