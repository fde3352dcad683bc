"""Other ways to name a period. Each picks from 2 to 200 hours, and none can answer "no period"."""

import numpy as np
from scipy.stats import binom

from benchmarks.accuracy.pred import fit_period
from wayfold.core.habits.measures import relative_entropy

PERIODS = np.arange(2, 201)
_HARMONICS = np.arange(1, 21)


def _folds(hours):
    whole = hours.astype(np.int64)
    return [np.bincount(whole % period, minlength=period) for period in PERIODS]


def _shortest_best(scores):
    return int(PERIODS[np.argmax(np.round(scores, 9))])


def _waves(hours):
    return np.exp(2j * np.pi * (hours - hours[0]) / PERIODS[:, None])


def largest_kl(hours):
    """The paper's rule."""
    return _shortest_best([relative_entropy(fold) for fold in _folds(hours)])


def fft(hours):
    """The highest Fourier power, taken at exactly each whole period so that no rounding is against it."""
    return _shortest_best(abs(_waves(hours).sum(axis=1)))


def e_periodicity(hours):
    """The largest discrepancy between the folds of hours with and without an event, less its chance value."""
    count = len(hours)
    found = np.array([np.maximum(fold / count - 1 / len(fold), 0).sum() for fold in _folds(hours)])
    in_bin = np.arange(count + 1)[:, None]
    by_chance = binom.pmf(in_bin, count, 1 / PERIODS) * np.maximum(in_bin / count - 1 / PERIODS, 0)
    return _shortest_best(found - PERIODS * by_chance.sum(axis=0))


def h_test(hours):
    """The best sum of up to 20 harmonics' powers, each after the first at a cost of 4."""
    harmonics = np.cumprod(np.repeat(_waves(hours)[None], len(_HARMONICS), axis=0), axis=0)
    powers = 2 * abs(harmonics.sum(axis=2)) ** 2 / len(hours)
    return _shortest_best((powers.cumsum(axis=0) - 4 * (_HARMONICS[:, None] - 1)).max(axis=0))


def pred(hours):
    """The time model of PRED, with every event in one region."""
    return fit_period(hours)[0]


RIVALS = {"H-test": h_test, "PRED": pred, "ePeriodicity": e_periodicity, "FFT": fft, "largest KL": largest_kl}
