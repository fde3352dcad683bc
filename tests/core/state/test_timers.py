import msgpack

from tests.core.feeding import DAY_S, NOW_S, check_in, engine_after, process
from wayfold.core.engine.engine import EDITORS, Engine
from wayfold.core.layout.sections import HABIT_TIMER
from wayfold.core.state.record import read_user
from wayfold.core.state.user import sections_of
from wayfold.schemas.events import Control
from wayfold.schemas.rules import HistoryRules, Rules

YEAR_S = 365 * DAY_S


def due_changes(outcome):
    changes = msgpack.unpackb(outcome.changes, raw=True)
    return [int(change[2]) for change in changes if change[1:2] == [b"due"]]


def tick(engine, time_s):
    return process(engine, [Control("tick", "u", time_s=time_s)])


def test_the_index_is_written_for_a_new_user_and_then_only_by_a_tick():
    engine = Engine(Rules())
    assert due_changes(process(engine, [check_in("u", 1, "x")])) == [NOW_S + YEAR_S]
    assert due_changes(process(engine, [check_in("u", 2, "x")], NOW_S + 50)) == []
    assert due_changes(tick(engine, NOW_S + YEAR_S)) == [NOW_S + YEAR_S + 50]
    assert tick(engine, NOW_S + YEAR_S + 50).tally == {"expired": 1}
    assert engine.users.record("u") is None


def test_nobody_is_due_or_expires_with_no_idle_limit():
    engine = Engine(Rules(history=HistoryRules(expire_idle_days=0)))
    assert due_changes(process(engine, [check_in("u", 1, "x")])) == []
    assert due_changes(tick(engine, 2**32 - 1)) == [0]
    assert engine.users.record("u")


def test_a_tick_takes_an_unknown_or_damaged_user_out_of_the_index():
    for stored in (None, b"damaged"):
        engine = Engine(Rules())
        engine.load(["u"], [stored])
        outcome = tick(engine, NOW_S)
        assert (msgpack.unpackb(outcome.changes), outcome.rejections) == ([["u", "due", "0"]], [])


def test_an_edit_takes_effect_in_log_order_and_its_timer_is_indexed(monkeypatch):
    seen = []

    def edit(record, control, model):
        seen.append(int(sections_of(record)["header"]["end_visit"][0]))
        sections_of(record)["header"]["timers"][0, HABIT_TIMER] = NOW_S + 60
        return record

    monkeypatch.setitem(EDITORS, "test", edit)
    engine, control = Engine(Rules(), visits_only=True), Control("test", "u")
    outcome = process(engine, [control, check_in("u", 1, "x"), control, check_in("u", 2, "x"), control])
    assert seen == [1, 2]
    assert due_changes(outcome)[-1] == NOW_S + 60
    assert [each.user_id for each in engine.ticks(NOW_S + 60)] == ["u"] and not engine.ticks(NOW_S + 59)
    assert due_changes(tick(engine, NOW_S + 60)) == [NOW_S + YEAR_S]


def test_a_visit_today_keeps_a_history_of_any_age():
    engine = engine_after([check_in("u", hour - 20 * 365 * 24, "x") for hour in range(5)])
    process(engine, [check_in("u", 0, "y")])
    assert len(read_user(engine.users.record("u")).visits) == 6
