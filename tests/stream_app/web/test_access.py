import re

import aiohttp
import pytest

from tests.live import check_ins
from tests.served import TOKENS, bearer, served
from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.web import settings
from wayfold.stream_app.web.access import Scope
from wayfold.stream_app.web.routes import ROUTES
from wayfold.stream_app.web.settings import HttpSettings, listen

GUARDED = [route for route in ROUTES if route.scope is not Scope.OPEN]
POSTS = {"POST /v1/events", "POST /v1/owntracks", "POST /v1/overland"}


async def allowed(server, headers):
    """The routes, of all but the health checks, that take a request with these headers."""
    names = set()
    for route in GUARDED:
        url = server.url + re.sub(r"\{\w+\}", "ann", route.path)
        async with server.session.request(route.method, url, headers=headers) as reply:
            assert not any(name.lower().startswith("access-control") for name in reply.headers)
            if reply.status not in (401, 403):
                names.add(f"{route.method} {route.path}")
    return names


def test_only_the_health_checks_are_open():
    assert {route.path for route in ROUTES if route not in GUARDED} == {"/healthz", "/readyz"}


async def test_loopback_is_for_local_programs_and_its_own_pages(server):
    for headers in [{}, {"Host": "localhost:1"}, {"Origin": server.url, "Sec-Fetch-Site": "same-origin"}]:
        assert len(await allowed(server, headers)) == len(GUARDED)
    for headers in [
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.test", "Origin": "http://other.test"},
        {"Host": "localhost.other.test"},
        {"Host": "127.0.0.1.other.test"},
        {"X-Forwarded-For": "192.0.2.1"},
    ]:
        assert await allowed(server, headers) == set(), headers


async def test_each_token_does_its_own_job_only(folder):
    async with served(folder, **TOKENS) as server:
        assert len(await allowed(server, bearer("token") | {"Host": "wayfold.test"})) == len(GUARDED)
        assert await allowed(server, bearer("post_token")) == POSTS
        assert await allowed(server, bearer("metrics_token")) == {"GET /metrics"}
        login = aiohttp.encode_basic_auth("ann", TOKENS["post_token"])
        assert await allowed(server, {"Authorization": login}) == POSTS
        for wrong in ["", "Bearer", f"Bearer {TOKENS['token'][:-1]}", "Bearer é", "Basic !", "Basic /w=="]:
            assert await allowed(server, {"Authorization": wrong}) == set()
        assert (await server.get("/healthz")).status == 200


async def test_a_token_for_posting_alone_opens_no_reads(folder):
    async with served(folder, post_token=TOKENS["post_token"]) as server:
        assert (await server.post(check_ins("ann", 1), headers=bearer("post_token"))).status == 200
        assert await allowed(server, {}) == set()


@pytest.mark.parametrize(
    ("http", "cause"),
    [
        (HttpSettings("0.0.0.0", 0), "needs a token"),
        (HttpSettings("::", 0), "needs a token"),
        (HttpSettings(port=0, token="short"), "16 or more"),
        (HttpSettings(port=0, token="a" * 16, post_token="a" * 16), "must differ"),
    ],
)
def test_unsafe_settings_are_refused(http, cause):
    with pytest.raises(WayfoldError, match=cause):
        listen(http)


def test_a_taken_port_is_replaced_only_if_nobody_chose_it(monkeypatch):
    with listen(HttpSettings(port=0)) as taken:
        host, port = taken.getsockname()
        assert host == "127.0.0.1"
        monkeypatch.setattr(settings, "DEFAULT_PORT", port)
        with listen(HttpSettings(), or_any_port=True) as other:
            assert other.getsockname()[1] != port
        with pytest.raises(WayfoldError, match="already in use"):
            listen(HttpSettings(port=port), or_any_port=True)
