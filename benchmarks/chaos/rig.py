"""Workers that can be started, trapped and killed, and a view of their log and store."""

import asyncio
import multiprocessing
import time
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from kafka import KafkaConsumer, TopicPartition

from benchmarks.chaos import worker as trapped
from benchmarks.chaos.servers import Servers
from deploy.services import free_port
from wayfold.schemas.topics import OUTPUT_TOPICS, Topic
from wayfold.stream_app import settings
from wayfold.stream_app.client import connect
from wayfold.stream_app.settings import Connection, KafkaSettings, RedisSettings
from wayfold.stream_app.stores.base import UnavailableError
from wayfold.stream_app.stores.heads import Head, read_head
from wayfold.stream_app.stores.users import partition_records

HANG_S = 120
PARTITIONS = 6

_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload([f"{__package__}.preloaded"])


class HangError(AssertionError):
    pass


def wait_for(condition: Callable[[], Any], what: str, timeout_s: float = HANG_S) -> Any:
    """The first true value that it gives."""
    deadline_s = time.monotonic() + timeout_s
    while time.monotonic() < deadline_s:
        with suppress(UnavailableError):
            if value := condition():
                return value
        time.sleep(0.1)
    raise HangError(f"no {what} within {timeout_s} s")


class Snapshot(NamedTuple):
    """One partition, while no worker runs."""

    head: Head
    users: dict[str, bytes]
    outputs: dict[str, int]  # how many each topic holds

    @classmethod
    def empty(cls) -> Snapshot:
        return cls(Head(), {}, {})


class Worker:
    def __init__(
        self, folder: Path, arguments: list[str], traps: tuple[str, ...] = (), embedded: bool = False
    ) -> None:
        folder.mkdir(parents=True)
        self.folder = folder
        for trap in traps:
            self.arm(trap)
        self.process = _processes.Process(target=trapped.run, args=(folder, arguments, embedded))
        self.process.start()

    def arm(self, trap: str) -> None:
        (self.folder / trap).touch()

    def wait_until_sprung(self, trap: str) -> None:
        wait_for(lambda: not (self.folder / trap).exists(), f"sprung trap {trap}")

    def exit_code(self) -> int:
        wait_for(lambda: not self.process.is_alive(), "exit")
        return self.process.exitcode

    def is_named(self, owner: str) -> bool:
        return owner.endswith(f":{self.process.pid}")

    def output(self) -> str:
        path = self.folder / "output.log"
        return path.read_text() if path.exists() else ""

    def kill(self) -> None:
        self.process.kill()
        self.process.join()


class Rig:
    """`run` calls the coroutines of `client`."""

    def __init__(
        self, folder: Path, servers: Servers, prefix: str, *flags: str, partitions: int = PARTITIONS
    ) -> None:
        self.folder, self.servers, self.prefix = folder, servers, prefix
        self.flags = ["--kafka", servers.kafka, "--redis", servers.redis, "--prefix", prefix]
        self.worker_flags = flags
        self.workers: list[Worker] = []
        self.accepted: list[list[tuple[int, bytes | None]]] = [[] for _ in range(partitions)]
        broker, store = KafkaSettings(servers.kafka, partitions=partitions), RedisSettings(servers.redis)
        self.connection = Connection(servers=settings.Servers(prefix, broker, store))

    def __enter__(self) -> Rig:
        self._runner, self._stack = asyncio.Runner(), AsyncExitStack()
        self.run = self._runner.run
        self.client = self.run(self._stack.enter_async_context(connect(self.connection)))
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self.workers:
            worker.kill()
        self.run(self._stack.aclose())
        self._runner.close()

    def start_worker(self, *flags: str, traps: tuple[str, ...] = ()) -> Worker:
        port = free_port()
        arguments = ["worker", *self.flags, *self.worker_flags, *flags]
        self.workers.append(Worker(self.folder / f"worker-{port}", arguments, traps))
        return self.workers[-1]

    def stop_worker(self, worker: Worker) -> float:
        """The seconds that it took."""
        started_s = time.monotonic()
        worker.process.terminate()
        wait_for(lambda: not worker.process.is_alive(), "exit after SIGTERM", 15)
        assert worker.process.exitcode == 0, worker.output()
        self.workers.remove(worker)
        return time.monotonic() - started_s

    def stop_workers(self) -> None:
        while self.workers:
            self.stop_worker(self.workers[-1])

    def persist(self, call: Callable[..., Coroutine], *arguments: object) -> Any:
        """`run`, again and again while a server is away."""
        return wait_for(lambda: [self.run(call(*arguments))], "answer")[0]

    def status(self) -> list:
        return self.run(self.client.status())

    def heads(self) -> list[Head]:
        numbers = range(self.client.layout.partitions)
        return [self.persist(read_head, self.client.store, number) for number in numbers]

    def snapshot(self) -> list[Snapshot]:
        async def users(partition: int) -> dict[str, bytes]:
            pages = partition_records(self.client.store, partition)
            return {user: record async for page in pages for user, record in page.items()}

        held = {topic: self.persist(self.client.log.held, topic) for topic in OUTPUT_TOPICS}
        return [
            Snapshot(head, self.persist(users, number), {topic: held[topic][number].stop for topic in held})
            for number, head in enumerate(self.heads())
        ]

    def delete_topics(self) -> None:
        with self.servers.admin() as admin:
            admin.delete_topics([self.client.log.name(topic) for topic in Topic])

    def check_alive(self) -> bool:
        for worker in self.workers:
            assert worker.process.is_alive(), f"a worker ended by itself:\n{worker.output()[-3000:]}"
        return True

    def settle(self) -> None:
        """Wait until every worker has partitions, and the store has passed the log's present end."""
        ends, started_s = [], time.time()

        def has_caught_up() -> bool:
            self.check_alive()
            if not ends:
                ends.extend(
                    held.stop for held in self.run(self.client.log.bounds(self.client.layout.partitions))
                )
            partitions = self.heads()
            return all(
                each.offset >= end and each.seen_s > started_s
                for each, end in zip(partitions, ends, strict=True)
            ) and all(any(worker.is_named(each.owner) for each in partitions) for worker in self.workers)

        wait_for(has_caught_up, "catching up")

    def drain(self) -> None:
        """Wait until nothing is left, not even a record that was forwarded while the lags were read."""

        def is_drained() -> bool:
            before, after = ([(each.offset, each.lag) for each in self.status()] for _ in range(2))
            return self.check_alive() and before == after and all(lag == 0 for _, lag in after)

        wait_for(is_drained, "end of the log")

    def read(self, topic: Topic) -> list[list]:
        """Each partition's records, read with a plain kafka-python consumer."""
        name = self.client.log.name(topic)
        with KafkaConsumer(bootstrap_servers=self.servers.kafka.split(","), fetch_max_wait_ms=20) as consumer:
            keys = [TopicPartition(name, number) for number in sorted(consumer.partitions_for_topic(name))]
            consumer.assign(keys)
            consumer.seek_to_beginning()
            ends, found = consumer.end_offsets(keys), {key: [] for key in keys}
            while any(consumer.position(key) < end for key, end in ends.items()):
                for key, records in consumer.poll(timeout_ms=1000, max_records=10_000).items():
                    found[key] += records
        return list(found.values())
