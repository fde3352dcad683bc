"""`make bench-clockwork`: people who keep a timetable, each alone in a store, as a first user would try."""

from collections import defaultdict
from itertools import pairwise
from random import Random
from typing import NamedTuple

import click
import msgspec
import numpy as np

from wayfold.core.events import to_events
from wayfold.core.localtime import HOUR_S
from wayfold.schemas.events import Event
from wayfold.schemas.outputs import Prediction
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import format_time, parse_time
from wayfold.stream_app.cli.output import print_table
from wayfold.stream_app.offline.replay import Replay

MONDAY_S, OFFSET_MIN = 1_704_092_400, -420
SPOTS = {
    "home": (33.45, -112.07),
    "work": (33.50, -112.03),
    "gym": (33.48, -112.01),
    "market": (33.44, -112.10),
    "choir": (33.47, -112.11),
    "pump": (33.42, -112.05),
}
JITTER_S, TRIP_S, FIX_EVERY_S = 300, 1200, 120
FIRST_SCORED_WEEK, FIRST_SCORED_TIME = 4, 5  # from 0: the fifth week, and a fortnightly habit's sixth time


class Arrival(NamedTuple):
    time_s: int
    place: str


class Trial(NamedTuple):
    place: str
    is_first: bool
    minutes_off: float
    is_within: bool


def timetable(seed: int, weeks: int, has_pump: bool) -> list[Arrival]:
    """Work, a gym on two weekdays, a weekly market, a fortnightly choir, and maybe a pump every 53 hours."""
    random = Random(seed)
    start, length = random.uniform(7, 9.5), random.uniform(7.5, 9)
    *gym_days, free_day = random.sample(range(5), 3) if seed else (1, 3, 2)
    market_day, choir_day = random.choice((5, 6)), random.choice((free_day, free_day + 7, 5, 13))
    market_hour, plan = random.uniform(9, 12), []
    for day in range(7 * weeks):
        weekday, end, outings = day % 7, start + length, []
        if weekday < 5:
            outings = [(start, "work"), *[(end, "gym")] * (weekday in gym_days)]
            outings.append((end + 1.5 * (weekday in gym_days), "home"))
        if weekday == market_day:
            outings = [(market_hour, "market"), (market_hour + 1.25, "home")]
        if day % 14 == choir_day:  # straight from work, or on a weekend's evening
            outings = outings[:-1] if weekday < 5 else outings
            outings += [(end, "choir"), (end + 2.5, "home")]
        plan += [(24 * day + hour, place) for hour, place in outings]
    plan += [(hour, "pump") for hour in range(random.randrange(53), 168 * weeks, 53) if has_pump]
    return sorted(
        Arrival(MONDAY_S + round(hour * HOUR_S + random.gauss(0, JITTER_S)), place) for hour, place in plan
    )


def check_ins(arrivals: list[Arrival]) -> list[Event]:
    return [Event("u", format_time(time_s, OFFSET_MIN), *SPOTS[place], place) for time_s, place in arrivals]


def fixes(arrivals: list[Arrival]) -> list[Event]:
    random, times_s, spots = np.random.default_rng(0), [], []
    for (time_s, place), (next_s, _) in pairwise([*arrivals, Arrival(arrivals[-1].time_s + 2 * HOUR_S, "")]):
        times_s += [time_s, next_s - TRIP_S]
        spots += [SPOTS[place]] * 2
    moments = np.arange(times_s[0], times_s[-1], FIX_EVERY_S)
    track = [
        np.interp(moments, times_s, axis) + random.normal(0, 8e-5, len(moments))
        for axis in zip(*spots, strict=True)
    ]
    return [
        Event("u", format_time(time_s, OFFSET_MIN), lat, lon)
        for time_s, lat, lon in zip(moments.tolist(), *(axis.tolist() for axis in track), strict=True)
    ]


def spot_at(lat: float, lon: float) -> str:
    return min(SPOTS, key=lambda name: abs(SPOTS[name][0] - lat) + abs(SPOTS[name][1] - lon))


def trials_of(events: list[Event], options: RefreshOptions | None) -> list[Trial]:
    """Each scored visit against the prediction that the one before it brought."""
    batch, _ = to_events(events, range(len(events)), [2 * 10**9] * len(events))
    made = [
        msgspec.msgpack.decode(value, type=Prediction)
        for _, outcome in Replay(Rules(), options).feed(batch)
        for value in outcome.predictions.values
    ]
    trials, choirs = [], 0
    for before, actual in pairwise(made):
        place, time_s = spot_at(actual.visit.lat, actual.visit.lon), parse_time(actual.time)[0]
        choirs += place == "choir"
        if time_s >= MONDAY_S + FIRST_SCORED_WEEK * 168 * HOUR_S and (
            place != "choir" or choirs > FIRST_SCORED_TIME
        ):
            early, late = before.expected_between
            minutes_off = abs(parse_time(before.expected_time)[0] - time_s) / 60
            is_first = spot_at(before.next[0].lat, before.next[0].lon) == place
            trials.append(Trial(place, is_first, minutes_off, early <= actual.time <= late))
    return trials


@click.command()
@click.option("--people", default=8, help="Of each kind.")
@click.option("--weeks", default=20)
@click.option("--first-seed", default=0)
def main(people: int, weeks: int, first_seed: int) -> None:
    for title, events_of in (("GPS", fixes), ("Check-ins", check_ins)):
        by_place, worst = defaultdict(list), defaultdict(lambda: 1.0)
        for seed in range(first_seed, first_seed + people):
            arrivals = timetable(seed, weeks, has_pump=events_of is check_ins and seed % 2 == 1)
            trials = trials_of(events_of(arrivals), RefreshOptions())
            for place in [
                *(place for place in SPOTS if any(trial.place == place for trial in trials)),
                "all",
            ]:
                own = [trial[1:] for trial in trials if place in (trial.place, "all")]
                by_place[place] += own
                worst[place] = min(worst[place], np.mean(own, axis=0)[0])
        rows = []
        for place, own in sorted(by_place.items()):
            first, minutes, within = np.array(own).T
            shares = (f"{share:.1%}" for share in (first.mean(), worst[place], within.mean()))
            rows.append(
                (place, len(own), *shares, *(f"{each:.1f}" for each in np.quantile(minutes, (0.5, 0.9))))
            )
        columns = ("place", "visits", "first", "worst person", "in the interval", "minutes off", "90th")
        print_table(columns, rows, title)


if __name__ == "__main__":
    main()
