"""The CPU time of each computing stage of a worker, run alone in this process."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from benchmarks.stream.workload import Message, Workload
from wayfold.core.engine.batch_loop import run_batch
from wayfold.core.engine.inbox import to_inbox
from wayfold.core.engine.outcome import outcome_of
from wayfold.core.engine.setup import setup_of
from wayfold.core.events import to_events
from wayfold.core.state.cache import UserCache
from wayfold.schemas.events import decode_record
from wayfold.schemas.rules import Rules
from wayfold.stream_app.settings import NodeSettings


def stage_times_us(workload: Workload, messages: list[Message]) -> dict[str, float]:
    users, setup, size = UserCache(), setup_of(Rules()), NodeSettings().batch_records
    users.load(*zip(*workload.records(), strict=True))
    spent: Counter[str] = Counter()

    def timed(stage: str, work: Callable[..., Any], *arguments: Any) -> Any:
        start = time.thread_time_ns()
        result = work(*arguments)
        spent[stage] += time.thread_time_ns() - start
        return result

    for start in range(0, len(messages), size):
        values = [value for _, value in messages[start : start + size]]
        records = timed("decode", list, map(decode_record, values))
        events, _ = timed(
            "validate", to_events, records, range(len(records)), [int(time.time())] * len(records)
        )
        slots = timed("columns", users.slots, events.user_id)
        inbox = timed("columns", to_inbox, events, slots, "UTC")
        served = workload.model.served
        outbox, changes = timed("kernel", run_batch, users.records, users.sizes, inbox, served, setup)
        timed("outputs", outcome_of, outbox, changes, events, workload.model.intents.names)
    return {stage: round(total / 1000 / len(messages), 2) for stage, total in spent.items()}
