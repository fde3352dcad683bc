"""Count a burst once.

Without a habit, visits are taken to follow a Hawkes process: some come unprompted at a steady rate, and each
prompts more after delays on several time scales. A visit weighs its chance of having come unprompted.
"""

from math import exp

import numpy as np

from wayfold.core.habits.series import BURST_SCALES, Series
from wayfold.core.jit.kernels import Array, lean_kernel

_DELAYS_HOURS = 0.25 * 4.0 ** np.arange(BURST_SCALES)
_ROUNDS = 10
_FIRST_GUESS = 0.08
_CHANCE_FOLLOWERS = 0.5  # taken off each scale's count, so that a steady series keeps its full weight
_BURST_PER_PERIOD = 0.5


@lean_kernel
def weigh_bursts(series: Series) -> None:
    """Fill row `k` of the weights with each visit's chance of no prompt on the `k` shortest scales."""
    hours, weights = series.hours, series.weights
    count = len(hours)
    # Until the end, row `scale + 1` holds the rate that earlier visits prompt, for one follower each.
    for scale in range(BURST_SCALES):
        row, delay = (scale + 1) * count, _DELAYS_HOURS[scale]
        weights[row] = 0.0
        for index in range(1, count):
            delays = abs(hours[index] - hours[index - 1]) / delay
            carried = weights[row + index - 1] + 1 / delay
            weights[row + index] = carried * exp(-delays) if delays < 20 else 0.0
    followers = series.work
    steady_rate = _fit(series, followers)
    for index in range(count):
        rate = steady_rate
        for scale in range(BURST_SCALES):
            rate += followers[scale] * weights[(scale + 1) * count + index]
        weight = weights[index] = 1.0
        for scale in range(BURST_SCALES):
            weight -= followers[scale] * weights[(scale + 1) * count + index] / rate
            weights[(scale + 1) * count + index] = weight


@lean_kernel
def _fit(series: Series, followers: Array) -> float:
    """Expectation-maximisation of each scale's followers per visit. Returns the unprompted rate."""
    weights, count = series.weights, len(series.hours)
    span_hours = abs(series.hours[count - 1] - series.hours[0]) + 1
    for scale in range(BURST_SCALES):
        followers[scale] = _FIRST_GUESS
    steady_rate = (1 - BURST_SCALES * _FIRST_GUESS) * count / span_hours
    for _ in range(_ROUNDS):
        unprompted = 0.0
        for index in range(count):
            rate = steady_rate
            for scale in range(BURST_SCALES):
                rate += followers[scale] * weights[(scale + 1) * count + index]
            weights[index] = 1 / rate
            unprompted += steady_rate * weights[index]
        steady_rate = unprompted / span_hours
        for scale in range(BURST_SCALES):
            prompted = 0.0
            for index in range(count):
                prompted += weights[(scale + 1) * count + index] * weights[index]
            followers[scale] = max(followers[scale] * prompted - _CHANCE_FOLLOWERS, 0.0) / count
    return float(steady_rate)


@lean_kernel
def weights_start(series: Series, period: int) -> int:
    """Where the period's row of weights starts. A busy month is no burst to a daily habit."""
    row = 0
    while row < BURST_SCALES and _DELAYS_HOURS[row] <= _BURST_PER_PERIOD * period:
        row += 1
    return row * len(series.hours)
