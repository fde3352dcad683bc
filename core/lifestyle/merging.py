"""Lifestyle days from history that is imported after the fixes that followed it."""

from wayfold.core.jit.kernels import Row, int64, lean_kernel
from wayfold.core.layout.lifestyle import DAY_HOURS, KEPT_DAYS
from wayfold.core.localtime import DAY_S


@lean_kernel
def _add_day(state: Row, day: Row) -> None:
    days, end = state["days"], int64(state["closed_days"])
    first, position = max(end - KEPT_DAYS, 0), end
    while position > first and days[(position - 1) % KEPT_DAYS]["day"] > day["day"]:
        position -= 1
    if position > first and days[(position - 1) % KEPT_DAYS]["day"] == day["day"]:
        known = days[(position - 1) % KEPT_DAYS]
        if (
            day["hour_bits"] != known["hour_bits"]
            and day["hour_bits"] & known["hour_bits"] == known["hour_bits"]
        ):
            days[(position - 1) % KEPT_DAYS] = day
    elif position > end - KEPT_DAYS:
        for later in range(end, position, -1):
            days[later % KEPT_DAYS] = days[(later - 1) % KEPT_DAYS]
        days[position % KEPT_DAYS] = day
        state["closed_days"] += 1


@lean_kernel
def merge_past(state: Row, past: Row) -> None:
    """Add the days that `state` lacks, and each template that has seen more. Repeating it is harmless."""
    for hour in range(DAY_HOURS):
        if past["templates"][hour]["days"] > state["templates"][hour]["days"]:
            state["templates"][hour] = past["templates"][hour]
    end = int64(past["closed_days"])
    for index in range(max(end - KEPT_DAYS, 0), end + 1):
        day = past["days"][index % KEPT_DAYS] if index < end else past["today"]
        if day["hour_bits"] and day["day"] < state["last_local_s"] // DAY_S:
            _add_day(state, day)
