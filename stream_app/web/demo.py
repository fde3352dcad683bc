"""A simulated city for a node to learn from, and what the terminal shows of it."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import cycle

import click

from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.core.simulation.city import City
from wayfold.core.simulation.commuter import Commuter
from wayfold.schemas.habits import Habit
from wayfold.schemas.outputs import Prediction
from wayfold.schemas.presence import Presence
from wayfold.schemas.times import format_time, parse_time
from wayfold.schemas.topics import Topic
from wayfold.stream_app.answers import NotFoundError, habits_of
from wayfold.stream_app.log.base import decode_output
from wayfold.stream_app.web.replies import HttpError
from wayfold.stream_app.web.site import Site

START_S = 1_704_092_400  # a Monday's midnight in the city
HISTORY_DAYS = 42
GPS_SHARE = 0.06
COMMUTERS = 4  # of the people: those whose phones report every minute of the way
SPEED = HOUR_S // 2  # simulated seconds in a real one
_TICK_S = 0.2
_LOST_FIX_EVERY = 2000  # one event in so many has no position, as real trackers' do
_PRINT_EVERY_S = 1
_HABITS_EVERY_S = 3


class Demo:
    def __init__(self, users: int, seed: int, show: Callable[[str], None]) -> None:
        commuters = min(COMMUTERS, users // 4)
        self._city = City(users - commuters, seed, START_S, gps_share=GPS_SHARE)
        self._commuters = [
            Commuter(f"sim-{users - index:04}", COMMUTERS * seed + index, START_S)
            for index in range(commuters)
        ]
        self.tasks = [self.show_predictions, self.show_presence, self.show_habits, self.feed]
        self._show = show
        self._time_s = START_S
        self._sent = 0

    def now_s(self) -> int:
        """The city's clock, which the node goes by. Everything before it is in the log."""
        return self._time_s - 1

    async def feed(self, site: Site) -> None:
        """Six weeks at once, so that there are habits to find, and then the city's clock runs."""
        await site.node.warmed.wait()  # or it would slow the compiling
        receipt: dict[int, int] = {}
        while self._time_s < START_S + HISTORY_DAYS * DAY_S + 7 * HOUR_S:
            receipt |= await self._advance(site, 7 * HOUR_S)
        while not await site.client.applied(receipt, 1):
            pass
        site.monitor.restart()  # or that rush would dwarf the live rate
        while True:
            await self._advance(site, int(SPEED * _TICK_S))
            await asyncio.sleep(_TICK_S)

    async def _advance(self, site: Site, step_s: int) -> dict[int, int]:
        until_s = min(self._time_s + step_s, int(time.time()))
        events = list(self._city.events(self._time_s, until_s))
        events += [event for commuter in self._commuters for event in commuter.events(until_s)]
        for event in events[(-self._sent - 1) % _LOST_FIX_EVERY :: _LOST_FIX_EVERY]:
            event.lat = event.lon = 0
        receipt = await site.client.submit(events)
        self._time_s, self._sent = until_s, self._sent + len(events)
        return receipt

    async def show_predictions(self, site: Site) -> None:
        shown_s = 0.0
        async for records in site.client.follow(Topic.PREDICTIONS):
            if records and time.monotonic() - shown_s >= _PRINT_EVERY_S:
                prediction: Prediction = decode_output(records[-1].value, Prediction)
                if prediction.next:
                    self._print("prediction", "cyan", prediction.user_id, _describe_prediction(prediction))
                    shown_s = time.monotonic()

    async def show_presence(self, site: Site) -> None:
        """One commuter's day, and the others' now and then."""
        shown_s, followed = 0.0, [commuter.user_id for commuter in self._commuters[:1]]
        async for records in site.client.follow(Topic.PRESENCE):
            for record in records if self._time_s >= START_S + HISTORY_DAYS * DAY_S else ():
                presence: Presence = decode_output(record.value, Presence)
                is_wanted = presence.user_id in followed or time.monotonic() - shown_s >= _PRINT_EVERY_S
                if is_wanted and parse_time(presence.time)[0] > self._time_s - 6 * HOUR_S:
                    self._print(presence.kind, "magenta", presence.user_id, _describe_presence(presence))
                    shown_s = time.monotonic()

    async def show_habits(self, site: Site) -> None:
        """By place until the first model, and then by intent."""
        await site.node.warmed.wait()
        for user_id in cycle(self._city.user_ids):
            with suppress(HttpError, NotFoundError):  # still compiling, or erased
                found = [
                    each for each in (await site.compute(habits_of, user_id)).habits if each.period_hours
                ]
                for habit in found[:2]:
                    self._print("habit", "green", user_id, _describe_habit(habit))
                await asyncio.sleep(_HABITS_EVERY_S * bool(found))
            await asyncio.sleep(_TICK_S)

    def _print(self, kind: str, colour: str, user_id: str, text: str) -> None:
        self._show(
            f"{click.style('simulated', dim=True)}  {click.style(f'{kind:12}', colour)}  {user_id}  {text}"
        )


def _describe_prediction(prediction: Prediction) -> str:
    best = prediction.next[0]
    intent = f", for {prediction.expected_intent}" if prediction.expected_intent else ""
    return f"at {prediction.visit.place_id}, next {best.place_id} ({best.probability:.0%}{intent})"


def _describe_presence(presence: Presence) -> str:
    def clock(time: str) -> str:
        return format_time(parse_time(time)[0], presence.utc_offset_min)[11:16]

    words = [clock(presence.time)]
    if presence.habit:
        words.append(
            f"{presence.habit.place_id}, {clock(presence.habit.opens)} to {clock(presence.habit.closes)}"
        )
    elif visit := presence.visit:
        words.append(f"{'from' if visit.departure else 'at'} {visit.role or visit.place_id}")
        if presence.expected_departure:
            words.append(f"until about {clock(presence.expected_departure)}")
        for best in presence.next[:1]:
            words.append(f"then {best.role or best.place_id} ({best.probability:.0%})")
            words.append(f"at {clock(best.expected_time)}" if best.expected_time else "")
    return " ".join(words)


def _describe_habit(habit: Habit) -> str:
    figures = f"period {habit.period_hours} h, KL {habit.kl:.2f}, CWC {habit.cwc:.3f}"
    return f"{habit.intent or habit.place_id}: {habit.description} ({figures})"
