"""One user's chance of spending some of each coming hour at each of their places.

It is the share of their last weeks in which they did at that hour of the week, drawn towards that of the
other workdays or days off as far as the days look alike. A quiet last week lowers it, and where they are
now corrects the next few hours.
"""

import numpy as np

from wayfold.core.jit.kernels import Array
from wayfold.core.jit.keys import NO_KEY
from wayfold.core.layout.rows import NO_DEPARTURE
from wayfold.core.localtime import DAY_S, EPOCH_WEEKDAY, HOUR_S, WEEK_HOURS

_WEEKS = 12
_PAST_HOURS = WEEK_HOURS * _WEEKS
_SATURDAY = 5
HALF_LIFE_WEEKS = 6.0
USUAL_VISITS = 6.0  # added to both the last week's visits and the usual week's
STAYING = 0.5  # how much of a surprise about where they are is left after each hour
_TINY = 1e-6


def chances_of(visits: Array, keys: Array, as_of_s: int, hours: range) -> tuple[Array, Array, Array] | None:
    """Places that share a key count as one. Returns the keys, a place of each, and chances [key, hour]."""
    visits = visits[: visits["arrival_s"].searchsorted(min(as_of_s, 2**32 - 1), "right")]
    now = as_of_s // HOUR_S
    first_s = (now - _PAST_HOURS) * HOUR_S
    if len(visits) == 0 or max(visits["arrival_s"][-1], visits["departure_s"][-1]) < first_s:
        return None
    is_known = np.arange(now - _PAST_HOURS, now) >= visits["arrival_s"][0] // HOUR_S
    weights = is_known.reshape(_WEEKS, WEEK_HOURS) * 0.5 ** (np.arange(_WEEKS)[::-1, None] / HALF_LIFE_WEEKS)
    visits = visits[max(visits["arrival_s"].searchsorted(max(first_s, 0)) - 1, 0) :]
    used, examples, rows = np.unique(keys[visits["place"]], return_index=True, return_inverse=True)
    present = _presence(visits, rows, len(used), as_of_s)

    latest = visits[-1]
    local_s = (now + np.arange(WEEK_HOURS)) * HOUR_S + 60 * int(latest["offset_min"])
    usual = _usual_week(present[:, :-1], weights, (local_s // DAY_S + EPOCH_WEEKDAY) % 7 >= _SATURDAY)
    by_week = np.diff(visits["arrival_s"].searchsorted(first_s + WEEK_HOURS * HOUR_S * np.arange(_WEEKS + 1)))
    usual_visits = by_week @ weights.max(axis=1) / max(weights.mean(axis=1).sum(), 1)
    usual *= min((by_week[-1] + USUAL_VISITS) / (usual_visits + USUAL_VISITS), 1)

    lead = np.array(hours) - now
    chances = usual[:, lead % WEEK_HOURS]
    if latest["is_stay"] and (latest["departure_s"] or int(latest["arrival_s"]) + DAY_S) >= as_of_s:
        chances += STAYING**lead * ((np.arange(len(used)) == rows[-1])[:, None] - usual[:, :1])
    chances = chances.clip(present[:, -1:] & (lead == 0), 1)
    kept = np.flatnonzero((used != NO_KEY) & chances.any(axis=1))
    return used[kept], visits["place"][examples[kept]], chances[kept].astype(np.float32)


def _usual_week(past: Array, weights: Array, is_day_off: Array) -> Array:
    """[row, hour of the week]. An analysis of variance tells how much each row's days of the week differ."""
    shape = len(past), 7, 24
    counts = np.einsum("kwh,wh->kh", past.reshape(len(past), _WEEKS, WEEK_HOURS), weights).reshape(shape)
    totals, usual = weights.sum(axis=0).reshape(shape[1:]), np.zeros(shape)
    own, weeks = counts / (totals + _TINY), totals**2 / ((weights**2).sum(axis=0).reshape(shape[1:]) + _TINY)
    for is_like in (is_day_off.reshape(shape[1:]), ~is_day_off.reshape(shape[1:])):
        days = is_like & (totals > 0)
        pooled = (counts * days).sum(axis=1, keepdims=True) / ((totals * days).sum(axis=0) + _TINY)
        between = ((own - pooled) ** 2 * weeks * days).sum(axis=(1, 2)) / max(days.sum() - 24, 1)
        within = (own * (1 - own) * weeks * days).sum(axis=(1, 2)) / max(((weeks - 1) * days).sum(), 1)
        trust = (1 - within / (between + _TINY)).clip(0, 1 if weeks.max() > 1.5 else 0.5)[:, None, None]
        usual += is_like * (pooled + trust * days * (own - pooled))
    return usual.reshape(len(past), WEEK_HOURS)


def _presence(visits: Array, rows: Array, count: int, as_of_s: int) -> Array:
    """[row, hour]: whether a visit with that row fell in the hour, from some weeks ago to the present one.

    Hours follow the user's present clock, so that a routine keeps its hour across a change of clocks.
    """
    arrival_s, departure_s = (visits[field].astype(np.int64) for field in ("arrival_s", "departure_s"))
    if visits["is_stay"][-1] and departure_s[-1] == NO_DEPARTURE:
        departure_s[-1] = arrival_s[-1] + DAY_S
    shift_s = 60 * (visits["offset_min"].astype(np.int64) - visits["offset_min"][-1])
    first_hour = as_of_s // HOUR_S - _PAST_HOURS
    starts = (arrival_s + shift_s) // HOUR_S - first_hour
    ends = (np.clip(departure_s, arrival_s, as_of_s) + shift_s) // HOUR_S + 1 - first_hour
    steps = np.zeros((count, _PAST_HOURS + 2), np.int16)
    np.add.at(steps, (rows, starts.clip(0, _PAST_HOURS + 1)), 1)
    np.add.at(steps, (rows, ends.clip(0, _PAST_HOURS + 1)), -1)
    return steps[:, :-1].cumsum(axis=1, dtype=np.int16) > 0
