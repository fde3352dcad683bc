"""`make bench-timers`: how late a live worker's timers fire, and what users with nothing due cost it."""

import json
import time

import click
import msgspec
import numpy as np
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from benchmarks.stream.bench import Bench, bench_on, producer_for
from deploy.services import services
from wayfold.core.engine.engine import Engine
from wayfold.core.events import to_events
from wayfold.core.layout.sections import TRACKER_TIMER
from wayfold.core.model import PRIOR
from wayfold.core.state.record import read_user
from wayfold.schemas.events import Event
from wayfold.schemas.rules import Rules
from wayfold.stream_app.cli.output import note

_SPREAD_S, _IDLE_S, _GIVE_UP_S = 20, 30, 120


def record_after(events: list[Event]) -> bytes:
    engine = Engine(Rules())
    engine.process_in_memory(to_events(events, range(len(events)), [event.time for event in events])[0])
    return engine.users.record(str(events[0].user_id))


def walk(user_id: str, end_s: int) -> list[Event]:
    """Ten minutes on foot and three standing, after which the phone goes quiet."""
    return [Event(user_id, end_s - 30 * (26 - step), 52.5 + 4e-4 * min(step, 20), 13.4) for step in range(27)]


def timer_of(record: bytes) -> int:
    return int(read_user(record).sections["header"][0]["timers"][TRACKER_TIMER])


def lateness_s(bench: Bench, phones: int) -> np.ndarray:
    """From when each phone's arrival was due until a subscriber holds it."""
    now_s = int(time.time())
    wait_s = timer_of(record_after(walk("probe", now_s))) - now_s
    due_s = {f"phone-{number}": now_s + 40 + number % _SPREAD_S for number in range(phones)}
    producer = producer_for(bench.broker.address, linger_ms=10)
    for user_id, time_s in due_s.items():
        for fix in walk(user_id, time_s - wait_s):
            producer.produce(f"{bench.prefix}.events", msgspec.msgpack.encode(fix), user_id.encode())
    producer.flush()
    consumer = Consumer({"bootstrap.servers": bench.broker.address, "group.id": "timers"})
    topic = f"{bench.prefix}.presence"
    partitions = consumer.list_topics(topic).topics[topic].partitions
    consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in partitions])
    late_s = []
    while due_s:
        if time.time() > now_s + _GIVE_UP_S:
            raise RuntimeError(f"{len(due_s):,} arrivals never came")
        for message in consumer.consume(1000, 0.02):
            record = msgspec.msgpack.decode(message.value())
            if record["kind"] == "arrived" and record["user_id"] in due_s:
                late_s.append(time.time() - due_s.pop(record["user_id"]))
    consumer.close()
    return np.array(late_s)


class IdleUsers:
    model = PRIOR

    def __init__(self, users: int) -> None:
        self._users, self._record = users, record_after([Event("u", int(time.time()), place_id="p")])

    def records(self):
        return ((f"idle-{number}", self._record) for number in range(self._users))


@click.command()
@click.option("--users", default=1_000_000, show_default=True, help="Stored, with nothing due.")
@click.option("--phones", default=2000, show_default=True)
def main(users: int, phones: int) -> None:
    with services() as (broker, store), bench_on(broker, store, "timers") as bench:
        note("Storing users")
        bench.load(IdleUsers(users))
        with bench.worker() as process:
            while sum(map(bench.redis.zcard, (f"timers:{{{n}}}:due" for n in bench.partitions))) < users:
                time.sleep(1)
            note("Watching an idle worker")
            time.sleep(10)
            before_s = sum(process.cpu_times()[:2])
            time.sleep(_IDLE_S)
            idle_percent = 100 * (sum(process.cpu_times()[:2]) - before_s) / _IDLE_S
            note("Waiting for quiet phones to arrive")
            late_s = lateness_s(bench, phones)
    least, p50, p99 = np.percentile(late_s, [0, 50, 99]).round(2).tolist()
    figures = {
        "idle_cpu_percent": round(idle_percent, 2),
        "late_min_s": least,
        "late_p50_s": p50,
        "late_p99_s": p99,
    }
    print(json.dumps({"users": users, "phones": phones} | figures))


main()
