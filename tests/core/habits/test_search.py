import numpy as np
import pytest

from benchmarks.period_series import (
    APERIODIC,
    JITTERS,
    START_HOUR,
    aperiodic_series,
    periodic_series,
    wayfold_period,
)
from wayfold.core.habits.bursts import weigh_bursts, weights_start
from wayfold.core.habits.series import series_of_hours


@pytest.mark.parametrize("jitter", JITTERS)
def test_sparse_series_get_their_exact_period(jitter):
    random = np.random.default_rng(0)
    series = [periodic_series(random, jitter=jitter) for _ in range(400)]
    assert np.mean([wayfold_period(hours) == period for hours, period in series]) >= 0.96


@pytest.mark.parametrize("kind", APERIODIC)
def test_aperiodic_series_rarely_get_one(kind):
    random = np.random.default_rng(0)
    assert np.mean([wayfold_period(aperiodic_series(random, kind)) is not None for _ in range(400)]) <= 0.05


def test_every_whole_period_can_be_found():
    random = np.random.default_rng(0)
    periods = list(range(2, 841))
    series = (START_HOUR + 0.5 + period * np.arange(20) + random.normal(0, 0.1, 20) for period in periods)
    assert list(map(wayfold_period, series)) == periods


def test_a_habit_whose_every_visit_is_a_burst_keeps_its_period():
    random = np.random.default_rng(0)
    hours = START_HOUR + 53 * np.arange(20).repeat(4) + random.uniform(0, 2, 80)
    assert wayfold_period(np.sort(hours)) == 53


def test_times_rounded_to_the_hour_are_no_period():
    random = np.random.default_rng(0)
    assert wayfold_period(np.unique(START_HOUR + random.integers(0, 5000, 500))) is None


@pytest.mark.parametrize("hours", [np.zeros(30), np.arange(30) / 60, np.repeat([0, 9000.0], 15)])
def test_one_or_two_moments_are_no_period(hours):
    assert wayfold_period(START_HOUR + hours) is None


@pytest.mark.parametrize(("size", "total"), [(1, 40), (6, 40)])
def test_a_burst_weighs_about_one_visit(size, total):
    random = np.random.default_rng(0)
    series = series_of_hours(
        np.sort(random.uniform(0, 8000, 40).repeat(size) + random.uniform(0, 2, 40 * size))
    )
    weigh_bursts(series)
    assert series.weights[weights_start(series, 24) :][: 40 * size].sum() == pytest.approx(total, rel=0.15)
