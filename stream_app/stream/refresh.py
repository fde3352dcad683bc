"""The refresh job: a new model from a sample of the stored users."""

import asyncio
import logging
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AsyncExitStack, suppress
from typing import NamedTuple

from schemas.errors import WayfoldError
from schemas.refresh_options import RefreshOptions
from stream_app.settings import Connection
from stream_app.stores import open_store
from stream_app.stores.base import Store
from stream_app.stores.models import Models
from stream_app.stores.users import all_records

logger = logging.getLogger(__name__)


class RefreshResult(NamedTuple):
    version: str | None  # None if nothing was published
    summary: str


def refresh_once(connection: Connection, options: RefreshOptions) -> RefreshResult:
    """Blocks while it trains. It writes once, at its very end, so it can be killed at any time."""
    from core.refresh import refresh

    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        try:
            store = runner.run(stack.enter_async_context(open_store(connection)))
            models = Models(store)
            seen = runner.run(models.catalogue())
            refreshed = refresh(_records(runner, store), runner.run(models.current()), options)
            if refreshed.model is None:
                return RefreshResult(None, refreshed.summary)
            if not runner.run(models.publish(refreshed.model, refreshed.summary, seen)):
                return RefreshResult(
                    None, "another refresh or a rollback came first, so this model is dropped"
                )
            return RefreshResult(refreshed.model.version, refreshed.summary)
        finally:
            runner.run(stack.aclose())


def _records(runner: asyncio.Runner, store: Store) -> Iterator[bytes]:
    pages = all_records(store)

    async def next_page() -> dict[str, bytes] | None:
        return await anext(pages, None)

    seen: set[str] = set()  # a scan may name a user twice
    while (page := runner.run(next_page())) is not None:
        yield from (record for user_id, record in page.items() if user_id not in seen)
        seen.update(page)


async def refresh_in_child(connection: Connection, options: RefreshOptions) -> RefreshResult:
    """For a serving process: training runs at low priority, and its memory is returned afterwards.

    A failure is a result too, since the node must go on with the model that it has.
    """
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    try:
        output, _ = await child.communicate(pickle.dumps((connection, options)))
    finally:
        with suppress(ProcessLookupError):
            child.kill()
    if child.returncode:
        return RefreshResult(None, f"the refresh failed with status {child.returncode}")
    version, _, summary = output.decode().splitlines()[-1].partition(" ")
    return RefreshResult(version or None, summary)


if __name__ == "__main__":
    import os

    os.nice(10)
    try:
        result = refresh_once(*pickle.load(sys.stdin.buffer))
    except WayfoldError as error:
        result = RefreshResult(None, str(error))
    print(result.version or "", result.summary)
