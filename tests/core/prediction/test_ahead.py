import pytest

from benchmarks.clockwork import MONDAY_S, check_ins, timetable
from tests.core.feeding import DAY_S, check_in, engine_after
from wayfold.core.ahead import predict_day, predict_within
from wayfold.core.model import PRIOR
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.events import Event
from wayfold.schemas.times import format_time, parse_instant

ARRIVALS = timetable(0, 14, has_pump=False)
TUESDAY_S = MONDAY_S + 85 * DAY_S  # 2024-03-26
NOON_S = TUESDAY_S + DAY_S // 2


@pytest.fixture(scope="module")
def record():
    return engine_after(check_ins([each for each in ARRIVALS if each.time_s < NOON_S])).users.record("u")


def actual(day):
    return [each for each in ARRIVALS if (each.time_s - TUESDAY_S) // DAY_S == day]


@pytest.mark.parametrize("day", range(12))
def test_a_day_lists_the_timetable_in_order(record, day):
    date = format_time(TUESDAY_S + day * DAY_S)[:10]
    likely = [
        visit for visit in predict_day("u", record, PRIOR, date, NOON_S).visits if visit.probability > 0.5
    ]
    assert [visit.place_id for visit in likely] == [each.place for each in actual(day)]
    for visit, each in zip(likely, actual(day), strict=True):
        assert abs(parse_instant(visit.expected_time) - each.time_s) < 1500
        assert visit.has_happened == (each.time_s < NOON_S) == (visit.probability == 1)


def test_the_default_day_is_today_or_for_old_data_the_next_visits(record):
    for day, now_s, date in (
        (None, NOON_S, "26"),
        ("tomorrow", NOON_S, "27"),
        (None, NOON_S + 900 * DAY_S, "26"),
    ):
        assert predict_day("u", record, PRIOR, day, now_s).date == f"2024-03-{date}"
    assert predict_day("u", record, PRIOR, "0001-01-01", NOON_S).visits == []


def test_habits_keep_to_the_clock_when_it_changes():
    events = [
        Event("u", f"2024-{month}-{day:02}T{hour}:00:00", 40.7, -74.0, place)
        for month, days in (("02", 29), ("03", 9))
        for day in range(1, days + 1)
        for hour, place in (("09", "office"), ("19", "flat"))
    ]
    now_s = parse_instant("2024-03-10T01:00:00Z")
    day = predict_day("u", engine_after(events).users.record("u"), PRIOR, "2024-03-11", now_s)
    assert day.utc_offset_min == -240
    assert abs(parse_instant(day.visits[0].expected_time) - parse_instant("2024-03-11T13:00:00Z")) < 600


def test_within_counts_from_now_and_reaches_past_the_next_visit(record):
    gym_s = actual(0)[1].time_s

    def chances(within, now_s):
        made = predict_within("u", record, PRIOR, 5, within, now_s)
        return {place.place_id: place.probability for place in made.next}

    assert chances("30m", NOON_S)["gym"] < 0.1 < 0.7 < chances("30m", gym_s - 900)["gym"]
    assert chances("30m", gym_s - 900)["home"] < 0.3 < 0.85 < chances("2h30m", gym_s - 900)["home"]
    missed = chances("16h", gym_s + 3 * 3600)
    assert missed["gym"] < 0.5 < missed["work"]


def test_a_user_with_one_visit_gets_answers():
    record = engine_after([check_in("u", 9, "cafe")]).users.record("u")
    assert predict_day("u", record, PRIOR, "2024-01-01", 0).visits[0].has_happened
    assert 0 < predict_within("u", record, PRIOR, 5, "14d", 0).next[0].probability < 1


@pytest.mark.parametrize("text", ["", "30", "m", "-5m", "0m", "15d", "1e9s", "soon", "30m please"])
def test_a_bad_within_or_date_is_refused(record, text):
    with pytest.raises(WayfoldError, match="such as 30m"):
        predict_within("u", record, PRIOR, 5, text, NOON_S)
    with pytest.raises(WayfoldError, match=r"written like|up to 2024-04-09"):
        predict_day("u", record, PRIOR, text or "2024-04-10", NOON_S)
