"""What the commands share that change the store, and wait for a worker to carry it out."""

from typing import Any

import click

from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.events import MAX_TEXT_LENGTH

timeout_option = click.option(
    "--timeout-s",
    type=click.FloatRange(min=0),
    default=30,
    show_default=True,
    help="How long to wait for it.",
)


def checked_text(_context: object, _parameter: object, value: Any) -> Any:
    """A click callback for ids and names."""
    for text in () if value is None else (value,) if isinstance(value, str) else value:
        if not 0 < len(text) <= MAX_TEXT_LENGTH or text.encode(errors="replace").decode() != text:
            raise click.BadParameter(f"an id is 1 to {MAX_TEXT_LENGTH} characters of UTF-8, and so is a name")
    return value


def queued(what: str, timeout_s: float) -> WayfoldError:
    return WayfoldError(
        f"the {what} is queued, but not done within {timeout_s:g} seconds: it takes effect once a worker or"
        " `wayfold serve` gets to it, and no backup is reading the data folder"
    )
