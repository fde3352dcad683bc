"""A user's one home and one workplace.

Each visit is marked with its place's role at that time, judged by the visits before it. The present roles are
the latest marks, so they follow a move, a correction and an erasure with no state of their own.
"""

from typing import NamedTuple

from wayfold.core.habits.venues import DWELLING, INSTITUTION, UNKNOWN, venue_kind
from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel, uint64
from wayfold.core.jit.keys import ABSENT
from wayfold.core.layout.rows import NO_DEPARTURE, local_s
from wayfold.core.localtime import DAY_S, DAY_STARTS_S, HOUR_S, WORKDAY

NO_ROLE, HOME, WORK = range(3)  # as stored in a visit's `usage` and a place's `given_role`

MIN_CHECK_INS = 3
_HORIZON_VISITS = 256
_EVIDENCE_VISITS = 12
_LONG_S = 3 * HOUR_S
_SLEEP_S = 5 * HOUR_S
_SHIFT_S = (6 * HOUR_S, 13 * HOUR_S)
_LONGEST_S = (16 * HOUR_S, 48 * HOUR_S)  # that a check-in and a stay count for
_NIGHT_BONUS_S = 6 * HOUR_S
_FADE_A_DAY = 0.5 ** (1 / 21)
_LOYALTY = 1.25


class _Evidence(NamedTuple):
    """Counts among the latest visits to one place."""

    visits: int
    among: int  # all visits since the first of those
    sleeps: int
    shifts: int
    days_off: int
    has_role: bool  # at the latest


@lean_kernel
def home_and_work(visits: Array, places: Array) -> tuple[int, int]:
    """The places that have the roles after these visits, or `ABSENT`. A given role overrules."""
    home = work = ABSENT
    for place in range(len(places)):
        given = places[place]["given_role"]
        home = place if given == HOME else home
        work = place if given == WORK else work
    return (
        _marked(visits, places, HOME) if home == ABSENT else home,
        _marked(visits, places, WORK) if work == ABSENT else work,
    )


@lean_kernel
def _marked(visits: Array, places: Array, role: int) -> int:
    for index in range(len(visits) - 1, max(len(visits) - _HORIZON_VISITS, 0) - 1, -1):
        if visits[uint64(index)]["usage"] == role:
            place = int64(visits[index]["place"])
            has_lost_it = places[place]["given_role"] != NO_ROLE
            for later in range(index + 1, len(visits)):
                has_lost_it |= visits[uint64(later)]["place"] == place
            return ABSENT if has_lost_it else place
    return ABSENT


@lean_kernel
def role_of_visit(visits: Array, index: int, places: Array, text: Array) -> int:
    """The role to mark `visits[index]` with. A place takes one over only when it has clearly more hours."""
    place = int64(visits[index]["place"])
    given = int64(places[place]["given_role"])
    if given != NO_ROLE:
        return given if given <= WORK else NO_ROLE
    count, among, sleeps, shifts, days_off, has_role = _evidence(visits, index)
    # With no visit elsewhere, the time between check-ins says nothing of how long they lasted.
    if sleeps + shifts == 0 or (among == count and not has_role and not visits[index]["is_stay"]):
        return NO_ROLE
    if visits[index]["is_stay"]:
        like_home, like_work = sleeps >= min(count, 2), shifts >= 2 and 3 * shifts >= count
    else:  # a check-in's length is only an upper bound, so more evidence is needed
        like_home = sleeps >= MIN_CHECK_INS and 3 * sleeps >= count and days_off > 0 and 8 * count >= among
        like_work = shifts >= MIN_CHECK_INS and 2 * shifts >= count and 8 * days_off <= count
        if like_work or sleeps >= MIN_CHECK_INS:
            kind = venue_kind(places[place], text)
            like_home = (like_home and kind == UNKNOWN) or (sleeps >= MIN_CHECK_INS and kind == DWELLING)
            like_work &= kind <= INSTITUTION
    if not (has_role or like_home or like_work):
        return NO_ROLE
    home, work = home_and_work(visits[:index], places)
    if place == home and (sleeps > 0 or (visits[index]["is_stay"] and not like_work)):
        return HOME
    # A night shift looks like a home, but the person spends longer at the place that they come from.
    rival = _last_long_visit(visits, index) if home == ABSENT else home
    if like_home and _outlasts(visits, index, rival, places, HOME):
        return HOME
    if place == work and shifts > 0:
        return WORK
    return WORK if like_work and _outlasts(visits, index, work, places, WORK) else NO_ROLE


@lean_kernel
def _evidence(visits: Array, index: int) -> _Evidence:
    count = among = sleeps = shifts = days_off = 0
    place, has_role = visits[index]["place"], False
    for earlier in range(index - 1, max(index - _HORIZON_VISITS // 2, 0) - 1, -1):
        visit = visits[uint64(earlier)]
        if visit["place"] != place:
            continue
        has_role |= count == 0 and HOME <= visit["usage"] <= WORK
        count, among, days_off = count + 1, index - earlier, days_off + (visit["day_type"] != WORKDAY)
        dwell_s, hour = _dwell_s(visits, earlier), local_s(visit) % DAY_S // HOUR_S
        if dwell_s >= _LONG_S:
            is_overnight = _is_overnight(visit, dwell_s)
            sleeps += is_overnight and (visit["is_stay"] or not 5 <= hour < 17)
            sleeps += not is_overnight and earlier > 0 and _is_night_shift(visits, earlier - 1)
            if visit["is_stay"]:
                is_working_day = visit["day_type"] == WORKDAY and 5 <= hour < 14
                is_shift = not is_overnight and (is_working_day or _SHIFT_S[0] <= dwell_s <= _SHIFT_S[1])
            else:
                is_shift = visit["day_type"] == WORKDAY and 5 <= hour < 11
            goes_home = earlier + 1 < index and visits[earlier + 1]["usage"] == HOME
            shifts += is_shift or (goes_home and _is_night_shift(visits, earlier))
        if count == _EVIDENCE_VISITS:
            break
    return _Evidence(count, among, sleeps, shifts, days_off, has_role)


@lean_kernel
def _dwell_s(visits: Array, index: int) -> int:
    """A check-in, or a stay that has no departure, lasts until the next visit."""
    visit = visits[index]
    end_s = visits[index + 1]["arrival_s"] if visit["departure_s"] == NO_DEPARTURE else visit["departure_s"]
    return int64(end_s) - int64(visit["arrival_s"])


@lean_kernel
def _is_overnight(visit: Row, dwell_s: int) -> bool:
    return (local_s(visit) - DAY_STARTS_S) % DAY_S + dwell_s >= DAY_S


@lean_kernel
def _is_night_shift(visits: Array, index: int) -> bool:
    """A night as long as a shift, and then a longer time somewhere else."""
    dwell_s = _dwell_s(visits, index)
    return (
        _SHIFT_S[0] <= dwell_s <= _SHIFT_S[1]
        and _is_overnight(visits[index], dwell_s)
        and _dwell_s(visits, index + 1) >= max(_SLEEP_S, dwell_s - 2 * HOUR_S)
        and local_s(visits[index + 1]) % DAY_S < 9 * HOUR_S
    )


@lean_kernel
def _last_long_visit(visits: Array, index: int) -> int:
    for earlier in range(index - 1, max(index - _EVIDENCE_VISITS, 0) - 1, -1):
        if visits[earlier]["place"] != visits[index]["place"] and _dwell_s(visits, earlier) >= _LONG_S:
            return int64(visits[earlier]["place"])
    return ABSENT


@lean_kernel
def _outlasts(visits: Array, index: int, rival: int, places: Array, role: int) -> bool:
    """Whether the visit's place has had more hours of late than the rival. Nights count extra for a home."""
    if rival == ABSENT or places[rival]["given_role"] != NO_ROLE:
        return bool(rival == ABSENT or places[rival]["given_role"] != role)
    own_s = rival_s = 0.0
    weight, loyalty = 1.0, 1.0
    for earlier in range(index - 1, max(index - _HORIZON_VISITS, 0) - 1, -1):
        visit = visits[uint64(earlier)]
        # Only days with a visit age the others, so a silent phone forgets nothing.
        if local_s(visit) // DAY_S != local_s(visits[earlier + 1]) // DAY_S:
            weight *= _FADE_A_DAY
        if visit["place"] == rival or visit["place"] == visits[index]["place"]:
            dwell_s = min(_dwell_s(visits, earlier), _LONGEST_S[int64(visit["is_stay"])])
            dwell_s += _NIGHT_BONUS_S if role == HOME and _is_overnight(visit, dwell_s) else 0
            if visit["place"] == rival:
                rival_s += weight * dwell_s
                loyalty = _LOYALTY if visit["usage"] == role else loyalty
            else:
                own_s += weight * dwell_s
    return own_s > loyalty * rival_s
