"""A steady stream of simulated check-ins and fixes, from a plain kafka-python producer."""

import threading
import time
from collections.abc import Iterator
from itertools import count

import msgspec
from kafka import KafkaProducer

from benchmarks.chaos.rig import Rig
from wayfold.core.simulation.city import City
from wayfold.schemas.events import Event
from wayfold.schemas.topics import Topic

START_S = 1_420_441_200  # a Monday of 2015, so that even a long run stays in the past
DAY_S = 86_400
_TICK_S = 0.02


def city(seed: int) -> City:
    return City(120, seed, START_S, gps_share=0.03)


def endless_events(seed: int) -> Iterator[Event]:
    people = city(seed)
    for day_s in count(START_S, DAY_S):
        yield from people.events(day_s, day_s + DAY_S)


class Traffic:
    """`route` gives the key and partition of each event; while `hot`, one user sends every second event."""

    def __init__(self, rig: Rig, seed: int, events_per_s: int) -> None:
        self._topic = rig.client.log.name(Topic.EVENTS)
        self._producer = KafkaProducer(bootstrap_servers=rig.broker.address, reconnect_backoff_max_ms=500)
        self._events = endless_events(seed)
        self._per_tick = max(1, round(events_per_s * _TICK_S))
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self.route = self.by_user
        self.hot = False
        self.latest = next(self._events)

    @staticmethod
    def by_user(user_id: bytes) -> tuple[bytes | None, int | None]:
        return user_id, None

    def send_raw(self, value: bytes | None, key: bytes | None, partition: int | None = None) -> None:
        self._producer.send(self._topic, value, key, partition=partition)

    def send(self, event: Event) -> None:
        self.send_raw(msgspec.msgpack.encode(event), *self.route(str(event.user_id).encode()))

    def _run(self) -> None:
        while not self._stopping.is_set():
            for _ in range(self._per_tick):
                self.latest = next(self._events)
                self.send(self.latest)
                if self.hot:
                    self.send(
                        msgspec.structs.replace(self.latest, user_id="hot", place_id=self.latest.user_id)
                    )
            time.sleep(_TICK_S)

    def __enter__(self) -> "Traffic":
        self._thread.start()
        return self

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        self._producer.flush(timeout=60)

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._producer.close(timeout=5)
