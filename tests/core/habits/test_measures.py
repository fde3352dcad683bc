from math import exp, log

import numpy as np
import pytest

from wayfold.core.habits.measures import best_interval, relative_entropy


def fold(period, counts_by_hour):
    counts = np.zeros(period, np.int64)
    counts[list(counts_by_hour)] = list(counts_by_hour.values())
    return counts


@pytest.mark.parametrize(
    ("counts", "kl"),
    [
        (fold(24, {9: 12}), log(24)),
        (fold(24, {9: 6, 10: 6}), log(12)),
        (fold(168, {114: 3, 20: 1}), log(168) + 0.75 * log(0.75) + 0.25 * log(0.25)),
        (np.full(24, 3), 0),
    ],
)
def test_kl_of_worked_examples(counts, kl):
    assert relative_entropy(counts) == pytest.approx(kl, abs=1e-12)


@pytest.mark.parametrize(
    ("counts", "interval"),
    [
        pytest.param(fold(53, {7: 11}), (1 / 53, 7, 1, 1), id="strictly periodic"),
        pytest.param(fold(24, {19: 5, 20: 5}), (0.0833, 19, 2, 1), id="the paper's recreation"),
        pytest.param(fold(168, {114: 3, 20: 1}), (0.0148, 114, 1, 0.75), id="the paper's shopping"),
        pytest.param(fold(24, {23: 5, 0: 5}), (2 / 24, 23, 2, 1), id="across midnight"),
        pytest.param(fold(24, {8: 19, 20: 1}), (1 / 24, 8, 1, 0.95), id="no penalty at 95%"),
    ],
)
def test_cwc_of_worked_examples(counts, interval):
    assert best_interval(counts) == pytest.approx(interval, abs=5e-5)


def test_cwc_is_the_lowest_over_every_interval():
    random = np.random.default_rng(0)
    for period in random.integers(2, 40, 100):
        counts = np.bincount(
            random.normal(0, random.uniform(0.1, 6), 30).astype(int) % period, minlength=period
        )
        costs = []
        for start in range(period):
            for hours, coverage in enumerate(np.roll(counts, -start).cumsum() / 30, 1):
                costs.append(hours / period * (1 + (coverage < 0.95) * exp(-2 * (coverage - 0.95))))
        assert best_interval(counts).cwc == pytest.approx(min(costs))
