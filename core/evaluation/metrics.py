"""How well a method did over some trials."""

from collections.abc import Callable, Sequence
from math import inf

import numpy as np
from msgspec import Struct

from wayfold.core.evaluation.presence import PresenceMetrics, measure_presence
from wayfold.core.evaluation.trials import AT_TIME, NEXT, RANKS, Trial
from wayfold.core.jit.kernels import Array

DENSITIES = {"sparse": (0, 1), "medium": (1, 3), "dense": (3, inf)}  # in recent visits a day
_CALIBRATION_BINS = 10
_RESAMPLES = 400


class Metrics(Struct, kw_only=True):
    """`mrr` counts the first ten ranks. `intervals` are 95%, from resampling users. Null does not apply."""

    method: str
    time_given: bool
    visits: int
    acc_at_1: float
    acc_at_5: float
    acc_at_10: float
    mrr: float
    median_error_km: float | None
    mean_error_km: float | None
    calibration_error: float | None
    median_timing_error_hours: float | None
    interval_coverage: float | None
    wayfold_lead: float | None  # a baseline's shortfall in Acc@1, on the same visits and told the same
    intervals: dict[str, tuple[float, float]]
    acc_at_1_by_density: dict[str, float | None]
    presence: PresenceMetrics | None = None  # for wayfold on GPS fixes


def measure(method: str, time_given: bool, trials: Sequence[Trial]) -> Metrics:
    """There must be a trial with guesses."""
    trials = [trial for trial in trials if trial.guesses]
    guesses = [trial.guesses[method] for trial in trials]
    ranks = np.array(
        [
            guess.place_ids.index(trial.place_id) + 1 if trial.place_id in guess.place_ids else inf
            for trial, guess in zip(trials, guesses, strict=True)
        ]
    )
    hits = ranks == 1
    ours = AT_TIME if time_given else NEXT
    lead = np.array([trial.guesses[ours].place_ids[0] == trial.place_id for trial in trials]) - 1.0 * hits
    errors_km = np.array([guess.error_km for guess in guesses])
    probabilities = np.array([guess.probability for guess in guesses])
    timing = np.array([(trial.hours_off, trial.within_interval) for trial in trials])
    timing[:] = timing if method == NEXT else np.nan
    statistics: dict[str, Callable[[Array], float]] = {
        "acc_at_1": _mean(hits),
        "acc_at_5": _mean(ranks <= 5),
        "acc_at_10": _mean(ranks <= RANKS),
        "mrr": _mean(1 / ranks),
        "median_error_km": _median(errors_km),
        "mean_error_km": _mean(errors_km),
        "calibration_error": lambda weights: calibration_error(probabilities, hits, weights),
        "median_timing_error_hours": _median(timing[:, 0]),
        "interval_coverage": _mean(timing[:, 1]),
        "wayfold_lead": _mean(lead * (np.nan if method == ours else 1)),
    }
    density = np.array([trial.visits_per_day for trial in trials])
    values = {name: _shown(statistic(np.ones(len(trials)))) for name, statistic in statistics.items()}
    applicable = {name: statistic for name, statistic in statistics.items() if values[name] is not None}
    stays, trips = [each.stay for each in trials if each.stay], [each.trip for each in trials if each.trip]
    return Metrics(
        presence=measure_presence(stays, trips) if method == NEXT and (stays or trips) else None,
        method=method,
        time_given=time_given,
        visits=len(trials),
        intervals=_intervals(applicable, [trial.user_id for trial in trials]),
        acc_at_1_by_density={
            name: _shown(_mean(hits)((low <= density) & (density < high)))
            for name, (low, high) in DENSITIES.items()
        },
        **values,  # type: ignore[arg-type]
    )


def calibration_error(probabilities: Array, hits: Array, weights: Array) -> float:
    """The mean gap between stated probability and hit rate, over ten equal bins of probability."""
    bins = np.nan_to_num(probabilities * _CALIBRATION_BINS).astype(np.int64)
    return float(np.abs(np.bincount(bins, weights * (probabilities - hits))).sum() / weights.sum())


def _mean(values: Array) -> Callable[[Array], float]:
    known = np.flatnonzero(~np.isnan(values))
    return lambda weights: (
        float(np.average(values[known], weights=weights[known])) if weights[known].any() else np.nan
    )


def _median(values: Array) -> Callable[[Array], float]:
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]

    def median(weights: Array) -> float:
        running = np.cumsum(weights[order])
        return float(values[order[np.searchsorted(running, running[-1] / 2)]]) if running.any() else np.nan

    return median


def _intervals(
    statistics: dict[str, Callable[[Array], float]], user_ids: list[str]
) -> dict[str, tuple[float, float]]:
    """One user's visits are alike, so users are resampled, or visits when there are too few users."""
    users, unit_of = np.unique(user_ids, return_inverse=True)
    if len(users) < 5:
        unit_of = np.arange(len(user_ids))
    units, random = int(unit_of.max()) + 1, np.random.default_rng(0)
    draws = (
        np.bincount(random.integers(units, size=units), minlength=units)[unit_of] for _ in range(_RESAMPLES)
    )
    samples = np.array([[statistic(weights) for statistic in statistics.values()] for weights in draws])
    lows, highs = np.nanquantile(samples, [0.025, 0.975], axis=0).round(4).tolist()
    return dict(zip(statistics, zip(lows, highs, strict=True), strict=True))


def _shown(value: float) -> float | None:
    return None if np.isnan(value) else round(value, 4)
