"""A steady stream from a plain kafka-python producer.

A simulated city of 2015 gives check-ins and fixes, of which some come late and shuffled. Commuters join with
their history in one burst and then go on in the present, so that their timers fire during the run.
"""

import threading
import time
from collections.abc import Iterator, Sequence
from itertools import count
from random import Random

import msgspec
from kafka import KafkaProducer

from benchmarks.chaos.rig import Rig
from wayfold.core.simulation.city import City
from wayfold.core.simulation.commuter import Commuter
from wayfold.schemas.events import Control, Event
from wayfold.schemas.topics import Topic
from wayfold.stream_app.log.base import BACKFILL, ORIGIN_MS

START_S = 1_420_441_200  # a Monday of 2015, so that even a long run stays in the past
DAY_S = 86_400
_TICK_S = 0.02
_JOINS_EVERY_S = 8
_LATE_SHARE, _LATE_FIXES = 0.1, 60


def city(seed: int) -> City:
    return City(120, seed, START_S, gps_share=0.03)


def endless_events(seed: int) -> Iterator[Event]:
    people = city(seed)
    for day_s in count(START_S, DAY_S):
        yield from people.events(day_s, day_s + DAY_S)


def present_commuter(number: int, now_s: int, days: int, random: Random) -> Commuter:
    """One who has just arrived somewhere, is on the way, or will leave in about twenty minutes."""
    trial = Commuter("", number, START_S)
    trial.events(START_S + days * DAY_S)
    stay = trial.stays[-1]
    moments_s = stay.arrival_s + random.randrange(120, 600), stay.departure_s + random.randrange(-1300, 600)
    return Commuter(f"commuter-{number}", number, START_S + now_s - moments_s[number % 3 == 2])


class Traffic:
    """`route` gives the key and partition of each event; while `hot`, one user sends every second event."""

    def __init__(self, rig: Rig, seed: int, events_per_s: int) -> None:
        self._rig = rig
        self._topic = rig.client.log.name(Topic.EVENTS)
        self._producer = KafkaProducer(
            bootstrap_servers=rig.servers.kafka.split(","),
            reconnect_backoff_max_ms=500,
            request_timeout_ms=4000,
        )
        self._random = Random(seed)
        self._events = endless_events(seed)
        self._per_tick = max(1, round(events_per_s * _TICK_S))
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self.sending = threading.Lock()
        self._commuters: list[Commuter] = []
        self._late: list[Event] = []
        self._erased: set[str] = set()
        self.route = self.by_user
        self.hot = False
        self.latest = next(self._events)

    @staticmethod
    def by_user(user_id: bytes) -> tuple[bytes | None, int | None]:
        return user_id, None

    def send_raw(
        self, value: bytes | None, key: bytes | None, partition: int | None = None, headers: Sequence = ()
    ) -> None:
        sending = self._producer.send(self._topic, value, key, list(headers), partition)
        sending.add_callback(lambda at: self._rig.accepted[at.partition].append((at.offset, value)))

    def send(self, event: Event, headers: Sequence = ()) -> None:
        self.send_raw(msgspec.msgpack.encode(event), *self.route(str(event.user_id).encode()), headers)

    def erase(self, user_id: str, wholly: bool = True) -> None:
        """The user goes on sending, and one earlier check-in of theirs is still on its way."""
        self._erased.add(user_id)
        self._producer.flush()
        erasure = Control("erase" if wholly else "erase_visits", user_id, to_s=int(time.time()) - 3 * DAY_S)
        earlier = [(ORIGIN_MS, b"%d" % (time.time() * 1000 - 5000))]
        for record, headers in (erasure, ()), (Event(user_id, START_S, place_id="secret"), earlier):
            time.sleep(0.05)  # a replay orders an erasure and an event by their times
            self.send_raw(msgspec.msgpack.encode(record), user_id.encode(), headers=headers)
            self._producer.flush()

    def commuter_ids(self) -> list[str]:
        return [each.user_id for each in self._commuters]

    def erase_some(self, random: Random, wholly: bool = True) -> None:
        for users in city(0).user_ids, self.commuter_ids()[-5:]:
            if left := [user for user in users if user not in self._erased]:
                with self.sending:
                    self.erase(random.choice(left), wholly)

    def add_commuter(self, days: int = 10) -> None:
        """Their history comes in order, as a backfill, or with one stretch last and shuffled."""
        number, now_s = len(self._commuters), int(time.time())
        self._commuters.append(commuter := present_commuter(number, now_s, days, self._random))
        past, recent = commuter.events(now_s - DAY_S), commuter.events(now_s)
        withheld = past[-100:] if number % 4 == 3 else []
        for event in past[: len(past) - len(withheld)]:
            self.send(event, [(BACKFILL, b"true")] if number % 4 == 1 else ())
        for event in (*recent, *self._random.sample(withheld, len(withheld))):
            self.send(event)

    def send_from_city(self, events: int) -> None:
        for _ in range(events):
            self.latest = event = next(self._events)
            if event.place_id is None and self._random.random() < _LATE_SHARE:
                self._late.append(event)
            else:
                self.send(event)
            if self.hot:
                self.send(msgspec.structs.replace(event, user_id="hot", place_id=event.user_id))
            if len(self._late) == _LATE_FIXES:
                self._random.shuffle(self._late)
                while self._late:
                    self.send(self._late.pop())

    def _run(self) -> None:
        joins_s = polls_s = 0.0
        while not self._stopping.wait(_TICK_S):
            with self.sending:
                self.send_from_city(self._per_tick)
                if (now_s := time.time()) > joins_s:
                    self.add_commuter()
                    joins_s = now_s + _JOINS_EVERY_S
                if now_s > polls_s:
                    for event in (event for each in self._commuters for event in each.events(int(now_s))):
                        self.send(event)
                    polls_s = now_s + 1

    def __enter__(self) -> Traffic:
        self._thread.start()
        return self

    def stop(self) -> None:
        if self._thread.is_alive():
            self._stopping.set()
            self._thread.join()
        self._producer.flush(timeout=60)

    def close(self) -> None:
        self.stop()
        self._producer.close(timeout=5)

    def __exit__(self, *_: object) -> None:
        self.close()
