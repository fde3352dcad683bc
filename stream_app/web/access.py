"""Who may do what. With no token set, that is this machine's programs and this server's own pages."""

from base64 import b64decode
from contextlib import suppress
from enum import Enum
from hmac import compare_digest
from urllib.parse import urlsplit

from aiohttp import web

from wayfold.stream_app.client import Client
from wayfold.stream_app.stores.tokens import PREFIX
from wayfold.stream_app.web.replies import HttpError
from wayfold.stream_app.web.settings import HttpSettings, is_loopback


class Scope(Enum):
    OPEN = "No token is needed."
    POST = "Needs the full token, the one for posting, or a user's own."
    METRICS = "Needs the full token or the one for metrics."
    FULL = "Needs the full token."


BOUND_USER = web.RequestKey("bound_user", str)  # set if the request has a user's token


async def admit(settings: HttpSettings, client: Client, request: web.Request, scope: Scope) -> None:
    """`authorise`, which also knows users' tokens."""
    _, offered = credentials(request)
    is_configured = any(_matches(offered, each) for each in settings.tokens())
    if scope is Scope.OPEN or is_configured or not offered.startswith(PREFIX):
        authorise(settings, request, scope)
        return
    token = await client.tokens.find(offered)
    # A restored store may have brought back the token of an erased user.
    if token is None or client.erasures.covers(token.user_id.encode(), token.created_ms):
        raise HttpError(401, "the token is wrong, or was revoked")
    if scope is not Scope.POST:
        raise HttpError(403, "this token does not allow that")
    request[BOUND_USER] = token.user_id


def authorise(settings: HttpSettings, request: web.Request, scope: Scope) -> None:
    if scope is Scope.OPEN:
        return
    if not settings.tokens():
        _require_local(request)
        return
    _, offered = credentials(request)
    if _matches(offered, settings.token):
        return
    for narrow, token in ((Scope.POST, settings.post_token), (Scope.METRICS, settings.metrics_token)):
        if _matches(offered, token):
            if scope is narrow:
                return
            raise HttpError(403, "this token does not allow that")
    if scope is Scope.FULL and settings.token is None:
        raise HttpError(401, "this server has no token that allows that: set WAYFOLD_TOKEN")
    raise HttpError(
        401, "the token is wrong" if offered else "send a token, as `Authorization: Bearer TOKEN`"
    )


def credentials(request: web.Request) -> tuple[str, str]:
    """The name and the token of Basic authentication, or no name and the bearer's token."""
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return "", value.strip()
    if scheme.lower() == "basic":
        with suppress(ValueError):
            name, _, token = b64decode(value).decode().partition(":")
            return name, token.strip()
    return "", ""


def _matches(offered: str, token: str | None) -> bool:
    return token is not None and offered.isascii() and compare_digest(offered, token)


def _require_local(request: web.Request) -> None:
    host, headers = request.headers.get("Host", "localhost"), request.headers
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        name = ""
    # A site can point its own name at loopback, and a proxy can make loopback public.
    if not is_loopback(name) or "Forwarded" in headers or "X-Forwarded-For" in headers:
        raise HttpError(
            403, "with no token, wayfold answers only at localhost and through no proxy: set WAYFOLD_TOKEN"
        )
    is_own_page = headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
    if not is_own_page or headers.get("Origin", f"http://{host}") != f"http://{host}":
        raise HttpError(403, "other sites' pages may not use this server")
