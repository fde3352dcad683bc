"""A user of 0.1.0 who had been at home for an hour and had just left, with those fixes still waiting."""

import lzma
from pathlib import Path

from tests.core.visits.tracks import LAT, LON, MINUTE, START_S, Server
from wayfold.schemas.events import Event

RECORD = lzma.decompress(Path(__file__).with_name("format-1-leaving.record.xz").read_bytes())


def test_the_open_stay_and_the_waiting_fixes_go_on():
    server = Server(START_S + 63 * MINUTE)
    server.engine.load(["u"], [RECORD])
    assert server.spans() == [(START_S, 0)]
    there = [
        Event("u", START_S + minute * MINUTE, LAT + 0.02, LON, device_id="phone") for minute in range(64, 90)
    ]
    server.follow(there)
    assert server.spans() == [(START_S, START_S + 60 * MINUTE), (START_S + 64 * MINUTE, 0)]
    assert len(server.predictions) == 1 and not server.tally["dropped:other_device"]
