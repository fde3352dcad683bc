"""`wayfold models`."""

lazy import asyncio

import click

from wayfold.schemas.times import format_time
from wayfold.stream_app.cli.options import json_option, settings
from wayfold.stream_app.cli.output import note, print_json_lines, print_table
from wayfold.stream_app.settings import Connection
lazy from wayfold.stream_app.stores import open_store
lazy from wayfold.stream_app.stores.models import Listing, Models


@click.command()
@click.option(
    "--roll-back",
    "version",
    is_flag=False,
    flag_value="",
    metavar="[VERSION]",
    help="Make this version current, or else the one before the current one.",
)
@json_option
@settings("connection", Connection)
def models(version: str | None, as_json: bool, connection: Connection) -> None:
    """List the published models, or roll back to an earlier one."""

    async def run() -> Listing:
        async with open_store(connection) as store:
            if version is not None:
                note(f"Model {await Models(store).roll_back(version or None)} is now current.")
            return await Models(store).listing()

    listing = asyncio.run(run())
    rows = [
        {
            "version": entry.version,
            "current": entry.version == listing.current,
            "published": format_time(int(entry.published_s)),
            "size_bytes": entry.size_bytes,
            "summary": entry.summary,
        }
        for entry in listing.versions
    ]
    if as_json:
        print_json_lines(rows)
    elif rows:
        print_table(
            list(rows[0]), ([*(row | {"current": "yes" if row["current"] else ""}).values()] for row in rows)
        )
    else:
        note("No model yet: predictions come from the prior until `wayfold refresh` publishes one.")
