"""Events in: wayfold's own JSON, and what the OwnTracks and Overland apps post."""

import asyncio
import json
import time
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Annotated

import msgspec
from aiohttp import web
from msgspec import Meta, Raw, Struct

from wayfold.core.events import to_events
from wayfold.core.places.catalogue import Places
from wayfold.core.places.privacy import private_events
from wayfold.schemas.api import OverlandPosted, Posted, Refused
from wayfold.schemas.errors import Reason, RejectionError
from wayfold.schemas.events import Event, Id, Text, decode_record
from wayfold.schemas.sources import MAX_BATCH_BYTES, MAX_MESSAGE_BYTES, from_overland, from_owntracks
from wayfold.stream_app.client import Receipt
from wayfold.stream_app.web.access import BOUND_USER, credentials
from wayfold.stream_app.web.inputs import read_body
from wayfold.stream_app.web.replies import HttpError, json_reply, problem
from wayfold.stream_app.web.site import Site

MAX_POST_BYTES = 32 << 20
MAX_POST_EVENTS = 100_000
_MAX_POST_VALUES = 20 * MAX_POST_EVENTS
_SLICE_EVENTS = 1000
_APPLY_WAIT_S = 1
_NOT_OWN = "this token posts only for its own user"


class PostQuery(Struct):
    backfill: Annotated[bool, Meta(description="Build state, and publish no prediction or alert.")] = False
    wait: Annotated[bool, Meta(description="Wait up to a second, so that reads reflect the events.")] = True


class OwnTracksQuery(Struct):
    u: Annotated[Id | None, Meta(description="Unless the token names the user; else `X-Limit-U`.")] = None
    d: Annotated[Text | None, Meta(description="The device; else `X-Limit-D`.")] = None


class OverlandQuery(Struct):
    """The app can write its newest location into the URL. The body holds that too, so it is not read."""

    user: Annotated[Id | None, Meta(description="Needed unless the token names the user.")] = None
    ts: str = ""
    lat: str = ""
    lon: str = ""
    acc: str = ""
    spd: str = ""
    alt: str = ""
    bat: str = ""


async def post_events(site: Site, request: web.Request, query: PostQuery) -> web.Response:
    """Add events. The reply comes once they are durable, and names each that was refused (422 if all)."""
    values = _split(await read_body(request, MAX_POST_BYTES))
    events = (_event(value, request.get(BOUND_USER)) for value in values)
    posted = await submit_events(site, request, events, query, values)
    if values and len(values) == sum(each.detail == _NOT_OWN for each in posted.refused):
        return problem(403, _NOT_OWN)
    return json_reply(posted, 422 if posted.refused and not posted.accepted else 200)


async def post_owntracks(site: Site, request: web.Request, query: OwnTracksQuery) -> list[None]:
    """Take a message of the OwnTracks app. An unusable one is counted and acknowledged."""
    named = query.u or request.headers.get("X-Limit-U") or credentials(request)[0]
    user_id = request.get(BOUND_USER) or (named if named.isprintable() else "")
    device_id = query.d or request.headers.get("X-Limit-D", "")
    if not user_id or not device_id.isprintable():
        raise HttpError(400, "give the app a token of `wayfold token USER`, or add ?u=USER to its URL")
    events: Iterable[Event | RejectionError]
    try:
        events = from_owntracks(await read_body(request, MAX_MESSAGE_BYTES), user_id, device_id)
    except RejectionError as error:
        events = [error]  # an app that is told of it sends it again, ahead of all its later fixes
    await submit_events(site, request, events, PostQuery())
    return []


async def post_overland(site: Site, request: web.Request, query: OverlandQuery) -> OverlandPosted:
    """Take a batch of the Overland app."""
    if not (user_id := request.get(BOUND_USER) or query.user):
        raise HttpError(400, "give the app a token of `wayfold token USER`, or add ?user=USER to its URL")
    events = await asyncio.to_thread(from_overland, await read_body(request, MAX_BATCH_BYTES), user_id)
    posted = await submit_events(site, request, events, PostQuery())
    return OverlandPosted(posted.accepted, posted.refused, posted.applied, "ok")


def _split(body: bytes) -> list[bytes]:
    """Each item of a JSON list, undecoded, so that a bad one costs no other."""
    too_many = HttpError(413, f"a request takes up to {MAX_POST_EVENTS:,} events: post them in parts")
    if len(body) > _MAX_POST_VALUES and sum(map(body.count, (b",", b"[", b"{"))) > _MAX_POST_VALUES:
        raise too_many
    try:
        values = list(map(bytes, msgspec.json.decode(body, type=list[Raw])))
    except msgspec.DecodeError, ValueError, RecursionError:
        values = _split_loosely(body)
    if len(values) > MAX_POST_EVENTS:
        raise too_many
    return values


def _split_loosely(body: bytes) -> list[bytes]:
    """Python writes NaN into JSON, and Windows a byte order mark. Neither should cost the whole list."""
    try:
        if isinstance(items := json.loads(body), list):
            return [json.dumps(item).encode() for item in items[: MAX_POST_EVENTS + 1]]
    except RecursionError:
        raise HttpError(400, "the body is nested too deep") from None
    except ValueError as error:
        raise HttpError(400, f"the body is not JSON: {error}", body) from None
    raise HttpError(400, "the body must be a JSON list of events, even for one: [{...}]", body)


def _event(value: bytes, only_user: str | None) -> Event | RejectionError:
    try:
        event = decode_record(value)
    except RejectionError as error:
        return error
    if not isinstance(event, Event):
        return RejectionError(Reason.INVALID, "a control record is not an event")
    # JSON's integers may be too long for msgpack.
    event.user_id = str(event.user_id)
    if only_user not in (None, event.user_id):
        return RejectionError(Reason.INVALID, _NOT_OWN)
    if isinstance(event.place_id, int):
        event.place_id = str(event.place_id)
    if isinstance(event.device_id, int):
        event.device_id = str(event.device_id)
    return event


async def submit_events(
    site: Site,
    request: web.Request,
    items: Iterable[Event | RejectionError],
    query: PostQuery,
    originals: Sequence[bytes] = (),
) -> Posted:
    """A slice at a time, so that a large request takes turns with the stream.

    `originals` are the items as posted, to show as examples. A phone's are left out: they name its Wi-Fi.
    """
    numbered = enumerate(items)
    accepted = 0
    refused: list[Refused] = []
    receipt: Receipt = {}
    while part := list(islice(numbered, _SLICE_EVENTS)):
        counted = len(refused)
        personal = site.node.model.edition.catalogue.personal
        events = _screened(part, refused, site.node.rules.timezone, personal)
        for each in refused[counted:]:
            _, item = part[each.index % _SLICE_EVENTS]
            decoded = msgspec.json.encode(item) if isinstance(item, Event) else None
            example = originals[each.index] if originals else decoded
            site.count_refusal(each.reason.value, each.detail, f"POST {request.path}", example)
        accepted += len(part) - len(refused[counted:])
        receipt |= await site.client.submit(events, query.backfill)
    waits = query.wait and site.node.warmed.is_set()
    applied = waits and await site.client.applied(receipt, _APPLY_WAIT_S)
    if query.wait and not applied:
        site.unapplied |= receipt
    return Posted(accepted, sorted(refused, key=lambda each: each.index), applied)


def _screened(
    part: list[tuple[int, Event | RejectionError]], refused: list[Refused], zone: str, personal: Places
) -> list[Event]:
    """The events that the engine would not screen out. Bad ones go to `refused`, and private ones vanish."""
    events = {index: item for index, item in part if isinstance(item, Event)}
    refused += [
        Refused(index, item.reason, item.detail) for index, item in part if not isinstance(item, Event)
    ]
    passed, rejections = to_events(
        list(events.values()), list(events), [int(time.time())] * len(events), zone
    )
    refused += [Refused(*rejection) for rejection in rejections]
    return list(map(events.__getitem__, passed.position[~private_events(passed, personal)].tolist()))
