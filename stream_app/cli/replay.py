"""`wayfold replay` and `wayfold visits`: the engine over files."""

import sys
from collections.abc import Callable
from typing import Any

import click
lazy import polars as pl

from wayfold.schemas.outputs import Alert, Prediction
from wayfold.schemas.presence import Presence
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.schemas.topics import USER_TOPICS, Topic
from wayfold.stream_app.cli.file_input import Files, file_arguments
from wayfold.stream_app.cli.options import json_option, settings
from wayfold.stream_app.cli.output import print_json_lines, print_table

_Row = tuple[object, ...]


def _called(place: Any) -> object:
    return getattr(place, "name", None) or getattr(place, "role", None) or place.place_id


def _likeliest(record: Prediction | Presence) -> _Row:
    return (_called(record.next[0]), f"{record.next[0].probability:.0%}") if record.next else (None, None)


def _prediction_row(made: Prediction) -> _Row:
    return (
        made.time,
        made.user_id,
        _called(made.visit),
        made.visit.intent,
        *_likeliest(made),
        made.expected_time,
    )


def _presence_row(made: Presence) -> _Row:
    place = made.habit or made.visit
    return made.time, made.user_id, made.kind, place and _called(place), *_likeliest(made)


def _alert_row(alert: Alert) -> _Row:
    return alert.time, alert.user_id, alert.kind, alert.message


_TABLES: dict[Topic, tuple[str, Callable[[Any], _Row]]] = {
    Topic.PREDICTIONS: ("time user at intent next probability expected", _prediction_row),
    Topic.PRESENCE: ("time user kind at next probability", _presence_row),
    Topic.ALERTS: ("time user kind message", _alert_row),
}


@click.command()
@file_arguments
@click.option(
    "--topic",
    type=click.Choice([*map(str, USER_TOPICS)]),
    default=str(Topic.PREDICTIONS),
    show_default=True,
    help="The records to print.",
)
@json_option
@settings("rules", Rules)
@settings("refresh_options", RefreshOptions)
def replay(files: Files, topic: str, as_json: bool, rules: Rules, refresh_options: RefreshOptions) -> None:
    """Print what a live wayfold would have published for the events in some files."""
    prints_meanwhile = as_json and sys.stdout.isatty()
    records = files.job(rules, shows_progress=not prints_meanwhile).outputs(Topic(topic), refresh_options)
    if as_json:
        print_json_lines(records)
    else:
        columns, row_of = _TABLES[Topic(topic)]
        print_table(columns.split(), map(row_of, records))


@click.command()
@file_arguments
@json_option
@settings("rules", Rules)
def visits(files: Files, as_json: bool, rules: Rules) -> None:
    """List the visits in some files: check-ins, and the stays among GPS fixes."""
    found = files.job(rules).visits()
    found = found.with_columns(pl.col("arrival", "departure").dt.strftime("%FT%TZ"))
    if as_json:
        for rows in found.with_columns(pl.col("local_time").dt.strftime("%FT%T")).iter_slices():
            click.echo(rows.write_ndjson().encode(), nl=False)
        return
    minutes = pl.col("duration_s") // 60
    shown = found.select(
        "user_id",
        "place_id",
        "arrival",
        "departure",
        "lat",
        "lon",
        pl.col("local_time").dt.strftime("%a %H:%M").alias("local time"),
        duration=pl.format("{} h {} min", minutes // 60, (minutes % 60).cast(pl.String).str.zfill(2)),
        observed=pl.format("{}%", (100 * pl.col("observed")).round().cast(pl.Int32)),
        **{name: name for name in ("name", "category") if found[name].is_not_null().any()},
    )
    print_table(shown.columns, shown.iter_rows())
