"""One person who keeps a timetable, alone in a store."""

import numpy as np
import pytest

from benchmarks.clockwork import MONDAY_S, check_ins, fixes, spot_at, timetable, trials_of
from tests.core.feeding import DAY_S, predictions, process
from wayfold.core.engine.engine import Engine
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules


@pytest.mark.parametrize(
    ("seed", "events_of", "options"),
    [(0, fixes, None), (101, check_ins, RefreshOptions()), (102, check_ins, None)],
)
def test_each_place_comes_first_and_on_time(seed, events_of, options):
    trials = trials_of(events_of(timetable(seed, 16, has_pump=seed == 101)), options)
    for place in {"home", "work", "gym", "market", "choir"} | {trial.place for trial in trials}:
        assert np.mean([trial.is_first for trial in trials if trial.place == place]) >= 0.9, place
    median, most = np.quantile([trial.minutes_off for trial in trials], (0.5, 0.9))
    assert median < 6 and most < 15
    assert 0.7 < np.mean([trial.is_within for trial in trials]) < 0.9


def test_a_tuesday_at_work_in_full():
    arrivals = [each for each in timetable(0, 7, has_pump=False) if each.time_s < MONDAY_S + 43.5 * DAY_S]
    made = predictions(process(Engine(Rules()), fixes(arrivals)))[-1]
    gym, home = (
        next(each for each in made.next if spot_at(each.lat, each.lon) == name) for name in ("gym", "home")
    )
    assert (made.visit.role, home.role, gym.role) == ("work", "home", None)
    assert gym is made.next[0] and gym.probability > 0.8
    assert made.because == "A weekly habit is due there."
    assert (
        made.time < made.departure_between[0] <= made.expected_departure < made.expected_time < made.expires
    )
