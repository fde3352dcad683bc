"""Latency of reads over HTTP, from an idle node and from one that drains a backlog as fast as it can."""

import argparse
import asyncio
import json
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from itertools import islice
from tempfile import TemporaryDirectory

import numpy as np

from deploy.services import free_port, services
from wayfold.core.localtime import DAY_S
from wayfold.core.simulation.city import City
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.stream_app.cli.output import print_table
from wayfold.stream_app.client import connect
from wayfold.stream_app.settings import Connection, KafkaSettings, RedisSettings, Servers
from wayfold.stream_app.worker.refresh import refresh_once

START_S = 1_609_743_600
HISTORY_S = 166 * DAY_S  # about 500 visits a user
WEEK_S = 7 * DAY_S
ROUTES = ("prediction", "habits", "export")
WARM_UP_ROUNDS = 10
IDLE_ROUNDS = 300


class Reader:
    """One client, with one request at a time."""

    def __init__(self, port: int, user_ids: list[str]) -> None:
        self._connection = HTTPConnection("127.0.0.1", port)
        self._user_ids = user_ids
        self._random = random.Random(0)

    def get(self, path: str) -> tuple[int, bytes]:
        self._connection.request("GET", path)
        reply = self._connection.getresponse()
        return reply.status, reply.read()

    def wait_until_ready(self, node: subprocess.Popen) -> None:
        while node.poll() is None:
            with suppress(ConnectionError):
                if self.get("/readyz")[0] == 200:
                    return
            self._connection.close()
            time.sleep(0.1)
        sys.exit("the node ended")

    def records(self) -> int:
        lines = self.get("/metrics")[1].decode().splitlines()
        return round(
            sum(float(line.split()[-1]) for line in lines if line.startswith("wayfold_records_total"))
        )

    def measure(self, goes_on: Callable[[int], bool]) -> dict[str, list[float]]:
        times_ms: dict[str, list[float]] = {route: [] for route in ROUTES}
        while goes_on(len(times_ms[ROUTES[0]])):
            for route in ROUTES:
                started_s = time.perf_counter()
                status, body = self.get(f"/v1/users/{self._random.choice(self._user_ids)}/{route}")
                times_ms[route].append(1000 * (time.perf_counter() - started_s))
                assert status == 200, body
        return times_ms


@contextmanager
def running(command: list[str], city: City) -> Iterator[Reader]:
    port = free_port()
    flags = ["--port", str(port), "--log-level", "warning"]
    with subprocess.Popen([sys.executable, "-m", "wayfold", *command, *flags]) as node:
        try:
            reader = Reader(port, city.user_ids)
            reader.wait_until_ready(node)
            yield reader
        finally:
            node.terminate()


async def append(connection: Connection, city: City, from_s: int, to_s: int) -> int:
    events, count = city.events(from_s, to_s), 0
    async with connect(connection, create=True) as client:
        while page := list(islice(events, 20_000)):
            await client.submit(page)
            count += len(page)
    return count


def study(command: list[str], connection: Connection, city: City) -> Iterator[dict]:
    def rows(load: str, times_ms: dict[str, list[float]], rate: float) -> Iterator[dict]:
        for route, times in times_ms.items():
            p50, p99 = np.percentile(times, [50, 99]).round(1).tolist()
            figures = {"reads": len(times), "p50_ms": p50, "p99_ms": p99, "events_per_s": round(rate)}
            yield {"node": command[0], "load": load, "route": route, **figures}

    seeded = asyncio.run(append(connection, city, START_S, START_S + HISTORY_S - WEEK_S))
    with running(command, city) as reader:
        while reader.records() < seeded:
            time.sleep(0.2)
        refresh_once(connection, RefreshOptions(sample_visits=100_000, ranker_examples=5000))
        while json.loads(reader.get("/v1/intents")[1])["model"] == "prior":
            time.sleep(0.2)
        # A week of events makes the owners relabel every user for the new model.
        seeded += asyncio.run(append(connection, city, START_S + HISTORY_S - WEEK_S, START_S + HISTORY_S))
        while reader.records() < seeded:
            time.sleep(0.2)
        reader.measure(lambda rounds: rounds < WARM_UP_ROUNDS)
        yield from rows("idle", reader.measure(lambda rounds: rounds < IDLE_ROUNDS), 0)
    total = seeded + asyncio.run(append(connection, city, START_S + HISTORY_S, START_S + 2 * HISTORY_S))
    with running(command, city) as reader:
        while (first := reader.records()) <= seeded:
            time.sleep(0.05)
        started_s = time.perf_counter()
        busy = reader.measure(lambda rounds: bool(rounds % 10) or reader.records() < total)
        yield from rows("full ingest", busy, (total - first) / (time.perf_counter() - started_s))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=500)
    city = City(parser.parse_args().users, 11, START_S, gps_share=0)
    with TemporaryDirectory() as folder:
        results = list(study(["serve", "--data-dir", folder], Connection(data_dir=folder), city))
    with services() as (kafka, redis):
        servers = Servers(broker=KafkaSettings(kafka.address), store=RedisSettings(redis.url))
        command = ["worker", "--kafka", kafka.address, "--redis", redis.url]
        results += study(command, Connection(servers=servers), city)
    print_table(list(results[0]), (list(row.values()) for row in results))
    print(json.dumps(results))


if __name__ == "__main__":
    main()
