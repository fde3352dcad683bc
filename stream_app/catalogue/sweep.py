"""After the catalogue changes, each owner finds the users that it touches, and sends them through the log."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import suppress

from wayfold.core.places.catalogue import Catalogue, Edition
from wayfold.core.places.revising import needed_control
from wayfold.core.state.record import DamagedRecordError, read_user
from wayfold.schemas.events import Control
from wayfold.stream_app.catalogue.versions import Change, Index
from wayfold.stream_app.client import Client, Receipt
from wayfold.stream_app.stores.base import PAGE_USERS
from wayfold.stream_app.stores.heads import Head, read_head
from wayfold.stream_app.stores.layout import partition_of
from wayfold.stream_app.stores.models import edition_in
from wayfold.stream_app.stores.sqlite import SqliteStore
from wayfold.stream_app.stores.users import partition_records
from wayfold.stream_app.worker.node import Node

_IDLE_S, _BUSY_S = 0.5, 0.1
_APPLY_WAIT_S = 60


async def follow_the_catalogue(node: Node) -> None:
    """A sweep that is cut short is made again, by whoever then owns the partition."""
    client = node.client
    await node.warmed.wait()
    while True:
        index = await client.places.index()
        if index.pending:
            await node.check_model()
            for partition, owner in list(node.owners.items()):
                changes = [change for change in index.pending if partition not in change.done]
                # From its first batch with this version on, the partition stores nothing that needs a sweep.
                edition = owner.engine.model.edition
                if changes and edition.version == index.version == _edition_of(owner.lease.head):
                    await _sweep(client, partition, changes, edition)
            if node.owners:
                await _finish(client, await client.places.index())
        await asyncio.sleep(_BUSY_S if index.pending else _IDLE_S)


async def _sweep(client: Client, partition: int, changes: Sequence[Change], edition: Edition) -> None:
    receipt: Receipt = {}
    async for page in _touched(client, partition, changes):
        receipt |= await client.submit(await asyncio.to_thread(_controls, page, edition.catalogue))
    if await client.erased(receipt, _APPLY_WAIT_S):
        await client.places.note_done(changes[-1].number, partition)


async def _touched(
    client: Client, partition: int, changes: Sequence[Change]
) -> AsyncIterator[dict[str, bytes]]:
    if any(change.user_ids is None for change in changes):
        async for page in partition_records(client.store, partition):
            yield page
        return
    named = {user_id for change in changes for user_id in change.user_ids or ()}
    ours = [user_id for user_id in named if partition_of(user_id, client.layout.partitions) == partition]
    for start in range(0, len(ours), PAGE_USERS):
        user_ids = ours[start : start + PAGE_USERS]
        _, records = await client.store.load(partition, user_ids)
        yield {user_id: record for user_id, record in zip(user_ids, records, strict=True) if record}


def _controls(page: Mapping[str, bytes], catalogue: Catalogue) -> list[Control]:
    controls = []
    for user_id, record in page.items():
        with suppress(DamagedRecordError):
            if needed := needed_control(user_id, read_user(record), catalogue):
                controls.append(Control(needed, user_id))
    return controls


async def _finish(client: Client, index: Index) -> None:
    partitions = range(client.layout.partitions)
    done = [change for change in index.pending if change.done.issuperset(partitions)]
    if done:
        await client.models.withhold_private()
        await client.refusals.erase_examples()
        in_use = [_edition_of(await read_head(client.store, partition)) for partition in partitions]
        await _scrub(client)
        await client.places.finish(done[-1].number, in_use)
        await _scrub(client)


async def _scrub(client: Client) -> None:
    if isinstance(client.store, SqliteStore):
        await client.store.database.scrub()


def _edition_of(head: Head) -> str:
    return edition_in(head.models[-1][1] if head.models else "")
