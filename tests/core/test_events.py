from random import Random

import pytest

from wayfold.core.events import to_events
from wayfold.core.screening import ROLLOVER_S
from wayfold.schemas.events import Event

NOW_S = 1_750_000_000
THEN_S = NOW_S - 7200


def screened(time, **fields):
    return to_events([Event("ann", time, 48.8, 2.3, **fields)], [0], [NOW_S])


def test_a_stay_keeps_its_end():
    events, _ = screened("2024-03-04T09:00:00+01:00", end_time="2024-03-04T09:30:00Z")
    assert (events.end_s - events.time_s).tolist() == [5400]


@pytest.mark.parametrize(
    ("end", "detail"),
    [
        ("noon", "not a time"),
        ("2025-06-15T15:00:00", "has a zone"),
        (THEN_S - 1, "before `time`"),
        (NOW_S + 3601, "in the future"),
    ],
)
def test_a_bad_end_is_rejected(end, detail):
    _, [rejection] = screened(THEN_S, end_time=end)
    assert detail in rejection.detail


@pytest.mark.parametrize(
    ("reported", "expected"), [(NOW_S, NOW_S), (THEN_S, 0), (THEN_S - 5, 0), (NOW_S + 9999, 0), ("noon", 0)]
)
def test_a_report_counts_only_if_it_is_later_and_never_costs_the_fix(reported, expected):
    events, _ = screened(THEN_S, reported_time=reported)
    assert (events.time_s.tolist(), events.reported_s.tolist()) == ([THEN_S], [expected])


def test_a_report_shows_that_the_gps_week_rolled_over():
    events, _ = screened(THEN_S - ROLLOVER_S, reported_time=THEN_S + 2)
    assert events.time_s.tolist() == [THEN_S]


@pytest.mark.parametrize("seed", range(4))
def test_a_batch_of_times_is_read_as_each_is_alone(seed):
    random, now_s = Random(seed), 4_000_000_000
    endings = ["", "Z", "z", "+02:00", "-04:30", "+0545", ".5Z", ".999999+01:00", " PM", " UTC", "5", "\0"]
    for _ in range(300):
        letters = list(
            f"2024-02-{random.randint(27, 30)}T{random.randint(10, 24)}:59:{random.randint(57, 60)}"
        )
        if random.random() < 0.5:
            letters[random.randrange(len(letters))] = random.choice("0169 -:+/Tt.Zé")
        text = "".join(letters)[: random.choice((19, 19, 19, 16, 10))] + random.choice(endings)
        # A number among them has each read alone.
        together, alone = (
            to_events([Event("u", text, place_id="p"), Event("u", other, place_id="p")], [0, 1], [now_s] * 2)
            for other in ("2024-01-01T00:00:00Z", 1_704_067_200)
        )
        assert together[1] == alone[1], text
        assert together[0].time_s.tolist() == alone[0].time_s.tolist(), text
        assert together[0].offset_min.tolist() == alone[0].offset_min.tolist(), text


def test_no_records_are_no_events():
    events, rejections = to_events([], [], [])
    assert (events.user_id, len(events.time_s), rejections) == ([], 0, [])
