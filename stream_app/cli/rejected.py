"""`wayfold rejected`."""

import time
from collections import Counter

import click

from wayfold.schemas.errors import Reason
from wayfold.schemas.outputs import Rejected
from wayfold.stream_app.cli.options import json_option, settings
from wayfold.stream_app.cli.output import note, print_json_lines, print_table
from wayfold.stream_app.cli.refresh import duration_s
from wayfold.stream_app.settings import Connection

_LISTED = 50
_SHOWN_LETTERS = 100


def _preview(value: bytes) -> str:
    import msgspec

    try:
        text = msgspec.json.encode(msgspec.msgpack.decode(value)).decode()
    except (ValueError, TypeError, RecursionError, OverflowError):
        text = value.decode(errors="backslashreplace")
    return text if len(text) <= _SHOWN_LETTERS else text[:_SHOWN_LETTERS] + "…"


@click.command()
@click.option(
    "--reason",
    "reasons",
    type=click.Choice([reason.value for reason in Reason]),
    multiple=True,
    help="List the records rejected for this reason. May be repeated.",
)
@click.option("--last", "last_s", type=duration_s, metavar="DURATION", help="Only the last 2h, say.")
@click.option("--resend", is_flag=True, help="Put the chosen events on the input topic again.")
@json_option
@settings("connection", Connection)
def rejected(
    reasons: tuple[str, ...], last_s: float | None, resend: bool, as_json: bool, connection: Connection
) -> None:
    """Count the rejected records by reason, list them, or resend them."""
    import asyncio

    from wayfold.stream_app.client import open_log
    from wayfold.stream_app.log import rejections

    counts: Counter[str] = Counter()
    examples: dict[str, str] = {}
    listed: list[Rejected] = []

    async def run() -> int:
        resent = 0
        async with open_log(connection) as log:
            async for page in rejections.read_rejected(log, time.time() - last_s if last_s else 0):
                chosen = [each for each in page if not reasons or each.reason in reasons]
                counts.update(each.reason for each in chosen)
                examples.update((each.reason, each.detail) for each in chosen)
                listed.extend(chosen[: _LISTED - len(listed)])
                if as_json:
                    print_json_lines(chosen)
                if resend:
                    resent += await rejections.resend(log, chosen)
        return resent

    resent, total = asyncio.run(run()), counts.total()
    if resend:
        rest = " The others are not whole events, and would fail again." if resent < total else ""
        note(f"Resent {resent:,} of {total:,} records.{rest}")
    elif not total:
        note("No rejected records.")
    elif not as_json and not reasons:
        rows = [(reason, f"{count:,}", examples[reason]) for reason, count in counts.most_common()]
        print_table(["reason", "records", "for example"], rows)
    elif not as_json:
        print_table(
            ["partition", "offset", "reason", "detail", "record"],
            [
                (each.partition, each.offset, each.reason, each.detail, _preview(each.value))
                for each in listed
            ],
        )
        if total > len(listed):
            note(f"And {total - len(listed):,} more, which --json prints too.")
