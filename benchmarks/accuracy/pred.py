"""PRED (Yuan, Zhang, Zhang, Geng, Cong and Han, WSDM 2017), from its abstract and a later account of it.

Its own text and code were not at hand, so every formula and constant here is this project's. Regions come
from a Chinese restaurant process, by Gibbs sampling. Each is a bell in space, with a period fitted to the
gaps between its visits.
"""

import numpy as np

PERIODS = np.arange(2, 201)
_SPREADS_HOURS = np.array([0.5, 1.0, 2.0, 3.0])
_STRAY_SHARE = 0.3
_LOOK_BACK = np.array([0.6, 0.27, 0.13])  # a gap may skip one or two stray visits
_CONCENTRATION = 1.0
_REGION_KM, _ANYWHERE_KM = 0.3, 10.0
_SWEEPS = 3
_LEAST_VISITS = 4


def _gaps(members, hours):
    """From each of the last few members before each time. 0 where there is none."""
    earlier = np.searchsorted(members, hours)[:, None] - 1 - np.arange(len(_LOOK_BACK))
    return np.where(earlier >= 0, hours[:, None] - members[np.maximum(earlier, 0)], 0)


def _fit_of_gaps(gaps, period, spread):
    """Each visit's likelihood if a gap is a whole number of periods, over that of any gap."""
    cycles = np.rint(gaps / period)
    bells = period / (2.507 * spread) * np.exp(-0.5 * ((gaps - cycles * period) / spread) ** 2)
    return _STRAY_SHARE + (1 - _STRAY_SHARE) * np.where(cycles > 0, bells, 1) @ _LOOK_BACK


def fit_period(hours):
    """The likeliest period and spread, and their log likelihood ratio."""
    fits = _fit_of_gaps(_gaps(hours, hours), PERIODS[:, None, None, None], _SPREADS_HOURS[:, None, None])
    scores = np.log(fits).sum(axis=2)
    period, spread = np.unravel_index(scores.argmax(), scores.shape)
    return int(PERIODS[period]), _SPREADS_HOURS[spread], scores.max()


def _timing(members):
    """How well a visit at each of some times would fit the region's gaps."""
    period, spread, score = fit_period(members) if len(members) >= _LEAST_VISITS else (0, 0, 0)
    if score <= np.log(len(PERIODS)):
        return np.ones_like
    return lambda hours: _fit_of_gaps(_gaps(members, hours), period, spread)


def _bell(offsets_km, spread_km):
    return np.exp(-0.5 * (offsets_km**2).sum(axis=-1) / spread_km**2) / spread_km**2


def fit_pred(points_km, hours):
    random, count = np.random.default_rng(0), len(hours)
    # A column for each region that there could be. The first sweep seats the visits by space alone.
    regions, sizes, sums = np.full(count, -1), np.zeros(count), np.zeros((count, 2))
    spreads_km, fits = np.full(count, _REGION_KM), np.ones((count, count))
    for _ in range(_SWEEPS):
        for visit, (point, lot) in enumerate(zip(points_km, random.random(count), strict=True)):
            if regions[visit] >= 0:
                sizes[regions[visit]] -= 1
                sums[regions[visit]] -= point
            weights = sizes * _bell(sums / np.maximum(sizes, 1)[:, None] - point, spreads_km) * fits[visit]
            weights[sizes.argmin()] = _CONCENTRATION / _ANYWHERE_KM**2
            regions[visit] = np.searchsorted(weights.cumsum(), lot * weights.sum())
            sizes[regions[visit]] += 1
            sums[regions[visit]] += point
        timings = {int(region): _timing(hours[regions == region]) for region in np.flatnonzero(sizes)}
        spreads_km[:], fits[:] = _REGION_KM, 1
        for region, timing in timings.items():
            squares = points_km[regions == region].var(axis=0).mean() * sizes[region]
            spreads_km[region] = np.sqrt((squares + 2 * _REGION_KM**2) / (sizes[region] + 2))
            fits[:, region] = timing(hours)
    return regions, lambda hour: max(
        timings, key=lambda each: sizes[each] * timings[each](np.array([hour]))[0]
    )
