"""A simulated city for a node to learn from, and what the terminal shows of it."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import cycle

import click

from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.core.simulation.city import City
from wayfold.schemas.habits import Habit
from wayfold.schemas.outputs import Prediction
from wayfold.stream_app.answers import NotFoundError, habits_of
from wayfold.stream_app.log.base import Topic, decode_output
from wayfold.stream_app.web.replies import HttpError
from wayfold.stream_app.web.site import Site

START_S = 1_704_092_400  # a Monday's midnight in the city
HISTORY_DAYS = 42
GPS_SHARE = 0.06
SPEED = HOUR_S // 2  # simulated seconds in a real one
_TICK_S = 0.2
_LOST_FIX_EVERY = 2000  # one event in so many has no position, as real trackers' do
_PRINT_EVERY_S = 1
_HABITS_EVERY_S = 3


class Demo:
    def __init__(self, users: int, seed: int, show: Callable[[str], None]) -> None:
        self._city = City(users, seed, START_S, gps_share=GPS_SHARE)
        self._show = show
        self._time_s = START_S
        self._sent = 0

    async def feed(self, site: Site) -> None:
        """Six weeks at once, so that there are habits to find, and then the city's clock runs."""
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
            f"{click.style('simulated', dim=True)}  {click.style(f'{kind:10}', colour)}  {user_id}  {text}"
        )


def _describe_prediction(prediction: Prediction) -> str:
    best = prediction.next[0]
    intent = f", for {prediction.expected_intent}" if prediction.expected_intent else ""
    return f"at {prediction.visit.place_id}, next {best.place_id} ({best.probability:.0%}{intent})"


def _describe_habit(habit: Habit) -> str:
    figures = f"period {habit.period_hours} h, KL {habit.kl:.2f}, CWC {habit.cwc:.3f}"
    return f"{habit.intent or habit.place_id}: {habit.description} ({figures})"
