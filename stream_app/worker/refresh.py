"""The refresh job: a new model from a sample of the stored users."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack
from functools import partial
from typing import NamedTuple

from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.stream_app.children import run_in_child
from wayfold.stream_app.settings import Connection
from wayfold.stream_app.stores import open_store
from wayfold.stream_app.stores.base import Store
from wayfold.stream_app.stores.models import Models
from wayfold.stream_app.stores.users import all_records


class RefreshResult(NamedTuple):
    version: str | None  # None if nothing was published
    summary: str


def refresh_once(connection: Connection, options: RefreshOptions) -> RefreshResult:
    """Blocks while it trains. It writes once, at its very end, so it can be killed at any time."""
    from wayfold.core.training.refresh import refresh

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
    """A failure is a result too, since a serving node must go on with the model that it has."""
    try:
        return await run_in_child(partial(refresh_once, connection, options))
    except WayfoldError as error:
        return RefreshResult(None, str(error))
