"""`wayfold worker`."""

import logging

import click

from schemas.rules import Rules
from stream_app.cli.options import settings
from stream_app.settings import Connection, NodeSettings, Servers, WorkerSettings


@click.command()
@settings("servers", Servers)
@settings("worker_settings", WorkerSettings)
@settings("node_settings", NodeSettings)
@settings("rules", Rules)
def worker(
    servers: Servers, worker_settings: WorkerSettings, node_settings: NodeSettings, rules: Rules
) -> None:
    """Turn events from Kafka into predictions, with state in Redis. Run as many as there are partitions."""
    from stream_app.stream.app import run_node, serve_node

    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("stream_app").setLevel(logging.INFO)
    run_node(serve_node(Connection(servers=servers), rules, node_settings, worker_settings))
