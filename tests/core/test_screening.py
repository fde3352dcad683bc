import pytest

from wayfold.core.events import to_events
from wayfold.schemas.errors import Reason
from wayfold.schemas.events import Event
from wayfold.schemas.times import NO_OFFSET, WALL_CLOCK, format_time

NOW_S = 1_800_000_000


@pytest.mark.parametrize(("offset_min", "lead_hours"), [(NO_OFFSET, 1), (780, 1), (WALL_CLOCK, 15)])
def test_a_clock_may_lead_by_an_hour_and_a_local_reading_by_its_zone_too(offset_min, lead_hours):
    latest_s = NOW_S + lead_hours * 3600
    records = [Event("a", format_time(time_s, offset_min), 1, 2) for time_s in (latest_s, latest_s + 1)]
    events, rejections = to_events(records, [0, 1], [NOW_S] * 2)
    assert events.position.tolist() == [0]
    assert [rejection.reason for rejection in rejections] == [Reason.FUTURE_TIME]
