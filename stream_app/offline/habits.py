"""The habits of every user in some files."""

from collections.abc import Iterator
from dataclasses import replace

from wayfold.core.habits.places import place_summaries
from wayfold.core.habits.report import habits_by_intent, habits_by_place
from wayfold.core.intents.model import NO_INTENTS, Intents
from wayfold.core.model import PRIOR
from wayfold.core.queries import current_user
from wayfold.core.state.record import read_user
from wayfold.core.training.sampling import sample_of
from wayfold.schemas.habits import Habit, PlaceSummary
from wayfold.schemas.intent_options import IntentOptions
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.stream_app.files.table import EventTable
from wayfold.stream_app.offline.replay import Replay
lazy from wayfold.core.intents.fitting import fit_intents  # habits by place never need scikit-learn


def replayed(table: EventTable, rules: Rules) -> Replay:
    """Habits need only the final state, so no model is fitted on the way."""
    return Replay(rules._replace(top=1), None).finish(table)


def intents_of(run: Replay, options: IntentOptions) -> Intents:
    sample = sample_of((record for _, record in run.records()), RefreshOptions().sample_visits)
    return fit_intents(sample, NO_INTENTS, options)


def intent_habits(run: Replay, intents: Intents) -> Iterator[tuple[str, Habit]]:
    model = replace(PRIOR, intents=intents)
    for user_id, record in run.records():
        user = current_user(record, model)
        for habit in habits_by_intent(
            user.visits, user.places, user.text, user.folds, intents, calendar=user.calendar
        ):
            yield user_id, habit


def place_habits(run: Replay) -> Iterator[tuple[str, Habit]]:
    for user_id, record in run.records():
        user = read_user(record)
        for habit in habits_by_place(user.visits, user.places, user.text, calendar=user.calendar):
            yield user_id, habit


def user_places(run: Replay) -> Iterator[tuple[str, PlaceSummary]]:
    for user_id, record in run.records():
        user = read_user(record)
        for place in place_summaries(user.visits, user.places, user.text):
            yield user_id, place
