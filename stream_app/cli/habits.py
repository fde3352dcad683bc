"""`wayfold habits`."""

import click

from wayfold.schemas.habits import Habit
from wayfold.schemas.intent_options import IntentOptions
from wayfold.schemas.rules import Rules
from wayfold.stream_app.cli.file_input import Files, file_arguments
from wayfold.stream_app.cli.options import json_option, settings
from wayfold.stream_app.cli.output import note, print_json_lines, print_table
lazy from wayfold.stream_app.offline.job import habit_fields


@click.command()
@file_arguments
@click.option(
    "--by",
    type=click.Choice(["intent", "place"]),
    default="intent",
    show_default=True,
    help="What makes a series: a user's visits with one intent, or to one place.",
)
@json_option
@settings("rules", Rules)
@settings("intent_options", IntentOptions)
def habits(files: Files, by: str, as_json: bool, rules: Rules, intent_options: IntentOptions) -> None:
    """Find when each user does what, in every series of more than ten visits."""
    found = files.job(rules).habits(by, intent_options)
    if as_json:
        print_json_lines(habit_fields(user_id, habit) for user_id, habit in found)
    elif found:
        where = "usual place" if by == "intent" else "known as"
        columns = (
            "user",
            by,
            "visits",
            "habit",
            "kept",
            "leaves",
            where,
            "next",
            "period",
            "confidence",
            "KL",
            "CWC",
        )
        print_table(columns, (_row(user_id, habit) for user_id, habit in found))
    periodic = sum(habit.period_hours is not None for _, habit in found)
    note(f"{periodic:,} of {len(found):,} series with more than ten visits have a period.")


def _row(user_id: str, habit: Habit) -> tuple[object, ...]:
    usual = habit.places[0]
    names = usual.name or (habit.intent and usual.place_id), usual.role or usual.category
    return (
        user_id,
        habit.intent or habit.place_id,
        habit.observations,
        habit.description,
        None if habit.rate is None else f"{habit.rate:.0%}",
        habit.usual_departure,
        ", ".join(filter(None, names)) or None,
        habit.next_expected and habit.next_expected[: len("2012-04-03T18:00")].replace("T", " "),
        habit.period_hours and f"{habit.period_hours} h",
        f"{habit.confidence:.0%}",
        None if habit.kl is None else f"{habit.kl:.2f}",
        None if habit.cwc is None else f"{habit.cwc:.3f}",
    )
