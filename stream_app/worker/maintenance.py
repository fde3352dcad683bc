"""What an operator does to a store while no worker runs. Either job can be killed and run again."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgpack
from msgspec.structs import replace

from wayfold.core.state.record import DamagedRecordError, read_user
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.events import Control
from wayfold.stream_app.client import Client
from wayfold.stream_app.log.erasures import Part, place_digest
from wayfold.stream_app.log.kafka_log import KafkaLog
from wayfold.stream_app.stores.heads import SILENT_S, Lease, read_head
from wayfold.stream_app.stores.layout import Layout, partition_of, read_layout, write_layout
from wayfold.stream_app.stores.users import ingestion_times, partition_records


def _changes(users: Iterable[tuple[str] | tuple[str, bytes]]) -> bytes:
    return bytes(msgpack.packb(list(users), use_bin_type=False))


async def _stopped_layout(client: Client) -> Layout:
    layout = await read_layout(client.store) or client.layout
    before = [await read_head(client.store, number) for number in range(layout.partitions)]
    if any(head.owner for head in before):  # or one that was killed, so watch whether it still writes
        await asyncio.sleep(SILENT_S)
        for number, head in enumerate(before):
            if (latest := await read_head(client.store, number)) != head and latest.owner:
                raise WayfoldError(
                    f"stop the workers first: {latest.owner} still works on partition {number}"
                )
    return layout


async def _erase_again(client: Client, lease: Lease) -> int:
    erased = 0
    async for page in ingestion_times(client.store, lease.partition):
        gone = [
            (user,) for user, time_s in page.items() if client.erasures.covers(user.encode(), 1000 * time_s)
        ]
        await lease.commit(_changes(gone))
        erased += len(gone)
        for user_id, time_s in page.items():
            if parts := client.erasures.parts_after(user_id.encode(), 1000 * time_s):
                await client.submit(_erasures_of(user_id, await client.read_user(user_id), parts))
    return erased


def _erasures_of(user_id: str, record: bytes | None, parts: list[Part]) -> Iterator[Control]:
    """Partial erasures go through the log again, and spare the visits that were made after them."""
    with suppress(DamagedRecordError):
        user = read_user(record or b"")
        places = {place_digest(user_id, each): each for each in map(user.place_id, range(len(user.places)))}
        for erased_ms, from_s, to_s, place in parts:
            to_s = min(to_s, erased_ms // 1000 + 1)
            if from_s < to_s and (not place or place in places):
                yield Control("erase_visits", user_id, from_s=from_s, to_s=to_s, place_id=places.get(place))


async def recover(client: Client) -> list[str]:
    """Point the store at what the log still holds, and erase again whoever a backup brought back."""
    stored = await _stopped_layout(client)
    is_new_log = not stored.has_log_of(client.layout)
    bounds = await client.log.bounds(client.layout.partitions)
    await client.load_erasures()
    report = []
    numbers = range(max(stored.partitions, stored.moving_to, len(bounds)))
    for partition in numbers:
        held = bounds[partition] if partition < len(bounds) else range(0)
        offset = (await read_head(client.store, partition)).offset
        if is_new_log or offset > held.stop:
            action = "reads the log from its start"
            for other in numbers:  # its offsets will come again, and are then no repeats
                if partition in (await read_head(client.store, other)).forwarded:
                    await (await Lease.claim(client.store, other, "")).commit(forwarded={})
        elif offset < held.start:
            action = f"skips {held.start - offset:,} records that Kafka no longer holds"
        else:
            continue
        lease = await Lease.claim(client.store, partition, "")
        if erased := await _erase_again(client, lease):
            action += f", and has erased {erased:,} users again"
        await lease.commit(offset=held.start, models=())
        report.append(f"Partition {partition} {action}.")
    await write_layout(client.store, replace(stored, log_id=client.layout.log_id))
    return report


async def repartition(client: Client, partitions: int) -> int:
    """Grow the topics, move each user to their new partition, and return how many moved."""
    assert isinstance(client.log, KafkaLog)
    stored = await _stopped_layout(client)
    if not stored.has_log_of(client.layout):
        raise WayfoldError("the events topic was made anew: run `wayfold recover` first")
    if partitions < client.layout.partitions:
        raise WayfoldError(
            f"the topic has {client.layout.partitions} partitions, and Kafka cannot remove any"
        )
    if not stored.moving_to and partitions != stored.partitions == client.layout.partitions:
        lag = sum(status.lag or 0 for status in await client.status())
        if lag:
            raise WayfoldError(
                f"{lag:,} records wait in the topic and would lose their order: "
                "pause the producers, let the workers catch up, then stop them"
            )
    await write_layout(client.store, replace(stored, moving_to=partitions))
    await client.log.ask(client.log.admin.grow, partitions)
    numbers = range(max(partitions, stored.partitions, stored.moving_to))
    leases = [await Lease.claim(client.store, number, "") for number in numbers]
    moved = 0
    for source in leases:
        async for page in partition_records(client.store, source.partition):
            leaving = defaultdict(list)
            for user_id, record in page.items():
                if (target := partition_of(user_id, partitions)) != source.partition:
                    leaving[target].append((user_id, record))
            for target, users in leaving.items():  # copied before it is deleted
                await leases[target].commit(_changes(users))
                await source.commit(_changes((user_id,) for user_id, _ in users))
                moved += len(users)
    await write_layout(client.store, replace(stored, partitions=partitions, moving_to=0))
    return moved
