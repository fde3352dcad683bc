"""The real `wayfold worker`, with traps around the steps of its commit sequence.

A trap is armed by making a file named after it in the worker's folder, and springs once. Probes add counters,
which are committed with the state.
"""

import asyncio
import os
import signal
from collections import Counter
from contextvars import ContextVar
from pathlib import Path

import redis.exceptions
from redis.asyncio.connection import AbstractConnection

from benchmarks.chaos.sabotage import sabotage
from wayfold.core.engine.engine import Engine
from wayfold.schemas.rules import Rules
from wayfold.stream_app.catalogue.versions import Versions
from wayfold.stream_app.cli import main
from wayfold.stream_app.settings import Connection, NodeSettings
from wayfold.stream_app.stores.base import NO_CHANGES
from wayfold.stream_app.stores.heads import Lease
from wayfold.stream_app.web.site import Site
from wayfold.stream_app.worker import node, scheduler
from wayfold.stream_app.worker.app import run_node, serve_node
from wayfold.stream_app.worker.batch import Batch
from wayfold.stream_app.worker.owner import Owner

POISON = "poison"  # a place that makes the engine raise
PROBE = "probe:"
STEPS = ("after_load", "after_engine", "after_outputs", "after_store", "after_model_change")

_is_writing = ContextVar("is_writing", default=False)


def poisoned(prepare):
    def prepare_or_raise(engine, events, backfill):
        work = prepare(engine, events, backfill)
        if POISON in events.place_id:
            work.run()  # first, so that the cache really is ahead of the store
            raise ArithmeticError("poison")
        return work

    return prepare_or_raise


def _set_traps(folder: Path) -> None:
    def springs(trap: str) -> bool:
        if armed := (folder / trap).exists():
            (folder / trap).unlink()
        return armed

    def die_at(step: str) -> None:
        if springs(f"kill_{step}"):
            os.kill(os.getpid(), signal.SIGKILL)
        if springs(f"freeze_{step}"):
            os.kill(os.getpid(), signal.SIGSTOP)

    def trap_after(name: str, step: str) -> None:
        method = getattr(Owner, name)

        async def trapped(*arguments):
            result = await method(*arguments)
            die_at(step)
            return result

        setattr(Owner, name, trapped)

    for name, step in zip(("_prepare", "_run_engine", "_publish", "_write"), STEPS, strict=False):
        trap_after(name, step)
    Engine.prepare = poisoned(Engine.prepare)
    finish = Versions.finish

    async def finish_keeping_all(versions, number, _in_use):
        """The checker needs every catalogue, and a repeat is identical only while its own exists."""
        parts = (await versions.index()).parts
        await finish(versions, number, list(parts))

    Versions.finish = finish_keeping_all
    commit, read_response = Lease.commit, AbstractConnection.read_response

    async def trapped_commit(lease, changes=NO_CHANGES, **fields):
        if (folder / "without_fencing").exists():
            lease._stored, _ = await lease._store.load(lease.partition, [])
        if changes != NO_CHANGES and (folder / "offset_before_state").exists():
            await commit(lease, **fields)
            die_at("between_writes")
        if changes != NO_CHANGES and (folder / "state_before_offset").exists():
            await commit(lease, changes)
            die_at("between_writes")
        _is_writing.set(changes != NO_CHANGES)
        await commit(lease, changes, **fields)
        _is_writing.set(False)
        if "models" in fields:
            die_at("after_model_change")

    async def read_or_cut(connection, *arguments, **options):
        reply = await read_response(connection, *arguments, **options)
        if _is_writing.get() and springs("cut_reply"):
            await connection.disconnect()
            raise redis.exceptions.ConnectionError("cut before the reply")
        return reply

    Lease.commit, AbstractConnection.read_response = trapped_commit, read_or_cut


def _set_probes(is_strained: bool) -> None:
    """A strained worker caches next to nobody, and runs even the smallest batch on its second thread."""
    count, evict, evictions = Batch.count, Engine.evict, Counter()
    if is_strained:
        scheduler._INLINE_EVENTS = 0

    def counting_erased(method):
        def probed(batch, *arguments):
            before = Counter(batch.user_ids)
            method(batch, *arguments)
            forwarded = Counter(user for moved in batch._forwards.values() for user, _ in moved)
            dropped = before - Counter(batch.user_ids) - forwarded
            batch.tally.update({f"{PROBE}erased:{user}": records for user, records in dropped.items()})

        return probed

    def probed_evict(engine, max_bytes):
        before = engine.cached_bytes
        evict(engine, 30_000 if is_strained else max_bytes)
        evictions[f"{PROBE}evictions"] += engine.cached_bytes < before

    def probed_count(batch, outcome):
        is_threaded = int(len(batch.sources) > scheduler._INLINE_EVENTS)
        tally = count(batch, outcome) + evictions + Counter({f"{PROBE}threaded_batches": is_threaded})
        evictions.clear()
        return tally

    Batch.forward, Batch.drop_erased = counting_erased(Batch.forward), counting_erased(Batch.drop_erased)
    Batch.count, Engine.evict = probed_count, probed_evict


def _hold_after_upgrade(trap: Path) -> None:
    take_over = node.take_over

    async def held(client):
        await take_over(client)
        while trap.exists():
            await asyncio.sleep(0.02)

    node.take_over = held


def run(folder: Path, arguments: list[str], embedded: bool) -> None:
    """`arguments` are the command line or, if `embedded`, just the data folder."""
    with (folder / "output.log").open("w") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    if (folder / "sabotaged").exists():
        sabotage()
    _set_traps(folder)
    _set_probes((folder / "strained").exists())
    _hold_after_upgrade(folder / "held_after_upgrade")
    Site.warm_up = lambda _: asyncio.sleep(0)  # nothing reads from these workers
    os.environ["WAYFOLD_PORT"] = "0"
    if embedded:
        run_node(serve_node(Connection(*arguments), Rules(), NodeSettings(batch_records=50)))
    else:
        main(arguments, prog_name="wayfold")
