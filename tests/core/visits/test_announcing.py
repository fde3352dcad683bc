"""What is told at once, what the events themselves say, and what is kept."""

import msgspec
import numpy as np
import pytest

from tests.core.visits.tracks import (
    DAY,
    DRIVE,
    HOME,
    HOUR,
    MINUTE,
    SHOP,
    START_S,
    WALK,
    WORK,
    Phone,
    Server,
    assert_near,
    coordinates,
)
from wayfold.core.geo import distance_m
from wayfold.core.layout.rows import UNITS_PER_DEGREE, observed_share
from wayfold.core.screening import ROLLOVER_S
from wayfold.core.state.user import assemble, sections_of
from wayfold.core.visits.forgetting import forget_fixes
from wayfold.schemas.events import Event

LATER_S = START_S + 400 * DAY


def minutes_late(server, kind, times_s):
    return np.subtract([time_s for time_s, _ in server.told(kind)], times_s) / MINUTE


@pytest.mark.parametrize("speed_m_s", [WALK, DRIVE])
@pytest.mark.parametrize("every_s", [15, 60])
def test_a_phone_that_goes_quiet_is_announced_within_minutes_and_sooner_at_its_own_places(speed_m_s, every_s):
    phone = Phone().stay(HOUR, every_s, 180)
    for place in (SHOP, HOME, SHOP, HOME):
        phone.go(place, speed_m_s, every_s).stay(3 * HOUR, every_s, 180)
    server = Server().follow(phone.fixes).wait(HOUR)
    arrivals_s, departures_s = np.array(phone.stays).T
    assert (minutes_late(server, "arrived", arrivals_s) <= [9, 9, 3, 3, 3]).all()
    assert (minutes_late(server, "departed", departures_s[:-1]) <= 5).all()
    assert len(server.predictions) == 5 and not server.told("corrected")


def test_a_guess_from_silence_is_withdrawn_when_the_phone_turns_up_elsewhere():
    phone = Phone().stay(HOUR).go((3000, 0)).fix().wait(3 * HOUR).go(WORK, every_s=None).stay(HOUR)
    server = Server().follow(phone.fixes)
    assert [record["correction"] for _, record in server.told("corrected")] == ["withdrawn"]
    assert [span[0] for span in server.spans()] == pytest.approx([stay[0] for stay in phone.stays], abs=1)
    assert (server.user().places["key"] != 0).sum() == 2


def test_a_departure_is_taken_back_when_the_user_is_back_at_once():
    phone = Phone().stay(HOUR, 30).go((900, 0), every_s=20).go(HOME, every_s=20).wait(HOUR, 30)
    server = Server().follow(phone.fixes)
    assert (len(server.told("departed")), len(server.told("corrected"))) == (1, 1)
    assert server.spans() == [(START_S, 0)]


def test_a_moved_router_is_never_announced():
    phone = Phone().stay(HOUR, 180).wait(25 * MINUTE, 180, at=(12_000, 0), accuracy_m=20).wait(HOUR, 180)
    assert [record["kind"] for _, record in Server().follow(phone.fixes).presence] == ["arrived"]


def test_a_backfill_confirms_no_arrival_by_silence():
    phone = Phone().stay(HOUR, 60, 120)
    assert not Server(START_S + 120).post(phone.fixes, backfill=True).wait(HOUR).predictions


def test_an_import_leaves_the_stay_of_a_live_phone_open():
    assert Server().follow(Phone().stay(HOUR).fixes).flush().spans() == [(START_S, 0)]


def with_pings(phone):
    """As OwnTracks sends them: the last fix again, every quarter of an hour until there is a newer one."""
    ends_s = [event.time for event in phone.fixes[1:]] + [phone.time_s]
    return [
        msgspec.structs.replace(event, reported_time=reported_s)
        for event, end_s in zip(phone.fixes, ends_s, strict=True)
        for reported_s in range(event.time, int(end_s), 900)
    ]


def test_a_fix_that_is_reported_again_shows_that_the_user_is_still_there():
    phone = Phone().stay(HOUR, quiet_after_s=0).go(WORK).stay(6 * DAY, quiet_after_s=0).go(SHOP).stay(HOUR)
    server = Server().follow(with_pings(phone))
    assert_near(server.spans()[:2], phone.stays[:2])
    assert observed_share(server.user().visits[1]) > 0.95 and not server.tally["late_fixes"]
    assert minutes_late(server, "arrived", [stay[0] for stay in phone.stays]).max() <= 15.1


def test_an_old_fix_that_is_reported_after_newer_ones_moves_nobody():
    phone = Phone().stay(HOUR).go(WORK).stay(4 * HOUR, quiet_after_s=600)
    pings = [
        msgspec.structs.replace(phone.fixes[3], reported_time=START_S + hours * HOUR) for hours in (2, 3, 4)
    ]
    assert len(Server().follow(phone.fixes + pings).wait(MINUTE).spans()) == 2


@pytest.mark.parametrize("is_queued", [False, True])
def test_dates_that_are_1024_weeks_early_are_put_right(is_queued):
    events = Phone().stay(HOUR).live(2, 900).fixes
    server = Server().follow(events[: 20 * is_queued])
    for event in events[20 * is_queued :]:
        server.wait(max((events[-1] if is_queued else event).time - server.now_s, 0))
        server.post([msgspec.structs.replace(event, time=event.time - ROLLOVER_S)])
    assert server.wait(MINUTE).history() == Server(LATER_S).upload(events).history()


@pytest.mark.parametrize("order", ["stays first", "fixes first", "in time"])
def test_a_stay_that_is_given_stands_as_it_is_and_counts_once_with_its_fixes(order):
    phone = Phone().stay(HOUR).go(WORK).stay(4 * HOUR).go(HOME).stay(HOUR)
    spans = [(round(start_s) + 200, round(end_s) - 100) for start_s, end_s in phone.stays]
    given = [
        Event("u", start_s, *coordinates(at), end_time=end_s)
        for (start_s, end_s), at in zip(spans, (HOME, WORK, HOME), strict=True)
    ]
    events = given + phone.fixes if order == "stays first" else phone.fixes + given
    if order == "in time":
        events.sort(key=lambda event: event.time)
    server = Server(LATER_S).upload(events + given).flush()
    assert server.spans() == spans and [place for place, _ in server.history()] == [0, 1, 0]


def test_a_given_stay_may_name_its_place_and_be_sent_again_with_a_later_end():
    server = Server(LATER_S)
    for end_s in (START_S + 60, START_S + HOUR):
        server.post([Event("u", START_S, place_id="clinic", end_time=end_s)])
    assert (server.spans(), server.user().place_id(0)) == ([(START_S, START_S + HOUR)], "clinic")


def test_a_places_centre_improves_and_its_id_stays():
    phone = Phone().stay(HOUR, at=(70, 0))
    for _ in range(9):
        phone.go(WORK).stay(HOUR).go(HOME).stay(HOUR)
    server = Server(LATER_S).upload(phone.fixes)
    home = server.user().places[0]
    centre = home["lat_units"] / UNITS_PER_DEGREE, home["lon_units"] / UNITS_PER_DEGREE
    assert distance_m(*centre, *coordinates(HOME)) < 15
    assert len({made["visit"]["place_id"] for made in server.predictions}) == 2


@pytest.mark.parametrize("is_open", [False, True])
def test_forgotten_fixes_leave_no_trace_and_no_late_fix_brings_their_stay_back(is_open):
    phone = Phone().stay(HOUR).go(SHOP).stay(HOUR)
    if not is_open:
        phone.go(WORK).stay(HOUR)
    server = Server(LATER_S).upload(phone.fixes)
    sections = sections_of(np.frombuffer(bytearray(server.record()), np.uint8))
    lat, lon = coordinates(SHOP)
    forget_fixes(sections, lambda _, lats, lons: np.hypot(lats - lat, lons - lon) < 0.003)
    segmenters = np.concatenate([sections[name]["segmenter"] for name in ("tracker", "checkpoints")])
    assert not sections["trail"].view(np.uint8).any()
    assert segmenters["here"]["fixes"].any() != is_open and not segmenters["own_places"]["tally"].any()

    resumed, before = Server(LATER_S + HOUR), len(phone.fixes)
    resumed.engine.load(["u"], [assemble(sections).tobytes()])
    resumed.upload(phone.wait(MINUTE).go(HOME).stay(HOUR).fixes[before:][::-1])
    assert len(resumed.predictions) == 1 and resumed.spans()[-1][0] == round(phone.stays[-1][0])
