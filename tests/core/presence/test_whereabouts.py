import pytest

from tests.core.feeding import DAY_S, check_in, engine_after
from tests.core.presence.subscribing import FIFTH_MONDAY_S, after_four_weeks
from wayfold.core.model import PRIOR
from wayfold.core.queries import predict
from wayfold.schemas.times import format_time, parse_instant


def reader(minutes_after_leaving_work):
    commuter, node, (_, work) = after_four_weeks()
    now_s = work.departure_s + 60 * minutes_after_leaving_work
    node.follow(commuter.events(now_s), now_s)
    return work, now_s, lambda at=None, now_s=now_s: predict("u", node.stored, PRIOR, 5, at, now_s)


def test_during_a_stay_the_departure_and_the_next_arrival_lie_ahead():
    work, now_s, ask = reader(-120)
    for overdue_s in (0, 4 * 3600):
        answer = ask(now_s=now_s + overdue_s)
        assert answer.presence.state == "staying"
        assert format_time(now_s + overdue_s) <= answer.departure_between[0] <= answer.expected_departure
        assert answer.expected_departure <= answer.expected_time
        assert all(place.expected_time >= format_time(now_s + overdue_s) for place in answer.next)
    assert parse_instant(ask().presence.last_fix) == work.arrival_s + 180
    assert parse_instant(ask().expected_departure) == pytest.approx(work.departure_s, abs=900)
    assert (ask("now").next[0].role, ask("now").next[0].probability) == (
        "work",
        pytest.approx(0.99, abs=0.01),
    )
    assert ask(str(work.departure_s + 2700)).next[0].role == "home"


def test_on_the_way_no_answer_names_the_place_that_was_left():
    work, now_s, ask = reader(12)
    answer = ask()
    assert answer.presence.state == "moving" and answer.presence.since == answer.expected_departure
    assert answer.next[0].role == "home" and answer.next[0].expected_time == answer.expected_time
    assert parse_instant(answer.expected_time) == pytest.approx(work.departure_s + 1570, abs=180)
    assert format_time(now_s) < answer.expected_between[0] < answer.expected_time < answer.expected_between[1]
    for at in ("now", str(now_s - 300), str(now_s + 1800)):
        chances = {place.role: place.probability for place in ask(at).next}
        assert chances["home"] > 0.8 and chances.get("work", 0) < 0.05
    assert [(place.role, place.probability) for place in ask(str(now_s - 3600)).next] == [("work", 1)]
    assert ask(str(work.arrival_s + DAY_S + 7200)).next[0].role == "work"


def test_a_silent_phone_gives_the_answer_of_its_last_fix():
    _, now_s, ask = reader(-120)
    silent = ask(now_s=now_s + 30 * DAY_S)
    assert silent.presence.state == "silent" and silent.presence.since == silent.presence.last_fix
    assert silent == ask(now_s=now_s + 300 * DAY_S) and silent.expected_time > silent.presence.last_fix


def test_a_user_with_no_fixes_has_no_state():
    stored = engine_after([check_in("u", 9, "a"), check_in("u", 12, "b")]).users.record("u")
    answer = predict("u", stored, PRIOR, 5, "now", FIFTH_MONDAY_S)
    assert answer.presence is None and answer.expected_time == format_time(FIFTH_MONDAY_S)
