"""A user's places as people know them: by name, role and hours."""

from itertools import accumulate, pairwise
from math import isnan
from typing import Any

import numpy as np

from wayfold.core.habits.roles import home_and_work
from wayfold.core.habits.wording import clock
from wayfold.core.jit.kernels import Array, Row
from wayfold.core.layout.rows import NO_DEPARTURE, degrees
from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.schemas.habits import PlaceSummary, Role
from wayfold.schemas.times import format_time

_RECENT_VISITS = 64


def roles_of(visits: Array, places: Array) -> dict[int, Role]:
    home, work = home_and_work(visits, places)
    return {home: "home", work: "work"}


def place_fields(place: Row, text: Array) -> dict[str, Any]:
    """The id, category, name and coordinates."""
    ends = accumulate(
        int(place[field]) for field in ("text_start", "id_bytes", "category_bytes", "name_bytes")
    )
    place_id, category, name = (text[start:end].tobytes().decode() for start, end in pairwise(ends))
    lat, lon = degrees(int(place["lat_units"])), degrees(int(place["lon_units"]))
    position = {"lat": None, "lon": None} if isnan(lat) else {"lat": lat, "lon": lon}
    return {"place_id": place_id, "category": category or None, "name": name or None, **position}


def usual_time(visits: Array, field: str) -> str | None:
    """Of the latest arrivals or departures, the time of day that is nearest to the others, to 5 minutes."""
    known = visits[visits[field] != NO_DEPARTURE][-_RECENT_VISITS:]
    if len(known) == 0:
        return None
    times_s = (known[field] + 60 * known["offset_min"].astype(np.int64)) % DAY_S
    apart_s = abs((times_s[:, None] - times_s + DAY_S // 2) % DAY_S - DAY_S // 2)
    return clock(5 * round(times_s[apart_s.sum(axis=0).argmin()] / 300))


def place_summaries(visits: Array, places: Array, text: Array) -> list[PlaceSummary]:
    """The busiest first."""
    roles, summaries = roles_of(visits, places), []
    by_place = visits[np.argsort(visits["place"], kind="stable")]
    indexes, starts = np.unique(by_place["place"], return_index=True)
    for place, own in zip(indexes.tolist(), np.split(by_place, starts)[1:], strict=True):
        stays = own[own["departure_s"] != NO_DEPARTURE]
        hours = float((stays["departure_s"] - stays["arrival_s"]).sum()) / HOUR_S
        first, last = (format_time(int(each["arrival_s"]), int(each["offset_min"])) for each in own[[0, -1]])
        summaries.append(
            PlaceSummary(
                **place_fields(places[place], text),
                role=roles.get(place),
                visits=len(own),
                hours=round(hours, 1) if len(stays) else None,
                usual_arrival=usual_time(own, "arrival_s") or "",
                usual_departure=usual_time(stays, "departure_s"),
                first_visit=first,
                last_visit=last,
            )
        )
    return sorted(summaries, key=lambda summary: -summary.visits)
