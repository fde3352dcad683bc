"""A live engine for tests: each event is ingested as it happens, and ticks come when they are due."""

from tests.core.feeding import DAY_S, MONDAY_S
from wayfold.core.engine.engine import Engine
from wayfold.core.events import to_events
from wayfold.core.simulation.commuter import Commuter
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import parse_instant
from wayfold.schemas.topics import Topic
from wayfold.stream_app.offline.replay import records_of

FIFTH_MONDAY_S = MONDAY_S + 28 * DAY_S


class Live:
    def __init__(self, **rules):
        self.engine, self.records, self.now_s = Engine(Rules(**rules)), [], MONDAY_S

    def post(self, events, backfill=False):
        if events:
            batch, rejections = to_events(events, range(len(events)), [self.now_s] * len(events))
            assert not rejections
            self.records += records_of(self.engine.process_in_memory(batch, backfill), Topic.PRESENCE)

    def wait(self, until_s, step_s=60):
        while self.now_s < until_s:
            self.now_s = min(self.now_s + step_s, until_s)
            self.post(self.engine.ticks(self.now_s))

    def follow(self, events, until_s):
        for event in events:
            self.wait(parse_instant(event.time))
            self.post([event])
        self.wait(until_s)

    def kinds(self):
        return [each.kind for each in self.records if not each.habit]

    @property
    def stored(self):
        return self.engine.users.record("u")


def after_four_weeks(**rules):
    """A commuter whose history was imported, and the true stays that end on the next day: home, then work."""
    commuter, node = Commuter("u", 1, MONDAY_S), Live(**rules)
    node.now_s = FIFTH_MONDAY_S
    node.post(commuter.events(FIFTH_MONDAY_S), backfill=True)
    node.wait(FIFTH_MONDAY_S + 120)
    commuter.events(FIFTH_MONDAY_S + 1)
    return commuter, node, commuter.stays[-2:]
