"""How the store and the outputs differ from those of the fault-free run."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple

import msgpack
from numpy.lib.recfunctions import repack_fields

from benchmarks.chaos.reference import ERASURES, Expected, Partition, erasure_times, fault_free_run
from benchmarks.chaos.rig import Rig, Snapshot
from benchmarks.chaos.traffic import DAY_S, START_S, city
from benchmarks.chaos.worker import PROBE
from wayfold.core.engine.engine import Engine
from wayfold.core.model import PRIOR, Model
from wayfold.core.state.record import DamagedRecordError, read_user
from wayfold.core.training.refresh import refresh
from wayfold.schemas.errors import Reason
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.schemas.topics import OUTPUT_TOPICS, USER_TOPICS, Topic
from wayfold.stream_app.stores.base import DUE
from wayfold.stream_app.stores.layout import partition_of

DAMAGE = b"not a record" * 100
VIOLATIONS = (
    "lost",
    "double_counted",
    "resurrected",
    "wrong_users",
    "timers_not_indexed",
    "unexpected",
    "out_of_order",
    "repeats_that_differ",
)
_COUNTED = ("erased", "forwarded", "late_fixes", "dropped:private", "dropped:forwarded_again")


class Findings(NamedTuple):
    violations: Counter  # by one of `VIOLATIONS`, a colon, and where
    figures: Counter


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


def contents(record: bytes | None) -> dict[str, bytes]:
    """Every field of every section, apart from those that only say how the record came to be stored."""
    try:
        sections = dict(read_user(record).sections) if record else {}
    except DamagedRecordError:
        return {"damage": DAMAGE}
    if sections:
        sections["header"]["checksum"] = sections["header"]["is_unsaved"] = 0
    return {name: repack_fields(rows, recurse=True).tobytes() for name, rows in sections.items()}


def _compare_outputs(topic: str, due: list, allowed: list, delivered: list, found: Findings) -> None:
    """`allowed` also has those of the last records, which the workers left for the next to commit."""
    firsts = dict.fromkeys((record.key.decode(), record.value) for record in delivered)
    identities = {msgpack.unpackb(value)["id"] for _, value in allowed}
    for _, value in firsts.keys() - set(allowed):
        kind = "repeats_that_differ" if msgpack.unpackb(value)["id"] in identities else "unexpected"
        found.violations[f"{kind}:{topic}"] += 1
    found.violations[f"lost:{topic}"] += len(set(due) - firsts.keys())
    ranks, by_user = {output: rank for rank, output in enumerate(dict.fromkeys(allowed))}, defaultdict(list)
    for output in filter(ranks.__contains__, firsts):
        by_user[output[0]].append(ranks[output])
    found.violations[f"out_of_order:{topic}"] += sum(each != sorted(each) for each in by_user.values())
    found.figures.update({topic: len(due), "repeats": len(delivered) - len(firsts)})


def _compare_rejections(due: Expected, allowed: Expected, delivered: list, found: Findings) -> None:
    rejections = {(each["offset"], each["reason"]): each["key"] for each in map(msgpack.unpackb, delivered)}
    found.violations["lost:rejected"] += len(due.rejections - rejections.keys())
    # Damage that was done to the store goes when the store loses writes, and its rejections stay.
    found.violations["unexpected:rejected"] += sum(
        not (reason == Reason.DAMAGED_STATE and rejections[offset, reason].startswith(b"damaged-"))
        for offset, reason in rejections.keys() - allowed.rejections
    )
    found.figures["rejected"] += len(due.rejections)


def _compare_users(stored: dict, expected: dict, erased: dict, found: Findings) -> None:
    for user in stored.keys() | expected.keys():
        ours, theirs = contents(stored.get(user)), contents(expected.get(user))
        for section in ours.keys() | theirs.keys():
            if ours.get(section) != theirs.get(section):
                found.violations[f"{'resurrected' if user in erased else 'wrong_users'}:{section}"] += 1


def _timers_not_indexed(rig: Rig, partition: int, stored: dict) -> int:
    headers = {
        user: read_user(record).sections["header"]
        for user, record in stored.items()
        if "header" in contents(record)
    }
    firsts_s = {
        user: min(filter(None, each["timers"][0].tolist()), default=0) for user, each in headers.items()
    }
    return sum(
        user not in rig.persist(rig.client.store.due, partition, first_s, len(stored))
        for user, first_s in firsts_s.items()
        if first_s
    )


def _start_of(rig: Rig, number: int, logs: list[list], before: Snapshot, after: Snapshot) -> Partition:
    log = [record for record in logs[number] if record.offset >= before.head.offset]
    suspects = {record.key.decode() for record in log if (record.key or b"").startswith(b"damaged-")}
    suspects = [user for user in suspects if partition_of(user, len(logs)) == number]
    _, records = rig.persist(rig.client.store.load, number, suspects)
    damaged = {user: record for user, record in zip(suspects, records, strict=True) if record == DAMAGE}
    after.users.update(damaged)
    models = {offset: rig.persist(rig.client.models.usable, name) for offset, name in after.head.models}
    return Partition(number, len(logs), log, models, before.users | damaged, Counter(before.head.counters))


def check(rig: Rig, baseline: list[Snapshot] | None = None) -> list[Findings]:
    """For each partition, from the start of the log or from a `baseline`. No worker may be running.

    Duplicates leave a user's record as it was, so only the counters of fates show double counting.
    """
    logs, delivered = rig.read(Topic.EVENTS), {topic: rig.read(topic) for topic in OUTPUT_TOPICS}
    erased, findings = {user: ms for kind in ERASURES for user, ms in erasure_times(logs, kind).items()}, []
    copies = {(record.partition, record.value) for log in logs for record in log if record.headers}
    for number, after in enumerate(rig.snapshot()):
        before, found = baseline[number] if baseline else Snapshot.empty(), Findings(Counter(), Counter())
        whole, counters = _start_of(rig, number, logs, before, after), Counter(after.head.counters)
        start = replace(whole, log=[record for record in whole.log if record.offset < after.head.offset])
        probes = {
            name.removeprefix(PROBE): counters.pop(name) for name in list(counters) if name.startswith(PROBE)
        }
        replayed = {name.partition(":")[2]: probes.pop(name) for name in list(probes) if ":" in name}
        due = fault_free_run(start, erased)
        allowed = due if len(start.log) == len(whole.log) else fault_free_run(whole, erased)
        counted = (fault_free_run(start, erased, replayed) if replayed else due).counters

        found.violations.update({f"lost:{name}": count for name, count in (counted - counters).items()})
        found.violations.update(
            {f"double_counted:{name}": count for name, count in (counters - counted).items()}
        )
        _compare_users(after.users, due.users, erased, found)
        found.violations["timers_not_indexed:users"] += _timers_not_indexed(rig, number, after.users)
        since = {topic: delivered[topic][number][before.outputs.get(topic, 0) :] for topic in OUTPUT_TOPICS}
        for topic in USER_TOPICS:
            _compare_outputs(topic, due.outputs[topic], allowed.outputs[topic], since[topic], found)
        _compare_rejections(due, allowed, [record.value for record in since[Topic.REJECTED]], found)
        found.violations["lost:forwards"] += sum(
            (owner, each.value) not in copies for owner, each in due.forwards
        )
        logged = {record.offset: record.value for record in logs[number]}
        found.violations["lost:accepted"] += sum(
            logged.get(at) != value for at, value in rig.accepted[number]
        )
        found.figures.update(probes, records=len(start.log), outputs_of_timers=due.outputs_of_timers)
        found.figures.update({name: counters[name] for name in _COUNTED})
        findings.append(Findings(+found.violations, found.figures))
    return findings


def summed(findings: list[Findings]) -> Findings:
    return Findings(*(sum(counters, Counter()) for counters in zip(*findings, strict=True)))
