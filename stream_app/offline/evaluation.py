"""A replay in which every visit from some time on is first predicted, then learned."""

from collections.abc import Callable, Sequence

import numpy as np

from wayfold.core.evaluation.baselines import BASELINES, Baseline
from wayfold.core.evaluation.metrics import Metrics, measure
from wayfold.core.evaluation.trials import AT_TIME, NEXT, RANKS, Trial, Trials
from wayfold.core.habits.report import habits_by_intent
from wayfold.core.queries import current_user
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import format_time
from wayfold.stream_app.files.table import EventTable
from wayfold.stream_app.offline.replay import BATCH_EVENTS, Replay


def run_trials(
    table: EventTable,
    test_from_s: int,
    rules: Rules,
    refresh_options: RefreshOptions,
    report: Callable[[str], None],
    baselines: Sequence[Baseline] = BASELINES,
) -> list[Trial]:
    replay = Replay(rules._replace(top=RANKS), refresh_options, report, hindsight=True)
    trials = Trials(test_from_s, baselines, rules.timezone)
    has_begun = False
    for batch in table.batches(BATCH_EVENTS):
        if not has_begun and batch.time_s.max() >= test_from_s:
            has_begun, first = True, int(np.argmax(batch.time_s >= test_from_s))
            for step in replay.feed(batch.take(np.arange(first))):
                trials.take(*step)
            _note_habits(replay, trials)
            batch = batch.take(np.arange(first, len(batch.time_s)))
        for step in replay.feed(batch):
            trials.take(*step)
    trials.take(*replay.flush(len(table)))
    if not any(trial.guesses for trial in trials.trials):
        raise WayfoldError(
            f"no visit from {format_time(test_from_s)} on follows another by the same user;"
            f" the events end at {format_time(table.frame['time_s'][-1])}"
        )
    return trials.trials


def _note_habits(replay: Replay, trials: Trials) -> None:
    for user_id, record in replay.records():
        user = current_user(record, replay.model)
        habits = habits_by_intent(user.visits, user.places, user.text, user.folds, replay.model.intents)
        trials.pasts[user_id].habits = habits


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
