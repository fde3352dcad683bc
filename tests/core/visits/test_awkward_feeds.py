"""Each awkward case of a real GPS feed, through the engine."""

from collections import Counter
from datetime import datetime, timedelta
from math import inf, nan
from typing import NamedTuple
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wayfold.core.engine.engine import Engine
from wayfold.core.events import to_events
from wayfold.core.geo import distance_m
from wayfold.core.state.record import read_user
from wayfold.schemas.errors import Reason
from wayfold.schemas.events import Control, Event
from wayfold.schemas.rules import Rules

START_S = 1_709_535_600  # Monday 2024-03-04, 08:00 in Paris
NOW_S = 1_750_000_000
HOUR, DAY = 60, 1440  # times here are minutes from the start
HOME, WORK, CAFE = (48.8566, 2.3522), (48.8924, 2.2369), (48.8606, 2.3376)
PARIS_AIRPORT, NEW_YORK_AIRPORT, SYDNEY = (49.0097, 2.5479), (40.6413, -73.7781), (-33.8688, 151.2093)


def fix(minute, at, user_id="u", **fields):
    return Event(user_id, START_S + round(minute * 60), *at, **fields)


def stay(start, end, at, every=1, **fields):
    return [fix(minute, at, **fields) for minute in np.arange(start, end + every / 2, every)]


def trip(start, end, origin, destination, every=1, **fields):
    shares = np.arange(every, end - start, every) / (end - start)
    points = np.array(origin) + shares[:, None] * np.subtract(destination, origin)
    return [
        fix(start + s * (end - start), at.tolist(), **fields) for s, at in zip(shares, points, strict=True)
    ]


def commute(**fields):
    return [
        *stay(0, 60, HOME, **fields),
        *trip(60, 90, HOME, WORK, **fields),
        *stay(90, 300, WORK, **fields),
        *trip(300, 330, WORK, HOME, **fields),
        *stay(330, 400, HOME, **fields),
    ]


def by_time(*feeds):
    return sorted((event for feed in feeds for event in feed), key=lambda event: event.time)


class Visit(NamedTuple):
    at: tuple[float, float]
    arrival: float
    departure: float | None


def visit(at, arrival, departure):
    return Visit(pytest.approx(at, abs=2e-4), pytest.approx(arrival, abs=1), pytest.approx(departure, abs=1))


COMMUTE = [visit(HOME, 0, 60), visit(WORK, 90, 300), visit(HOME, 330, 400)]


class Run:
    def __init__(self, records, batch=10_000, flush=True):
        self.engine = Engine(Rules())
        self.predictions, self.alerts, self.rejected, self.tally = [], [], [], Counter()
        records = [*records, Control("flush", "u")] if flush else records
        for start in range(0, len(records), batch):
            self.send(records[start : start + batch])

    def send(self, records):
        events, rejections = to_events(records, range(len(records)), [NOW_S] * len(records))
        outcome = self.engine.process_in_memory(events)
        self.predictions += map(msgspec.msgpack.decode, outcome.predictions.values)
        self.alerts += outcome.alerts
        self.rejected += [rejection.reason for rejection in rejections + outcome.rejections]
        self.tally.update(outcome.tally)

    def record(self, user_id="u"):
        return self.engine.users.record(user_id)

    def visits(self, user_id="u"):
        user = read_user(self.record(user_id))
        return [
            Visit(
                tuple(user.places[place][name] / 1e7 for name in ("lat_units", "lon_units")),
                (arrival_s - START_S) / 60,
                (departure_s - START_S) / 60 if departure_s else None,
            )
            for place, arrival_s, departure_s in user.visits[["place", "arrival_s", "departure_s"]].tolist()
        ]

    def place_ids(self):
        return [prediction["visit"]["place_id"] for prediction in self.predictions]


@pytest.mark.parametrize("every", [1 / 60, 1, 10])
def test_a_commute_is_three_visits_to_two_places_at_any_rate(every):
    run = Run(commute(every=every))
    assert run.visits() == COMMUTE
    home, work, home_again = run.place_ids()
    assert home == home_again != work


def test_an_arrival_is_announced_once_confirmed_and_its_departure_filled_in_later():
    run = Run(stay(0, 4, HOME), flush=False)
    assert not run.predictions
    run.send(stay(5, 11, HOME))
    assert [prediction["time"] for prediction in run.predictions] == ["2024-03-04T07:00:00Z"]
    assert run.visits() == [visit(HOME, 0, None)]
    run.send(stay(12, 60, HOME) + trip(60, 90, HOME, WORK))
    assert run.visits() == [visit(HOME, 0, 60)]


def test_a_stay_goes_on_from_one_file_into_the_next():
    run = Run(stay(0, 30, HOME))
    assert run.visits() == [visit(HOME, 0, 30)]
    run.send([*commute()[31:], Control("flush", "u")])
    assert run.visits() == COMMUTE
    assert len(run.predictions) == 3


def test_a_place_keeps_its_id_when_later_stays_fall_in_another_cell():
    on_one_side, on_the_other = (45.0002, 5.0), (44.9998, 5.0)
    run = Run(stay(0, 30, on_one_side) + stay(90, 120, (45.05, 5.0)) + stay(180, 210, on_the_other))
    assert run.place_ids()[0] == run.place_ids()[2]


def test_a_red_light_and_a_slow_walk_are_no_stays():
    assert not Run(trip(0, 10, HOME, WORK) + stay(10, 13, WORK) + trip(13, 140, WORK, HOME)).predictions


def test_a_phone_that_is_silent_while_still_is_one_stay():
    run = Run(stay(0, 10, HOME) + stay(14 * HOUR, 14 * HOUR + 10, HOME))
    assert run.visits() == [visit(HOME, 0, 14 * HOUR + 10)]


def test_a_phone_that_reports_only_when_it_moves_still_gives_its_stays():
    feed = [fix(0, HOME), *trip(60, 90, HOME, WORK), fix(90, WORK), *trip(300, 330, WORK, HOME)]
    (home, work) = Run(feed).visits()
    assert (*home.at, home.arrival, *work.at, work.arrival) == pytest.approx((*HOME, 0, *WORK, 90), abs=1e-4)
    assert 55 <= home.departure <= 61 and 295 <= work.departure <= 301


def test_a_gap_past_the_cap_is_unknown_time():
    run = Run(stay(0, 30, HOME) + stay(5 * DAY, 5 * DAY + 60, HOME))
    assert run.visits() == [visit(HOME, 0, 30), visit(HOME, 5 * DAY, 5 * DAY + 60)]


@pytest.mark.parametrize("every", [1, 20, 60])
@pytest.mark.parametrize("position", [1, 2, 10])
def test_one_stray_fix_does_not_split_a_stay(every, position):
    feed = stay(0, 20 * every, HOME, every)
    feed[position] = fix(position * every, CAFE)
    assert Run(feed).visits() == [visit(HOME, 0, 20 * every)]


def test_a_burst_of_strays_does_not_split_a_stay():
    feed = stay(0, 30, HOME, 0.25) + stay(30.25, 32, CAFE, 0.25) + stay(32.25, 60, HOME, 0.25)
    assert Run(feed).visits() == [visit(HOME, 0, 60)]


def test_fixes_with_bad_accuracy_are_dropped_and_counted():
    run = Run(by_time(commute(accuracy_m=15), stay(120.5, 150.5, CAFE, accuracy_m=2000)))
    assert (run.visits(), run.tally["dropped:bad_accuracy"]) == (COMMUTE, 31)


def test_impossible_jumps_are_dropped_and_counted():
    feed = commute()
    feed[150:160] = stay(150, 159, SYDNEY)
    run = Run(feed)
    assert (run.visits(), run.tally["dropped:impossible_jump"]) == (COMMUTE, 10)


@pytest.mark.parametrize("minute", [-1, -15 * HOUR])
def test_a_wrong_first_fix_does_not_make_the_true_ones_jumps(minute):
    assert Run([fix(minute, SYDNEY), *commute()]).visits()[-3:] == COMMUTE


def test_fixes_that_insist_overrule_a_wrong_position():
    visits = Run(stay(0, 30, SYDNEY) + stay(31, 120, HOME)).visits()
    assert visits[-1] == visit(HOME, 46, 120)


@pytest.mark.parametrize("phone_is_on", [True, False])
def test_a_real_flight_is_no_jump(phone_is_on):
    flight = trip(60, 450, PARIS_AIRPORT, NEW_YORK_AIRPORT) if phone_is_on else []
    run = Run(stay(0, 60, PARIS_AIRPORT) + flight + stay(450, 500, NEW_YORK_AIRPORT))
    assert run.visits() == [visit(PARIS_AIRPORT, 0, 60), visit(NEW_YORK_AIRPORT, 450, 500)]
    assert not run.tally["dropped:impossible_jump"]


@pytest.mark.parametrize("tablet_from", [-0.5, 0, 0.5])
@pytest.mark.parametrize("tablet_every", [0.25, 1, 10])
def test_two_devices_do_not_teleport_their_user(tablet_from, tablet_every):
    tablet = stay(tablet_from, 399, HOME, tablet_every, device_id="tablet")
    run = Run(by_time(commute(device_id="phone"), tablet))
    assert run.visits() == COMMUTE
    assert run.tally["dropped:other_device"] + run.tally["late_fixes"]


def test_a_tablet_at_home_does_not_speak_for_a_phone_that_is_silent_at_work():
    phone = [event for event in commute(device_id="phone") if not 100 < (event.time - START_S) / 60 < 295]
    tablet = stay(0.5, 399, HOME, device_id="tablet")
    tablet[200] = fix(200.5, CAFE, device_id="tablet")
    assert Run(by_time(phone, tablet)).visits() == COMMUTE


def test_a_device_that_moves_takes_over_from_one_that_never_has():
    phone = commute(device_id="phone")[200:]
    visits = Run(by_time(stay(199.5, 399, CAFE, device_id="tablet"), phone)).visits()
    assert visits[1:] == COMMUTE[2:]


def test_a_new_phone_carries_on_from_the_old_one():
    assert Run(commute(device_id="old")[:150] + commute(device_id="new")[150:]).visits() == COMMUTE


@pytest.mark.parametrize("tablet_every", [1, 7])
def test_two_devices_with_no_ids_do_not_make_a_visit_of_every_fix(tablet_every):
    run = Run(by_time(stay(0, 300, WORK), stay(20.5, 290, HOME, tablet_every)))
    assert run.visits() == [visit(WORK, 0, 300)]


@pytest.mark.parametrize(
    "spots",
    [
        pytest.param([(-16.8, 179.9998), (-16.8, -179.9998)], id="antimeridian"),
        pytest.param([(89.9998, lon) for lon in (0, 90, 180, -90)], id="north pole"),
        pytest.param([(-90, 0), (-89.9997, 139), (-90, -120)], id="south pole"),
    ],
)
def test_distances_hold_at_the_antimeridian_and_the_poles(spots):
    run = Run(
        [fix(minute, spots[minute % len(spots)]) for minute in [*range(61), *range(5 * DAY, 5 * DAY + 61)]]
    )
    assert [found[1:] for found in run.visits()] == [(0, 60), (5 * DAY, 5 * DAY + 60)]
    assert distance_m(*run.visits()[0].at, *map(float, spots[0])) < 50
    assert len(set(run.place_ids())) == 1


def nine_o_clock_stays(first_day, days, zone, at):
    nine = datetime.fromisoformat(f"{first_day}T09:00").replace(tzinfo=ZoneInfo(zone))
    starts = [((nine + timedelta(days=day)).timestamp() - START_S) / 60 for day in range(days)]
    away = (at[0] + 0.05, at[1])
    return [
        event
        for start in starts
        for event in stay(start, start + 60, at, 10) + trip(start + 60, start + 70, at, away)
    ]


def local_arrival_hours(run):
    visits = read_user(run.record()).visits
    return (
        (visits["arrival_s"].astype(int) + 60 * visits["offset_min"].astype(int)) % 86_400 / 3600
    ).tolist()


@pytest.mark.parametrize("first_day", ["2024-03-27", "2024-10-23"])
def test_daylight_saving_leaves_a_nine_o_clock_habit_at_nine(first_day):
    assert local_arrival_hours(Run(nine_o_clock_stays(first_day, 8, "Europe/Paris", WORK))) == [9] * 8


def test_travel_leaves_a_nine_o_clock_habit_at_nine():
    feed = nine_o_clock_stays("2024-05-01", 3, "Europe/Paris", WORK)
    feed += nine_o_clock_stays("2024-05-05", 3, "Australia/Sydney", SYDNEY)
    feed += nine_o_clock_stays("2024-05-09", 3, "America/New_York", NEW_YORK_AIRPORT)
    assert local_arrival_hours(Run(feed)) == [9] * 9


@pytest.mark.parametrize("flush", [True, False])
@pytest.mark.parametrize("every", [0.1, 1])
def test_a_reuploaded_batch_changes_nothing(flush, every):
    run = Run(commute(every=every), flush=flush)
    before = run.record()
    run.send(commute(every=every) + [Control("flush", "u")] * flush)
    assert (run.record(), len(run.predictions)) == (before, 3)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (fix(100.5, (0, 0)), Reason.BAD_COORDINATES),
        (fix(100.5, (91, 2)), Reason.BAD_COORDINATES),
        (fix(100.5, (48, 181)), Reason.BAD_COORDINATES),
        (fix(100.5, (nan, 2)), Reason.BAD_COORDINATES),
        (fix(100.5, (48, inf)), Reason.BAD_COORDINATES),
        (fix(100.5, WORK, accuracy_m=nan), Reason.BAD_ACCURACY),
        (fix(10_000 * DAY, WORK), Reason.FUTURE_TIME),
    ],
)
def test_impossible_values_are_rejected_and_poison_nothing(bad, reason):
    feed = commute()
    run = Run([*feed[:101], bad, bad, *feed[101:]])
    assert (run.rejected, run.record()) == ([reason] * 2, Run(feed).record())


def test_epochs_in_seconds_and_in_milliseconds_both_work():
    mixed = [
        msgspec.structs.replace(event, time=event.time * 1000) if index % 2 else event
        for index, event in enumerate(commute())
    ]
    assert Run(mixed).record() == Run(commute()).record()


def test_007_and_7_are_different_users():
    run = Run(by_time(stay(0, 30, HOME, user_id="007"), stay(0, 30, WORK, user_id=7)), flush=False)
    assert (run.visits("007"), run.visits("7")) == ([visit(HOME, 0, None)], [visit(WORK, 0, None)])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from([0.1, 1, 4]), st.integers(7, 900))
def test_order_duplication_and_batching_change_no_visit(seed, every, batch):
    rng = np.random.default_rng(seed)
    clean = [
        msgspec.structs.replace(event, lat=event.lat + rng.normal(0, 0.0004), accuracy_m=rng.uniform(5, 250))
        for event in commute(every=every)
    ]
    dirty = clean + [clean[index] for index in rng.integers(len(clean), size=100)]
    dirty.sort(key=lambda event: event.time + rng.uniform(0, 3600))
    expected, run = Run(clean), Run(dirty, batch)
    assert len(expected.predictions) >= 3
    assert [found[1:] for found in run.visits()] == [found[1:] for found in expected.visits()]
    assert (run.rejected, run.record()) == ([], Run(dirty).record())


def test_a_day_away_from_a_steady_routine_raises_one_alert():
    days = [stay(day * DAY, day * DAY + 23 * HOUR, WORK if day == 20 else HOME, HOUR) for day in range(24)]
    alerts = [alert for alert in Run(by_time(*days)).alerts if alert.kind == "unusual_day"]
    assert [alert.details["date"] for alert in alerts] == ["2024-03-24"]
