"""What the regressions know of each user, from stored state or from a file's events."""

from math import isnan
from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, Row, lean_kernel
from wayfold.core.layout.lifestyle import DAY, KEPT_DAYS, LIFESTYLE
from wayfold.core.lifestyle.live import closed_days, read_day, score_fix
from wayfold.core.lifestyle.paper import PaperScore, paper_score
from wayfold.core.localtime import HOUR_S
from wayfold.core.visits.batch import track
from wayfold.core.visits.steps import PASSED
from wayfold.schemas.stay_rules import StayRules

SCORED_DAY = np.dtype([("day", "<i8"), ("hours", "<i8"), ("score", "<f8"), ("usual", "<f8")])
SCORED_HOUR = np.dtype([("hour", "<i8"), ("score", "<f8")])  # local hours since 1970

_ENOUGH_DAYS = 7
_IDLE_SHARE = 0.95
_DAYTIME, _LEAST_DAYTIME_SHARE = slice(8, 20), 0.2


class Person(NamedTuple):
    user_id: str
    region: str | None
    days: Array  # of `SCORED_DAY`
    hours: Array | None = None  # of `SCORED_HOUR`; the store keeps neither these nor the paper's score
    paper: PaperScore | None = None
    caveat: str | None = None  # why the scores say little about the person


@lean_kernel
def _fill_days(state: Row, days: Array, scored: Array) -> None:
    for index in range(len(days)):
        day, row = days[index], scored[index]
        row["day"] = day["day"]
        row["hours"], row["score"], row["usual"] = read_day(state, day)


def _read_days(state: Row, days: Array) -> Array:
    scored = np.zeros(len(days), SCORED_DAY)
    _fill_days(state, days, scored)
    return scored


@lean_kernel
def _score(state: Row, local_time_s: Array, lat: Array, lon: Array, hours: Array, days: Array) -> int:
    """Run the live score, keep all the hours and days that it finishes, and return the count of hours."""
    hour_count = 0
    for index in range(len(lat)):
        hour, day_count = state["last_local_s"] // HOUR_S, state["closed_days"]
        score, _ = score_fix(state, local_time_s[index], lat[index], lon[index])
        if not isnan(score):
            hours[hour_count]["hour"], hours[hour_count]["score"] = hour, score
            hour_count += 1
        if state["closed_days"] > day_count:
            days[day_count] = state["days"][day_count % KEPT_DAYS]
    return hour_count


def _caveat(state: Row) -> str | None:
    templates = state["templates"]
    if state["closed_days"] < _ENOUGH_DAYS:
        return "too few days"
    cells = templates["cells"].ravel()
    weights = np.bincount(np.unique(cells["cell"], return_inverse=True)[1], cells["weight"])
    if weights.max() >= _IDLE_SHARE * templates["weight"].sum():
        return "idle phone: it hardly leaves one spot"
    if templates["days"][_DAYTIME].sum() < _LEAST_DAYTIME_SHARE * templates["days"].sum():
        return "idle phone: it hardly reports by day"
    return None


def person_from_state(user_id: str, region: str | None, state: Row) -> Person:
    return Person(user_id, region, _read_days(state, closed_days(state)), caveat=_caveat(state))


def person_from_events(
    user_id: str, region: str | None, events: Array, is_check_in: Array, rules: StayRules
) -> Person:
    """`events` are `FIX` rows in time order, with no repeats.

    The paper's score takes them all. The daily scores take the fixes that the live path would keep, and
    the check-ins.
    """
    steps = track(events[~is_check_in], rules)
    columns = ["time_s", "offset_min", "lat", "lon"]
    kept = steps[steps["kind"] == PASSED], events[is_check_in]
    time_s, offset_min, lat, lon = (np.concatenate([rows[name] for rows in kept]) for name in columns)
    order = np.argsort(time_s, kind="stable")
    state = np.zeros(1, LIFESTYLE)[0]
    hours, days = np.zeros(len(order), SCORED_HOUR), np.zeros(len(order), DAY)
    hour_count = _score(state, _local_s(time_s, offset_min)[order], lat[order], lon[order], hours, days)
    local_time_s = _local_s(events["time_s"], events["offset_min"])
    paper = paper_score(events["time_s"], local_time_s, events["lat"], events["lon"])
    scored = _read_days(state, days[: state["closed_days"]])
    return Person(user_id, region, scored, hours[:hour_count].copy(), paper, _caveat(state))


def _local_s(time_s: Array, offset_min: Array) -> Array:
    local_time_s: Array = time_s + 60 * offset_min.astype(np.int64)
    return local_time_s
