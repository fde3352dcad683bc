"""The fault-free run over one partition of the log, as it was written.

It shares only the engine with the worker: one cache, never dropped, and batches as long as can be.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby

import msgpack

from benchmarks.chaos.worker import POISON
from wayfold.core.engine.engine import Engine
from wayfold.core.events import to_events
from wayfold.core.model import Model
from wayfold.schemas.errors import Reason, RejectionError
from wayfold.schemas.events import decode_record
from wayfold.schemas.rules import Rules
from wayfold.stream_app.log.base import FORWARDED_FROM, is_backfill, origin_ms
from wayfold.stream_app.stores.layout import partition_of
from wayfold.stream_app.worker.batch import user_outputs

ERASURES = ("erase", "erase_visits")


@dataclass
class Partition:
    """What the run starts from."""

    number: int
    count: int
    log: list
    models: dict[int, Model]  # by their first offset
    users: dict[str, bytes]
    counters: Counter


@dataclass
class Expected:
    counters: Counter
    users: dict[str, bytes | None] = field(default_factory=dict)
    outputs: dict[str, list[tuple[str, bytes]]] = field(default_factory=lambda: defaultdict(list))
    rejections: set[tuple[int, str]] = field(default_factory=set)
    forwards: list[tuple[int, object]] = field(default_factory=list)
    outputs_of_timers: int = 0

    def reject(self, offset: int, reason: Reason) -> None:
        self.rejections.add((offset, reason))
        self.counters[f"rejected:{reason}"] += 1


def _control(decoded: object) -> str | None:
    return getattr(decoded, "control", None)


def erasure_times(logs: list[list], kind: str) -> dict[str, int]:
    """The traffic erases each user once at most, wholly or in part."""
    marker = msgpack.packb({"control": kind})[1:]
    asked = (record for log in logs for record in log if (record.value or b"").startswith(marker, 1))
    return {record.key.decode(): record.timestamp for record in asked}


def _decoded_once(log: list, expected: Expected) -> list[tuple]:
    rows, originals = [], set()
    for record in log:
        try:
            decoded = decode_record(record.value)
        except RejectionError as error:
            expected.reject(record.offset, error.reason)
            continue
        if (original := dict(record.headers).get(FORWARDED_FROM)) and original in originals:
            expected.counters["dropped:forwarded_again"] += 1
            continue
        originals.add(original)
        rows.append((str(decoded.user_id), decoded, record))
    return rows


def _erased_offsets(rows: list[tuple], erased_ms: Mapping[str, int], replayed: Mapping[str, int]) -> set[int]:
    """What comes after its user's erasure but entered the log before, and the last few that a replay met."""
    earlier, gone, dropped = defaultdict(list), set(), set()
    for user, decoded, record in rows:
        if _control(decoded) in ERASURES:
            gone.add(user)
        elif origin_ms(record) < erased_ms.get(user, 0) and _control(decoded) != "erase_private":
            earlier[user].append(record.offset)
            if user in gone:
                dropped.add(record.offset)
    return dropped.union(*(earlier[user][-count:] for user, count in replayed.items()))


def fault_free_run(
    start: Partition, erased_ms: Mapping[str, int], replayed: Mapping[str, int] = {}
) -> Expected:
    """`replayed` counts each erased user's records that were dropped when the partition last met them."""
    expected, rows = Expected(start.counters + Counter(records=len(start.log))), []
    decoded_rows = _decoded_once(start.log, expected)
    erased = _erased_offsets(decoded_rows, erased_ms, replayed)
    for user, decoded, record in decoded_rows:
        if record.offset in erased:
            expected.counters["dropped:erased"] += 1
        elif (owner := partition_of(user, start.count)) != start.number:
            expected.counters["forwarded"] += 1
            if user not in erased_ms:  # whose records a worker may know to drop
                expected.forwards.append((owner, record))
        elif getattr(decoded, "place_id", None) == POISON:
            expected.reject(record.offset, Reason.ENGINE_ERROR)
        else:
            rows.append((decoded, record))

    def setting(row: tuple) -> tuple[int, bool]:
        return max(offset for offset in start.models if offset <= row[1].offset), is_backfill(row[1])

    engine = Engine(Rules())
    engine.load(list(start.users), list(start.users.values()))
    for (model_start, backfill), batch in groupby(rows, setting):
        engine.model = start.models[model_start]
        _process(engine, list(batch), backfill, expected)
    expected.users = {user: engine.users.record(user) for user in engine.users.user_ids()}
    return expected


def _process(engine: Engine, rows: list[tuple], backfill: bool, expected: Expected) -> None:
    decoded, records = zip(*rows, strict=True)
    offsets, ingested_s = [each.offset for each in records], [each.timestamp // 1000 for each in records]
    events, screened_out = to_events(decoded, offsets, ingested_s)
    for rejection in screened_out:
        expected.reject(rejection.position, rejection.reason)
    outcome = engine.process_in_memory(events, backfill)
    expected.counters.update(outcome.tally)
    expected.rejections.update((each.position, each.reason) for each in outcome.rejections)
    if not backfill:
        for topic, user_ids, values in user_outputs(outcome):
            expected.outputs[topic] += zip(user_ids, values, strict=True)
        ticks = {record.offset for each, record in rows if _control(each) == "tick"}
        positions = [*outcome.predictions.positions.tolist(), *outcome.presence.positions.tolist()]
        expected.outputs_of_timers += sum(position in ticks for position in positions)
