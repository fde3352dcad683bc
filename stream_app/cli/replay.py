"""`wayfold replay` and `wayfold visits`: the engine over files."""

from typing import TYPE_CHECKING

import click
import msgspec

from wayfold.schemas.outputs import Prediction
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.stream_app.cli.file_input import Files, file_arguments
from wayfold.stream_app.cli.options import json_option, settings
from wayfold.stream_app.cli.output import note, print_json_lines, print_table

if TYPE_CHECKING:
    from wayfold.stream_app.offline.replay import Replay


@click.command()
@file_arguments
@json_option
@settings("rules", Rules)
@settings("refresh_options", RefreshOptions)
def replay(files: Files, as_json: bool, rules: Rules, refresh_options: RefreshOptions) -> None:
    """Predict where each user goes after each visit in some files."""
    from wayfold.stream_app.offline.replay import Replay

    table = files.read(rules.timezone)
    run = Replay(rules, refresh_options, note)
    decoder = msgspec.msgpack.Decoder(Prediction)
    predictions = (
        decoder.decode(value) for _, outcome in run.run(table) for value in outcome.predictions.values
    )
    if as_json:
        print_json_lines(predictions)
    else:
        columns = ("time", "user", "at", "intent", "next", "probability", "expected")
        print_table(columns, map(_prediction_row, predictions))
    note_tally(run)


def _prediction_row(prediction: Prediction) -> tuple[str | None, ...]:
    best = (
        (prediction.next[0].place_id, f"{prediction.next[0].probability:.0%}")
        if prediction.next
        else (None, None)
    )
    visit = prediction.visit
    return prediction.time, prediction.user_id, visit.place_id, visit.intent, *best, prediction.expected_time


@click.command()
@file_arguments
@json_option
@settings("rules", Rules)
def visits(files: Files, as_json: bool, rules: Rules) -> None:
    """List the visits in some files: check-ins, and the stays among GPS fixes."""
    from wayfold.stream_app.offline.replay import Replay, Visit

    run = Replay(rules, None, visits_only=True)
    found = run.visits(files.read(rules.timezone))
    if as_json:
        print_json_lines(found)
    else:
        print_table(Visit.__struct_fields__, map(msgspec.structs.astuple, found))
    note_tally(run)


def note_tally(run: "Replay") -> None:
    """Account for every event that did not become a visit."""
    tally = run.tally
    left_out = [
        f"{count:,} {name.replace(':', ' as ').replace('_', ' ')}"
        for name, count in sorted(tally.items())
        if name.startswith(("duplicates", "dropped:", "rejected:"))
    ]
    events = f"{tally['check_ins']:,} check-ins and {tally['fixes']:,} fixes gave {tally['visits']:,} visits"
    note("; ".join([events, *left_out]) + ".")
