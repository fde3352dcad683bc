"""A commuter in Berlin, who stays at home from Friday to Monday while the clocks change."""

from datetime import datetime, timedelta
from random import Random
from zoneinfo import ZoneInfo

import msgspec
import pytest

from benchmarks.clockwork import Arrival, fixes
from tests.core.feeding import predictions, process
from wayfold.core.engine.engine import Engine
from wayfold.core.model import PRIOR
from wayfold.core.queries import predict
from wayfold.schemas.presence import Presence
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import format_time, parse_instant
from wayfold.stream_app.answers import AskedUser, habits_of

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.fixture(params=[datetime(2023, 3, 27, tzinfo=BERLIN), datetime(2024, 10, 28, tzinfo=BERLIN)], ids=str)
def monday(request):
    return request.param


def at(monday, day, hour):
    return int((monday + timedelta(days=day, hours=hour)).timestamp())


def track(monday, until_s):
    random = Random(0)
    arrivals = [
        Arrival(at(monday, day, hour) + round(random.gauss(0, 200)), place)
        for day in range(-56, 1)
        for hour, place in ((8.5, "work"), (17.5, "home"))
        if day % 7 < 5
    ]
    times_s = ((parse_instant(fix.time), fix) for fix in fixes(arrivals))
    return [
        msgspec.structs.replace(fix, time=time_s, lat=fix.lat + 19, lon=fix.lon + 125.5)
        for time_s, fix in times_s
        if time_s < until_s
    ]


def test_on_friday_the_trip_to_work_is_expected_by_mondays_clock(monday):
    engine, work_s = Engine(Rules()), at(monday, 0, 8.5)
    made = predictions(process(engine, track(monday, at(monday, -3, 20))))[-1]
    for time in (made.expected_time, made.next[0].expected_time):
        assert parse_instant(time) == pytest.approx(work_s, abs=900)
    assert parse_instant(made.expected_departure) == pytest.approx(work_s - 1200, abs=900)
    habits = habits_of(AskedUser("u", engine.users.record("u"), PRIOR, at(monday, -3, 20)), "place").habits
    expected = next(each.next_expected for each in habits if each.places[0].role == "work")
    assert expected == (monday + timedelta(hours=8.5)).isoformat()


def test_on_monday_the_news_comes_before_the_trip(monday):
    outcome = process(Engine(Rules(), event_clock=True), track(monday, at(monday, 0, 12)))
    records = (msgspec.msgpack.decode(value, type=Presence) for value in outcome.presence.values)
    told = {
        each.kind: parse_instant(each.time) for each in records if each.time > format_time(at(monday, 0, 0))
    }
    assert "habit_missed" not in told
    for kind in ("leaving_soon", "habit_due"):
        assert at(monday, 0, 7.5) < told[kind] < at(monday, 0, 8.1)


def test_a_read_early_on_monday_goes_by_the_new_clock(monday):
    engine, now_s = Engine(Rules()), at(monday, 0, 7.75)
    process(engine, track(monday, now_s))
    record = engine.users.record("u")
    expected = predict("u", record, PRIOR, 1, now_s=now_s).expected_time
    assert parse_instant(expected) == pytest.approx(at(monday, 0, 8.5), abs=900)
    for hour, role in ((7.9, "home"), (8.9, "work")):
        assert predict("u", record, PRIOR, 1, format_time(at(monday, 0, hour)), now_s).next[0].role == role
