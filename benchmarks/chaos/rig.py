"""Workers that can be started, trapped and killed, and a view of their log and store."""

import asyncio
import multiprocessing
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from kafka import KafkaConsumer, TopicPartition

from benchmarks.chaos import worker as trapped
from deploy.services import Kafka, Redis, free_port
from wayfold.schemas.topics import Topic
from wayfold.stream_app.client import connect
from wayfold.stream_app.settings import Connection, KafkaSettings, RedisSettings, Servers
from wayfold.stream_app.stores.base import UnavailableError

HANG_S = 120
PARTITIONS = 6

_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload([trapped.__name__])


class HangError(AssertionError):
    pass


def wait_for(condition: Callable[[], object], what: str, timeout_s: float = HANG_S) -> float:
    """The seconds that it took."""
    started_s = time.monotonic()
    while time.monotonic() < started_s + timeout_s:
        with suppress(UnavailableError):
            if condition():
                return time.monotonic() - started_s
        time.sleep(0.1)
    raise HangError(f"no {what} within {timeout_s} s")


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
        return (self.folder / "output.log").read_text()

    def kill(self) -> None:
        self.process.kill()
        self.process.join()


class Rig:
    """`run` calls the coroutines of `client`."""

    def __init__(self, folder: Path, broker: Kafka, stores: list[Redis], prefix: str, *flags: str) -> None:
        self.folder, self.broker, self.stores, self.prefix = folder, broker, stores, prefix
        self.flags = ["--kafka", broker.address, "--redis", stores[0].url, "--prefix", prefix]
        self.worker_flags = flags
        self.workers: list[Worker] = []
        self.connection = Connection(
            servers=Servers(
                prefix, KafkaSettings(broker.address, partitions=PARTITIONS), RedisSettings(stores[0].url)
            )
        )

    def __enter__(self) -> "Rig":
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

    def status(self) -> list:
        return self.run(self.client.status())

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
            partitions = self.status()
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
        with KafkaConsumer(bootstrap_servers=self.broker.address, fetch_max_wait_ms=20) as consumer:
            keys = [TopicPartition(name, number) for number in sorted(consumer.partitions_for_topic(name))]
            consumer.assign(keys)
            consumer.seek_to_beginning()
            ends, found = consumer.end_offsets(keys), {key: [] for key in keys}
            while any(consumer.position(key) < end for key, end in ends.items()):
                for key, records in consumer.poll(timeout_ms=1000, max_records=10_000).items():
                    found[key] += records
        return list(found.values())
