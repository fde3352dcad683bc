"""Mechanisms switched off, one in each partition, to show that the checker notices each."""

import msgpack
import msgspec
import numpy as np

from wayfold.core.places.catalogue import NO_EDITION
from wayfold.core.state.user import sealed, sections_of
from wayfold.schemas.errors import Reason
from wayfold.schemas.outputs import Alert
from wayfold.schemas.topics import Topic
from wayfold.stream_app.log.base import Messages
from wayfold.stream_app.stores.base import DUE, NO_CHANGES
from wayfold.stream_app.stores.heads import Lease
from wayfold.stream_app.worker.batch import Batch, rejected
from wayfold.stream_app.worker.owner import Owner
from wayfold.stream_app.worker.repeats import NO_REPEATS, ProgressBook

# What is switched off, and what the checker must then find.
SABOTAGES = {
    "nothing": None,
    "loading the tracker": "wrong_users:tracker",
    "loading the lifestyle": "wrong_users:lifestyle",
    "loading the presence": "wrong_users:presence",
    "loading the places": "wrong_users:places",
    "publishing presence": "lost:presence",
    "publishing only the engine's alerts": "unexpected:alerts",
    "publishing only real rejections": "unexpected:rejected",
    "dropping what an erasure covers": "resurrected:visits",
    "dropping repeated copies": "double_counted:duplicates",
    "replaying with the same models": "repeats_that_differ:predictions",
    "using the catalogue": "lost:dropped:private",
    "indexing timers": "timers_not_indexed:users",
}
_NAMES = list(SABOTAGES)


def _without_section(stored: bytes, name: str) -> bytes:
    rows = sections_of(record := np.frombuffer(bytearray(stored), np.uint8))[name]
    if name == "places":
        rows["lat_units"] = 0
    else:
        rows.view(np.uint8)[:] = 0
    return sealed(record).tobytes()


def _skip(method: str, name: str) -> None:
    real = getattr(Batch, method)
    setattr(Batch, method, lambda batch, known: _NAMES[batch.partition] == name or real(batch, known))


def sabotage() -> None:
    load, commit, outputs, repeats = Lease.load, Lease.commit, Batch.outputs, ProgressBook.repeats

    async def spoilt_load(lease, user_ids):
        records, name = await load(lease, user_ids), _NAMES[lease.partition]
        if not name.startswith("loading"):
            return records
        return [record and _without_section(record, name.split()[-1]) for record in records]

    async def spoilt_commit(lease, changes=NO_CHANGES, **fields):
        if _NAMES[lease.partition] == "indexing timers":
            kept = [each for each in msgpack.unpackb(changes, raw=True) if each[1:2] != [DUE]]
            changes = msgpack.packb(kept, use_bin_type=False)
        await commit(lease, changes, **fields)

    def spoilt_outputs(batch, *arguments):
        name, encode = _NAMES[batch.partition], msgspec.msgpack.encode
        for messages in outputs(batch, *arguments):
            if (name, messages.topic) != ("publishing presence", Topic.PRESENCE):
                yield messages
        if name.endswith("alerts"):
            alert = Alert(id="spurious", user_id="ann", time="", kind="unusual_day", message="", details={})
            yield Messages(Topic.ALERTS, batch.partition, [b"ann"], [encode(alert)])
        if name.endswith("rejections"):
            spurious = rejected(batch.records[0], batch.topic, batch.partition, Reason.TOO_DEEP, "")
            yield Messages(Topic.REJECTED, batch.partition, [None], [encode(spurious)])

    async def spoilt_repeats(book, lease, *arguments):
        found = await repeats(book, lease, *arguments)
        return NO_REPEATS if _NAMES[lease.partition].endswith("same models") else found

    async def spoilt_take_up(owner):
        await take_up(owner)
        if _NAMES[owner.lease.partition] == "using the catalogue":
            owner.engine.model = owner.engine.model.with_catalogue(NO_EDITION)

    take_up, Owner._take_up_model = Owner._take_up_model, spoilt_take_up
    Lease.load, Lease.commit, Batch.outputs = spoilt_load, spoilt_commit, spoilt_outputs
    ProgressBook.repeats = spoilt_repeats
    _skip("drop_erased", "dropping what an erasure covers")
    _skip("drop_repeated_copies", "dropping repeated copies")
