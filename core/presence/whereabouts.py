"""A user's present state, and where they are at a given time, in agreement with their fixes."""

from collections import defaultdict
from math import floor
from typing import Literal

import numpy as np
from msgspec.structs import asdict, replace

from wayfold.core.clock_changes import reading_of
from wayfold.core.layout.presence import PRESENCE
from wayfold.core.layout.rows import NO_DEPARTURE, degrees
from wayfold.core.localtime import HOUR_S
from wayfold.core.presence.departure import chance_to_last, expect_departure
from wayfold.core.presence.precedents import WORK_SIZE
from wayfold.core.presence.silence import patience_s
from wayfold.core.state.record import StoredUser
from wayfold.schemas.outputs import LikelyPlace
from wayfold.schemas.presence import Presence, PresentPrediction, PresentState
from wayfold.schemas.times import format_time, parse_instant

_NEXT_PLACE_FADES_S = 2 * HOUR_S
_UNSEEN_STAY = 0.99  # a quiet phone has very likely not moved
_PROBABILITY_STEPS = 100_000
_SURE_SPREAD, _UNSURE_SPREAD = 1.3, 4.0  # how many times longer or shorter the rest of a trip may be
_STILL_THERE = "The stay there has not ended by then."


def last_fix_s(user: StoredUser) -> int:
    """0 for a user who has sent none."""
    return 0 if user.tracker is None else int(user.tracker["newest_s"])


def present_state(user: StoredUser, now_s: int) -> PresentState | None:
    """None for a user who has sent no fix. One who has not yet stayed anywhere is moving."""
    if not last_fix_s(user):
        return None
    presence = user.sections["presence"]  # a user of an earlier format has none until their next fix
    phone = (presence if len(presence) else np.zeros(1, PRESENCE))[0]["phone"]
    stays = user.visits[user.visits["is_stay"] != 0]
    is_staying = len(stays) > 0 and stays[-1]["departure_s"] == NO_DEPARTURE
    state: Literal["staying", "moving", "silent"] = "staying" if is_staying else "moving"
    since_s = int(stays[-1]["arrival_s" if is_staying else "departure_s"]) if len(stays) else last_fix_s(user)
    is_unseen = len(stays) > 0 and not is_staying and last_fix_s(user) <= since_s
    if is_unseen or now_s >= last_fix_s(user) + patience_s(phone, bool(is_staying)):
        state, since_s = "silent", last_fix_s(user)
    lat = lon = None
    if phone["position_s"]:
        lat, lon = round(float(phone["lat"]), 5), round(float(phone["lon"]), 5)
    elif is_staying:
        lat, lon = (
            degrees(int(user.places[stays[-1]["place"]][axis])) for axis in ("lat_units", "lon_units")
        )
    return PresentState(
        state=state, since=format_time(since_s), last_fix=format_time(last_fix_s(user)), lat=lat, lon=lon
    )


def known_until_s(user: StoredUser, now_s: int) -> int:
    """The time until which the latest stay is known to have had no successor; 0 after a check-in."""
    present = present_state(user, now_s)
    if len(user.visits) == 0 or not user.visits[-1]["is_stay"]:
        return 0
    seen_s = max(last_fix_s(user), int(user.visits[-1]["departure_s"]))
    return seen_s if present is None or present.state == "silent" else max(seen_s, now_s)


def under_way(prediction: PresentPrediction, heading: Presence) -> PresentPrediction:
    """The prediction with the trip's destinations. The less sure the first, the wider the time's interval."""
    if not heading.next:
        return prediction
    best, now_s = heading.next[0], parse_instant(heading.time)
    left_s, doubt = parse_instant(best.expected_time or now_s) - now_s, 1 - best.probability
    factor = _SURE_SPREAD + (_UNSURE_SPREAD - _SURE_SPREAD) * doubt
    early, expected, late, expires = (
        format_time(now_s + int(left_s * factor**power)) for power in (-1, 0, 1, 2)
    )
    return replace(
        prediction,
        next=heading.next,
        because="The way so far leads there.",
        expected_intent=best.intent,
        habit=prediction.habit if prediction.expected_intent == best.intent else None,
        expected_time=expected,
        expected_between=(early, late),
        expires=expires,
    )


def _chance_of_staying(user: StoredUser, as_of_s: int, time_s: int) -> float:
    stay = user.visits[-1]
    if stay["departure_s"] != NO_DEPARTURE:
        return float(time_s <= stay["departure_s"])
    if time_s <= last_fix_s(user):
        return 1.0
    work, arrival_s = np.empty(WORK_SIZE, np.float32), int(stay["arrival_s"])
    expect_departure(user.visits, as_of_s, user.calendar, work)
    stayed_s, length_s = (reading_of(user.calendar, stay, each) - arrival_s for each in (as_of_s, time_s))
    return _UNSEEN_STAY * chance_to_last(work, stayed_s, length_s)


def at_time(
    user: StoredUser, as_of_s: int, time_s: int, following: PresentPrediction, usual: PresentPrediction
) -> PresentPrediction:
    """After a stay the user is still there, or at a `following` place or, hours later, at a `usual` one."""
    time, staying = format_time(time_s), _chance_of_staying(user, as_of_s, time_s)
    parts = [LikelyPlace(probability=staying, expected_time=time, **asdict(following.visit))]
    fades = [
        min(max((time_s - parse_instant(place.expected_time or time)) / _NEXT_PLACE_FADES_S, 0), 1)
        for place in following.next
    ]
    moved_on = fades[0] if fades else 1.0  # the first place's fade also serves those that have no name
    for place, fade in zip(following.next, fades, strict=True):
        moved_on += place.probability * (fade - fades[0])
        chance = (1 - staying) * (1 - fade) * place.probability
        parts.append(replace(place, probability=chance, expected_time=max(time, place.expected_time or time)))
    parts += [
        replace(place, probability=(1 - staying) * moved_on * place.probability) for place in usual.next
    ]

    chances: dict[str, float] = defaultdict(float)
    for part in parts:
        chances[part.place_id] += part.probability
    main_parts = {part.place_id: part for part in sorted(parts, key=lambda part: part.probability)}
    places = [
        replace(main_parts[place_id], probability=floor(chance * _PROBABILITY_STEPS) / _PROBABILITY_STEPS)
        for place_id, chance in sorted(chances.items(), key=lambda pair: -pair[1])
        if chance * _PROBABILITY_STEPS >= 1
    ]
    source = usual if (1 - staying) * moved_on > 0.5 else following
    is_explained = places and source.next and places[0].place_id == source.next[0].place_id
    return replace(
        following,
        next=places,
        because=_STILL_THERE if staying > 0.5 else source.because if is_explained else None,
        expected_intent=places[0].intent if places else None,
        habit=usual.habit if source is usual and is_explained else None,
    )
