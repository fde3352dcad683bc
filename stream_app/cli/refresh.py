"""`wayfold refresh`."""

import re
import signal
import sys
import time

import click

from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.stream_app.cli.options import settings
from wayfold.stream_app.cli.output import note
from wayfold.stream_app.settings import Connection
lazy from wayfold.stream_app.stores.base import UnavailableError
lazy from wayfold.stream_app.worker.refresh import refresh_once

_UNIT_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def duration_s(text: str) -> float:
    """A click type for `90s`, `30m`, `6h` or `1d`."""
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhd])", text.strip().lower())
    if not match or not float(match[1]):
        raise ValueError("give a positive number with its unit, such as 90s, 30m, 6h or 1d")
    return float(match[1]) * _UNIT_S[match[2]]


@click.command()
@click.option("--every", "every_s", type=duration_s, metavar="DURATION", help="Repeat this often, as in 6h.")
@settings("connection", Connection)
@settings("options", RefreshOptions)
def refresh(every_s: float | None, connection: Connection, options: RefreshOptions) -> None:
    """Train a model on the stored visits, and publish it if it does no worse than the current one."""
    if every_s:  # a container's first process ignores signals that it does not handle
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    has_run = False
    while True:
        started_s = time.monotonic()
        try:
            version, summary = refresh_once(connection, options)
            click.echo(f"Published {summary}" if version else f"No new model: {summary}")
        except UnavailableError as error:
            if not has_run:
                raise
            note(f"No new model: {error}")
        if every_s is None:
            return
        has_run = True
        time.sleep(max(0, started_s + every_s - time.monotonic()))
