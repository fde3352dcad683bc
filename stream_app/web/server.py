"""A node with its web server: from a request to its handler, and from any error to a reply."""

import logging
import socket
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from wayfold.core.state.record import DamagedRecordError
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.rules import Rules
from wayfold.stream_app.answers import NotFoundError
from wayfold.stream_app.settings import Connection, NodeSettings, WorkerSettings
from wayfold.stream_app.stores.base import UnavailableError
from wayfold.stream_app.stores.rules import Values
from wayfold.stream_app.web.access import Scope, admit
from wayfold.stream_app.web.inputs import read_query
from wayfold.stream_app.web.pages import add_pages
from wayfold.stream_app.web.replies import HttpError, json_reply, problem
from wayfold.stream_app.web.routes import ROUTES, Route
from wayfold.stream_app.web.settings import HttpSettings, url_of
from wayfold.stream_app.web.site import Site
from wayfold.stream_app.worker.app import Http, Task, serve_node
from wayfold.stream_app.worker.node import Node

SiteTask = Callable[[Site], Awaitable[object]]

_STATUSES = {NotFoundError: 404, DamagedRecordError: 500, UnavailableError: 503}
_REFUSALS = {400: "bad_request", 401: "no_access", 403: "no_access", 413: "too_large"}
_WRONG_URL = "the URL or the method is wrong: POST to /v1/events, /v1/owntracks or /v1/overland"

logger = logging.getLogger(__name__)


async def serve_site(
    listener: socket.socket,
    http: HttpSettings,
    connection: Connection,
    rules: Rules | Values,
    settings: NodeSettings,
    worker: WorkerSettings = WorkerSettings(),  # noqa: B008
    tasks: Sequence[SiteTask] = (),
    simulated: Callable[[], int] | None = None,
) -> None:
    """`serve_node`, with the API and the dashboard on `listener`."""
    sites: list[Site] = []

    def set_up(app: web.Application, node: Node) -> None:
        sites.append(site := Site(node, http, connection))
        node.ended.add_done_callback(lambda _: site.close())
        for route in ROUTES:
            # By default aiohttp matches no id that holds a brace.
            app.router.add_route(route.method, route.path.replace("}", ":[^/]+}"), _handler(site, route))
        add_pages(app)
        app.middlewares.append(web.middleware(partial(_unknown_routes, site)))
        app.on_response_prepare.append(partial(_add_headers, _headers(http)))
        logger.info("Listening on %s", url_of(listener))

    def on_node(task: SiteTask) -> Task:
        async def run(_: Node) -> None:
            await task(sites[0])

        run.__name__ = getattr(task, "__name__", "a task")
        return run

    all_tasks = [
        on_node(task) for task in (Site.warm_up, _watch_the_cluster, _share_figures, _keep_a_forecast, *tasks)
    ]
    with listener:
        await serve_node(connection, rules, settings, worker, Http(set_up, listener), all_tasks, simulated)


async def _watch_the_cluster(site: Site) -> None:
    await site.monitor.keep_reading()


async def _keep_a_forecast(site: Site) -> None:
    await site.forecaster.keep_ready()


async def _share_figures(site: Site) -> None:
    await site.monitor.keep_sharing()


def _handler(site: Site, route: Route) -> Handler:
    name, query_type = f"{route.method} {route.path}", route.query_type()

    async def answer(request: web.Request) -> web.StreamResponse:
        await admit(site.settings, site.client, request, route.scope)
        query = read_query(request, query_type)
        if request.body_exists and not route.body:
            raise HttpError(400, "this route takes no body")
        result = await route.handler(site, request, *([query] if query_type else []))
        return result if isinstance(result, web.StreamResponse) else json_reply(result)

    def refuse(error: WayfoldError) -> web.Response:
        status = _status_of(error)
        if route.scope is Scope.POST and status in _REFUSALS:
            example = error.example if isinstance(error, HttpError) else None
            site.count_refusal(_REFUSALS[status], str(error), name, example)
        return problem(status, str(error))

    async def handle(request: web.Request) -> web.StreamResponse:
        started_s = time.perf_counter()
        try:
            reply = await answer(request)
        except WayfoldError as error:
            reply = refuse(error)
        except web.RequestPayloadError, ConnectionError:
            reply = refuse(HttpError(400, "the body is cut short or wrongly encoded"))
            reply.force_close()
        except Exception:
            logger.exception("%s failed", name)
            reply = problem(500, "wayfold failed: its log says where")
        site.metrics.requests.labels(name, reply.status).inc()
        if not reply.prepared:  # a stream lasts as long as its reader likes
            site.metrics.request_seconds.labels(name).observe(time.perf_counter() - started_s)
        return reply

    return handle


def _status_of(error: WayfoldError) -> int:
    if isinstance(error, HttpError):
        return error.status
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)


async def _unknown_routes(site: Site, request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPNotFound:
        reply = problem(404, "no such route: /openapi.json lists them, and ids are percent-encoded")
    except web.HTTPMethodNotAllowed as error:
        reply = problem(405, f"this route takes {error.headers['Allow']}")
        reply.headers["Allow"] = error.headers["Allow"]
    if request.method in ("POST", "PUT"):
        example = None
        with suppress(WayfoldError):  # as with a body, nothing is kept of one who may not post
            await admit(site.settings, site.client, request, Scope.POST)
            example = f"{request.method} {request.rel_url.raw_path}".encode(errors="replace")
        site.count_refusal("bad_request", _WRONG_URL, "an unknown route", example)
    return reply


def _headers(http: HttpSettings) -> dict[str, str]:
    tiles = urlsplit((http.tile_url or "").replace("{s}", "*"))
    images = f"'self' data: {tiles.scheme}://{tiles.netloc}" if http.tile_url else "'self' data:"
    return {
        "Cache-Control": "no-store",
        # The chart library sets styles inline. No script runs but from this server's files.
        "Content-Security-Policy": f"default-src 'self'; style-src 'self' 'unsafe-inline'; img-src {images}; "
        "object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "strict-origin",
        "X-Content-Type-Options": "nosniff",
    }


async def _add_headers(headers: dict[str, str], _: web.Request, reply: web.StreamResponse) -> None:
    for name, value in headers.items():
        reply.headers.setdefault(name, value)
