"""The routes about this node's health."""

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from wayfold.schemas.api import Health
from wayfold.stream_app.web.access import Scope, authorise
from wayfold.stream_app.web.replies import HttpError, json_reply
from wayfold.stream_app.web.site import Site


async def get_metrics(site: Site, request: web.Request) -> web.Response:
    """This node's metrics, for Prometheus."""
    headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
    return web.Response(body=generate_latest(site.metrics.registry), headers=headers)


async def get_health(site: Site, request: web.Request) -> web.Response:
    """503 if a partition of this node has lag and makes no progress, so that a restart might help."""
    return _health(site, request, site.node.unhealthy())


async def get_readiness(site: Site, request: web.Request) -> web.Response:
    """503 while this node compiles its kernels, or cannot reach Kafka or Redis."""
    return _health(site, request, site.unready())


def _health(site: Site, request: web.Request, trouble: str | None) -> web.Response:
    if trouble is None:
        return json_reply(Health("ok"))
    try:
        authorise(site.settings, request, Scope.METRICS)
    except HttpError:
        trouble = "failing"  # the cause may name the servers
    return json_reply(Health(trouble), 503)
