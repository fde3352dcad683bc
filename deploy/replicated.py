"""Kafka and Redis as they run in production, with replicas and failover, on free loopback ports."""

import subprocess
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from deploy.services import HOST, Kafka, Redis, free_port, kafka_classpath, program

PRIMARY_NAME = "main"
_AT_ONCE = ["--repl-diskless-sync-delay", "0"]


@contextmanager
def kafka_cluster(
    folder: Path, count: int = 3, properties: Mapping[str, object] = {}
) -> Iterator[list[Kafka]]:
    """Each node is a broker and a controller. They notice a lost one after Kafka's default times."""
    voters = [f"{HOST}:{free_port()}" for _ in range(count)]
    settings = {
        "offsets.topic.replication.factor": count,
        "broker.heartbeat.interval.ms": 2000,
        "broker.session.timeout.ms": 9000,
        **properties,
    }
    kafka_classpath()  # fetched once, not by each thread
    with ExitStack() as stack, ThreadPoolExecutor(count) as pool:

        def start(node: int) -> Kafka:
            return stack.enter_context(Kafka(folder / str(node), 256, {}, settings, voters, node))

        brokers = list(pool.map(start, range(1, count + 1)))
        for broker in brokers:
            broker.wait_for_brokers(count)
        yield brokers


@contextmanager
def redis_cluster(folder: Path, replicas: int = 0, down_after_ms: int = 5000) -> Iterator[list[Redis]]:
    """Three primaries, each with that many replicas."""
    with ExitStack() as stack:
        options = [*_AT_ONCE, "--cluster-enabled", "yes", "--cluster-node-timeout", str(down_after_ms)]
        servers = [
            stack.enter_context(Redis(folder / str(node), [*options, "--cluster-port", str(free_port())]))
            for node in range(3 * (1 + replicas))
        ]
        create = ["--cluster", "create", *(server.address for server in servers), "--cluster-yes"]
        create += ["--cluster-replicas", str(replicas)]
        subprocess.run([program("redis-cli"), *create], check=True, stdout=subprocess.DEVNULL)
        for server in servers:
            with server.client() as client:
                while client.cluster("info")["cluster_state"] != "ok":  # type: ignore[index]
                    time.sleep(0.1)
        yield servers


def _configured(server: Redis, lines: str) -> Redis:
    """A failover rewrites this file, so that a restart keeps the server's role."""
    (config := server.folder / "server.conf").write_text(lines)
    server.command.insert(1, str(config))
    return server


def is_watching(sentinel: Redis, sentinels: int, replicas: int) -> bool:
    """Whether it knows the other Sentinels, and that many replicas that could take over."""
    with sentinel.client() as client:
        primary: Any = client.sentinel_master(PRIMARY_NAME)
        found: Any = client.sentinel_slaves(PRIMARY_NAME)
    ready = [each for each in found if each["flags"] == "slave" and each["master-link-status"] == "ok"]
    return (
        primary["flags"] == "master"
        and primary["num-other-sentinels"] + 1 == sentinels
        and len(ready) >= replicas
    )


@contextmanager
def redis_with_sentinels(
    folder: Path, sentinels: int = 3, down_after_ms: int = 5000, password: str = ""
) -> Iterator[tuple[list[Redis], list[Redis]]]:
    """A primary and its replica, and then their Sentinels, which do not have the `password`."""
    with ExitStack() as stack:
        options = [*_AT_ONCE, *(["--requirepass", password, "--masterauth", password] if password else [])]
        primary = stack.enter_context(_configured(Redis(folder / "first", options), ""))
        follow = f"replicaof {HOST} {primary.port}\n"
        replica = stack.enter_context(_configured(Redis(folder / "second", options), follow))
        with replica.client(password) as client:
            while client.info("replication")["master_link_status"] != "up":  # type: ignore[index]
                time.sleep(0.05)
        watchers = []
        for number in range(sentinels):
            lines = (
                f"sentinel monitor {PRIMARY_NAME} {HOST} {primary.port} {sentinels // 2 + 1}\n"
                f"sentinel down-after-milliseconds {PRIMARY_NAME} {down_after_ms}\n"
                f"sentinel failover-timeout {PRIMARY_NAME} {down_after_ms}\n"
                + (f"sentinel auth-pass {PRIMARY_NAME} {password}\n" if password else "")
            )
            sentinel = Redis(folder / f"sentinel-{number}", ["--sentinel"])
            watchers.append(stack.enter_context(_configured(sentinel, lines)))
        while not all(is_watching(each, sentinels, 1) for each in watchers):
            time.sleep(0.1)
        yield [primary, replica], watchers
