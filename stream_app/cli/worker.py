"""`wayfold worker`."""

import click

from wayfold.schemas.rules import Rules
from wayfold.stream_app.cli.options import given_settings, settings
from wayfold.stream_app.logger import LogSettings, start_logging
from wayfold.stream_app.settings import Connection, NodeSettings, Servers, WorkerSettings
from wayfold.stream_app.web.settings import HttpSettings, listen
lazy from wayfold.stream_app.web.server import serve_site
lazy from wayfold.stream_app.worker.app import run_node


@click.command()
@settings("servers", Servers)
@settings("http", HttpSettings)
@settings("logs", LogSettings)
@settings("worker_settings", WorkerSettings)
@settings("node_settings", NodeSettings)
@given_settings("rules", Rules)
def worker(
    servers: Servers,
    http: HttpSettings,
    logs: LogSettings,
    worker_settings: WorkerSettings,
    node_settings: NodeSettings,
    rules: dict[str, object],
) -> None:
    """Turn events from Kafka into predictions, with state in Redis. Run as many as there are partitions."""
    listener = listen(http, or_any_port=True)
    start_logging(logs)

    run_node(serve_site(listener, http, Connection(servers=servers), rules, node_settings, worker_settings))
