"""Bands of the day, and how each weekday bends them: what the paper leaves to future work."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from msgspec import Struct

from wayfold.core.jit.kernels import Array
from wayfold.core.layout.lifestyle import DAY_HOURS
from wayfold.core.lifestyle.day_model import ERROR_SHARE
from wayfold.core.lifestyle.factors import WEEKDAYS
from wayfold.core.lifestyle.panel import MIN_USERS, Effect, Panel, Rows, against_the_mean, correct
from wayfold.core.localtime import EPOCH_WEEKDAY, WEEK_HOURS

BANDS = {"night": "00–06", "morning": "06–12", "afternoon": "12–18", "evening": "18–24"}
_BAND_HOURS = DAY_HOURS // len(BANDS)


class BandModel(Struct):
    bands: list[Effect]
    interactions: list[Effect]  # what a weekday's band has beyond that weekday's and that band's own effects
    week_hours: list[list[float | None]]  # by weekday and hour: the mean score less the usual at that hour
    dropped: dict[str, str]


def fit_bands(users_hours: Sequence[Array]) -> BandModel:
    """Fit the `SCORED_HOUR` rows of at least `MIN_USERS` people."""
    counts, sums = np.zeros((2, len(users_hours), WEEK_HOURS))
    for user, hours in enumerate(users_hours):
        hour_of_week = (hours["hour"] + DAY_HOURS * EPOCH_WEEKDAY) % WEEK_HOURS
        counts[user] = np.bincount(hour_of_week, minlength=WEEK_HOURS)
        sums[user] = np.bincount(hour_of_week, hours["score"], WEEK_HOURS)
    by_day = len(users_hours), len(WEEKDAYS), DAY_HOURS
    counts, sums = counts.reshape(by_day), sums.reshape(by_day)
    usual = sums.sum(axis=1, keepdims=True) / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    surplus = sums - counts * usual

    cell_counts = _by_cell(counts)
    bands = _band_effects(cell_counts, _by_cell(sums))
    interactions = _interactions(cell_counts, _by_cell(surplus))
    estimates = bands | interactions
    correct([effect for effect in estimates.values() if effect], 1 - ERROR_SHARE)
    mean_surplus = surplus.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
    return BandModel(
        [effect for effect in bands.values() if effect],
        [effect for effect in interactions.values() if effect],
        np.where(counts.any(axis=0), mean_surplus, np.array(None)).tolist(),
        {factor: "too few users or hours" for factor, effect in estimates.items() if not effect},
    )


def _by_cell(by_hour: Array) -> Array:
    """From user × weekday × hour to user × weekday × band."""
    cells: Array = by_hour.reshape(-1, len(WEEKDAYS), len(BANDS), _BAND_HOURS).sum(axis=-1)
    return cells


def _panel(counts: Array, sums: Array) -> Panel:
    """With a column for each level, a user's hours in it are as good as their mean and their number."""
    levels = np.eye(counts[0].size)
    return Panel(
        Rows(levels, (total / np.maximum(count, 1)).ravel(), count.ravel())
        for count, total in zip(counts, sums, strict=True)
    )


def _band_effects(counts: Array, sums: Array) -> dict[str, Effect | None]:
    counts = counts.sum(axis=1)
    panel = _panel(counts, sums.sum(axis=1))
    common = np.flatnonzero((counts > 0).sum(axis=0) >= MIN_USERS).tolist()
    return {
        name: panel.estimate(name, f"{name.title()} ({hours})", against_the_mean(band, common, len(BANDS)))
        if band in common
        else None
        for band, (name, hours) in enumerate(BANDS.items())
    }


def _interactions(counts: Array, surplus: Array) -> dict[str, Effect | None]:
    """Within the largest plain grid: the bands that most weekdays have, and the weekdays that have them."""
    panel = _panel(counts, surplus)
    is_common = (counts > 0).sum(axis=0) >= MIN_USERS
    bands = np.flatnonzero(is_common.mean(axis=0) > 0.5).tolist()
    days = np.flatnonzero(is_common[:, bands].all(axis=1)).tolist()
    effects: dict[str, Effect | None] = {}
    for (day, (short, weekday)), (band, name) in product(enumerate(WEEKDAYS.items()), enumerate(BANDS)):
        factor = f"{short}_{name}"
        effects[factor] = None
        if day in days and band in bands:
            contrast = np.outer(
                against_the_mean(day, days, len(WEEKDAYS)), against_the_mean(band, bands, len(BANDS))
            )
            effects[factor] = panel.estimate(factor, f"{weekday} {name}", contrast.ravel())
    return effects
