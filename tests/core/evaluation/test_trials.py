import pytest

from tests.core.visits.tracks import HOME, HOUR, WORK, Phone
from wayfold.core.engine.engine import Engine
from wayfold.core.evaluation.baselines import BASELINES
from wayfold.core.evaluation.trials import Trials
from wayfold.core.events import to_events
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import parse_time


@pytest.mark.parametrize("batch", [1, 10_000])
def test_a_withdrawn_visit_is_no_target_and_no_part_of_the_past(batch):
    phone = Phone().stay(HOUR).go((3000, 0)).fix().wait(3 * HOUR).go(WORK, every_s=None).stay(HOUR)
    fixes = phone.go(HOME).stay(HOUR).fixes
    engine, trials, announced = (
        Engine(Rules(), hindsight=True, event_clock=True),
        Trials(0, BASELINES, "UTC"),
        0,
    )
    for start in range(0, len(fixes), batch):
        part = fixes[start : start + batch]
        events, _ = to_events(part, range(start, start + len(part)), [2**31] * len(part))
        outcome = engine.process_in_memory(events)
        announced += len(outcome.predictions.values)
        trials.take(events, outcome)
    assert announced == len(phone.stays) + 1
    arrivals_s = [parse_time(trial.time)[0] for trial in trials.trials]
    assert arrivals_s == pytest.approx([stay[0] for stay in phone.stays], abs=60)
    assert trials.pasts["u"].place_ids == [trial.place_id for trial in trials.trials]
