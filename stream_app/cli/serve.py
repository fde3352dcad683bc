"""`wayfold serve` and `wayfold demo`: everything on one machine."""

import os
import signal
import sys
from functools import partial
lazy import asyncio
lazy from tempfile import TemporaryDirectory

import click

from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.stream_app.cli.options import given_settings, settings
from wayfold.stream_app.cli.output import note, printable
from wayfold.stream_app.cli.refresh import duration_s
from wayfold.stream_app.logger import LogSettings, start_logging
from wayfold.stream_app.settings import Connection, NodeSettings
from wayfold.stream_app.web.settings import HttpSettings, listen, url_of
lazy from wayfold.stream_app.web.demo import Demo
lazy from wayfold.stream_app.web.refresh import keep_model_fresh
lazy from wayfold.stream_app.web.server import SiteTask, serve_site
lazy from wayfold.stream_app.web.site import Site
lazy from wayfold.stream_app.worker.app import run_node

_DEMO_REFRESH_S = 300


@click.command()
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False),
    default="wayfold-data",
    envvar="WAYFOLD_DATA_DIR",
    show_default=True,
    show_envvar=True,
    help="The folder that keeps events, users and models.",
)
@click.option(
    "--refresh-every",
    "every_s",
    type=duration_s,
    default="6h",
    envvar="WAYFOLD_REFRESH_EVERY",
    metavar="DURATION",
    show_default=True,
    show_envvar=True,
    help="Train a model this often, and whenever the visits double.",
)
@settings("http", HttpSettings)
@settings("logs", LogSettings)
@settings("node_settings", NodeSettings)
@given_settings("rules", Rules)
@settings("options", RefreshOptions)
def serve(
    data_dir: str,
    every_s: float,
    http: HttpSettings,
    logs: LogSettings,
    node_settings: NodeSettings,
    rules: dict[str, object],
    options: RefreshOptions,
) -> None:
    """Run the HTTP API and the dashboard on one machine, with no Kafka or Redis."""
    listener = listen(http)
    start_logging(logs)

    connection = Connection(data_dir=os.path.abspath(data_dir))  # noqa: PTH100
    tasks = [partial(keep_model_fresh, connection, options, every_s)]
    run_node(serve_site(listener, http, connection, rules, node_settings, tasks=tasks))


@click.command()
@click.option("--for", "for_s", type=duration_s, metavar="DURATION", help="Stop after this long, as in 90s.")
@click.option(
    "--users", type=click.IntRange(1, 10_000), default=200, show_default=True, help="People in the city."
)
@click.option(
    "--seed", type=click.IntRange(min=0), default=1, show_default=True, help="Another gives another city."
)
@click.option("--browser/--no-browser", default=True, help="Open the dashboard, if there is a desktop.")
@settings("http", HttpSettings)
def demo(for_s: float | None, users: int, seed: int, browser: bool, http: HttpSettings) -> None:
    """Watch wayfold learn a simulated city. It needs no services, and leaves nothing behind."""
    listener = listen(http, or_any_port=True)
    url = url_of(listener)
    start_logging(LogSettings("text", "warning"))
    click.echo(f"A simulated city of {users} people: none of them is real. Ctrl-C stops it.")
    click.echo(f"Dashboard: {click.style(url, bold=True)}")

    async def open_dashboard(_: Site) -> None:
        has_desktop = (
            sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        )
        if browser and has_desktop:
            click.launch(url)

    async def run() -> None:
        loop = asyncio.get_running_loop()
        stop = partial(signal.raise_signal, signal.SIGTERM)
        loop.add_signal_handler(signal.SIGHUP, stop)
        if for_s:
            loop.call_later(for_s, stop)
        with TemporaryDirectory(prefix="wayfold-demo-") as folder:
            connection, city = Connection(data_dir=folder), Demo(users, seed, click.echo)
            refreshing = partial(keep_model_fresh, connection, RefreshOptions(), _DEMO_REFRESH_S)
            tasks: list[SiteTask] = [open_dashboard, _narrate, *city.tasks, refreshing]
            await serve_site(
                listener, http, connection, Rules(), NodeSettings(), tasks=tasks, simulated=city.now_s
            )

    run_node(run())


async def _narrate(site: Site) -> None:
    await asyncio.sleep(3)
    if not site.node.warmed.is_set():
        note("Compiling kernels, which only the first run does. Predictions follow in about a minute.")
    model = site.node.model
    while True:
        await asyncio.sleep(0.5)
        if site.node.model is not model:
            model = site.node.model
            names = printable(", ".join(model.intents.names))
            click.echo(
                f"Model {model.version} learned from {model.visits:,} simulated visits. Intents: {names}"
            )
