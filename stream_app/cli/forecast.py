"""`wayfold forecast`."""

import time
from typing import Any

import click
import msgspec

from wayfold.schemas.rules import Rules
from wayfold.stream_app.cli.file_input import Files, optional_file_arguments
from wayfold.stream_app.cli.options import json_option, settings
from wayfold.stream_app.cli.output import note, print_json_lines, print_table
from wayfold.stream_app.settings import Connection
lazy from wayfold.stream_app.catalogue.forecasting import (
    as_geojson,
    forecast_records,
    forecast_store,
    period_of,
)


@click.command()
@optional_file_arguments
@click.option("--at", metavar="TIME", help="The first hour. By default now or, for files, their end.")
@click.option("--hours", type=click.IntRange(1, 24), default=24, show_default=True, help="How many hours.")
@click.option(
    "--by",
    type=click.Choice(["area", "place"]),
    default="area",
    show_default=True,
    help="Areas are about 1 km across.",
)
@json_option
@click.option("--geojson", is_flag=True, help="Print one GeoJSON document in place of a table.")
@settings("rules", Rules)
@settings("connection", Connection)
def forecast(
    files: Files,
    at: str | None,
    hours: int,
    by: Any,
    as_json: bool,
    geojson: bool,
    rules: Rules,
    connection: Connection,
) -> None:
    """Expect how many users will be in each area or at each place, hour by hour, from files or the store."""
    if files:
        run = files.job(rules).finished()
        records, period = (
            (record for _, record in run.records()),
            period_of(at, run.now_s, rules.timezone, hours),
        )
        made = forecast_records(records, 0, run.model.edition.catalogue, *period)[by]
    else:
        made = forecast_store(connection, *period_of(at, int(time.time()), rules.timezone, hours))[by]
    if geojson:
        print_json_lines([as_geojson(made)])
    elif as_json:
        print_json_lines(made.crowds)
    else:
        columns = ["time", by, *(["name", "category"] if by == "place" else []), "expected", "low", "high"]
        rows = map(msgspec.structs.astuple, made.crowds)
        print_table(columns, ((*row[: len(columns) - 3], *row[-3:]) for row in rows))
    note(
        f"From {made.sampled:,} of {made.users:,} users, as of {made.as_of}."
        f" Homes are left out, and so is any {by} and hour that fewer than five users make up."
    )
