"""The routes about the catalogue, and about one user's places and visits."""

import asyncio
from functools import partial
from typing import Annotated

import msgspec
from aiohttp import web
from msgspec import Meta, Struct, field

from wayfold.schemas.api import Place
from wayfold.schemas.events import MAX_RECORD_BYTES, Id, Text
from wayfold.schemas.places import PlaceChange, PlacesChanged, PlacesPage, Revised
from wayfold.stream_app import revisions
from wayfold.stream_app.answers import AskedUser, NotFoundError, places_of
from wayfold.stream_app.catalogue.changes import load_places, page_of, remove_places
from wayfold.stream_app.catalogue.posted import read_posted
from wayfold.stream_app.children import run_in_child
from wayfold.stream_app.web.inputs import UserQuery, path_id, read_body, time_text, user_id_of
from wayfold.stream_app.web.replies import HttpError, json_reply
from wayfold.stream_app.web.site import Site

MAX_PLACES_BYTES = 256 << 20
_READ_IN_PLACE_BYTES = 1 << 20
_WAIT_S = 10

_Owner = Annotated[Id | None, Meta(description="Only the places of this user alone.")]
_Bound = Annotated[Text | None, Meta(description="A date, an epoch, or ISO 8601; local if it has no zone.")]


class ListQuery(Struct):
    user: _Owner = None
    private: Annotated[bool | None, Meta(description="Only private places, or only the others.")] = None
    offset: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 1000


class LoadQuery(Struct):
    replace: Annotated[
        bool, Meta(description="Remove the other places, but private ones and users' own.")
    ] = False


class RemoveQuery(Struct):
    user: Annotated[Id | None, Meta(description="The user, if it is a place of that user alone.")] = None


class PeriodQuery(UserQuery):
    start: _Bound = field(name="from", default=None)
    end: _Bound = field(name="to", default=None)


async def list_places(site: Site, request: web.Request, query: ListQuery) -> PlacesPage:
    """A page of the catalogue."""
    edition = await site.client.places.current()
    return await asyncio.to_thread(page_of, edition, query.user, query.private, query.offset, query.limit)


async def post_places(site: Site, request: web.Request, query: LoadQuery) -> web.Response:
    """Add places, or replace those with their ids. The body is a JSON list, GeoJSON, CSV or Parquet."""
    body = await read_body(request, MAX_PLACES_BYTES)
    read = partial(read_posted, body)
    rows, left_out = await (
        run_in_child(read) if len(body) > _READ_IN_PLACE_BYTES else asyncio.to_thread(read)
    )
    return await _changed(site, await load_places(site.client.places, rows, query.replace, left_out, _WAIT_S))


async def remove_place(site: Site, request: web.Request, query: RemoveQuery) -> web.Response:
    """Take a place out of the catalogue. Users keep their visits to it, and a private one stops being so."""
    changed = await remove_places(site.client.places, [path_id(request, "place_id")], query.user, _WAIT_S)
    if not changed.removed:
        raise NotFoundError("the catalogue has no such place; for one of a user alone, add ?user=")
    return await _changed(site, changed)


async def get_user_places(site: Site, request: web.Request, query: UserQuery) -> list[Place]:
    """The user's places, the busiest first."""
    return await site.compute(_places_of, user_id_of(request, query))


async def put_user_place(site: Site, request: web.Request, query: UserQuery) -> web.Response:
    """Give one of the user's places a name or a role, or make it private for them."""
    try:
        change = msgspec.json.decode(await read_body(request, MAX_RECORD_BYTES), type=PlaceChange)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise HttpError(
            400, f"the body must be a JSON object with `name`, `role` or `private`: {error}"
        ) from None
    user_id, place_id = user_id_of(request, query), path_id(request, "place_id")
    return await _revised(
        site, user_id, await revisions.change_place(site.client, user_id, place_id, change, _WAIT_S)
    )


async def delete_user_place(site: Site, request: web.Request, query: UserQuery) -> web.Response:
    """Erase the user's visits to one place, and all that was learned from them."""
    user_id, place_id = user_id_of(request, query), path_id(request, "place_id")
    return await _revised(site, user_id, await revisions.erase_place(site.client, user_id, place_id, _WAIT_S))


async def delete_visits(site: Site, request: web.Request, query: PeriodQuery) -> web.Response:
    """Erase where the user was in a period, and all that was learned from it."""
    user_id, period = user_id_of(request, query), (time_text(query.start), time_text(query.end))
    return await _revised(site, user_id, await revisions.erase_period(site.client, user_id, *period, _WAIT_S))


def _places_of(subject: AskedUser) -> list[Place]:
    return places_of(subject.open(), subject.model)


async def _changed(site: Site, changed: PlacesChanged) -> web.Response:
    await site.node.check_model()
    site.recent.clear()
    return json_reply(changed, 200 if changed.applied else 202)


async def _revised(site: Site, user_id: str, applied: bool) -> web.Response:
    await site.node.check_model()
    site.recent.clear()
    return json_reply(Revised(user_id, applied), 200 if applied else 202)
