import pytest

from wayfold.core.evaluation.baselines import Past, markov, most_frequent, most_frequent_at_hour, paper_rule
from wayfold.core.evaluation.metrics import measure
from wayfold.core.evaluation.trials import NEXT, Guess, Trial
from wayfold.schemas.habits import Habit, HabitWindow, UsualPlace

HOUR_S = 3600
SATURDAY_HOUR = 48  # 1970 began on a Thursday


def test_a_worked_example():
    rows = [
        ("a", 0.0, 0.85, 0.5, 1.0),
        ("b", 2.0, 0.85, 0.5, 2.0),
        ("f", 4.0, 0.25, 5.0, 9.0),
        ("z", 10.0, 0.25, 5.0, 3.0),
    ]
    trials = [
        Trial("u", "", place, {NEXT: Guess(list("abcdefghij"), km, probability)}, density, hours, hours < 5)
        for place, km, probability, density, hours in rows
    ]
    found = measure(NEXT, False, [Trial("new", "", "a", {}), *trials])
    assert (found.visits, found.acc_at_1, found.acc_at_5, found.acc_at_10) == (4, 0.25, 0.5, 0.75)
    assert found.mrr == pytest.approx((1 + 1 / 2 + 1 / 6) / 4, abs=1e-4)
    assert (found.median_error_km, found.mean_error_km) == (2.0, 4.0)
    assert found.calibration_error == pytest.approx((0.85 - 0.5) / 2 + 0.25 / 2)
    assert (found.median_timing_error_hours, found.interval_coverage) == (2.0, 0.75)
    assert found.acc_at_1_by_density == {"sparse": 0.5, "medium": None, "dense": 0.0}
    assert found.intervals["acc_at_1"][0] <= 0.25 < found.intervals["acc_at_1"][1]


def test_baselines():
    past = Past(list("hwhwhgsg"), [HOUR_S * hour for hour in (0, 9, 24, 33, 48, 60, 62, 84)])
    assert most_frequent(past, 0) == list("hgws")
    assert markov(past, 0) == list("shgw")
    assert most_frequent_at_hour(past, 105 * HOUR_S) == list("whgs")

    def habit(place, period, days, phase):
        window, places = HabitWindow(days, None, None, phase, 2), [UsualPlace(place, None, None, None, 1)]
        return Habit(
            observations=11, period_hours=period, confidence=1, description="", window=window, places=places
        )

    past.habits = [
        habit("w", 24, ["Monday", "Thursday"], 9),
        habit("g", 168, ["Saturday"], SATURDAY_HOUR + 12),
    ]
    assert paper_rule(past, (168 + 10) * HOUR_S)[0] == "w"
    assert paper_rule(past, (168 + SATURDAY_HOUR + 10) * HOUR_S)[0] == "g"


def test_the_interval_of_a_lead_is_paired():
    """Users differ widely, but wayfold gains one visit in ten with each of them."""

    def trial(user, visit):
        guesses = {NEXT: Guess(["ab"[visit > user]], 0), "markov": Guess(["ab"[visit >= user]], 0)}
        return Trial(str(user), "", "a", guesses)

    trials = [trial(user, visit) for user in range(10) for visit in range(10)]
    ours, theirs = measure(NEXT, False, trials), measure("markov", False, trials)
    assert ours.wayfold_lead is None and ours.intervals["acc_at_1"][0] < theirs.acc_at_1
    assert (theirs.wayfold_lead, theirs.intervals["wayfold_lead"]) == (0.1, (0.1, 0.1))
