"""Tables of likely places, with their times on the user's clock."""

from collections.abc import Sequence

import click

from wayfold.schemas.day import Day
from wayfold.schemas.outputs import LikelyPlace
from wayfold.schemas.times import format_time, parse_instant
from wayfold.stream_app.cli.output import print_table

_CLOCK = slice(len("2024-05-06T"), len("2024-05-06T08:30"))


def print_places(places: Sequence[LikelyPlace], offset_min: int, title: str) -> None:
    rows = [
        (
            place.place_id,
            _described(place),
            f"{place.probability:.1%}",
            place.expected_time and _local(place.expected_time, offset_min)[: _CLOCK.stop].replace("T", " "),
            place.lat,
            place.lon,
        )
        for place in places
    ]
    print_table(["place", "what", "probability", "local time", "lat", "lon"], rows, title)


def print_day(day: Day) -> None:
    if not day.visits:
        click.echo(f"No visit on {day.date} has happened or is likely.")
        return
    rows = []
    for visit in day.visits:
        time, early, late = (
            _local(each or "", day.utc_offset_min)[_CLOCK]
            for each in (visit.expected_time, *visit.expected_between)
        )
        chance = ("happened", None) if visit.has_happened else (f"{visit.probability:.0%}", f"{early}–{late}")
        rows.append((time, visit.place_id, _described(visit), *chance))
    print_table(["time", "place", "what", "probability", "between"], rows, f"{day.date}, on the user's clock")


def _described(place: LikelyPlace) -> str | None:
    return place.name or place.role or place.category or place.intent


def _local(time: str, offset_min: int) -> str:
    return format_time(parse_instant(time), offset_min)
