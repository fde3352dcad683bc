"""Each kind of track that misleads a fixed rule, over a range of its speeds, rates and lengths."""

import numpy as np
import pytest

from tests.core.visits.tracks import (
    DAY,
    DRIVE,
    GYM,
    HOME,
    HOUR,
    MINUTE,
    SHOP,
    WALK,
    WORK,
    Phone,
    assert_near,
    stays_of,
)

each = pytest.mark.parametrize


def check(phone, within_s=5 * MINUTE):
    found = stays_of(phone.fixes)
    assert_near(found[["time_s", "end_s"]].tolist(), phone.stays, within_s)
    return found


def left_home(seed=0):
    return Phone(seed).stay(HOUR)


@each("every_s", [1, 60, 300])
@each("speed_m_s", [WALK, DRIVE, 30])
def test_an_ordinary_day(every_s, speed_m_s):
    phone = left_home()
    for place, minutes in [(WORK, 240), (SHOP, 20), (HOME, 60)]:
        phone.go(place, speed_m_s, min(every_s, 60)).stay(minutes * MINUTE, every_s)
    check(phone, 6 * MINUTE)


@each("hours", [17, 40, 90])
def test_the_same_spot_at_both_ends_of_a_silence_is_a_stay_that_says_how_little_was_seen(hours):
    phone = left_home().go(WORK).stay(hours * HOUR, 60, quiet_after_s=600).fix().go(SHOP).stay(HOUR)
    assert check(phone)["observed_s"].tolist() == pytest.approx([HOUR, 600, HOUR], abs=120)


def test_a_silence_past_the_limit_is_unknown_time():
    check(left_home().wait(5 * DAY).stay(HOUR))


@each("minutes", [10, 20, 180])
@each(("speed_m_s", "every_s"), [(WALK, 75), (DRIVE, 60), (16, 30), (DRIVE, 15)])
def test_a_phone_that_reports_only_on_the_move_gives_even_its_short_stops(minutes, speed_m_s, every_s):
    phone = left_home().go((3000, 0), speed_m_s, every_s).stay(minutes * MINUTE, quiet_after_s=0)
    check(phone.go((6000, 500), speed_m_s, every_s).stay(HOUR))


@each("first_fix_m", [800, 2500, 3800])
def test_a_receiver_that_is_slow_to_start_moves_no_departure(first_fix_m):
    phone = Phone().stay(10 * HOUR, quiet_after_s=0).go((first_fix_m, 0), every_s=None).fix()
    check(phone.go((8000, 0)).stay(HOUR))


@each("hours", [1, 3, 15, 72])
@each(("speed_m_s", "short_m"), [(DRIVE, 900), (DRIVE, 4000), (20, 2000), (20, 30_000)])
def test_a_battery_that_dies_on_the_road_is_no_stay(hours, speed_m_s, short_m):
    phone = left_home().go((4000, 0), speed_m_s).fix().wait(hours * HOUR)
    check(phone.go((4000 + short_m, 0), every_s=None).stay(HOUR))


@each(("minutes", "distance_m"), [(20, 3000), (35, 9000), (45, 1700), (60, 20_000)])
def test_a_ride_with_no_signal_is_no_stay_at_the_station(minutes, distance_m):
    phone = left_home().go((400, 0), WALK).wait(3 * MINUTE, 60)
    phone.go((400 + distance_m, 0), distance_m / minutes / MINUTE, None).fix()
    check(phone.go((800 + distance_m, 0), WALK).stay(HOUR))


@each("distance_m", [300_000, 5_000_000])
def test_a_flight_ends_a_stay_at_its_last_fix(distance_m):
    check(left_home().go((0, -distance_m), min(distance_m / 5000, 220), None).stay(30 * MINUTE))


@each("seed", range(4))
@each(("halt_s", "move_m"), [(40, 30), (100, 25), (200, 60), (400, 150)])
def test_slow_traffic_is_movement(seed, halt_s, move_m):
    phone = left_home(seed).go((2000, 0), every_s=20)
    end_s = phone.time_s + HOUR
    while phone.time_s < end_s:
        phone.wait(halt_s * phone.rng.uniform(0.5, 1.5), 10)
        phone.go(np.add(phone.at, (move_m * phone.rng.uniform(0.5, 1.5), 0)), 2.5, 10)
    check(phone.go((8000, 0), every_s=20).stay(HOUR))


@each(("speed_m_s", "onward"), [(WALK, (6000, 0)), (DRIVE, (0, 0)), (DRIVE, (3000, 3000))])
def test_a_short_stop_is_a_stay_unless_a_ride_goes_straight_on(speed_m_s, onward):
    phone = left_home().go((3000, 0), speed_m_s, 20).stay(7 * MINUTE, 20)
    check(phone.go(onward, speed_m_s, 20).stay(HOUR))


@each("seed", range(4))
@each(("drift_m", "accuracy_m"), [(45, 65), (70, 65), (60, 20), (60, None)])
def test_indoor_drift_is_one_stay(seed, drift_m, accuracy_m):
    phone, error = left_home(seed).go(WORK), np.zeros(2)
    phone.stay(0)
    for _ in range(480):
        error = 0.93 * error + phone.rng.normal(0, drift_m * 0.37, 2)
        phone.fix(phone.at + error, accuracy_m=accuracy_m).wait(60)
    check(phone.prolong().go(HOME).stay(HOUR), 10 * MINUTE)


@each("seed", range(4))
@each(("across_m", "pause_s"), [(250, 600), (300, 30), (300, 240), (400, 300)])
def test_wandering_through_a_venue_is_one_stay(seed, across_m, pause_s):
    phone = left_home(seed).go(WORK).stay(0)
    while phone.time_s < phone.stays[-1][0] + 3 * HOUR:
        phone.wait(phone.rng.uniform(0, 2 * pause_s), 30)
        phone.go(WORK + phone.rng.uniform(-0.5, 0.5, 2) * (across_m, 0.7 * across_m), 0.9, 30)
    check(phone.prolong().go(HOME).stay(HOUR), 12 * MINUTE)


@each("every_s", [30, 600])
def test_the_building_next_door_is_a_stay_of_its_own(every_s):
    phone = Phone().stay(2 * HOUR, every_s).go((200, 0), WALK, every_s).stay(2 * HOUR, every_s)
    check(phone.go(HOME, WALK, every_s).stay(HOUR, every_s), 12 * MINUTE)


@each("minutes", [8, 25, 120])
@each(("distance_m", "accuracy_m"), [(12_000, 20), (3000, 30), (900, 150), (400_000, 20)])
@each("has_travelled", [False, True])
def test_a_position_that_teleports_and_sticks_is_not_believed(minutes, distance_m, accuracy_m, has_travelled):
    phone = Phone(at=GYM).stay(HOUR).go(HOME) if has_travelled else Phone()
    phone.stay(HOUR, 180)
    for _ in range(3):
        phone.wait(minutes * MINUTE, 180, at=(distance_m, 0), accuracy_m=accuracy_m).wait(HOUR, 180)
    check(phone.prolong().go(WORK).stay(HOUR))


@each("accuracy_m", [12, 100])
@each("ends_truly", [False, True])
@each("settled_s", [0, 10 * MINUTE])
def test_an_old_fix_that_is_sent_with_new_times_is_not_believed(accuracy_m, ends_truly, settled_s):
    phone = left_home().go(WORK).stay(settled_s, 60)
    for _ in range(6):
        phone.fix().wait(8 * MINUTE).wait(52 * MINUTE, 900, at=HOME, noise_m=0, accuracy_m=accuracy_m)
    check((phone.fix() if ends_truly else phone).prolong().go(HOME).stay(HOUR), 8 * MINUTE)


@each("hours", [1, 8])
def test_a_short_drive_to_a_place_with_poor_reception_is_believed(hours):
    phone = Phone(at=GYM).stay(HOUR).go(HOME).stay(HOUR)
    phone.go((600, 0)).stay(hours * HOUR, accuracy_m=65, noise_m=30)
    check(phone.go(HOME).stay(HOUR))


@each(("noise_m", "last"), [(0, HOME), (0, GYM), (8, GYM)])
def test_a_track_with_no_journeys_is_believed_unless_it_has_noise_and_jumps_back(noise_m, last):
    phone = Phone()
    for place in (HOME, WORK, last):
        phone.go(place, 10_000, None).stay(40 * MINUTE, 60, noise_m=noise_m)
    check(phone)


def test_a_visit_with_no_fix_on_the_way_is_believed_when_there_was_time_for_it():
    phone = Phone().stay(2 * HOUR, 1200).wait(1200).go(SHOP, every_s=None).stay(2 * HOUR, 1200)
    check(phone.wait(1200).go(HOME, every_s=None).stay(2 * HOUR, 1200), 25 * MINUTE)


@each("seed", range(20))
@each("min_stay_s", [1, 300])
def test_any_fixes_give_stays_in_order_whatever_order_they_come_in(seed, min_stay_s):
    phone = Phone(seed)
    interval_s = phone.rng.choice([1, 20, 60, 1200])
    for _ in range(400):
        phone.at += phone.rng.normal(0, 500, 2) * (phone.rng.random() < 0.1)
        phone.fix(noise_m=phone.rng.choice([10, 300, 50_000], p=[0.9, 0.08, 0.02]))
        phone.wait(
            phone.rng.integers(2 * interval_s + 1) + (phone.rng.random() < 0.02) * phone.rng.integers(DAY)
        )
    found = stays_of(phone.fixes, min_stay_s=min_stay_s)
    assert (found["end_s"] - found["time_s"] >= np.maximum(min_stay_s, found["observed_s"])).all()
    assert (found["time_s"][1:] >= found["end_s"][:-1]).all()
    mixed = [phone.fixes[index % 400] for index in phone.rng.permutation(500)]
    assert stays_of(mixed, min_stay_s=min_stay_s).tolist() == found.tolist()
