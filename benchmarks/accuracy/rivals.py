"""PMM, Periodica and PRED, written from their descriptions.

Each predicts a region from the time alone, and names the region's places, commonest first. It is fitted to a
user's last 256 visits, again in each week of the test.
"""

from collections import Counter
from collections.abc import Callable

import numpy as np
from scipy.special import i0e

from benchmarks.accuracy.pred import fit_pred
from wayfold.core.evaluation.baselines import Baseline, Past, most_frequent
from wayfold.core.prediction.workspace import WINDOW

_KM_PER_DEGREE = 111.2
_MIN_VISITS = 5

# A fitted model: the region of each visit, and the likeliest region at a local hour.
Fit = tuple[np.ndarray, Callable[[float], int]]


def fit_pmm(points_km: np.ndarray, hours: np.ndarray) -> Fit:
    """Cho, Myers and Leskovec, KDD 2011: two states, each a bell in space and on the clock, by EM."""
    clock, random = np.exp(2j * np.pi * hours / 24), np.random.default_rng(0)

    def on_the_clock(at: np.ndarray, mean: complex) -> np.ndarray:
        length = min(abs(mean), 0.95)
        sharpness = length * (2 - length**2) / (1 - length**2)
        return sharpness * (np.cos(np.angle(at) - np.angle(mean)) - 1) - np.log(i0e(sharpness))

    fits = []
    for _ in range(3):
        seeds = points_km[random.choice(len(points_km), 2, replace=False)]
        shares = np.eye(2)[np.linalg.norm(points_km[:, None] - seeds, axis=2).argmin(axis=1)].T + 1e-3
        for _ in range(12):
            means, priors, scores = (
                shares @ clock / shares.sum(axis=1),
                np.log(shares.mean(axis=1)),
                [],
            )
            for share, mean, prior in zip(shares, means, priors, strict=True):
                offsets = points_km - share @ points_km / share.sum()
                spread = (offsets.T * share) @ offsets / share.sum() + 0.01 * np.eye(2)
                squares = (offsets @ np.linalg.inv(spread) * offsets).sum(axis=1)
                space = -0.5 * (squares + np.log(np.linalg.det(spread)))
                scores.append(prior + space + on_the_clock(clock, mean))
            totals = np.logaddexp(*scores)
            shares = np.exp(scores - totals) + 1e-9
        fits.append((totals.sum(), shares.argmax(axis=0), means, priors))
    _, states, means, priors = max(fits, key=lambda fit: fit[0])

    def state_at(hour: float) -> int:
        return int(np.argmax(priors + [on_the_clock(np.exp(2j * np.pi * hour / 24), mean) for mean in means]))

    return states, state_at


def fit_periodica(points_km: np.ndarray, hours: np.ndarray) -> Fit:
    """Li, Ding, Han, Kays and Nye, KDD 2010: reference spots, each with a distribution over its period."""
    apart_km = np.linalg.norm(points_km[:, None] - points_km, axis=2)
    spots, count = np.full(len(hours), -1), 0
    for centre in np.argsort(-np.exp(-0.5 * (apart_km / 0.25) ** 2).sum(axis=1)):
        members = (spots < 0) & (apart_km[centre] < 0.5)
        if spots[centre] < 0 and (count == 0 or members.sum() >= 3) and count < 8:
            spots[members], count = count, count + 1
    slots = hours.astype(np.int64)
    chances = []
    for spot in range(count):
        period = _period(slots[spots == spot] - slots.min(), np.ptp(slots) + 1)
        seen = np.bincount(slots[spots == spot] % period, minlength=period) + np.mean(spots == spot)
        chances.append(seen / (np.bincount(slots % period, minlength=period) + 1))
    return spots, lambda hour: int(np.argmax([chance[int(hour) % len(chance)] for chance in chances]))


def _period(slots: np.ndarray, length: int) -> int:
    """The periodogram's peak, if it beats shuffled series, refined by autocorrelation. 1 means none."""
    series = np.minimum(np.bincount(slots, minlength=length), 1)
    shuffled = np.random.default_rng(0).permuted(np.tile(series, (10, 1)), axis=1)
    power, *chance = np.abs(np.fft.rfft(np.vstack([series, shuffled]) - series.mean(), axis=1)) ** 2
    lowest = max(length // 336, 2) + 1
    if len(power) <= lowest or power[lowest:].max() <= np.max(chance):
        return 1
    peak = lowest + power[lowest:].argmax()
    lags = np.arange(length // (peak + 1), -(-length // (peak - 1)) + 1)
    return int(lags[np.fft.irfft(power, length)[lags].argmax()])


def rival(name: str, fit: Callable[[np.ndarray, np.ndarray], Fit]) -> Baseline:
    fitted: dict[int, tuple[int, dict[int, list[str]], Callable[[float], int]]] = {}

    def rank(past: Past, target_s: int) -> list[str]:
        if id(past) not in fitted or fitted[id(past)][0] != past.refitted_visits:
            located = [
                visit
                for visit in zip(past.place_ids[-WINDOW:], past.local_s[-WINDOW:], strict=True)
                if visit[0] in past.coordinates
            ]
            if len(located) < _MIN_VISITS:
                return most_frequent(past, target_s)
            place_ids, local_s = map(np.array, zip(*located, strict=True))
            points = np.array([past.coordinates[place_id] for place_id in place_ids])
            regions, region_at = fit(
                _KM_PER_DEGREE * points * [1, np.cos(np.radians(points[0, 0]))], local_s / 3600
            )
            places = {
                region: [
                    place_id for place_id, _ in Counter(place_ids[regions == region].tolist()).most_common()
                ]
                for region in set(regions.tolist())
            }
            fitted[id(past)] = past.refitted_visits, places, region_at
        _, places, region_at = fitted[id(past)]
        return list(dict.fromkeys(places.get(region_at(target_s / 3600), []) + most_frequent(past, target_s)))

    return Baseline(name, True, rank)


def rivals() -> tuple[Baseline, ...]:
    return rival("pmm", fit_pmm), rival("periodica", fit_periodica), rival("pred", fit_pred)
