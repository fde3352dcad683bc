"""The CPU time of each computing stage of a worker, run alone in this process."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from benchmarks.stream.workload import Message, Workload
from wayfold.core.engine.engine import Engine
from wayfold.core.events import to_events
from wayfold.schemas.events import decode_ordinary
from wayfold.schemas.rules import Rules
from wayfold.stream_app.settings import NodeSettings


def stage_times_us(workload: Workload, messages: list[Message]) -> dict[str, float]:
    engine, size = Engine(Rules(), workload.model), NodeSettings().batch_records
    engine.load(*zip(*workload.records(), strict=True))
    spent: Counter[str] = Counter()

    def timed(stage: str, work: Callable[..., Any], *arguments: Any) -> Any:
        start = time.thread_time_ns()
        result = work(*arguments)
        spent[stage] += time.thread_time_ns() - start
        return result

    for start in range(0, len(messages), size):
        values = [value for _, value in messages[start : start + size]]
        records = timed("decode", decode_ordinary, values)
        ingested_s = [int(time.time())] * len(records)
        events, _ = timed("validate", to_events, records, range(len(records)), ingested_s)
        new = engine.missing(events.user_id)
        engine.load(new, [None] * len(new))
        work = timed("columns", engine.prepare, events)
        timed("outputs", work.finish, *timed("kernel", work.run))
    return {stage: round(total / 1000 / len(messages), 2) for stage, total in spent.items()}
