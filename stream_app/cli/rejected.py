"""`wayfold rejected`."""

import time
lazy import asyncio

import click

from wayfold.schemas.api import RejectionCause
from wayfold.schemas.errors import Reason
from wayfold.schemas.outputs import Rejected
from wayfold.schemas.times import format_time
from wayfold.stream_app.cli.options import json_option, settings
from wayfold.stream_app.cli.output import note, print_json_lines, print_table
from wayfold.stream_app.cli.refresh import duration_s
from wayfold.stream_app.settings import Connection
lazy from wayfold.stream_app.client import open_log
lazy from wayfold.stream_app.log import rejections
lazy from wayfold.stream_app.stores import open_store
lazy from wayfold.stream_app.stores.base import UnavailableError
lazy from wayfold.stream_app.stores.refusals import Refusals, Tally, preview

_LISTED = 50
_SHOWN_LETTERS = 100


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
    """Show why records and posts were rejected, list the records, or resend them."""
    tally, since_s = Tally(), time.time() - last_s if last_s else 0
    listed: list[Rejected] = []

    async def run() -> int:
        resent = 0
        async with open_log(connection) as log:
            async for page in rejections.read_rejected(log, since_s):
                chosen = []
                for each, time_s in page:
                    if not reasons or each.reason in reasons:
                        tally.add_rejected(each, time_s)
                        chosen.append(each)
                listed.extend(chosen[: _LISTED - len(listed)])
                if as_json:
                    print_json_lines(chosen)
                if resend:
                    resent += await rejections.resend(log, chosen)
        return resent

    resent, total = asyncio.run(run()), sum(tally.totals.values())
    if resend:
        rest = " The others are not whole events, and would fail again." if resent < total else ""
        note(f"Resent {resent:,} of {total:,} records.{rest}")
    elif not as_json and not reasons:
        asyncio.run(_add_refusals(tally, connection))
        _print_causes(
            [each for each in tally.report(time.time()) if each.last_seen >= format_time(int(since_s))]
        )
    elif not total:
        note("No rejected records.")
    elif not as_json:
        print_table(
            ["partition", "offset", "reason", "detail", "record"],
            [
                (each.partition, each.offset, each.reason, each.detail, preview(each.value, _SHOWN_LETTERS))
                for each in listed
            ],
        )
        if total > len(listed):
            note(f"And {total - len(listed):,} more, which --json prints too.")


async def _add_refusals(tally: Tally, connection: Connection) -> None:
    try:
        async with open_store(connection) as store:
            tally.merge(await Refusals(store).read())
    except UnavailableError as error:  # a producer need not be able to reach the store
        note(f"Refused posts are left out: {error}")


def _print_causes(causes: list[RejectionCause]) -> None:
    if not causes:
        note("No rejected records.")
        return
    print_table(
        ["reason", "count", "a minute", "last seen", "from", "message", "for example"],
        [
            (
                each.reason,
                f"{each.count:,}",
                f"{each.per_minute:g}",
                each.last_seen,
                each.source,
                each.detail,
                each.example,
            )
            for each in causes
        ],
    )
