"""`wayfold evaluate`: accuracy on some files, beside baselines."""

from typing import BinaryIO

import click

from wayfold.schemas.errors import RejectionError
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import parse_instant
from wayfold.stream_app.cli.file_input import Files, file_arguments
from wayfold.stream_app.cli.options import json_option, settings
from wayfold.stream_app.cli.output import print_json_lines, print_table
lazy from wayfold.core.evaluation.metrics import Metrics
lazy from wayfold.core.evaluation.presence import PresenceMetrics
lazy from wayfold.stream_app.offline.evaluation import measure_all
lazy from wayfold.stream_app.offline.job import trial_lines


def _instant(_context: click.Context, _parameter: click.Parameter, text: str | None) -> int | None:
    try:
        return None if text is None else parse_instant(text)
    except RejectionError as error:
        raise click.BadParameter(error.detail) from None


@click.command()
@file_arguments
@click.option(
    "--test-from",
    metavar="TIME",
    callback=_instant,
    help="Score the visits from then on (UTC by default).  [default: the last fifth]",
)
@click.option(
    "--details", type=click.File("wb", atomic=True), help="Write a JSON line for each test visit here."
)
@json_option
@settings("rules", Rules)
@settings("refresh_options", RefreshOptions)
def evaluate(
    files: Files,
    test_from: int | None,
    details: BinaryIO | None,
    as_json: bool,
    rules: Rules,
    refresh_options: RefreshOptions,
) -> None:
    """Measure predictions against baselines: each test visit is predicted first, and learned afterwards."""
    trials = files.job(rules).trials(test_from, refresh_options)
    if details:
        details.writelines(trial_lines(trials))
    if as_json:
        print_json_lines(measure_all(trials))
    else:
        print_metrics(measure_all(trials))


def print_metrics(results: list[Metrics], subject: str = "") -> None:
    def figure(value: float | None, digits: int = 3) -> str | None:
        return None if value is None else f"{value:.{digits}f}"

    def ranged(result: Metrics, name: str, digits: int = 3) -> str | None:
        if name not in result.intervals:
            return None
        low, high = (figure(bound, digits) for bound in result.intervals[name])
        return f"{figure(getattr(result, name), digits)} ({low} to {high})"

    columns = (
        "method",
        "Acc@1 (95%)",
        "wayfold's lead (95%)",
        "Acc@5",
        "Acc@10",
        "MRR",
        "median km (95%)",
        "calibration",
    )
    for time_given, title in ((False, "Where next?"), (True, "Where, given the time?")):
        rows = (
            (
                result.method,
                ranged(result, "acc_at_1"),
                ranged(result, "wayfold_lead"),
                *map(figure, (result.acc_at_5, result.acc_at_10, result.mrr)),
                ranged(result, "median_error_km", 2),
                figure(result.calibration_error),
            )
            for result in results
            if result.time_given == time_given
        )
        print_table(columns, rows, f"{subject}{title} {results[0].visits:,} visits")
    print_table(
        ("method", "under 1", "1 to 3", "3 or more"),
        ((result.method, *map(figure, result.acc_at_1_by_density.values())) for result in results),
        f"{subject}Acc@1 by the user's visits a day",
    )
    timing = ranged(results[0], "median_timing_error_hours", 2), ranged(results[0], "interval_coverage")
    print_table(("median hours off (95%)", "within the 80% interval (95%)"), [timing], f"{subject}When?")
    if results[0].presence:
        _print_presence(results[0].presence, subject)


def _print_presence(found: PresenceMetrics, subject: str) -> None:
    def shown(value: float | None, form: str) -> str | None:
        return None if value is None else format(value, form)

    departures = {
        "median minutes off": shown(found.departure_minutes_off, ".1f"),
        "by the place's median stay": shown(found.median_stay_minutes_off, ".1f"),
        "within the 80% interval": shown(found.departure_interval_coverage, ".3f"),
        "warned in time": shown(found.stays_warned, ".3f"),
        "warnings that held": shown(found.good_warnings, ".3f"),
    }
    destinations = {
        "Acc@1 halfway": shown(found.destination_acc_halfway, ".3f"),
        "before leaving": shown(found.destination_acc_on_arrival, ".3f"),
        "median minutes off, when right": shown(found.arrival_minutes_off_halfway, ".1f"),
    }
    print_table(
        [*departures], [[*departures.values()]], f"{subject}When do they leave? {found.stays:,} stays"
    )
    print_table([*destinations], [[*destinations.values()]], f"{subject}Where to? {found.trips:,} trips")
