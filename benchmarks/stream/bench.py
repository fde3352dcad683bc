"""A prepared store and log, and programs timed as they drain it."""

import asyncio
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import msgpack
import psutil
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from benchmarks.stream.workload import Message, Workload
from deploy.services import Kafka, Redis
from wayfold.core.places.catalogue import Places
from wayfold.stream_app.catalogue.changes import load_places
from wayfold.stream_app.client import Client, connect
from wayfold.stream_app.settings import Connection, KafkaSettings, RedisSettings, Servers
from wayfold.stream_app.stores.heads import Lease, read_head
from wayfold.stream_app.stores.layout import partition_of, require_layout
from wayfold.stream_app.worker.ticker import index_partition

_STALL_S = 120
_PEER_PYTHONS = {"quix_counter": ".cache/quix/bin/python"}  # see the Makefile
_USERS_PER_WRITE = 500


class Mark(NamedTuple):
    """Running totals at one moment."""

    events: float
    seconds: float
    program_cpu_s: float
    broker_cpu_s: float
    redis_cpu_s: float
    redis_input_bytes: float


class Rate(NamedTuple):
    """All but the first are for one event."""

    per_s: int
    program_us: float
    broker_us: float
    redis_us: float
    redis_bytes: float


def rate_between(first: Mark, last: Mark) -> Rate:
    events, seconds, *cpu_s, redis_bytes = (end - start for start, end in zip(first, last, strict=True))
    return Rate(
        round(events / seconds),
        *(round(1e6 * each / events, 1) for each in cpu_s),
        round(redis_bytes / events),
    )


def producer_for(broker: str, linger_ms: int) -> Producer:
    return Producer(
        {
            "bootstrap.servers": broker,
            "partitioner": "murmur2_random",
            "linger.ms": linger_ms,
            "queue.buffering.max.messages": 0,
            "socket.nagle.disable": True,
        }
    )


class Bench:
    def __init__(
        self, broker: Kafka, store: Redis, prefix: str, runner: asyncio.Runner, client: Client
    ) -> None:
        self.broker, self.store, self.prefix = broker, store, prefix
        self.redis = store.client()
        self._run, self._client = runner.run, client
        self.partitions = range(client.layout.partitions)

    def load(self, workload: Workload) -> None:
        by_partition = defaultdict(list)
        for user_id, record in workload.records():
            by_partition[partition_of(user_id, len(self.partitions))].append((user_id, record))
        self._run(require_layout(self._client.store, self._client.layout))
        for partition, users in by_partition.items():
            lease = self._run(Lease.claim(self._client.store, partition, ""))
            for start in range(0, len(users), _USERS_PER_WRITE):
                self._run(
                    lease.commit(msgpack.packb(users[start : start + _USERS_PER_WRITE], use_bin_type=False))
                )
        self._run(self._client.models.publish(workload.model, "", self._run(self._client.models.listing())))

    def index(self, idle_s: int) -> None:
        """A store that a worker takes over has its index of due users."""
        for partition in self.partitions:
            self._run(index_partition(self._client, partition, idle_s))

    def load_places(self, rows: Places) -> None:
        """Into an empty store, so no user needs to be matched with them."""
        versions = self._client.places
        self._run(load_places(versions, rows, False, [], 0))
        self._run(versions.finish(self._run(versions.index()).pending[-1].number, []))

    def send(self, messages: list[Message]) -> None:
        producer = producer_for(self.broker.address, linger_ms=50)
        for key, value in messages:
            producer.produce(f"{self.prefix}.events", value, key)
        assert producer.flush() == 0

    def committed(self) -> int:
        """Events, not offsets, which count ticks too."""
        heads = [self._run(read_head(self._client.store, number)) for number in self.partitions]
        return sum(head.counters.get(name, 0) for head in heads for name in ("check_ins", "fixes"))

    def counter(self, name: str) -> int:
        return sum(each.counters.get(name, 0) for each in self._run(self._client.status()))

    def await_quiet(self) -> None:
        """Timers that fell due during a backlog fire after it."""
        before = -1
        while before != (before := self.counter("records")):
            time.sleep(3)

    def worker(self, *flags: str):
        servers = "--kafka", self.broker.address, "--redis", self.store.url, "--prefix", self.prefix
        return _running("wayfold", "worker", *servers, "--port", "0", "--log-level", "warning", *flags)

    @contextmanager
    def peer(self, name: str) -> Iterator[tuple[psutil.Process, Callable[[], int]]]:
        """The process, and a count of the records that it has written."""
        admin, target = self._client.log.admin, f"{self.prefix}.{name}"
        topics = AdminClient({"bootstrap.servers": self.broker.address})
        topics.create_topics([NewTopic(target, len(self.partitions))])[target].result()
        arguments = (
            name,
            self.broker.address,
            f"{self.prefix}.events",
            target,
            str(self.broker.folder / target),
        )
        with _running(
            "benchmarks.stream.peers", *arguments, python=_PEER_PYTHONS.get(name, sys.executable)
        ) as process:
            yield process, lambda: sum(held.stop for held in admin.bounds(target, len(self.partitions)))

    def mark_at(self, events: int, process: psutil.Process, progress: Callable[[], int]) -> Mark:
        """Wait until that many are done. Polls are rare while the goal is far, as they take CPU too."""
        deadline_s = time.monotonic() + _STALL_S
        while (done := progress()) < events:
            if time.monotonic() > deadline_s or process.status() == psutil.STATUS_ZOMBIE:
                raise RuntimeError(f"the program stopped at {done:,} of {events:,} events")
            time.sleep(0.1 if events - done > 15_000 else 0.02)
        seconds = time.monotonic()
        processes = process, psutil.Process(self.broker.process.pid), psutil.Process(self.store.process.pid)
        cpu_s = (sum(each.cpu_times()[:2]) for each in processes)
        return Mark(done, seconds, *cpu_s, self.redis.info("stats")["total_net_input_bytes"])


@contextmanager
def bench_on(broker: Kafka, store: Redis, prefix: str) -> Iterator[Bench]:
    servers = Servers(prefix, KafkaSettings(broker.address), RedisSettings(store.url))
    connection = connect(Connection(servers=servers))
    with asyncio.Runner() as runner:
        try:
            yield Bench(broker, store, prefix, runner, runner.run(connection.__aenter__()))
        finally:
            runner.run(connection.__aexit__(None, None, None))
            store.client().flushall()


@contextmanager
def _running(module: str, *arguments: str, python: str = sys.executable) -> Iterator[psutil.Process]:
    process = subprocess.Popen([python, "-m", module, *arguments], stdout=subprocess.DEVNULL)
    try:
        yield psutil.Process(process.pid)
    finally:
        process.kill()
        process.wait()
