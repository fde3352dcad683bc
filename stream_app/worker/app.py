"""The Faust app of a node: its agents, timers and web server, and how it starts and stops."""

import asyncio
import atexit
import gc
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any, NamedTuple

import faust
import uvloop
from aiohttp import web
from faust.app.base import BootStrategy

from wayfold.core.engine.engine import Engine, warm_up
from wayfold.schemas.rules import Rules
from wayfold.schemas.topics import Topic
from wayfold.stream_app.catalogue.sweep import follow_the_catalogue
from wayfold.stream_app.client import connect
from wayfold.stream_app.compiling import compile_all
from wayfold.stream_app.log.base import Feed
from wayfold.stream_app.log.embedded import EmbeddedLog
from wayfold.stream_app.log.kafka_feed import KafkaFeed
from wayfold.stream_app.log.kafka_log import KafkaLog
from wayfold.stream_app.settings import Connection, NodeSettings, WorkerSettings
from wayfold.stream_app.stores.rules import Values, change_rules, rules_of, values_of
from wayfold.stream_app.worker.node import Job, Node
from wayfold.stream_app.worker.ticker import index_users, tick
from wayfold.stream_app.worker.traccar import traccar_reader

_AGENTS = 16  # batches in flight, each of another partition
_STOP_TIMEOUT_S = 8
_COMPILER = "compiler"

Task = Callable[[Node], Awaitable[object]]


class Http(NamedTuple):
    """`setup` adds routes and middlewares to the aiohttp application of Faust's web server."""

    setup: Callable[[web.Application, Node], None]
    sock: socket.socket  # bound by the caller: left to itself, Faust would listen on every address


class _WithoutKafka(BootStrategy):
    enable_kafka = False
    enable_sensors = False


class _App(faust.App):
    """Faust's own Kafka path loses records that raise, so batches come through a channel instead."""

    BootStrategy = _WithoutKafka
    logger = logging.getLogger("faust.app")

    async def on_first_start(self) -> None:
        """There are no tables, so it needs no data folder."""

    async def on_start(self) -> None:
        self.finalize()
        self.flow_control.resume()

    async def on_started(self) -> None:
        await self.on_started_init_extra_tasks()

    async def on_stop(self) -> None:
        """It has no consumer or producer to stop."""


def _build_app(node: Node, http: Http | None, tasks: Sequence[Task]) -> tuple[Any, Any]:
    app: Any = _App(
        "wayfold", web_enabled=http is not None, web_in_thread=False, loop=asyncio.get_running_loop()
    )
    jobs = app.channel(maxsize=_AGENTS)

    @app.agent(jobs, concurrency=_AGENTS)  # type: ignore[untyped-decorator]
    async def commit_batches(stream: Any) -> None:
        job: Job
        async for job in stream.noack():
            try:
                await job.owner.process(job.records, job.end)
                job.done.set_result(None)
            except Exception as error:
                job.done.set_exception(error)
            del job  # or an idle agent would keep a lost partition's cache alive

    def every(interval_s: float, work: Callable[[], Awaitable[object]], what: str) -> None:
        async def once() -> None:
            await node.persist(work, what)

        app.timer(interval_s, name=what, traced=False)(once)

    every(1, node.check_model, "the check for a new model")
    every(1, node.check_rules, "the check for new settings")
    every(2, node.check_writes, "the check that writes work")
    every(1, node.acknowledge, "the report of offsets")
    every(5, node.check_servers, "the check of the servers")
    for task in (_follow_erasures, follow_the_catalogue, index_users, tick, *tasks):
        app.task(_as_task(node, task), traced=False)
    if http:
        app.web._create_site = lambda: web.SockSite(app.web._runner, http.sock)
        app.web.blueprints = type(app.web.blueprints)()  # Faust's own pages have no access control
        http.setup(app.web.web_app, node)
    return app, jobs


def _as_task(node: Node, task: Task) -> Callable[[], Awaitable[None]]:
    async def run() -> None:
        await node.persist(
            partial(task, node), getattr(task, "__name__", "a task").strip("_").replace("_", " ")
        )

    return run


async def _follow_erasures(node: Node) -> None:
    async for records in node.client.log.follow(Topic.ERASURES, from_start=True):
        node.client.erasures.note_records(records)


async def serve_node(
    connection: Connection,
    rules: Rules | Values,
    settings: NodeSettings,
    worker: WorkerSettings = WorkerSettings(),  # noqa: B008
    http: Http | None = None,
    tasks: Sequence[Task] = (),
    simulated_clock: Callable[[], int] | None = None,
) -> None:
    """Run a node until `Node.stop`, or until it is cancelled.

    `rules` are stored for all nodes: all of the engine's settings, or just some by name.
    Each of `tasks` runs beside the agents, again if it raises `UnavailableError`. Other errors end the node.
    """
    given = values_of(rules) if isinstance(rules, Rules) else rules
    Engine(rules_of(given))  # refuses bad rules before any server is asked
    async with connect(connection, create=True) as client, AsyncExitStack() as stack:
        client.simulated_clock = simulated_clock
        feed: Feed
        if isinstance(client.log, EmbeddedLog):
            feed = client.log
            stack.enter_context(client.log.lock())
        else:
            assert isinstance(client.log, KafkaLog)
            await client.log.ask(client.log.admin.prepare_topics, True)
            feed = KafkaFeed(client.log, worker.session_timeout_s)
            if worker.traccar_topic:
                tasks = [*tasks, traccar_reader(client.log, worker)]
        node = Node(client, feed, await change_rules(client.store, given), settings, worker)
        app, jobs = _build_app(node, http, tasks)
        stack.push_async_callback(_stop_app, app)
        stack.push_async_callback(node.leave)
        await node.check_servers()
        await node.check_model()
        await client.load_erasures()
        await app.start()
        starting = asyncio.create_task(_start_working(node, jobs))
        stack.callback(starting.cancel)
        await asyncio.shield(node.ended)


async def _start_working(node: Node, jobs: Any) -> None:
    """Compile first, or the group would wait for it. A pool's thread would hold up Ctrl-C instead."""
    compiled: Future[None] = Future()
    compiled.set_running_or_notify_cancel()

    def compile_kernels() -> None:
        try:
            compile_all(warm_up)
            compiled.set_result(None)
        except Exception as error:
            compiled.set_exception(error)

    threading.Thread(target=compile_kernels, name=_COMPILER, daemon=True).start()
    try:
        await asyncio.wrap_future(compiled)
        node.warmed.set()
        gc.freeze()
        await node.join(jobs.put)
    except Exception as error:
        node.stop(error)


async def _stop_app(app: Any) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(app.stop(), 2)


def run_node(serving: Awaitable[None]) -> None:
    """Run `serve_node(...)` as the process's main job, until SIGTERM or Ctrl-C."""

    async def main() -> None:
        task = asyncio.ensure_future(serving)

        def stop() -> None:
            if not task.cancelling():
                task.cancel()
                # Nothing that is acknowledged or committed needs a clean exit, so never hang for one.
                deadline = threading.Timer(_STOP_TIMEOUT_S, os._exit, [0])
                deadline.daemon = True
                deadline.start()

        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop)
        with suppress(asyncio.CancelledError):
            await task

    logging.getLogger("mode.timers").setLevel(logging.ERROR)  # a timer that waits for a server says so itself
    # A batch allocates thousands of short-lived containers and no cycles.
    gc.set_threshold(50_000, 20, 20)
    sys.setswitchinterval(0.0005)  # or the kernels' thread would idle for 5 ms before and after each batch
    status = 1
    try:
        uvloop.run(main())
        status = 0
    finally:
        if any(thread.name == _COMPILER for thread in threading.enumerate()):
            atexit.register(os._exit, status)  # LLVM does not survive being torn down while it works
