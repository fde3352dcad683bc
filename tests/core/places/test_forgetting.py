import msgspec
import numpy as np
import pytest

from tests.core.places.listing import model_with
from tests.core.places.test_matching import entry, server_with, visited
from tests.core.places.traces import positions_near
from tests.core.visits.tracks import (
    DAY,
    GYM,
    HOME,
    HOUR,
    MINUTE,
    SHOP,
    START_S,
    WALK,
    WORK,
    Phone,
    coordinates,
)
from wayfold.core.layout.sections import SECTIONS
from wayfold.core.lifestyle.cells import cell_of
from wayfold.core.lifestyle.live import closed_days
from wayfold.core.places.editing import keys_of
from wayfold.core.places.forgetting import FIX_SECTIONS
from wayfold.schemas.events import Control, Event

CLINIC = entry("clinic", GYM, private=True)


def traces(data, at=GYM, within_m=50):
    return positions_near(data, *coordinates(at), within_m)


def said(server):
    return msgspec.msgpack.encode([server.predictions, server.presence])


def test_every_section_of_a_record_is_known_to_erasure():
    assert set(SECTIONS) == {*FIX_SECTIONS, "watches", "bins", "visits", "places", "text"}


@pytest.mark.parametrize(("speed_m_s", "every_s", "noise_m"), [(WALK, 30, 8), (WALK, 300, 8), (11, 60, 40)])
def test_a_private_place_is_no_stay_no_stay_at_its_edge_and_no_destination(speed_m_s, every_s, noise_m):
    phone = Phone().stay(HOUR)
    for _ in range(3):
        phone.go(GYM, speed_m_s, every_s).stay(2 * HOUR, 60, noise_m=noise_m).go(
            HOME, speed_m_s, every_s
        ).stay(HOUR)
    events = [*phone.fixes, Event("u", round(phone.time_s), place_id="clinic")]
    open_server, server = server_with(entry("clinic", GYM)).follow(events), server_with(CLINIC).follow(events)
    assert traces(open_server.record()) and traces(said(open_server))
    assert traces(server.record()) == traces(said(server), within_m=400) == 0
    assert b"clinic" not in server.record() + said(server)
    assert len(set(server.user().visits["place"])) == 1


@pytest.mark.parametrize("is_there", [False, True])
@pytest.mark.parametrize("control", ["erase_visits", "erase_private"])
def test_an_erased_place_leaves_no_byte_and_the_rest_goes_on(control, is_there):
    phone = Phone().live(5)
    if is_there:
        phone.go(GYM).stay(HOUR)
    server, sent = server_with(entry("clinic", GYM, name="Oncology")).follow(phone.fixes), len(phone.fixes)
    others = [span for span, place in zip(server.spans(), visited(server), strict=True) if place != "clinic"]
    marks = [
        b"clinic",
        b"Oncology",
        keys_of(["clinic"]).tobytes()[:4],
        np.uint32(cell_of(*coordinates(GYM))).tobytes(),
    ]
    assert traces(server.record()) and all(mark in server.record() for mark in marks)

    server.engine.model = model_with(CLINIC)
    server.post([Control(control, "u", place_id="clinic")])
    assert traces(server.record(), within_m=100) == 0
    assert [mark for mark in marks if mark in server.record()] == []
    assert server.spans() == others
    assert server.user().folds.bins["count"].sum() == 2 * len(others)

    server.follow(phone.go(WORK).stay(HOUR).go(SHOP).stay(HOUR).fixes[sent:]).wait(HOUR)
    assert len(server.spans()) == len(others) + 2
    assert all(departure_s for _, departure_s in server.spans()[:-1])


def test_an_erased_period_cuts_the_stay_under_way_and_takes_its_fixes_and_its_score():
    phone = Phone().live(5).go(far := (20_000, 0)).stay(3 * HOUR).go(HOME).stay(20 * HOUR).live(1)
    server = server_with().follow(phone.fixes)
    from_s, to_s = START_S + 5 * DAY - 30 * MINUTE, START_S + 5 * DAY + 6 * HOUR
    before, days = server.spans(), closed_days(server.user().lifestyle)["day"].tolist()
    assert traces(server.record(), far) and from_s // DAY in days

    server.post([Control("erase_visits", "u", from_s=from_s, to_s=to_s)])
    assert server.spans() == [
        (arrival_s, min(departure_s, from_s) if arrival_s < from_s else departure_s)
        for arrival_s, departure_s in before
        if not from_s <= arrival_s < to_s
    ]
    assert traces(server.record(), far, 5000) == 0
    assert closed_days(server.user().lifestyle)["day"].tolist() == [
        day for day in days if day != from_s // DAY
    ]


def test_a_habit_goes_with_its_place_and_a_user_can_lose_every_visit():
    lunches = [Event("u", START_S + day * DAY + 4 * HOUR, place_id="diner") for day in range(30)]
    server = server_with().wait(31 * DAY).post(lunches)
    assert any(server.user().watches.tobytes())
    server.post([Control("erase_visits", "u", place_id="diner")])
    assert not any(server.user().watches.tobytes())
    assert server.spans() == []
    assert visited(server.post([Event("u", server.now_s, place_id="bar")])) == ["bar"]
