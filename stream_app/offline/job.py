"""Work on some files or a frame. The library and the file commands both come here."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from wayfold.schemas.habits import Habit
from wayfold.schemas.intent_options import IntentOptions
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.schemas.topics import Topic
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.reading import read_events, read_frame
from wayfold.stream_app.files.table import EventTable
from wayfold.stream_app.offline.replay import Replay, records_of
from wayfold.stream_app.offline.summary import Summary, account
from wayfold.stream_app.offline.thinning import thinned
from wayfold.stream_app.offline.visits import visit_table
lazy from wayfold.core.evaluation.trials import AT_TIME, NEXT, Trial
lazy from wayfold.core.intents.model import Intents
lazy from wayfold.stream_app.offline.evaluation import run_trials
lazy from wayfold.stream_app.offline.habits import intent_habits, intents_of, place_habits
lazy from wayfold.stream_app.offline.places import read_edition, with_places


def read_input(given: Any, options: FileOptions, zone: str, summary: Summary, **how: Any) -> EventTable:
    """`given` is a list of paths, or a frame."""
    edition = None
    if not isinstance(options.places, str) or options.places:
        edition = read_edition(options.places, options.encoding, summary)
    if isinstance(given, list | tuple):
        table = read_events(given, options, zone, progress=partial(summary.progress, "Reading"), **how)
    else:
        table = read_frame(given, options, zone, **how)
    summary.take(table.problems)
    return with_places(table, edition, summary) if edition else table


@dataclass
class Job:
    given: Sequence[Path] | Any
    options: FileOptions
    rules: Rules
    summary: Summary

    def visits(self) -> pl.DataFrame:
        return self._visited()[1]

    def outputs(self, topic: Topic, refresh_options: RefreshOptions) -> Iterator[Any]:
        """The records that a node would have published, with models refreshed from the past."""
        run = self._replay(refresh_options)
        for _, outcome in run.run(self._table()):
            yield from records_of(outcome, topic)
        self._account(run.tally)

    def finished(self) -> Replay:
        """For the users' final state alone, so nothing is predicted on the way."""
        return self._visited()[0]

    def intents(self, options: IntentOptions) -> Intents:
        return intents_of(self.finished(), options)

    def habits(self, by: str, options: IntentOptions) -> list[tuple[str, Habit]]:
        run = self.finished()
        if by == "place":
            habits = place_habits(run)
        else:
            intents = intents_of(run, options)
            if not intents.names:
                self.summary.note("That is too few to learn intents from; --by place needs none.")
            habits = intent_habits(run, intents)
        return list(habits)

    def trials(self, test_from_s: int | None, refresh_options: RefreshOptions) -> list[Trial]:
        return run_trials(self._table(), test_from_s, self.rules, refresh_options, self.summary.note)

    def _visited(self) -> tuple[Replay, pl.DataFrame]:
        run = self._replay(None, visits_only=True)
        found = visit_table(outcome.visits for _, outcome in run.run(self._table()))
        self._account(run.tally)
        return run, found

    def _table(self) -> EventTable:
        def thin(events: pl.DataFrame) -> pl.DataFrame:
            kept = thinned(events, self.rules.stays)
            self.summary.counts["thinned_in_reading"] += len(events) - len(kept)
            return kept

        return read_input(self.given, self.options, self.rules.timezone, self.summary, thin=thin)

    def _replay(self, refresh_options: RefreshOptions | None, visits_only: bool = False) -> Replay:
        run = Replay(self.rules, refresh_options, self.summary.note, visits_only=visits_only)
        run.progress = partial(self.summary.progress, "Replaying")
        return run

    def _account(self, tally: Counter[str]) -> None:
        counts = self.summary.counts
        early = counts.pop("thinned_in_reading", 0)
        counts.update({"fixes": early, "dropped:thinned": early})
        counts.update({**tally, "visits": tally["visits"] - tally["withdrawn_visits"]})
        for sentence in account(counts):
            self.summary.note(sentence)


def habit_fields(user_id: str, habit: Habit) -> dict[str, object]:
    fields = {"user_id": user_id, **msgspec.structs.asdict(habit)}
    del fields["place_id" if habit.intent else "intent"]
    return fields


def trial_lines(trials: Sequence[Trial]) -> Iterator[bytes]:
    """A JSON line for each test visit, with the places that were ranked for it."""
    for trial in trials:
        line: dict[str, object] = {"user_id": trial.user_id, "time": trial.time, "place_id": trial.place_id}
        for field, method in (("next", NEXT), ("at_time", AT_TIME)):
            line[field] = trial.guesses[method].place_ids if trial.guesses else []
        yield msgspec.json.encode(line) + b"\n"
