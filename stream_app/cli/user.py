"""`wayfold user` and `wayfold export`: one user, straight from the store."""

import sys
import time
from typing import Any
lazy import asyncio

import click
import msgspec

from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.habits import Habit
from wayfold.schemas.presence import PresentPrediction, PresentState
from wayfold.schemas.rules import MAX_TOP, Rules
from wayfold.stream_app.cli.likely import print_day, print_places
from wayfold.stream_app.cli.options import settings
from wayfold.stream_app.cli.output import print_json_lines, print_table, printable
from wayfold.stream_app.settings import Connection
lazy from wayfold.core.presence.whereabouts import present_state
lazy from wayfold.stream_app.ahead import day_ahead_of, places_ahead_of
lazy from wayfold.stream_app.answers import AskedUser, habits_of, lifestyle_of
lazy from wayfold.stream_app.export import export_of, visits_csv
lazy from wayfold.stream_app.stores import open_store
lazy from wayfold.stream_app.stores.models import Models
lazy from wayfold.stream_app.stores.users import read_user

_SHOWN_DAYS = 14


def read_subject(connection: Connection, user_id: str) -> AskedUser:
    async def read() -> AskedUser:
        async with open_store(connection) as store:
            is_text = user_id.encode(errors="replace").decode() == user_id
            if not is_text or (record := await read_user(store, user_id)) is None:
                raise WayfoldError(f"nothing is stored for the user {user_id!r}")
            return AskedUser(user_id, record, await Models(store).current(), int(time.time()))

    return asyncio.run(read())


@click.command()
@click.argument("user_id", metavar="ID")
@click.option(
    "--at", metavar="TIME", help="Predict for this time, or 'now'; with no zone, on the user's clock."
)
@click.option("--within", metavar="30m", help="Give each place's chance of being reached in this time.")
@click.option(
    "--day",
    is_flag=False,
    flag_value="",
    metavar="[DATE]",
    help="Show only a day's visits; by default today's.",
)
@click.option(
    "--by", type=click.Choice(["intent", "place"]), help="By default intent, once there is a model."
)
@click.option("--top", type=click.IntRange(1, MAX_TOP), default=Rules().top, help="Places in the prediction.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object in place of tables.")
@settings("connection", Connection)
def user(
    user_id: str,
    at: str | None,
    within: str | None,
    day: str | None,
    by: Any,
    top: int,
    as_json: bool,
    connection: Connection,
) -> None:
    """Show where a user goes next, their habits, and their recent lifestyle scores."""
    if day is not None and (at, within) != (None, None):
        raise click.UsageError("--day does not go with --at or --within")
    subject = read_subject(connection, user_id)
    if day is not None:
        visits = day_ahead_of(subject, day or None)
        print_json_lines([visits]) if as_json else print_day(visits)
        return
    prediction = places_ahead_of(subject, top, at, within) if len(subject.open().visits) else None
    presence, habits = present_state(subject.open(), subject.now_s), habits_of(subject, by)
    days = lifestyle_of(subject.open())
    if as_json:
        answers = {"presence": presence, "prediction": prediction, "lifestyle": days}
        print_json_lines([msgspec.structs.asdict(habits) | answers])
        return
    click.echo(f"User {printable(user_id)}, by model {habits.model}")
    _print_presence(presence)
    _print_prediction(prediction, at, within)
    _print_habits(habits.habits, habits.by)
    if days:
        rows = ((f"{day.date:%a} {day.date}", f"{day.score:.2f}", day.hours) for day in days[-_SHOWN_DAYS:])
        print_table(["day", "score", "observed hours"], rows, "Lifestyle")


def _print_presence(presence: PresentState | None) -> None:
    if presence:
        last_fix = "" if presence.state == "silent" else f"; last fix at {presence.last_fix}"
        click.echo(f"{presence.state.capitalize()} since {presence.since}{last_fix}")


def _print_prediction(prediction: PresentPrediction | None, at: str | None, within: str | None) -> None:
    if prediction is None:
        click.echo("\nNo prediction yet: the user has not stayed anywhere long enough for a visit.")
        return
    place, state = printable(prediction.visit.place_id), prediction.presence and prediction.presence.state
    if state == "staying" and prediction.departure_between:
        between = "{} and {}".format(*prediction.departure_between)
        click.echo(f"At {place}, likely to leave around {prediction.expected_departure} (between {between})")
    elif state == "moving":
        click.echo(f"On the way from {place}")
    else:
        click.echo(f"Last seen at {place} on {prediction.time}")
    title = f"At {prediction.expected_time}" if at else f"Next, around {prediction.expected_time}"
    print_places(prediction.next, prediction.utc_offset_min, f"Reached within {within}" if within else title)
    if prediction.because:
        click.echo(f"Why the first: {prediction.because}")
    if within:
        return
    if not at:
        click.echo("Most likely between {} and {}".format(*prediction.expected_between))
    if intent := prediction.expected_intent:
        habit = f", a habit with a period of {prediction.habit.period_hours} h" if prediction.habit else ""
        click.echo(f"Expected intent: {printable(intent)}{habit}")


def _print_habits(habits: list[Habit], by: str) -> None:
    if not habits:
        click.echo(f"\nNo habits yet: they take more than ten visits with the same {by}.")
        return
    rows = [
        (
            each.intent or each.place_id,
            each.observations,
            each.period_hours,
            None if each.kl is None else f"{each.kl:.2f}",
            None if each.cwc is None else f"{each.cwc:.3f}",
            each.description,
        )
        for each in habits
    ]
    print_table([by, "visits", "period (h)", "KL", "CWC", "when"], rows, "Habits")


@click.command()
@click.argument("user_id", metavar="ID")
@click.option(
    "--format", "form", type=click.Choice(["json", "csv"]), default="json", help="CSV has only visits."
)
@settings("connection", Connection)
def export(user_id: str, form: str, connection: Connection) -> None:
    """Print all that is stored of a user."""
    subject = read_subject(connection, user_id)
    if form == "csv":
        sys.stdout.buffer.write(visits_csv(subject))
    else:
        print_json_lines([export_of(subject)])
