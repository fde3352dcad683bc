"""A user's lifestyle score, fix by fix: each finished hour is scored against its template, then learned."""

import datetime
from math import nan, sqrt
from typing import Any

import numpy as np
from msgspec import Struct

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.layout.lifestyle import DAY_HOURS, KEPT_DAYS, TEMPLATE_CELLS
from wayfold.core.lifestyle.cells import (
    NO_CELL,
    add_weight,
    cell_of,
    clear,
    held_s,
    representative,
    weight_of,
)
from wayfold.core.localtime import DAY_S, HOUR_S

WARM_UP_DAYS = 3  # an hour of the day is scored once its template has seen this many
SCORE_UNITS = 2500
_FADING = 0.5 ** (1 / 60)  # a template forgets half in 60 observed days, so that it follows a move

NORM_DAYS = 42
MIN_NORM_DAYS = 10
MIN_JUDGED_HOURS = 6
UNUSUAL_DEVIATIONS = 2.5
UNUSUAL_SHARE = 0.5


class DailyScore(Struct):
    """`score` is per observed hour: 1 if the user was always where they always are, 0 if never."""

    date: datetime.date
    score: float
    hours: int


@lean_kernel
def _close_hour(state: Row) -> float:
    hour = state["last_local_s"] // HOUR_S % DAY_HOURS
    template, dwell, today = state["templates"][hour], state["dwell"], state["today"]
    cells = template["cells"]
    score = nan
    if template["days"] >= WARM_UP_DAYS:
        score = min(1.0, weight_of(cells, representative(dwell)) / template["weight"])
        template["score_sum"] += score
        today["day"] = state["last_local_s"] // DAY_S
        today["score_units"] += round(score * SCORE_UNITS)
        today["hour_bits"] |= 1 << hour
    total_s = 0.0
    for index in range(TEMPLATE_CELLS):
        cells[index]["weight"] *= _FADING
        total_s += dwell[index]["weight"]
    for index in range(TEMPLATE_CELLS):
        if dwell[index]["cell"] != NO_CELL:
            add_weight(cells, dwell[index]["cell"], dwell[index]["weight"] / total_s)
    template["weight"] = template["weight"] * _FADING + 1
    template["days"] += 1
    clear(dwell)
    return score


@lean_kernel
def usual_score(state: Row, hour: int) -> float:
    """The user's mean score at this hour of the day, which must have been scored."""
    template = state["templates"][hour]
    return float(template["score_sum"] / (template["days"] - WARM_UP_DAYS))


@lean_kernel
def read_day(state: Row, day: Row) -> tuple[int, float, float]:
    """A day's observed hours, its score per hour, and the user's usual score over those same hours."""
    hours, usual = 0, 0.0
    for hour in range(DAY_HOURS):
        if day["hour_bits"] >> hour & 1:
            hours += 1
            usual += usual_score(state, hour)
    return hours, day["score_units"] / SCORE_UNITS / hours, usual / hours


@lean_kernel
def _is_unusual(state: Row, day: Row) -> bool:
    """Whether a day is far below the days before it, and below what its weekday often brings."""
    hours, score, usual = read_day(state, day)
    if hours < MIN_JUDGED_HOURS or score > UNUSUAL_SHARE * usual:
        return False
    count, total, squares, low_weekdays = 0, 0.0, 0.0, 0
    closed_days = int64(state["closed_days"])
    for index in range(max(closed_days - NORM_DAYS, 0), closed_days):
        earlier = state["days"][index % KEPT_DAYS]
        earlier_hours, earlier_score, earlier_usual = read_day(state, earlier)
        if earlier_hours >= MIN_JUDGED_HOURS:
            count += 1
            total += earlier_score - earlier_usual
            squares += (earlier_score - earlier_usual) ** 2
            if earlier["day"] % 7 == day["day"] % 7:
                low_weekdays += 1 if earlier_score <= UNUSUAL_SHARE * earlier_usual else -1
    if count < MIN_NORM_DAYS or low_weekdays > 0:
        return False
    deviation = sqrt(max(squares - total * total / count, 0.0) / (count - 1))
    return score - usual < total / count - UNUSUAL_DEVIATIONS * deviation


@lean_kernel
def _close_day(state: Row) -> bool:
    today, closed = state["today"], state["days"][state["closed_days"] % KEPT_DAYS]
    is_unusual = _is_unusual(state, today)
    closed["day"], closed["score_units"] = today["day"], today["score_units"]
    closed["hour_bits"] = today["hour_bits"]
    state["closed_days"] += 1
    today["score_units"] = today["hour_bits"] = 0
    return is_unusual


@lean_kernel
def score_fix(state: Row, local_time_s: int, lat: float, lon: float) -> tuple[float, bool]:
    """The score of the hour that this fix finishes, or NaN, and whether it finishes an unusual day."""
    last_s = int64(state["last_local_s"])
    score, is_unusual = nan, False
    if local_time_s // HOUR_S < last_s // HOUR_S:  # the clock went back, and no hour counts twice
        return score, is_unusual
    if state["last_cell"] != NO_CELL:
        add_weight(state["dwell"], state["last_cell"], float(held_s(last_s, local_time_s)))
        if local_time_s // HOUR_S > last_s // HOUR_S:
            score = _close_hour(state)
            if local_time_s // DAY_S > last_s // DAY_S and state["today"]["hour_bits"]:
                is_unusual = _close_day(state)
    state["last_local_s"] = local_time_s
    state["last_cell"] = cell_of(lat, lon)
    return score, is_unusual


@lean_kernel
def observe_fix(state: Row, local_time_s: int, lat: float, lon: float) -> bool:
    """Take in the next clean fix. True if it closes a day that fell far below the user's norm."""
    return score_fix(state, local_time_s, lat, lon)[1]


def closed_days(state: Row) -> Array:
    """The kept `DAY` rows, oldest first."""
    count = int(state["closed_days"])
    days: Array = state["days"][np.arange(max(0, count - KEPT_DAYS), count) % KEPT_DAYS]
    return days


def usual_cell(state: Row) -> int:
    """The cell with the most weight in any hour's template, or `NO_CELL`."""
    return representative(state["templates"]["cells"].flatten())


def date_of(local_day: int) -> datetime.date:
    return datetime.date(1970, 1, 1) + datetime.timedelta(days=int(local_day))


def daily_scores(state: Row) -> list[DailyScore]:
    """The finished days, oldest first. A day with no observed hour is left out."""
    scores = []
    for day, score_units, hour_bits in closed_days(state).tolist():
        hours = hour_bits.bit_count()
        scores.append(DailyScore(date_of(day), round(score_units / SCORE_UNITS / hours, 3), hours))
    return scores


def describe_unusual_day(state: Row) -> tuple[str, dict[str, Any]]:
    """The message and details of the alert, from the state just after `observe_fix` returned true."""
    day = closed_days(state)[-1]
    hours, score, usual = read_day(state, day)
    when = date_of(day["day"])
    message = (
        f"{when:%A} {when} was unusual: it scored {score:.2f} over {hours} observed hours,"
        f" where {usual:.2f} is usual"
    )
    return message, {"date": str(when), "score": round(score, 3), "usual": round(usual, 3), "hours": hours}
