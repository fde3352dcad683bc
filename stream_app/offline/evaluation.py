"""A replay in which every visit from some time on is first predicted, then learned."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from wayfold.core.evaluation.baselines import BASELINES, Baseline
from wayfold.core.evaluation.metrics import Metrics, measure
from wayfold.core.evaluation.trials import AT_TIME, NEXT, RANKS, Trial, Trials
from wayfold.core.habits.report import habits_by_intent
from wayfold.core.localtime import DAY_S
from wayfold.core.queries import current_user
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import format_time
from wayfold.stream_app.files.table import EventTable
from wayfold.stream_app.offline.replay import BATCH_EVENTS, Replay

_TEST_SHARE = 0.2
_REFIT_S = 7 * DAY_S


def last_fifth_s(table: EventTable) -> int:
    return int(np.quantile(table.frame["time_s"], 1 - _TEST_SHARE))


def run_trials(
    table: EventTable,
    test_from_s: int | None,
    rules: Rules,
    refresh_options: RefreshOptions,
    report: Callable[[str], None],
    baselines: Sequence[Baseline] = BASELINES,
) -> list[Trial]:
    """The test is of the last fifth of the events by default. Baselines are refitted in each week of it."""
    test_from_s = last_fifth_s(table) if test_from_s is None else test_from_s
    replay = Replay(rules._replace(top=RANKS), refresh_options, report, hindsight=True)
    replay.use_catalogue(table.edition)
    trials = Trials(test_from_s, baselines, rules.timezone, rules.lead_minutes)
    week = -1
    for batch in table.batches(BATCH_EVENTS):
        weeks = np.maximum.accumulate(np.maximum((batch.time_s - test_from_s) // _REFIT_S, week))
        for start, end in pairwise(sorted({0, *np.flatnonzero(np.diff(weeks, prepend=week)), len(weeks)})):
            if weeks[start] > week:
                week = weeks[start]
                _refit(replay, trials)
            for step in replay.feed(
                batch if end - start == len(weeks) else batch.take(np.arange(start, end))
            ):
                trials.take(*step)
    trials.take(*replay.flush(len(table)))
    if not any(trial.guesses for trial in trials.trials):
        raise WayfoldError(
            f"no visit from {format_time(test_from_s)} on follows another by the same user;"
            f" the events end at {format_time(table.frame['time_s'][-1])}"
        )
    return trials.trials


def _refit(replay: Replay, trials: Trials) -> None:
    for user_id, past in trials.pasts.items():
        if past.refitted_visits < len(past.place_ids) and (record := replay.engine.users.record(user_id)):
            user = current_user(record, replay.model)
            past.habits = habits_by_intent(
                user.visits, user.places, user.text, user.folds, replay.model.intents
            )
            past.refitted_visits = len(past.place_ids)


def measure_all(trials: Sequence[Trial], baselines: Sequence[Baseline] = BASELINES) -> list[Metrics]:
    """Those with the time unknown, then those with it given; wayfold leads each group."""
    methods = [
        (NEXT, False),
        (AT_TIME, True),
        *((baseline.name, baseline.time_given) for baseline in baselines),
    ]
    return [
        measure(name, time_given, trials) for name, time_given in sorted(methods, key=lambda pair: pair[1])
    ]
