"""The file commands as functions.

Each takes a path, some paths, or a DataFrame of pandas or polars, and returns a frame of the same kind, or of
polars for paths. Other keyword arguments are the command's flags. Bad input raises `WayfoldError`.
"""

import os
from datetime import date
from pathlib import Path
from typing import Any, Literal

import polars as pl

from wayfold.core.calendars import check_regions
from wayfold.core.localtime import localise, localise_ends
from wayfold.library.calls import input_of, reporting, settings_of
from wayfold.library.frames import frame_of, like
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.habits import Habit, PlaceSummary
from wayfold.schemas.intent_options import IntentOptions
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.schemas.stay_rules import StayRules
from wayfold.schemas.times import parse_instant
from wayfold.schemas.topics import USER_TOPICS, Topic
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.offline.job import Job, read_input, trial_lines
from wayfold.stream_app.offline.summary import Summary
from wayfold.stream_app.offline.visits import utc_times
lazy from wayfold.core.evaluation.metrics import Metrics
lazy from wayfold.core.intents.model import IntentProfile
lazy from wayfold.core.lifestyle.panel import Effect
lazy from wayfold.core.lifestyle.study import run_study
lazy from wayfold.stream_app.offline.evaluation import measure_all
lazy from wayfold.stream_app.offline.habits import user_places
lazy from wayfold.stream_app.offline.lifestyle.file_people import people_of_files
lazy from wayfold.stream_app.offline.lifestyle.located import located
lazy from wayfold.stream_app.offline.lifestyle.report import write_report
lazy from wayfold.stream_app.offline.lifestyle.tables import UserScores, ranked


def _job(data: Any, summary: Summary, settings: dict[str, Any], *groups: Any) -> tuple[Job, list[Any]]:
    options, rules, *others = settings_of(settings, FileOptions, Rules, *groups)
    return Job(input_of(data), options, rules, summary), others


def _check_choice(name: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise WayfoldError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")


def read(data: Any, *, timezone: str = "UTC", summary: Summary | None = None, **settings: Any) -> Any:
    """The usable events, in time order. Times are in UTC, and `utc_offset_min` gives the local clock."""
    with reporting(summary) as summary:
        [options] = settings_of(settings, FileOptions)
        events = read_input(input_of(data), options, timezone, summary).frame
        time_s, end_s, offset_min, lat, lon = (
            events[name].to_numpy() for name in ("time_s", "end_s", "offset_min", "lat", "lon")
        )
        start = localise(time_s, offset_min, lat, lon, timezone)
        ends_s = pl.Series(localise_ends(end_s, offset_min, lat, lon, timezone, start)).replace(0, None)
        frame = events.select(
            pl.col("user_id").cast(pl.String),
            utc_times(pl.lit(pl.Series(start.time_s))).alias("time"),
            pl.Series("utc_offset_min", start.offset_min),
            pl.col("lat", "lon", "accuracy_m").fill_nan(None),
            pl.col("place_id", "category", "device_id").cast(pl.String).replace("", None),
            utc_times(pl.lit(ends_s)).alias("end_time"),
            utc_times(pl.col("reported_s").replace(0, None)).alias("reported_time"),
            "stale",
        )
        return like(data, frame)


def visits(data: Any, *, summary: Summary | None = None, **settings: Any) -> Any:
    """A row for each visit: the check-ins, and the stays among GPS fixes."""
    with reporting(summary) as summary:
        job, _ = _job(data, summary, settings)
        return like(data, job.visits())


def places(data: Any, *, summary: Summary | None = None, **settings: Any) -> Any:
    """A row for each place of each user, the busiest first, with its role and its usual hours."""
    with reporting(summary) as summary:
        job, _ = _job(data, summary, settings)
        return like(data, _with_users(list(user_places(job.finished())), PlaceSummary))


def habits(
    data: Any, *, by: Literal["intent", "place"] = "intent", summary: Summary | None = None, **settings: Any
) -> Any:
    """A row for each series of more than ten visits: a user's visits with one intent, or to one place."""
    with reporting(summary) as summary:
        _check_choice("by", by, "intent", "place")
        job, [options] = _job(data, summary, settings, IntentOptions)
        return like(
            data, _with_users(job.habits(by, options), Habit).drop("intent" if by == "place" else "place_id")
        )


def _with_users(rows: list[tuple[str, Any]], kind: Any) -> pl.DataFrame:
    user_ids = pl.Series("user_id", [user_id for user_id, _ in rows], pl.String)
    return frame_of((record for _, record in rows), kind).insert_column(0, user_ids)


def intents(data: Any, *, summary: Summary | None = None, **settings: Any) -> Any:
    """A row for each intent, with its kinds of place, its hours and its weekdays."""
    with reporting(summary) as summary:
        job, [options] = _job(data, summary, settings, IntentOptions)
        return like(data, frame_of(job.intents(options).profiles(), IntentProfile))


def replay(
    data: Any,
    *,
    topic: Literal["predictions", "presence", "alerts"] = "predictions",
    summary: Summary | None = None,
    **settings: Any,
) -> Any:
    """A row for each record that a live wayfold would have published on the topic."""
    with reporting(summary) as summary:
        _check_choice("topic", topic, *map(str, USER_TOPICS))
        job, [options] = _job(data, summary, settings, RefreshOptions)
        return like(data, frame_of(job.outputs(Topic(topic), options), USER_TOPICS[Topic(topic)]))


def evaluate(
    data: Any,
    *,
    test_from: str | date | float | None = None,
    details: str | os.PathLike[str] | None = None,
    summary: Summary | None = None,
    **settings: Any,
) -> Any:
    """A row for wayfold and each baseline, scored on the visits from `test_from` on, or the last fifth."""
    with reporting(summary) as summary:
        job, [options] = _job(data, summary, settings, RefreshOptions)
        trials = job.trials(None if test_from is None else parse_instant(test_from), options)
        if details is not None:
            try:
                Path(details).write_bytes(b"".join(trial_lines(trials)))
            except OSError as error:
                raise WayfoldError(f"cannot write {details}: {error.strerror}") from None
        return like(data, frame_of(measure_all(trials), Metrics))


def lifestyle(
    data: Any,
    *,
    by: Literal["user", "factor"] = "user",
    country: str | None = None,
    report: str | os.PathLike[str] | None = None,
    summary: Summary | None = None,
    **settings: Any,
) -> Any:
    """A row for each user with their scores, the steadiest first, or for each calendar factor's effect."""
    with reporting(summary) as summary:
        _check_choice("by", by, "user", "factor")
        check_regions((country,) if country else ())
        options, stays = settings_of(settings, FileOptions, StayRules)
        people = people_of_files(located(read_input(input_of(data), options, "UTC", summary), summary), stays)
        if country:
            people = [person._replace(region=country.upper()) for person in people]
        study = run_study(people)
        for finding in study.findings:
            summary.note(finding)
        if report is not None:
            write_report(Path(report), study, people)
        if by == "user":
            return like(data, frame_of(ranked(people), UserScores))
        return like(data, frame_of(study.daily.effects if study.daily else [], Effect))
