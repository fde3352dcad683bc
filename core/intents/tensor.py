"""The tensor of kinds by hours by days, and the labels that factors give its cells."""

import numpy as np

from wayfold.core.intents.model import MONTH_DAYS, Factors
from wayfold.core.jit.kernels import Array
from wayfold.core.localtime import DAY_STARTS_S, HOUR_S, WEEK_HOURS

_HOURS = np.arange(WEEK_HOURS) % 24
_DAYS = (np.arange(WEEK_HOURS) - DAY_STARTS_S // HOUR_S) % WEEK_HOURS // 24


def week_tensor(cells: Array, kinds: int) -> Array:
    """Visits by kind, hour and weekday."""
    slots = (24 * cells["kind"].astype(np.int64) + _HOURS[cells["week_hour"]]) * 7 + _DAYS[cells["week_hour"]]
    return np.bincount(slots, minlength=kinds * WEEK_HOURS).reshape(kinds, 24, 7).astype(float)


def paper_tensor(cells: Array, users: Array, kinds: int, first_venue: int) -> Array:
    """Each venue's share of the users seen in each hour of each day of the month (the paper's equation 2)."""
    size = kinds * 24 * MONTH_DAYS
    slots = (24 * cells["kind"].astype(np.int64) + _HOURS[cells["week_hour"]]) * MONTH_DAYS + cells[
        "month_day"
    ]
    seen = np.bincount(np.unique(users * size + slots) % size, minlength=size).reshape(kinds, 24, MONTH_DAYS)
    if kinds > first_venue:
        seen[:first_venue] = 0
    shares: Array = seen / np.maximum(seen.sum(axis=0), 1)
    return shares


def label_table(factors: Factors) -> Array:
    """[kind, hour of week]: the component with the largest product. Days of the month are averaged out."""
    days = factors.days[_DAYS] if len(factors.days) == 7 else 1
    return _largest(factors, factors.hours[_HOURS] * days)


def label_cells(factors: Factors, cells: Array) -> Array:
    if len(factors.days) == MONTH_DAYS:
        table = np.stack([_largest(factors, factors.hours * day) for day in factors.days])
        return np.asarray(table[cells["month_day"], cells["kind"], _HOURS[cells["week_hour"]]])
    return np.asarray(label_table(factors)[cells["kind"], cells["week_hour"]])


def _largest(factors: Factors, times: Array) -> Array:
    labels: Array = ((factors.weights * factors.kinds)[:, None] * times).argmax(axis=2).astype(np.uint8)
    return labels


def week_counts(counts: Array) -> Array:
    """A `week_tensor` laid out like `label_table`."""
    visits: Array = counts[:, _HOURS, _DAYS]
    return visits


def labelled_visits(counts: Array, factors: Factors) -> Array:
    """How many of a `week_tensor`'s visits each component labels."""
    labels = label_table(factors).ravel()
    visits: Array = np.bincount(labels, week_counts(counts).ravel(), len(factors.weights))
    return visits
