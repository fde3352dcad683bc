"""What a request says: its query, the ids in its path, and its body. Nothing in it is silently ignored."""

from contextlib import suppress
from functools import cache
from typing import Annotated, Any
from urllib.parse import unquote

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from wayfold.schemas.events import MAX_TEXT_LENGTH, Id
from wayfold.stream_app.web.replies import HttpError

_SHOWN_LETTERS = 40
_DATE_LENGTH = len("2012-04-03 ")


class UserQuery(Struct):
    user: Annotated[
        Id | None, Meta(description="Replaces `-` in the path, for ids that clients rewrite: `.` and `..`.")
    ] = None


@cache
def _names(query_type: Any) -> tuple[str, ...]:
    return tuple(field.encode_name for field in msgspec.structs.fields(query_type)) if query_type else ()


def read_query(request: web.Request, query_type: Any) -> Any:
    """The query as a `query_type`, or None for a route that has none."""
    known = _names(query_type)
    for name in request.query:
        if name not in known:
            takes = ", ".join(f"`{each}`" for each in known) or "none"
            raise HttpError(400, f"unknown parameter {name[:_SHOWN_LETTERS]!a}: this route takes {takes}")
        if len(request.query.getall(name)) > 1:
            raise HttpError(400, f"the parameter `{name}` is given more than once")
    try:
        return query_type and msgspec.convert(dict(request.query), query_type, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise HttpError(400, f"bad query: {error}") from None


def path_id(request: web.Request, name: str) -> str:
    """The id that stands for `{name}` in the route. aiohttp's own would let bad UTF-8 through."""
    resource = request.match_info.route.resource
    assert resource is not None
    segment = request.rel_url.raw_path.split("/")[resource.canonical.split("/").index(f"{{{name}}}")]
    try:
        text = unquote(segment, errors="strict")
        text.encode()
    except UnicodeError:
        raise HttpError(400, "the id is not percent-encoded UTF-8") from None
    if len(text) > MAX_TEXT_LENGTH:
        raise HttpError(400, f"an id has up to {MAX_TEXT_LENGTH} characters")
    return text


def user_id_of(request: web.Request, query: UserQuery) -> str:
    in_path = path_id(request, "id")
    if query.user and in_path not in ("-", query.user):
        raise HttpError(400, "the path and `user` name different users: write `-` in the path")
    return query.user or in_path


def time_text(parameter: str | None) -> str | None:
    """An offset's plus sign arrives as a space unless it was percent-encoded."""
    return parameter and parameter[:_DATE_LENGTH] + parameter[_DATE_LENGTH:].replace(" ", "+")


async def read_body(request: web.Request, max_bytes: int) -> bytes:
    with suppress(web.HTTPRequestEntityTooLarge):
        if (request.content_length or 0) <= max_bytes:
            return await request.clone(client_max_size=max_bytes).read()
    raise HttpError(413, f"the body is over {max_bytes:,} bytes: post it in parts")
