"""Running a node with its web server inside a test's own event loop."""

import asyncio
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple
from urllib.parse import quote

import aiohttp
import msgspec
from yarl import URL

from tests.live import until
from wayfold.schemas.rules import Rules
from wayfold.stream_app.settings import NodeSettings
from wayfold.stream_app.web.server import serve_site
from wayfold.stream_app.web.settings import HttpSettings, listen, url_of
from wayfold.stream_app.web.site import Site

TOKENS = {"token": "full-" + "a" * 16, "post_token": "post-" + "b" * 16, "metrics_token": "read-" + "c" * 16}


class Reply(NamedTuple):
    status: int
    body: object
    headers: object


class Served(NamedTuple):
    site: Site
    url: str
    session: aiohttp.ClientSession

    async def call(self, method, path, **options):
        async with self.session.request(method, URL(self.url + path, encoded=True), **options) as reply:
            body = await (reply.json() if reply.content_type == "application/json" else reply.read())
            return Reply(reply.status, body, reply.headers)

    async def get(self, path, **options):
        return await self.call("GET", path, **options)

    async def read(self, path):
        """The body, once any kernels that it needs are compiled."""
        while (reply := await self.get(path)).status == 503:
            await asyncio.sleep(0.1)
        assert reply.status == 200, reply.body
        return reply.body

    async def post(self, events, query="", **options):
        return await self.call("POST", f"/v1/events{query}", data=msgspec.json.encode(events), **options)

    async def settle(self):
        async def has_no_lag():
            return not any(each.lag for each in await self.site.client.status())

        await until(has_no_lag)

    async def use(self, model):
        models = self.site.client.models
        assert await models.publish(model, "for a test", await models.listing())
        await self.site.node.check_model()


def user_path(user_id, rest=""):
    return f"/v1/users/{quote(user_id, safe='')}{rest}"


def bearer(name):
    return {"Authorization": f"Bearer {TOKENS[name]}"}


@asynccontextmanager
async def served(connection, settings=NodeSettings(), tasks=(), ready=True, **http):  # noqa: B008
    started = asyncio.get_running_loop().create_future()

    async def announce(site):
        while ready and (site.unready() or not site.node.owners):
            await asyncio.sleep(0.02)
        started.set_result(site)

    listener = listen(http_settings := HttpSettings(port=0, **http))
    url = url_of(listener)
    serving = asyncio.create_task(
        serve_site(listener, http_settings, connection, Rules(), settings, tasks=[announce, *tasks])
    )
    try:
        await asyncio.wait([started, serving], return_when=asyncio.FIRST_COMPLETED)
        async with aiohttp.ClientSession() as session:
            yield Served(serving.result() if serving.done() else started.result(), url, session)
    finally:
        serving.cancel()
        with suppress(asyncio.CancelledError):
            await serving
