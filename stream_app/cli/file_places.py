"""`wayfold places FILE...`."""

import click
import msgspec

from wayfold.schemas.habits import PlaceSummary
from wayfold.schemas.rules import Rules
from wayfold.stream_app.cli.file_input import Files, file_arguments
from wayfold.stream_app.cli.options import json_option, settings
from wayfold.stream_app.cli.output import print_json_lines, print_table
lazy from wayfold.stream_app.offline.habits import user_places

_COLUMNS = (
    "user",
    "place",
    "role",
    "visits",
    "hours",
    "arrives",
    "leaves",
    "last visit",
    "category",
    "lat, lon",
)


@click.command("files")
@file_arguments
@json_option
@settings("rules", Rules)
def of_files(files: Files, as_json: bool, rules: Rules) -> None:
    """List each user's places in some files, with their roles, visits and hours."""
    found = user_places(files.job(rules).finished())
    if as_json:
        print_json_lines({"user_id": user_id, **msgspec.structs.asdict(place)} for user_id, place in found)
    else:
        print_table(_COLUMNS, (_row(user_id, place) for user_id, place in found))


def _row(user_id: str, place: PlaceSummary) -> tuple[object, ...]:
    return (
        user_id,
        place.name or place.place_id,
        place.role,
        place.visits,
        place.hours,
        place.usual_arrival,
        place.usual_departure,
        place.last_visit.partition("T")[0],
        place.category,
        None if place.lat is None else f"{place.lat:.5f}, {place.lon:.5f}",
    )
