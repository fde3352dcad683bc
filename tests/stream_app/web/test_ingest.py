import asyncio
import gzip
import io
import json

import aiohttp
import msgspec
import pytest

from tests.live import START_S, check_ins, outputs, stored_users, total, until
from tests.served import served
from wayfold.schemas.topics import Topic
from wayfold.stream_app.stores.base import UnavailableError
from wayfold.stream_app.web import ingest

GOOD = {"user_id": "ann", "time": START_S, "place_id": "cafe"}
FIX = {"_type": "location", "tst": START_S, "lat": 33.4, "lon": -112.0, "acc": 10}


async def test_a_post_names_each_refused_event_and_keeps_the_others(connection):
    events = [
        GOOD,
        GOOD | {"time": "yesterday"},
        {"time": START_S},
        7,
        GOOD | {"lat": 91, "lon": 0},
        GOOD | {"time": 4_000_000_000},
        GOOD | {"note": "x" * 20_000},
        GOOD | {"user_id": 10**30, "place_id": 10**30, "device_id": 10**30},
    ]
    async with served(connection) as server:
        status, body, _ = await server.call("POST", "/v1/events", json=events)
        assert (status, body["accepted"]) == (200, 2)
        reasons = ["bad_time", "invalid", "invalid", "bad_coordinates", "future_time", "too_large"]
        assert [(each["index"], each["reason"]) for each in body["refused"]] == list(enumerate(reasons, 1))
        await server.settle()
        assert set(await stored_users(server.site.client)) == {"ann", str(10**30)}

        async def is_counted():
            return sum((await server.read("/v1/overview"))["rejected"].values()) == len(reasons)

        await until(is_counted)


@pytest.mark.parametrize("control", ["erase", "expire", "flush"])
async def test_a_control_record_cannot_be_posted(server, control):
    await server.post([GOOD])
    status, body, _ = await server.post([{"control": control, "user_id": "ann"}])
    assert (status, body["refused"][0]["detail"]) == (422, "a control record is not an event")
    await server.post([GOOD | {"control": control, "time": START_S + 60}])
    await server.settle()
    assert len((await server.read("/v1/users/ann/export"))["visits"]) == 2


async def test_lists_as_programs_really_write_them(server):
    with_nan = json.dumps([GOOD, GOOD | {"lat": float("nan"), "lon": 1}, GOOD | {"user_id": "\ud800"}])
    for body, headers, refused in [
        (with_nan.encode(), {}, [1, 2]),
        (json.dumps([GOOD]).encode("utf-8-sig"), {}, []),
        (json.dumps([GOOD]).encode("utf-16"), {}, []),
        (gzip.compress(json.dumps([GOOD]).encode()), {"Content-Encoding": "gzip"}, []),
    ]:
        reply = await server.call("POST", "/v1/events", data=body, headers=headers)
        assert (reply.body["accepted"], [each["index"] for each in reply.body["refused"]]) == (1, refused)


async def test_bad_bodies_get_a_clear_error(server):
    too_large = b" " * (ingest.MAX_POST_BYTES + 1)
    for body, headers, status, cause in [
        (b"", {}, 400, "not JSON"),
        (b'[{"user_id": ', {}, 400, "not JSON"),
        (json.dumps(GOOD).encode(), {}, 400, "JSON list"),
        (b"[" * 100_000, {}, 400, "too deep"),
        (b"[" + b"0," * ingest.MAX_POST_EVENTS + b"0]", {}, 413, "events"),
        (b"[" + b"0," * 5_000_000 + b"0]", {}, 413, "events"),
        (gzip.compress(too_large), {"Content-Encoding": "gzip"}, 413, "bytes"),
        (b"not gzip at all", {"Content-Encoding": "gzip"}, 400, "encoded"),
    ]:
        reply = await server.call("POST", "/v1/events", data=io.BytesIO(body), headers=headers)
        assert reply.status == status and cause in reply.body["error"]
    assert (await server.post([])).body == {"accepted": 0, "refused": [], "applied": True}


async def test_no_acknowledgement_comes_before_the_log_has_the_events(server, monkeypatch):
    async def fail(_):
        await asyncio.sleep(0.05)
        raise UnavailableError("the disk is full")

    monkeypatch.setattr(server.site.client.log, "append", fail)
    status, body, headers = await server.post([GOOD])
    assert (status, body, headers["Retry-After"]) == (503, {"error": "the disk is full"}, "2")


async def test_a_backfill_builds_state_in_order_and_publishes_nothing(server):
    await server.post(check_ins("ann", 2500), "?backfill=true&wait=false")
    await server.settle()
    client = server.site.client
    assert (await total(client, "visits"), await total(client, "late_visits")) == (2500, 0)
    assert await outputs(client, Topic.PREDICTIONS) == []


async def test_owntracks_posts_as_it_is(server):
    for path, options in [
        ("?u=by-query&d=phone", {}),
        ("", {"headers": {"X-Limit-U": "by-header", "X-Limit-D": "phone"}}),
        ("", {"headers": {"Authorization": aiohttp.encode_basic_auth("by-login", "")}}),
    ]:
        assert (await server.call("POST", f"/v1/owntracks{path}", json=FIX, **options))[:2] == (200, [])
    for body in [b"", b'{"_type": "lwt"}', b'{"_type": "location"}']:
        assert (await server.call("POST", "/v1/owntracks?u=other", data=body))[:2] == (200, [])
    assert (await server.call("POST", "/v1/owntracks", json=FIX)).status == 400
    await server.settle()
    assert set(await stored_users(server.site.client)) == {"by-query", "by-header", "by-login"}
    assert b'wayfold_http_refused_total{reason="invalid"} 1.0' in await server.read("/metrics")


async def test_overland_posts_as_it_is(server):
    def location(minute):
        geometry = {"type": "Point", "coordinates": [-112.0, 33.4]}
        return {"geometry": geometry, "properties": {"timestamp": f"2024-01-01T08:{minute:02}:00-0700"}}

    batch = msgspec.json.encode({"locations": [*map(location, range(50)), {"properties": {}}]})
    status, body, _ = await server.call("POST", "/v1/overland?user=ann", data=batch)
    assert (status, body["result"], body["accepted"], len(body["refused"])) == (200, "ok", 50, 1)
    assert (await server.read("/v1/users/ann/prediction"))["visit"]["lat"] == pytest.approx(33.4)
    assert (await server.call("POST", "/v1/overland", data=batch)).status == 400
    assert (await server.call("POST", "/v1/overland?user=ann", data=b"[]")).status == 400
