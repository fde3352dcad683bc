"""Fixes from before the trail. They are segmented on their own, and their stays merged with the visits."""

import numpy as np

from wayfold.core.geo import distance_m
from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.layout.rows import NO_DEPARTURE, degrees, is_tracked, observed_share
from wayfold.core.layout.tracker import CHECKPOINT, ORIGIN, PAST
from wayfold.core.lifestyle.merging import merge_past
from wayfold.core.state.user import User
from wayfold.core.visits.checkpoints import open_since_s, replay
from wayfold.core.visits.segmenter import finish
from wayfold.core.visits.steps import STAYED, write_step
from wayfold.schemas.stay_rules import StayRules

_BLANK = np.zeros(1, CHECKPOINT)


@lean_kernel
def _end_s(visit: Row, until_s: int) -> int:
    return until_s if visit["departure_s"] == NO_DEPARTURE else min(int64(visit["departure_s"]), until_s)


@lean_kernel
def _is_at(stay: Row, lat: float, lon: float, rules: StayRules) -> bool:
    first_m = distance_m(stay["lat"], stay["lon"], lat, lon)
    return min(first_m, distance_m(stay["centre_lat"], stay["centre_lon"], lat, lon)) <= rules.place_radius_m


@lean_kernel
def _is_overruled(user: User, stay: Row, has_moved: bool, until_s: int, rules: StayRules) -> bool:
    """Whether the visits show that the user was elsewhere, and this is a silence or a device left behind."""
    for visit in user.visits[user.header[0]["first_visit"] : user.header[0]["end_visit"]]:
        arrival_s, end_s = int64(visit["arrival_s"]), _end_s(visit, until_s)
        if visit["is_stay"] and arrival_s < stay["end_s"] and end_s > stay["time_s"]:
            place = user.places[visit["place"]]
            is_inside = arrival_s >= stay["time_s"] and end_s <= stay["end_s"]
            is_stronger = is_inside or (not has_moved and observed_share(visit) >= 0.5)
            if is_stronger and not _is_at(
                stay, degrees(place["lat_units"]), degrees(place["lon_units"]), rules
            ):
                return True
    return False


@lean_kernel
def _join(merged: Array, count: int, rules: StayRules) -> int:
    """Add the stay at `merged[count]`, or make the one before it longer if it goes straight on from that."""
    stay, before = merged[count], merged[max(count - 1, 0)]
    touches = count > 0 and stay["time_s"] < before["end_s"] + rules.min_stay_s
    if touches and _is_at(before, stay["lat"], stay["lon"], rules):
        before["end_s"] = stay["end_s"]
        before["observed_s"] += stay["observed_s"]
        return count
    return count + int(stay["end_s"] >= stay["time_s"] + rules.min_stay_s)


@lean_kernel
def _add_part(
    user: User, visit: Row, from_s: int, to_s: int, merged: Array, count: int, rules: StayRules
) -> int:
    if to_s <= from_s:
        return count
    place, part = user.places[visit["place"]], merged[count]
    share = observed_share(visit)
    part["time_s"], part["offset_min"], part["day_type"] = from_s, visit["offset_min"], visit["day_type"]
    write_step(merged, count, STAYED, part, degrees(place["lat_units"]), degrees(place["lon_units"]))
    part["end_s"], part["observed_s"] = to_s, (share if share == share else 0.0) * (to_s - from_s)
    return _join(merged, count, rules)


@lean_kernel
def _merge(user: User, late: Array, until_s: int, rules: StayRules, merged: Array) -> tuple[int, int, int]:
    """The late stays, and the journeys between them, replace what the visits had for those times.

    Returns the count of merged stays, and the first and last arrival that they stand for.
    """
    from_s, to_s = late[0]["time_s"], late[-1]["end_s"] - 1
    count = index = 0
    for visit in user.visits[user.header[0]["first_visit"] : user.header[0]["end_visit"]]:
        at_s, end_s = int64(visit["arrival_s"]), _end_s(visit, until_s)
        is_near = end_s + rules.min_stay_s > late[0]["time_s"] and at_s < late[-1]["end_s"] + rules.min_stay_s
        if not is_tracked(visit) or not is_near or at_s >= until_s:
            continue
        from_s, to_s = min(from_s, at_s), max(to_s, at_s)
        while index < len(late):
            stay = late[index]
            left_s = late[index - 1]["end_s"] if index else stay["time_s"]
            if at_s > left_s + rules.min_stay_s and end_s <= stay["time_s"]:
                break  # the late fixes have a hole here
            taken_s = stay["time_s"] if stay["follows_hole"] else left_s
            if taken_s >= end_s:
                break
            count = _add_part(user, visit, at_s, taken_s, merged, count, rules)
            at_s = max(at_s, stay["end_s"])
            if stay["end_s"] > end_s:
                break
            merged[count] = stay
            count, index = _join(merged, count, rules), index + 1
        count = _add_part(user, visit, at_s, end_s, merged, count, rules)
    for stay in late[index:]:
        merged[count] = stay
        count = _join(merged, count, rules)
    return count, from_s, to_s


@lean_kernel
def merge_history(
    user: User, rows: Array, rules: StayRules, spare: Row, late: Array, merged: Array
) -> tuple[int, int, int]:
    """Take in sorted rows from before the trail. Returns as `_merge` does, or a count of 0."""
    origin, past = user.checkpoints[ORIGIN], user.checkpoints[PAST]
    if rows[0]["time_s"] < past["until_s"]:
        user.checkpoints[PAST] = _BLANK[0]
    found = replay(past["segmenter"], past["lifestyle"], rows, rules, late)
    past["until_s"] = rows[-1]["time_s"]
    merge_past(origin["lifestyle"], past["lifestyle"])
    if found and late[found - 1]["time_s"] > open_since_s(origin):
        origin["segmenter"] = past["segmenter"]  # the user was out and about while the trail had one stay
    else:
        spare["segmenter"] = past["segmenter"]
        found = finish(spare["segmenter"], rules, late, found)
    until_s, has_moved = open_since_s(origin), past["segmenter"]["devices"]["is_carried"] != 0 or found > 1
    kept, follows_hole = 0, False
    for index in range(found):
        stay = late[index]
        stay["end_s"], stay["follows_hole"] = min(stay["end_s"], until_s), follows_hole
        follows_hole = stay["end_s"] <= stay["time_s"] or _is_overruled(user, stay, has_moved, until_s, rules)
        if not follows_hole:
            late[kept] = stay
            kept += 1
    return _merge(user, late[:kept], until_s, rules, merged) if kept else (0, 0, 0)
