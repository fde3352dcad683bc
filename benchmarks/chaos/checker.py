"""The fault-free run over the log as it was written, and how the store and the outputs differ from it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import groupby

import msgpack
import msgspec
import numpy as np

from benchmarks.chaos.rig import Rig
from benchmarks.chaos.traffic import DAY_S, START_S, city
from benchmarks.chaos.worker import POISON
from wayfold.core.engine.engine import Engine
from wayfold.core.events import to_events
from wayfold.core.model import PRIOR, Model
from wayfold.core.state.record import DamagedRecordError, read_user
from wayfold.core.training.refresh import refresh
from wayfold.schemas.errors import Reason, RejectionError
from wayfold.schemas.events import decode_record
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.schemas.topics import Topic
from wayfold.stream_app.stores.base import DUE
from wayfold.stream_app.stores.heads import read_head
from wayfold.stream_app.stores.layout import partition_of
from wayfold.stream_app.stores.users import partition_records

DAMAGE = b"not a record" * 100


def apply_changes(records: dict[str, bytes], changes: bytes) -> None:
    for key, *items in msgpack.unpackb(changes, raw=True):
        user_id = key.decode()
        if not items:
            records.pop(user_id, None)
        elif items[0] == DUE:
            continue
        elif len(items) == 1:
            records[user_id] = items[0]
        else:
            record = bytearray(records[user_id])
            for start, data in zip(map(int, items[::2]), items[1::2], strict=True):
                record[start : start + len(data)] = data
            records[user_id] = bytes(record)


def train_models(count: int) -> list[Model]:
    """Each on another city, so that their intents differ and a change of model relabels every user."""
    models = []
    for seed in range(count):
        engine, records = Engine(Rules(), PRIOR), {}
        events = city(seed).columns(START_S, START_S + 21 * DAY_S)
        apply_changes(records, engine.process_in_memory(events).changes)
        models.append(refresh(records.values(), PRIOR, RefreshOptions()).model)
    return models


@dataclass
class Expected:
    records: dict[str, bytes] = field(default_factory=dict)
    counters: Counter = field(default_factory=Counter)
    predictions: list[bytes] = field(default_factory=list)
    alerts: set[str] = field(default_factory=set)
    rejections: set[tuple[int, str]] = field(default_factory=set)
    forwards: set[tuple[int, bytes]] = field(default_factory=set)

    def reject(self, offset: int, reason: Reason) -> None:
        self.rejections.add((offset, reason))
        self.counters[f"rejected:{reason}"] += 1


def fault_free_run(
    log: list, partition: int, partitions: int, starts: dict[int, Model], damaged: set
) -> Expected:
    """Shares only the engine with the worker: one cache, never dropped, and one batch for each model."""
    expected, engine = (
        Expected(dict.fromkeys(damaged, DAMAGE), Counter(records=len(log))),
        Engine(Rules(), PRIOR),
    )
    for start, records in groupby(log, lambda record: max(each for each in starts if each <= record.offset)):
        rows = []
        for record in records:
            try:
                decoded = decode_record(record.value)
            except RejectionError as error:
                expected.reject(record.offset, error.reason)
                continue
            if (owner := partition_of(str(decoded.user_id), partitions)) != partition:
                expected.forwards.add((owner, record.value))
                expected.counters["forwarded"] += 1
            elif getattr(decoded, "place_id", None) == POISON:
                expected.reject(record.offset, Reason.ENGINE_ERROR)
            else:
                rows.append((decoded, record.offset, record.timestamp // 1000))
        events, screened_out = to_events(*([row[column] for row in rows] for column in range(3)))
        for rejection in screened_out:
            expected.reject(rejection.position, rejection.reason)
        engine.model = starts[start]
        engine.load(users := engine.missing(events.user_id), [expected.records.get(user) for user in users])
        outcome = engine.process(events)
        apply_changes(expected.records, outcome.changes)
        expected.counters.update(outcome.tally)
        expected.predictions += outcome.predictions.values
        expected.alerts.update(alert.id for alert in outcome.alerts)
        expected.rejections.update((each.position, each.reason) for each in outcome.rejections)
    return expected


def contents(record: bytes | None) -> object:
    """What a record means, whatever room it has kept free."""
    try:
        user = read_user(record or b"")
    except DamagedRecordError:
        return record
    places = [user.place_id(place) for place in user.visits["place"]]
    visits = user.visits[[name for name in user.visits.dtype.names if name != "place"]].tolist()
    bins = user.folds.bins
    return (
        user.ingested_s,
        user.generation,
        visits,
        places,
        sorted(bins[bins["count"] > 0].tolist()),
        np.asarray(user.watches).tobytes(),
    )


def _compare_predictions(expected: list[bytes], delivered: list, found: Counter) -> None:
    deliveries, first_order, order = defaultdict(list), defaultdict(list), defaultdict(list)
    for record in delivered:
        identity = msgspec.msgpack.decode(record.value)["id"]
        if not deliveries[identity]:
            first_order[record.key.decode()].append(identity)
        deliveries[identity].append(record.value)
    found["repeated_predictions"] += len(delivered) - len(deliveries)
    found["repeats_that_differ"] += sum(len(set(values)) > 1 for values in deliveries.values())
    for value in expected:
        prediction = msgspec.msgpack.decode(value)
        order[prediction["user_id"]].append(prediction["id"])
        found["lost"] += value not in deliveries.pop(prediction["id"], ())
    found["predictions"] += len(expected)
    found["unexpected"] += len(deliveries)
    found["out_of_order"] += sum(first_order[user] != identities for user, identities in order.items())


def check(rig: Rig, models: list[Model]) -> Counter:
    """Duplicates leave a user's record as it was, so only the counters of fates show double counting."""

    async def stored(partition: int) -> dict[str, bytes]:
        pages = partition_records(rig.client.store, partition)
        return {user: record async for page in pages for user, record in page.items()}

    logs, predictions, alerts, rejected = map(
        rig.read, (Topic.EVENTS, Topic.PREDICTIONS, Topic.ALERTS, Topic.REJECTED)
    )
    logged = {(record.partition, record.value) for log in logs for record in log}
    by_version, found = {model.version: model for model in [PRIOR, *models]}, Counter()
    for partition, log in enumerate(logs):
        head, records = rig.run(read_head(rig.client.store, partition)), rig.run(stored(partition))
        suspects = [record.key.decode() for record in log if (record.key or b"").startswith(b"damaged-")]
        suspects = [user for user in suspects if partition_of(user, len(logs)) == partition]
        records |= dict(zip(suspects, rig.run(rig.client.store.load(partition, suspects))[1], strict=True))
        damaged = {user for user in suspects if records[user] == DAMAGE}
        starts = {offset: by_version[version] for offset, version in head.models}
        expected = fault_free_run(log, partition, len(logs), starts, damaged)

        found["records"] += len(log)
        found["lost"] += (expected.counters - Counter(head.counters)).total()
        found["double_counted"] += (Counter(head.counters) - expected.counters).total()
        users = records.keys() | expected.records.keys()
        found["wrong_users"] += sum(
            contents(records.get(user)) != contents(expected.records.get(user)) for user in users
        )
        _compare_predictions(expected.predictions, predictions[partition], found)
        found["lost"] += len(
            expected.alerts - {msgpack.unpackb(each.value)["id"] for each in alerts[partition]}
        )
        refusals = [msgpack.unpackb(each.value) for each in rejected[partition]]
        found["lost"] += len(expected.rejections - {(each["offset"], each["reason"]) for each in refusals})
        found["lost"] += len(expected.forwards - logged)
    return found


def violations(found: Counter) -> int:
    return sum(
        found[name] for name in ("lost", "double_counted", "wrong_users", "out_of_order", "unexpected")
    )
