"""The paper's two measures of a fold: relative entropy (KL) and the coverage-width criterion."""

from math import ceil, exp, log
from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array

_PENALTY_RATE = 2.0
_FULL_COVERAGE = 0.95
# A one-hour interval costs at most this many hours, so no wider one can win.
_WIDEST_HOURS = ceil(1 + exp(_PENALTY_RATE * _FULL_COVERAGE))


class Interval(NamedTuple):
    cwc: float
    start: int
    hours: int
    coverage: float


def relative_entropy(counts: Array) -> float:
    """In nats, from the uniform distribution.

    >>> round(relative_entropy(np.array([0, 6, 0, 0])), 4)  # ln 4
    1.3863
    """
    shares = counts[counts > 0] / counts.sum()
    return max(float(log(len(counts)) + shares @ np.log(shares)), 0.0)


def best_interval(counts: Array) -> Interval:
    """The interval with the lowest CWC. It may wrap around the period."""
    period = len(counts)
    running = np.concatenate([[0], counts, counts[:_WIDEST_HOURS]]).cumsum()
    intervals = []
    for hours in range(1, min(period, _WIDEST_HOURS) + 1):
        inside = running[hours : hours + period] - running[:period]
        start = int(inside.argmax())
        coverage = float(inside[start] / running[period])
        penalty = exp(-_PENALTY_RATE * (coverage - _FULL_COVERAGE)) if coverage < _FULL_COVERAGE else 0.0
        intervals.append(Interval(hours / period * (1 + penalty), start, hours, coverage))
    return min(intervals)
