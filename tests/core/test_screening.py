import pytest

from wayfold.core.events import to_events
from wayfold.schemas.errors import Reason
from wayfold.schemas.events import Event
from wayfold.schemas.times import NO_OFFSET, WALL_CLOCK, format_time

NOW_S = 1_800_000_000


@pytest.mark.parametrize(
    ("marker", "coordinates", "zone_hours"),
    [
        (NO_OFFSET, (1, 2), 0),
        (780, (1, 2), 0),
        (WALL_CLOCK, (40.7, -74.0), -5),
        (WALL_CLOCK, (35.7, 139.7), 9),
        (WALL_CLOCK, (), -10),
    ],
)
def test_a_clock_may_lead_by_an_hour_in_its_own_zone(marker, coordinates, zone_hours):
    latest_s = NOW_S + (1 + zone_hours) * 3600
    times = [format_time(time_s, marker) for time_s in (latest_s, latest_s + 1)]
    records = [Event("a", time, *coordinates, place_id="p") for time in times]
    events, rejections = to_events(records, [0, 1], [NOW_S] * 2, "Pacific/Honolulu")
    assert events.position.tolist() == [0]
    assert [rejection.reason for rejection in rejections] == [Reason.FUTURE_TIME]
