import numpy as np
import pytest

from wayfold.core.calendars import _default_regions, calendar_of, check_regions
from wayfold.core.engine.engine import Engine
from wayfold.core.events import to_events
from wayfold.core.localtime import WORKDAY, localise
from wayfold.core.state.record import read_user
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.events import Event
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import NO_OFFSET, parse_time

LONDON, TORONTO, ZURICH, NEW_YORK = (51.5, -0.12), (43.65, -79.38), (47.37, 8.54), (40.7, -74.0)
NOWHERE = (np.nan, np.nan)


def is_workday(day, position, *regions):
    time_s, offset_min = np.array([parse_time(f"{day}T14:00Z")[0]]), np.array([NO_OFFSET], np.int16)
    lat, lon = np.array(position)[:, None]
    return localise(time_s, offset_min, lat, lon, "UTC", *regions).day_type[0] == WORKDAY


@pytest.mark.parametrize(
    ("day", "position"), [("2024-04-01", LONDON), ("2024-10-14", TORONTO), ("2024-03-29", ZURICH)]
)
def test_a_regional_holiday_is_no_workday(day, position):
    assert not is_workday(day, position)


def test_a_chosen_region_holds_in_its_own_country_and_where_there_is_none():
    scottish, english = "2024-08-05", "2024-08-26"
    assert is_workday(scottish, LONDON) and is_workday(english, LONDON, ("gb-sct",))
    assert not is_workday(scottish, LONDON, ("DE-BY", "GB-SCT"))
    assert not is_workday(scottish, NOWHERE, ("GB-SCT",)) and is_workday(scottish, NEW_YORK, ("GB-SCT",))


def test_every_default_subdivision_is_known():
    regions = {region for region in _default_regions().values() if "-" in region}
    assert len(regions) > 40
    assert all(calendar_of(region).subdiv == region[3:] for region in regions)


@pytest.mark.parametrize(
    ("regions", "message"),
    [(("GB-XX",), "not one of GB, GB-ENG"), (("UK",), "not the code"), (("GB", "GB-SCT"), "several in GB")],
)
def test_a_wrong_region_is_named(regions, message):
    with pytest.raises(WayfoldError, match=message):
        check_regions(regions)


def test_the_engine_takes_the_setting():
    events, _ = to_events([Event("a", "2024-08-05T10:00:00+01:00", *LONDON, "office")], [0], [2**31])
    for regions, is_off in (((), False), (("GB-SCT",), True)):
        engine = Engine(Rules(holidays=regions))
        engine.process_in_memory(events)
        assert (read_user(engine.users.record("a")).visits["day_type"][0] != WORKDAY) == is_off
