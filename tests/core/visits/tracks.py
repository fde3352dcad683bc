"""Invented tracks with known stays, and an engine with a clock to send them to."""

from collections import Counter
from math import cos, radians

import msgspec
import numpy as np

from wayfold.core.engine.engine import Engine
from wayfold.core.events import to_events
from wayfold.core.state.record import read_user
from wayfold.core.visits.batch import FIX, track
from wayfold.core.visits.steps import STAYED
from wayfold.schemas.events import Control, Event
from wayfold.schemas.rules import Rules
from wayfold.schemas.stay_rules import StayRules

START_S = 1_709_535_600  # Monday 2024-03-04, 08:00 in Paris
MINUTE, HOUR, DAY = 60, 3600, 86_400
LAT, LON, METRES_PER_DEGREE = 48.85, 2.35, 111_195
HOME, WORK, SHOP, GYM = (0, 0), (6000, 2500), (1500, -2000), (-3000, 1200)  # metres east and north
WALK, DRIVE = 1.3, 11.0


def coordinates(at):
    return LAT + at[1] / METRES_PER_DEGREE, LON + at[0] / METRES_PER_DEGREE / cos(radians(LAT))


class Phone:
    """Each method goes on from where and when the last one ended. `stays` is the truth."""

    def __init__(self, seed=0, at=HOME, time_s=START_S, device_id=None):
        self.rng, self.at, self.time_s = np.random.default_rng(seed), np.array(at, float), time_s
        self.device_id, self.fixes, self.stays = device_id, [], []

    def fix(self, at=None, noise_m=8, accuracy_m=12, **fields):
        spot = np.add(self.at if at is None else at, self.rng.normal(0, noise_m, 2)).tolist()
        event = Event("u", round(self.time_s), *coordinates(spot), accuracy_m=accuracy_m, **fields)
        self.fixes.append(msgspec.structs.replace(event, device_id=self.device_id))
        return self

    def wait(self, seconds, every_s=None, **fields):
        end_s = self.time_s + seconds
        while every_s and self.time_s < end_s:
            self.fix(**fields).time_s += every_s
        self.time_s = end_s
        return self

    def stay(self, seconds, every_s=120, quiet_after_s=None, **fields):
        self.stays.append((self.time_s, self.time_s + seconds))
        heard_s = seconds if quiet_after_s is None else quiet_after_s + 1
        return self.wait(heard_s, every_s, **fields).wait(seconds - heard_s)

    def prolong(self):
        self.stays[-1] = (self.stays[-1][0], self.time_s)
        return self

    def go(self, to, speed_m_s=DRIVE, every_s=60, **fields):
        origin, start_s = self.at, self.time_s
        takes_s = np.hypot(*(to - origin)) / speed_m_s
        for gone_s in np.arange(every_s, takes_s, every_s) if every_s else ():
            self.time_s = start_s + gone_s
            self.fix(origin + (to - origin) * gone_s / takes_s, **fields)
        self.at, self.time_s = np.array(to, float), start_s + takes_s
        return self

    def live(self, days, every_s=300, on_way_s=60, quiet_after_s=None):
        """A commuter's days, from one morning at home to the next."""
        for _ in range(days):
            morning_s = self.time_s
            self.go(WORK, every_s=on_way_s).stay(self.rng.uniform(7, 9) * HOUR, every_s, quiet_after_s)
            errand = [SHOP, GYM][self.rng.integers(2)]
            self.go(errand, every_s=on_way_s).stay(self.rng.uniform(20, 70) * MINUTE, every_s, quiet_after_s)
            self.go(HOME, every_s=on_way_s).stay(morning_s + DAY - self.time_s, every_s, quiet_after_s)
        return self


def stays_of(events, **rules):
    fixes = np.zeros(len(events), FIX)
    for name, field in {"time_s": "time", "lat": "lat", "lon": "lon", "accuracy_m": "accuracy_m"}.items():
        fixes[name] = [getattr(event, field) for event in events]
    steps = track(fixes, StayRules(**rules))
    return steps[steps["kind"] == STAYED]


def assert_near(found, truth, within_s=5 * MINUTE):
    found, truth = (np.array(spans, float).reshape(-1, 2) - START_S for spans in (found, truth))
    assert found.shape == truth.shape, ((found // 60).tolist(), (truth // 60).tolist())
    assert np.abs(found - truth).max(initial=0) <= within_s, ((found // 60).tolist(), (truth // 60).tolist())


class Server:
    """An engine whose clock is moved by hand. Its timers fire to the second."""

    def __init__(self, now_s=START_S, rules=None):
        self.engine, self.now_s = Engine(rules or Rules()), now_s
        self.predictions, self.presence, self.rejected, self.tally = [], [], [], Counter()

    def post(self, records, backfill=False):
        events, rejections = to_events(records, range(len(records)), [self.now_s] * len(records))
        outcome = self.engine.process_in_memory(events, backfill)
        self.predictions += map(msgspec.msgpack.decode, outcome.predictions.values)
        self.presence += [(self.now_s, msgspec.msgpack.decode(value)) for value in outcome.presence.values]
        self.rejected += rejections + outcome.rejections
        self.tally.update(outcome.tally)
        return self

    def wait(self, seconds):
        end_s = self.now_s + seconds
        while self.engine.ticks(end_s):
            self.now_s = max(self.now_s, int(read_user(self.record()).sections["header"][0]["indexed_s"]))
            self.post(self.engine.ticks(self.now_s))
        self.now_s = end_s
        return self

    def follow(self, events):
        """Each event comes at its own time."""
        for event in events:
            self.wait(max((event.reported_time or event.time) - self.now_s, 0)).post([event])
        return self

    def upload(self, events, size=500):
        for start in range(0, len(events), size):
            self.post(events[start : start + size]).wait(1)
        return self.wait(MINUTE)

    def flush(self):
        return self.post([Control("flush", "u")])

    def record(self):
        return self.engine.users.record("u")

    def user(self):
        return read_user(self.record())

    def spans(self):
        return self.user().visits[["arrival_s", "departure_s"]].tolist()

    def history(self):
        """The visits, with their places numbered in order of appearance."""
        visits, numbers = self.user().visits, {}
        places = [numbers.setdefault(place, len(numbers)) for place in visits["place"].tolist()]
        columns = visits[["arrival_s", "departure_s", "offset_min", "usage", "observed"]].tolist()
        return list(zip(places, columns, strict=True))

    def told(self, kind):
        return [(time_s, record) for time_s, record in self.presence if record["kind"] == kind]
