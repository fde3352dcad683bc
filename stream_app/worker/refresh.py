"""The refresh job: a new model from a sample of the stored users."""

import asyncio
from contextlib import AsyncExitStack
from functools import partial
from typing import NamedTuple

from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.stream_app.children import run_in_child
from wayfold.stream_app.settings import Connection
from wayfold.stream_app.stores import open_store
from wayfold.stream_app.stores.models import Models
from wayfold.stream_app.stores.users import sampled_records
lazy from wayfold.core.training.refresh import refresh


class RefreshResult(NamedTuple):
    version: str | None  # None if nothing was published
    summary: str


def refresh_once(connection: Connection, options: RefreshOptions) -> RefreshResult:
    """Blocks while it trains. It writes once, at its very end, so it can be killed at any time."""
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        try:
            store = runner.run(stack.enter_async_context(open_store(connection)))
            models = Models(store)
            seen = runner.run(models.listing())
            refreshed = refresh(sampled_records(runner, store), runner.run(models.current()), options)
            if refreshed.model is None:
                return RefreshResult(None, refreshed.summary)
            if not runner.run(models.publish(refreshed.model, refreshed.summary, seen, refreshed.comparison)):
                return RefreshResult(
                    None, "another refresh or a rollback came first, so this model is dropped"
                )
            return RefreshResult(refreshed.model.version, refreshed.summary)
        finally:
            runner.run(stack.aclose())


async def refresh_in_child(connection: Connection, options: RefreshOptions) -> RefreshResult:
    """A failure is a result too, since a serving node must go on with the model that it has."""
    try:
        return await run_in_child(partial(refresh_once, connection, options))
    except WayfoldError as error:
        return RefreshResult(None, str(error))
