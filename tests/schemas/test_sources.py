import json

import msgspec
import pytest

from wayfold.schemas.errors import Reason, RejectionError
from wayfold.schemas.events import Event, decode_record
from wayfold.schemas.sources import (
    MAX_BATCH_BYTES,
    MAX_MESSAGE_BYTES,
    from_overland,
    from_owntracks,
    from_traccar,
)

DEVICE = {"id": 3, "uniqueId": "007", "name": "Van", "phone": "555", "contact": "Ann"}
POSITION = {"fixTime": "2024-03-15T17:45:10.000+0000", "latitude": 48.8, "longitude": 2.3, "accuracy": 0}
encode = msgspec.json.encode


def traccar(**changes):
    return encode({"device": DEVICE, "position": POSITION | changes})


def feature(coordinates=(2.3, 48.8), **properties):
    about = {"timestamp": "2024-03-15T10:45:10-0700", "wifi": "home"} | properties
    return {"type": "Feature", "geometry": {"type": "Point", "coordinates": coordinates}, "properties": about}


@pytest.mark.parametrize("time", [POSITION["fixTime"], "2024-03-15T19:45:10.000+02:00", 1710524710000])
def test_traccar_keeps_neither_the_servers_zone_nor_a_zero_accuracy_nor_extras(time):
    assert from_traccar(traccar(fixTime=time)) == [Event("007", "2024-03-15T17:45:10Z", 48.8, 2.3)]


def test_traccar_keeps_a_known_accuracy():
    assert from_traccar(traccar(accuracy=12.5))[0].accuracy_m == 12.5


@pytest.mark.parametrize(
    "value",
    [
        traccar(valid=False, latitude=0, longitude=0),
        traccar(outdated=True, latitude=0, longitude=0, fixTime=0),
        encode({"device": DEVICE, "event": {"type": "deviceOnline"}}),
        encode({"device": DEVICE, "event": {"type": "alarm"}, "position": POSITION}),
    ],
)
def test_traccar_messages_with_no_new_fix_are_skipped(value):
    assert from_traccar(value) == []


@pytest.mark.parametrize("spell", [lambda number: number, str])
def test_owntracks_location(spell):
    numbers = {"tst": 1710524710, "lat": 48.8, "lon": 2.3, "acc": 9}
    message = {"_type": "location", "SSID": "home"} | {key: spell(value) for key, value in numbers.items()}
    expected = Event("ann", spell(1710524710), 48.8, 2.3, accuracy_m=9, device_id="phone")
    assert from_owntracks(encode(message), "ann", "phone") == [expected]


@pytest.mark.parametrize("value", [b"", b'{"_type":"lwt"}', b'{"_type":"waypoint","lat":1,"lon":2,"tst":3}'])
def test_other_owntracks_messages_are_skipped(value):
    assert from_owntracks(value, "ann", "phone") == []


def test_an_encrypted_owntracks_message_is_not_lost_quietly():
    with pytest.raises(RejectionError, match="encryption key"):
        from_owntracks(b'{"_type":"encrypted","data":"AAAA"}', "ann", "phone")


def test_overland_has_longitude_first_and_one_bad_location_loses_no_other():
    locations = [
        feature(horizontal_accuracy=-1, device_id=""),
        feature(coordinates=[2.3]),
        feature(action="visit"),
        feature(type="trip"),
        feature(horizontal_accuracy=30, device_id="phone"),
    ]
    first, bad, last = from_overland(encode({"locations": locations}), "ann")
    assert first == Event("ann", "2024-03-15T10:45:10-0700", 48.8, 2.3)
    assert bad.reason == Reason.INVALID
    assert last == Event("ann", "2024-03-15T10:45:10-0700", 48.8, 2.3, accuracy_m=30, device_id="phone")


@pytest.mark.parametrize(
    ("decode", "max_bytes"),
    [
        (from_traccar, MAX_MESSAGE_BYTES),
        (lambda value: from_owntracks(value, "ann", "phone"), MAX_MESSAGE_BYTES),
        (lambda value: from_overland(value, "ann"), MAX_BATCH_BYTES),
    ],
)
def test_bad_messages_give_their_reason(decode, max_bytes):
    for value, reason in [
        (b"\xff{", Reason.UNDECODABLE),
        (b'{"other": 1}', Reason.INVALID),
        (json.dumps({"a": "x" * max_bytes}).encode(), Reason.TOO_LARGE),
        (b'{"a":' + b"[" * 300 + b"]" * 300 + b"}", Reason.TOO_DEEP),
    ]:
        with pytest.raises(RejectionError) as caught:
            decode(value)
        assert caught.value.reason == reason


def test_a_parked_tracker_still_says_where_it_is():
    [stale] = from_traccar(traccar(valid=False))
    [repeated] = from_traccar(traccar(outdated=True, deviceTime="2024-03-15T18:45:10.000+0000"))
    assert (stale.stale, stale.reported_time) == (True, None)
    assert (repeated.time, repeated.reported_time) == ("2024-03-15T17:45:10Z", 1710528310)


@pytest.mark.parametrize(
    ("created_at", "expected"), [(1710525610, 1710525610), (1710524710, None), ("x", None)]
)
def test_owntracks_repeats_its_last_fix_with_a_new_created_at(created_at, expected):
    message = {"_type": "location", "tst": 1710524710, "lat": 48.8, "lon": 2.3, "created_at": created_at}
    assert from_owntracks(encode(message), "ann", None)[0].reported_time == expected


@pytest.mark.parametrize("bad", [b"caf\xe9", b"cut \\ud83d", b"\\\\ud83d \\ud83d\\ude00"])
def test_a_bad_wifi_name_costs_an_overland_batch_nothing(bad):
    batch = encode({"locations": [feature()] * 100}).replace(b"home", bad, 1)
    assert from_overland(batch, "ann") == [Event("ann", "2024-03-15T10:45:10-0700", 48.8, 2.3)] * 100


@pytest.mark.parametrize("codec", [msgspec.json, msgspec.msgpack])
def test_a_bad_byte_in_an_unused_field_costs_a_record_nothing(codec):
    record = codec.encode({"user_id": "ann", "time": 1, "scans": [{"ssid": "home"}] * 300})
    assert decode_record(record.replace(b"home", b"caf\xe9", 1)) == Event("ann", 1)


@pytest.mark.parametrize("speed", [float("nan"), float("-inf"), "cut \ud83d"])
def test_what_python_writes_into_an_unused_field_costs_a_record_nothing(speed):
    record = {"user_id": "NaN \U0001f600", "time": 1, "speed": speed}
    assert decode_record(json.dumps(record).encode()) == Event("NaN \U0001f600", 1)
    with pytest.raises(RejectionError):
        decode_record(json.dumps(record | {"user_id": speed}).encode())
