"""Replies and errors, as JSON."""

import msgspec
from aiohttp import web

from wayfold.schemas.api import Problem
from wayfold.schemas.errors import WayfoldError


class HttpError(WayfoldError):
    """`example` is the body at fault, where the operator may be shown it."""

    def __init__(self, status: int, message: str, example: bytes | None = None) -> None:
        super().__init__(message)
        self.example = example
        self.status = status


def json_reply(body: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), status=status, content_type="application/json")


def problem(status: int, message: str) -> web.Response:
    reply = json_reply(Problem(message), status)
    if status == 401:
        # Never Basic: a browser would remember the password, and send it for other sites' pages too.
        reply.headers["WWW-Authenticate"] = "Bearer"
    if status == 503:
        reply.headers["Retry-After"] = "2"
    return reply
