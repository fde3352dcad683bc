import json
import random
import re
import threading
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from unittest.mock import Mock

import msgspec
import pytest

from benchmarks.presence import judge
from tests.core.feeding import DAY_S, MONDAY_S, check_in, user_in
from tests.core.presence.subscribing import FIFTH_MONDAY_S, Live, after_four_weeks
from wayfold.core.events import to_events
from wayfold.core.simulation.commuter import Commuter
from wayfold.schemas.events import Event
from wayfold.schemas.presence import Presence
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import format_time, parse_instant
from wayfold.schemas.topics import Topic
from wayfold.stream_app.offline.replay import Replay, records_of

PAGE = (Path(__file__).parents[3] / "docs/presence.md").read_text(encoding="utf-8")


def test_a_commuter_with_a_quiet_phone_is_told_of_in_time(commuting):
    verdicts = list(judge(*commuting))
    shares = {name: fmean(each[name] for each in verdicts) for name in verdicts[0]}
    assert len(verdicts) > 50 and min(shares.values()) >= 0.9, shares
    _, records = commuting
    assert len({each.id for each in records}) == len(records)
    assert [each.time for each in records] == sorted(each.time for each in records)


def test_a_new_user_gets_no_warning_or_destination_that_rests_on_nothing(commuting):
    _, records = commuting
    first_days = [each for each in records if parse_instant(each.time) < MONDAY_S + 2 * DAY_S]
    headings = [each for each in first_days if each.kind == "heading_to"]
    assert headings and all(each.next[0].place_id != each.visit.place_id for each in headings)
    assert "leaving_soon" not in [each.kind for each in first_days]


def test_the_records_do_not_depend_on_the_batches(commuting):
    events = Commuter("u", 1, MONDAY_S).events(MONDAY_S + 16 * DAY_S)
    replay, records = Replay(Rules(), None), []
    for start in range(0, len(events), 7):
        part = events[start : start + 7]
        batch, _ = to_events(part, range(start, start + len(part)), [FIFTH_MONDAY_S] * len(part))
        records += [each for _, outcome in replay.feed(batch) for each in records_of(outcome, Topic.PRESENCE)]
    assert len(records) > 80 and records == commuting[1][: len(records)]


@pytest.mark.parametrize("lead_minutes", [20, 45])
def test_a_live_day_follows_an_import_that_said_nothing(lead_minutes):
    commuter, node, (_, work) = after_four_weeks(lead_minutes=lead_minutes)
    node.records.clear()
    node.follow(commuter.events(work.departure_s + 3600), work.departure_s + 3600)
    kinds = [kind for kind in node.kinds() if kind != "heading_to"]
    assert kinds[-5:] == ["departed", "arrived", "leaving_soon", "departed", "arrived"]
    warning = [each for each in node.records if each.kind == "leaving_soon"][-1]
    ahead_s = parse_instant(warning.expected_departure) - parse_instant(warning.time)
    assert ahead_s == pytest.approx(60 * lead_minutes, rel=0.25)
    assert (warning.visit.role, warning.next[0].role) == ("work", "home")


def test_a_backfill_sends_nothing_and_sets_no_presence_timer():
    node = Live()
    node.now_s = FIFTH_MONDAY_S
    node.post(Commuter("u", 1, MONDAY_S).events(FIFTH_MONDAY_S), backfill=True)
    assert node.records == []
    node.wait(FIFTH_MONDAY_S + 10 * DAY_S, step_s=600)
    assert [each.kind for each in node.records if each.kind != "arrived"] == []


def test_a_queue_that_comes_hours_late_gives_facts_and_no_warnings():
    commuter, node, (_, work) = after_four_weeks()
    node.now_s = work.departure_s + 4 * 3600
    node.post(commuter.events(node.now_s))
    node.wait(node.now_s + 900)
    assert {"arrived", "departed"} <= set(node.kinds()) <= {"arrived", "departed", "corrected"}
    assert not any(each.habit for each in node.records)


def test_a_steady_phone_that_stops_is_silent_once_until_it_is_back():
    node = Live()
    for start_s in (MONDAY_S, MONDAY_S + 6 * DAY_S):
        times_s = range(start_s, start_s + 5 * DAY_S, 1200)
        node.follow([Event("u", time_s, 48.1, 11.5) for time_s in times_s], start_s + 6 * DAY_S - 1)
        last = node.records[-1]
        assert (last.kind, last.last_fix) == ("silent", format_time(times_s[-1]))
        assert parse_instant(last.time) == times_s[-1] + 3600
    assert node.kinds().count("silent") == 2


@pytest.mark.parametrize("seed", range(4))
def test_a_subscriber_who_applies_corrections_has_the_stored_history(seed):
    chance, node = random.Random(seed), Live()
    events = Commuter("u", seed, MONDAY_S).events(MONDAY_S + 5 * DAY_S)
    start = chance.randrange(20, 150)
    end = start + chance.randrange(40, 120)
    node.follow(events[:start] + events[end:], MONDAY_S + 5 * DAY_S)
    node.post(chance.sample(events[start:end], end - start))
    node.wait(node.now_s + 300)
    mirror = {}
    for record in {each.id: each for each in node.records}.values():
        if record.correction == "withdrawn":
            del mirror[record.visit.arrival]
        elif record.kind in ("arrived", "departed", "corrected"):
            mirror[record.visit.arrival] = record.visit.place_id, record.visit.departure
    user = user_in(node.engine, "u")
    assert "corrected" in node.kinds() and mirror == {
        format_time(arrival_s): (user.place_id(place), format_time(departure_s) if departure_s else None)
        for arrival_s, place, departure_s in user.visits[["arrival_s", "place", "departure_s"]].tolist()
    }


def mornings(days):
    """At a pool at about seven each day, and somewhere else at any hour."""
    chance = random.Random(0)
    for day in days:
        yield check_in("u", 24 * day + 7 + chance.uniform(-0.2, 0.2), "pool")
        yield check_in("u", 24 * day + chance.uniform(10, 22), f"shop {chance.randrange(30)}")


@pytest.fixture
def swimmer():
    node = Live()
    node.now_s = MONDAY_S + 40 * DAY_S
    node.post(list(mornings(range(40))))
    assert node.records == []
    return node


def test_a_habit_is_due_before_each_window_and_missed_only_without_a_visit(swimmer):
    swimmer.follow(list(mornings([40, 42])), MONDAY_S + 43 * DAY_S)
    assert [each.kind for each in swimmer.records] == ["habit_due", "habit_due", "habit_missed", "habit_due"]
    _, due, missed, _ = swimmer.records
    assert due.habit == missed.habit and due.habit.place_id == due.next[0].place_id == "pool"
    assert parse_instant(due.habit.opens) - parse_instant(due.time) == pytest.approx(1200, abs=60)
    assert 0 < parse_instant(missed.time) - parse_instant(missed.habit.closes) <= 61


@pytest.mark.parametrize(("works_holidays", "told"), [(False, []), (True, ["habit_due", "habit_missed"])])
def test_a_weekday_habit_is_due_on_a_holiday_only_for_one_who_has_kept_it_on_one(works_holidays, told):
    chance, events, (january_holiday, holiday) = random.Random(0), [], (14, 49)
    for day in range(holiday):
        if day % 7 < 5 and (works_holidays or day not in (0, january_holiday)):
            events.append(check_in("u", 24 * day + 8 + chance.uniform(-0.2, 0.2), "office"))
        events.append(check_in("u", 24 * day + chance.uniform(10, 22), f"shop {chance.randrange(30)}"))
    node = Live(timezone="America/Phoenix")
    node.now_s = MONDAY_S + holiday * DAY_S
    node.post(events)
    node.wait(MONDAY_S + (holiday + 1) * DAY_S)
    assert [each.kind for each in node.records] == told
    node.wait(MONDAY_S + (holiday + 2) * DAY_S)
    assert [each.kind for each in node.records] == [*told, "habit_due", "habit_missed"]


def test_a_stopped_worker_drops_the_reminders_that_it_slept_through(swimmer):
    swimmer.wait(MONDAY_S + 41 * DAY_S + 12 * 3600, step_s=2 * DAY_S)
    assert swimmer.records == []
    swimmer.wait(MONDAY_S + 43 * DAY_S)
    assert [each.kind for each in swimmer.records] == ["habit_due", "habit_missed"]


def test_reminders_end_for_a_user_who_has_gone(swimmer):
    swimmer.wait(MONDAY_S + 60 * DAY_S, step_s=600)
    assert 12 <= len(swimmer.records) <= 16 and swimmer.engine.ticks(MONDAY_S + 90 * DAY_S) == []


def test_the_manual_shows_a_whole_record():
    example = re.search(r'\{"schema".*?\}(?=\n```)', PAGE, re.DOTALL)[0]
    assert json.loads(msgspec.json.encode(msgspec.json.decode(example, type=Presence))) == json.loads(example)


def test_the_manuals_subscriber_acts_twenty_minutes_before_each_homecoming(commuting, monkeypatch):
    stays, records = commuting
    clock, timers = Mock(fromisoformat=datetime.fromisoformat), []

    def timer(delay_s, *_):
        due_s, made = clock.now().timestamp() + max(delay_s, 0), Mock()
        made.cancel = lambda: clock.now().timestamp() < due_s and timers.remove(due_s)
        timers.append(due_s)
        return made

    def lines():
        for record in records:
            clock.now.return_value = datetime.fromtimestamp(parse_instant(record.time), UTC)
            yield from (f"id: {record.id}\n", f"data: {msgspec.json.encode(record).decode()}\n", "\n")

    code = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]
    monkeypatch.setattr("sys.stdin", lines())
    monkeypatch.setattr(threading, "Timer", timer)
    exec(code.replace("import UTC, datetime", "import UTC"), {"datetime": clock})
    homecomings = [
        stay.arrival_s for stay in stays if stay.place == "home" and stay.arrival_s > FIFTH_MONDAY_S
    ]
    ahead_min = [
        max((home_s - due_s) / 60 for due_s in timers if 0 < home_s - due_s < 6 * 3600)
        for home_s in homecomings
    ]
    assert len(ahead_min) > 20 and fmean(10 <= each <= 35 for each in ahead_min) >= 0.9, ahead_min
