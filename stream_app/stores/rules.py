"""The engine's settings, kept in the store so that every node has the same, whatever flags it was given."""

import logging
import time
from collections.abc import Mapping
from math import inf
from typing import Any, Self

import msgspec
import numpy as np

from wayfold.core.engine.engine import Engine
from wayfold.core.layout import format_1
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.rules import Rules
from wayfold.stream_app.stores.base import Store, Versioned, decode_stored
from wayfold.stream_app.stores.layout import read_layout

_NAME = "rules"
_LIMITS = ("max_visits", "max_age_days", "expire_idle_days")  # lowering one deletes data; 0 is no limit
_MOST_VISITS = 20_000

Values = Mapping[str, Any]  # by the name of each setting, whichever group it is in

logger = logging.getLogger(__name__)


def values_of(group: Any) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, value in group._asdict().items():
        values |= values_of(value) if hasattr(value, "_asdict") else {name: value}
    return values


def rules_of(values: Values) -> Rules:
    """A setting that is not named has its default, so a release can add one without a migration."""

    def fill(group: Any) -> list[Any]:
        return [
            fill(default) if hasattr(default, "_asdict") else values.get(name, default)
            for name, default in group._asdict().items()
        ]

    return msgspec.convert(fill(Rules()), Rules)


def as_flags(values: Values) -> str:
    def shown(value: object) -> str:
        return ",".join(map(str, value)) if isinstance(value, tuple | list) else f"{value}"

    return " ".join(f"--{name.replace('_', '-')} {shown(value)}" for name, value in values.items())


class StoredRules(Versioned, frozen=True):
    changed_ms: int = 0
    values: dict[str, Any] = {}  # noqa: RUF012 - msgspec copies it

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        return decode_stored(stored, cls) if stored else cls()


async def read_rules(store: Store) -> Rules:
    return rules_of(StoredRules.from_bytes(await store.get(_NAME)).values)


async def newest_rules(store: Store, known: StoredRules) -> StoredRules:
    """What the store has. If it has gone back in time, and so might delete more, put back what is `known`."""
    found = StoredRules.from_bytes(stored := await store.get(_NAME))
    if found.changed_ms >= known.changed_ms:
        return found
    await store.swap(_NAME, stored, known.to_bytes())
    return known


async def change_rules(store: Store, given: Values, may_delete: bool = False) -> StoredRules:
    """Store the settings that are given, and keep the others. Running nodes follow within a second."""
    while True:
        found = StoredRules.from_bytes(stored := await store.get(_NAME))
        if stored:
            before = values_of(rules_of(found.values))
            in_force = {name: before[name] for name in _LIMITS}
        else:
            before, in_force = await _infer_from_users(store, given)
        rules = rules_of({**before, **given})
        Engine(rules)  # refuses what cannot work
        after = values_of(rules)
        changes = {name: value for name, value in after.items() if value != before[name]}
        if stored and not changes:
            return found
        lowered = {name: after[name] for name, old in in_force.items() if (after[name] or inf) < (old or inf)}
        if lowered and not may_delete and await _has_users(store):
            raise WayfoldError(
                f"{as_flags(lowered)} would delete data that the store holds under "
                f"{as_flags({name: in_force[name] for name in lowered})}: leave that out to keep the data, "
                f"or confirm with `wayfold settings {as_flags(lowered)} --delete-data`"
            )
        changed = StoredRules(changed_ms=max(time.time_ns() // 1_000_000, found.changed_ms + 1), values=after)
        if await store.swap(_NAME, stored, changed.to_bytes()):
            if stored:
                logger.info("Changed the stored settings to %s", as_flags(changes))
            return changed


async def _partitions(store: Store) -> range:
    layout = await read_layout(store)
    return range(layout.partitions if layout else 0)


async def _has_users(store: Store) -> bool:
    return any([await store.count_users(partition) for partition in await _partitions(store)])


async def _infer_from_users(store: Store, given: Values) -> tuple[dict[str, Any], dict[str, Any]]:
    """Format 1 kept no settings. Returns defaults that cost its users nothing, and the proven limit."""
    most_visits, oldest_s = 0, time.time()
    for partition in await _partitions(store):
        async for user_ids in store.user_ids(partition):
            starts = await store.slices(partition, user_ids, 0, format_1.HEADER.itemsize)
            whole = b"".join(start for start in starts if len(start) == format_1.HEADER.itemsize)
            rows = np.frombuffer(whole, format_1.HEADER)
            if len(rows := rows[rows["format"] == 1]):
                most_visits = max(
                    most_visits, min(int((rows["end_visit"] - rows["first_visit"]).max()), _MOST_VISITS)
                )
                oldest_s = min(oldest_s, int(rows["ingested_s"].min()))
    defaults, raised = values_of(Rules()), {}
    if most_visits > defaults["max_visits"]:
        raised["max_visits"] = _MOST_VISITS
    if time.time() - oldest_s > 86_400 * (defaults["expire_idle_days"] or inf):
        raised["expire_idle_days"] = 0
    if raised := {name: value for name, value in raised.items() if name not in given}:
        logger.warning(
            "The defaults would delete data that this store holds, so it gets %s", as_flags(raised)
        )
    return defaults | raised, {"max_visits": most_visits} if most_visits else {}
