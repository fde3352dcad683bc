"""What a schema registry's serializer writes: a zero byte, a schema id of four bytes, and the payload."""

from collections.abc import Iterable
from importlib.util import find_spec
from io import BytesIO
from typing import Any
from urllib.parse import quote
lazy import ssl

import msgspec
lazy import aiohttp
lazy from fastavro import parse_schema, schemaless_reader
lazy from fastavro.schema import SchemaParseException

from wayfold.schemas.errors import Reason, RejectionError, WayfoldError
from wayfold.schemas.events import Control, Event, decode_record
from wayfold.stream_app.settings import RegistrySettings
from wayfold.stream_app.stores.base import UnavailableError

_FRAME_BYTES = 5
_TIMEOUT_S = 10
_OTHER_FRAMES = {
    b"\x01": "a payload behind a schema's GUID",
    b"\x03\x00": "in AWS Glue Schema Registry's framing",
    b"\x03\x05": "in AWS Glue Schema Registry's framing",
    b"\xc3\x01": "Avro in its single-object encoding",
    b"Obj\x01": "an Avro container file",
}
_to_json = msgspec.json.Encoder(decimal_format="number").encode


class _Reference(msgspec.Struct):
    subject: str
    version: int


class _Registered(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str = "AVRO"
    references: list[_Reference] | None = None


def _frame(value: bytes | None) -> bytes:
    """The zero byte and the schema's id, or nothing."""
    return value[:_FRAME_BYTES] if value and value[0] == 0 and len(value) > _FRAME_BYTES else b""


class Registry:
    """Avro schemas by id, from a registry that has Confluent's API."""

    def __init__(self, settings: RegistrySettings) -> None:
        if not find_spec("fastavro"):
            raise WayfoldError("--schema-registry needs the avro extra: pip install fastavro")
        self._settings = settings
        self._schemas: dict[bytes, Any] = {}  # a parsed schema, or why there is none

    async def fetch(self, values: Iterable[bytes | None]) -> None:
        """Get the schemas of these records. While the registry is away they wait, and are not rejected."""
        settings = self._settings
        if not (frames := set(map(_frame, values)) - {b""} - self._schemas.keys()):
            return
        login = settings.schema_registry_login
        try:
            trusted = ssl.create_default_context(cafile=settings.schema_registry_ca_file)
            async with aiohttp.ClientSession(
                headers={"Authorization": aiohttp.encode_basic_auth(*login.split(":", 1))} if login else None,
                connector=aiohttp.TCPConnector(ssl=trusted),
                timeout=aiohttp.ClientTimeout(_TIMEOUT_S),
            ) as session:
                for frame in frames:
                    if schema := await self._parse(session, f"schemas/ids/{int.from_bytes(frame)}", {}):
                        self._schemas[frame] = schema
        except (aiohttp.ClientError, OSError, msgspec.DecodeError) as error:
            cause = error.message if isinstance(error, aiohttp.ClientResponseError) else error
            raise UnavailableError(f"cannot use the schema registry: {cause or 'no answer'}") from None

    async def _parse(self, session: Any, path: str, named: dict[str, Any]) -> Any:
        async with session.get(f"{(self._settings.schema_registry or '').rstrip('/')}/{path}") as reply:
            body = await reply.read()
            if reply.status == 404 and b"4040" in body:  # the registry's own code, not that of a wrong URL
                return None
            reply.raise_for_status()
        found = msgspec.json.decode(body, type=_Registered)
        if found.schema_type != "AVRO":
            return f"its schema is {found.schema_type}, and the payload is not JSON"
        for each in found.references or ():
            referenced: dict[str, Any] = {}
            await self._parse(
                session, f"subjects/{quote(each.subject, '')}/versions/{each.version}", referenced
            )
            named |= referenced
        try:
            return {"parsed": parse_schema(msgspec.json.decode(found.schema), named)}
        except SchemaParseException, ValueError, KeyError:
            return "its Avro schema cannot be read"

    def to_json(self, frame: bytes, payload: bytes) -> bytes:
        schema = self._schemas.get(frame, "the registry does not have it")
        if isinstance(schema, str):
            raise _refusal(frame, schema)
        try:
            return _to_json(schemaless_reader(BytesIO(payload), schema["parsed"], None))
        except Exception:  # fastavro raises whatever a wrong byte leads to
            raise _refusal(frame, "the payload does not fit that Avro schema") from None


def _refusal(frame: bytes, cause: str) -> RejectionError:
    detail = f"the record has a schema registry's framing, with schema {int.from_bytes(frame)}: {cause}"
    return RejectionError(Reason.UNDECODABLE, detail)


def decode_value(value: bytes | None, registry: Registry | None = None) -> Event | Control:
    """Decode a record of the events topic, framed or not, or raise `RejectionError`."""
    try:
        return decode_record(value)
    except RejectionError as plain:
        if not value or plain.reason is Reason.TOO_LARGE:
            raise
        return _decode_framed(value, plain, registry)


def _decode_framed(value: bytes, plain: RejectionError, registry: Registry | None) -> Event | Control:
    if not (frame := _frame(value)):
        for start, what in _OTHER_FRAMES.items():
            if value.startswith(start) and len(value) > _FRAME_BYTES:
                raise RejectionError(Reason.UNDECODABLE, f"the record is {what}, which wayfold does not read")
        raise plain
    payload = value[_FRAME_BYTES:]
    if payload.lstrip().startswith(b"{") and payload.rstrip().endswith(b"}"):
        return decode_record(payload.strip())
    if registry is None:
        raise _refusal(frame, "it is Avro, which needs --schema-registry, or Protobuf, which is not read")
    return decode_record(registry.to_json(frame, payload))
