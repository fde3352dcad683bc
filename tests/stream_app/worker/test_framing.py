"""Records from a schema registry's serializers, with a registry of the test's own."""

import json
from datetime import UTC, datetime
from io import BytesIO

import pytest
from aiohttp import encode_basic_auth, web
from aiohttp.test_utils import TestServer
from fastavro import parse_schema, schemaless_writer

from tests.live import WAIT_S, outputs, running, until
from wayfold.schemas.errors import RejectionError
from wayfold.schemas.topics import Topic
from wayfold.stream_app.log.base import Messages
from wayfold.stream_app.log.framing import decode_value
from wayfold.stream_app.settings import Connection, RegistrySettings, WorkerSettings

FIRMWARE = {"type": "record", "name": "fleet.Firmware", "fields": [{"name": "build", "type": "bytes"}]}
CHECK_IN = {
    "type": "record",
    "name": "CheckIn",
    "fields": [
        {"name": "user_id", "type": "string"},
        {"name": "time", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "place_id", "type": ["null", "string"]},
        {"name": "lat", "type": ["null", "double"]},
        {"name": "firmware", "type": "fleet.Firmware"},
    ],
}
REGISTERED = {
    "schemas/ids/7": {
        "schema": json.dumps(CHECK_IN),
        "references": [{"name": "fleet.Firmware", "subject": "firmware", "version": 1}],
    },
    "subjects/firmware/versions/1": {"schema": json.dumps(FIRMWARE)},
    "schemas/ids/8": {"schema": "message CheckIn {}", "schemaType": "PROTOBUF"},
}
JSON = b'{"user_id": "ann", "time": "2024-03-04T08:00:00Z", "place_id": "cafe"}'


def framed(schema_id, payload):
    return b"\0" + schema_id.to_bytes(4) + payload


def avro(hour):
    named, payload = {}, BytesIO()
    parse_schema(FIRMWARE, named)
    time = datetime(2024, 3, 4, hour, tzinfo=UTC)
    record = {"user_id": "ann", "time": time, "place_id": "gym", "lat": None, "firmware": {"build": b"\xff"}}
    schemaless_writer(payload, parse_schema(CHECK_IN, named), record)
    return payload.getvalue()


def test_framed_json_needs_no_registry():
    assert decode_value(framed(3, JSON)) == decode_value(JSON)


@pytest.mark.parametrize(
    ("value", "said"),
    [
        (framed(7, avro(9)), "schema 7: it is Avro, which needs --schema-registry"),
        (b"\x03\x00" + bytes(16) + JSON, "AWS Glue"),
        (b"\xc3\x01" + bytes(8) + avro(9), "single-object"),
        (b"Obj\x01\x04\x14avro.codec", "container file"),
    ],
)
def test_other_frames_are_named(value, said):
    with pytest.raises(RejectionError, match=said):
        decode_value(value)


async def test_avro_waits_for_the_registry_and_is_then_read(tmp_path):
    is_up = []

    async def answer(request):
        if request.headers.get("Authorization") != encode_basic_auth("key", "se:cret"):
            return web.json_response({"error_code": 401}, status=401)
        if not is_up:
            return web.json_response({"error_code": 50001}, status=500)
        found = REGISTERED.get(request.match_info["path"])
        return web.json_response(found or {"error_code": 40403}, status=200 if found else 404)

    (app := web.Application()).router.add_get("/registry/{path:.*}", answer)
    values = [
        framed(3, JSON),
        framed(7, avro(9)),
        framed(7, avro(10)[:6]),
        framed(8, b"\0\n\3ann"),
        framed(9, b"?"),
    ]
    async with TestServer(app) as registry:
        worker = WorkerSettings(
            registry=RegistrySettings(str(registry.make_url("/registry/")), "key:se:cret")
        )
        async with running(Connection(str(tmp_path)), worker=worker) as node:
            end = await node.client.log.append(Messages(Topic.EVENTS, 0, [None] * len(values), values))
            await until(lambda: "schema registry" in (node.unready() or ""))
            is_up.append(True)
            assert await node.client.applied({0: end}, WAIT_S)
            predictions, rejected = [
                await outputs(node.client, each) for each in (Topic.PREDICTIONS, Topic.REJECTED)
            ]
    assert [(each["time"], each["visit"]["place_id"]) for each in predictions] == [
        ("2024-03-04T08:00:00Z", "cafe"),
        ("2024-03-04T09:00:00Z", "gym"),
    ]
    for each, said in zip(rejected, ("does not fit", "PROTOBUF", "does not have it"), strict=True):
        assert said in each["detail"]
