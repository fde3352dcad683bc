"""Presence in time to act on: python -m benchmarks.presence [FOLDER_OF_TRACKS ...]

Simulated commuters are judged against their true stays. Real tracks are judged against the stays that wayfold
finds in them. The weights were chosen on the first four fifths of each user's, so the last is the test.
"""

import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median

from wayfold.core.evaluation.presence import PresenceTrials, measure_presence
from wayfold.core.events import to_events
from wayfold.core.localtime import DAY_S
from wayfold.core.simulation.commuter import Commuter
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import parse_instant
from wayfold.schemas.topics import Topic
from wayfold.stream_app.cli.output import print_table
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.offline.job import Job
from wayfold.stream_app.offline.replay import Replay, records_of
from wayfold.stream_app.offline.summary import Summary

MONDAY_S = 1_704_092_400
COMMUTERS, WEEKS, LEARNING_WEEKS = 20, 12, 4


def live(commuter, days):
    """Every presence record of a commuter who is alone in a store, with no model."""
    events = commuter.events(MONDAY_S + days * DAY_S)
    batch, _ = to_events(events, range(len(events)), [MONDAY_S + days * DAY_S] * len(events))
    return [
        each
        for _, outcome in Replay(Rules(), None).feed(batch)
        for each in records_of(outcome, Topic.PRESENCE)
    ]


def judge(stays, records):
    """For each true stay from the fifth week on, whether each kind of record came in time."""
    timed = [(parse_instant(each.time), each) for each in records]

    def between(kind, from_s, to_s):
        return [(time_s, each) for time_s, each in timed if each.kind == kind and from_s <= time_s <= to_s]

    for stay, following in pairwise(stays):
        _, arrival_s, departure_s = stay
        if arrival_s < MONDAY_S + 7 * LEARNING_WEEKS * DAY_S:
            continue
        ahead_min = [
            (departure_s - time_s) / 60 for time_s, _ in between("leaving_soon", arrival_s, departure_s + 300)
        ]
        told = between("heading_to", departure_s, (departure_s + following.arrival_s) // 2)
        told = told or between("departed", departure_s, following.arrival_s)
        [(_, reached)] = between("arrived", following.arrival_s, following.departure_s)[:1] or [(0, None)]
        yield {
            "`arrived` within 10 minutes": bool(between("arrived", arrival_s, arrival_s + 600)),
            "`arrived` within 3 minutes": bool(between("arrived", arrival_s, arrival_s + 180)),
            "`departed` within 5 minutes": bool(between("departed", departure_s, departure_s + 300)),
            "one `leaving_soon`, 5 to 35 minutes ahead": len(ahead_min) == 1 and 5 <= ahead_min[0] <= 35,
            "destination right halfway": bool(told and reached)
            and told[-1][1].next[0].place_id == reached.visit.place_id,
            "no `silent` or `corrected`": not any(
                between(kind, arrival_s, following.arrival_s) for kind in ("silent", "corrected")
            ),
        }


def commuters():
    verdicts = []
    for seed in range(COMMUTERS):
        commuter = Commuter("commuter", seed, MONDAY_S)
        records = live(commuter, 7 * WEEKS)
        verdicts += judge(commuter.stays, records)
    rows = [(name, f"{fmean(each[name] for each in verdicts):.1%}") for name in verdicts[0]]
    print_table(["", "share of stays"], rows, f"{COMMUTERS} simulated commuters, {len(verdicts):,} stays")


def split(trials):
    """All, each user's first four fifths, and their last."""
    by_user, earlier, later = defaultdict(list), [], []
    for trial in trials:
        by_user[trial.user_id].append(trial)
    for own in by_user.values():
        earlier += own[: 4 * len(own) // 5]
        later += own[4 * len(own) // 5 :]
    return trials, earlier, later


def figures(stays, trips):
    found = measure_presence(stays, trips)
    rows = {"stays": f"{found.stays:,}", "trips": f"{found.trips:,}"}
    if found.stays:
        rows |= {
            "departure, median minutes off": f"{found.departure_minutes_off:.1f}",
            "  the place's median stay": f"{found.median_stay_minutes_off:.1f}",
            "  ratio": f"{found.departure_minutes_off / found.median_stay_minutes_off:.2f}",
            "within the 80% interval": f"{found.departure_interval_coverage:.1%}",
            "stays with a timely `leaving_soon`": f"{found.stays_warned:.1%}",
            "`leaving_soon` that were timely": found.good_warnings and f"{found.good_warnings:.1%}",
        }
    if found.destination_acc_on_arrival and found.destination_acc_halfway:
        rows |= {
            "destination halfway, Acc@1": f"{found.destination_acc_halfway:.3f}",
            "  its mean probability": f"{found.destination_probability_halfway:.3f}",
            "  the prediction on arrival": f"{found.destination_acc_on_arrival:.3f}",
            "  times that": f"{found.destination_acc_halfway / found.destination_acc_on_arrival:.2f}",
            "arrival halfway, median minutes off": f"{found.arrival_minutes_off_halfway:.1f}",
            "`heading_to` a trip, median and mean": f"{median(trip.records for trip in trips):.0f};"
            f" {found.records_per_trip:.1f}",
        }
    return rows


def tracks(folder):
    trials = PresenceTrials(Rules().lead_minutes)
    trials.take(Job([folder], FileOptions(), Rules(), Summary()).outputs(Topic.PRESENCE, RefreshOptions()))
    columns = list(map(figures, split(trials.stays), split(trials.trips), strict=True))
    rows = [[name, *(column.get(name) for column in columns)] for name in columns[0]]
    print_table(["", "all", "first four fifths", "last fifth"], rows, folder.name)


if __name__ == "__main__":
    commuters()
    for path in sys.argv[1:]:
        tracks(Path(path))
