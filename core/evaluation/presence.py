"""Departures and destinations, scored from the presence records alone, as a subscriber has them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import NamedTuple

from msgspec import Struct

from wayfold.core.geo import distance_m
from wayfold.schemas.presence import Presence, PresentVisit
from wayfold.schemas.times import parse_time

EARLIER_STAYS = 5  # at the place, for a departure to be scored
EARLIER_VISITS, SHORTEST_TRIP_M, TRIP_MINUTES = 30, 500, (5, 180)  # for a move to be scored as a trip
_WARNING_LEADS = (0.25, 1.75)  # a warning is good this far ahead of the departure


class StayTrial(NamedTuple):
    user_id: str
    arrival_s: int
    minutes_off: float
    median_stay_minutes_off: float
    within_interval: bool
    warnings: int
    good_warnings: int


class TripTrial(NamedTuple):
    user_id: str
    arrival_s: int
    right_on_arrival: bool  # at the origin
    right_halfway: bool
    probability_halfway: float
    minutes_off_halfway: float
    records: int


class PresenceMetrics(Struct):
    """A figure is null when there was nothing to measure it on."""

    stays: int
    departure_minutes_off: float | None
    median_stay_minutes_off: float | None
    departure_interval_coverage: float | None
    stays_warned: float | None
    good_warnings: float | None
    trips: int
    destination_acc_on_arrival: float | None
    destination_acc_halfway: float | None
    destination_probability_halfway: float | None
    arrival_minutes_off_halfway: float | None
    records_per_trip: float | None


@dataclass
class _Told:
    """One user's records since their latest arrival, and the lengths of their earlier stays."""

    records: list[Presence] = field(default_factory=list)
    stays_s: dict[str, dict[str, int]] = field(default_factory=lambda: defaultdict(dict))
    visits: int = 0


def _seconds(time: str | None) -> int:
    return parse_time(time)[0]


class PresenceTrials:
    def __init__(self, lead_minutes: int) -> None:
        self._lead_s = 60 * lead_minutes
        self._users: dict[str, _Told] = defaultdict(_Told)
        self._stays: dict[tuple[str, str], StayTrial] = {}  # a departure may be taken back, and come again
        self.trips: list[TripTrial] = []

    @property
    def stays(self) -> list[StayTrial]:
        return list(self._stays.values())

    def take(self, records: Iterable[Presence]) -> None:
        for record in records:
            told, visit = self._users[record.user_id], record.visit
            if visit is None or record.habit:
                continue
            if record.kind == "arrived" or record.correction == "added":
                self._score_trip(told, visit)
                told.records, told.visits = [], told.visits + 1
            told.records.append(record)
            if record.kind == "departed":
                self._score_stay(told, visit)
            if record.correction == "withdrawn":
                told.stays_s[visit.place_id].pop(visit.arrival, None)
            elif visit.departure:
                told.stays_s[visit.place_id][visit.arrival] = _seconds(visit.departure) - _seconds(
                    visit.arrival
                )

    def _score_stay(self, told: _Told, visit: PresentVisit) -> None:
        arrived, arrival_s, departure_s = told.records[0], _seconds(visit.arrival), _seconds(visit.departure)
        earlier_s = [
            each for arrival, each in told.stays_s[visit.place_id].items() if arrival < visit.arrival
        ]
        # An arrival that was known only after the departure predicted nothing.
        if (
            not arrived.departure_between
            or _seconds(arrived.time) > departure_s
            or len(earlier_s) < EARLIER_STAYS
        ):
            return
        early_s, late_s = map(_seconds, arrived.departure_between)
        leads = [
            (departure_s - _seconds(each.time)) / self._lead_s
            for each in told.records
            if each.kind == "leaving_soon"
        ]
        self._stays[arrived.user_id, visit.arrival] = StayTrial(
            arrived.user_id,
            arrival_s,
            abs(_seconds(arrived.expected_departure) - departure_s) / 60,
            abs(arrival_s + median(earlier_s) - departure_s) / 60,
            early_s <= departure_s <= late_s,
            len(leads),
            sum(_WARNING_LEADS[0] <= lead <= _WARNING_LEADS[1] for lead in leads),
        )

    def _score_trip(self, told: _Told, end: PresentVisit) -> None:
        origin = next((each.visit for each in reversed(told.records) if each.kind == "departed"), None)
        if origin is None or told.visits < EARLIER_VISITS or told.records[0].kind != "arrived":
            return
        departure_s, arrival_s = _seconds(origin.departure), _seconds(end.arrival)
        apart_m = distance_m(origin.lat or 0.0, origin.lon or 0.0, end.lat or 0.0, end.lon or 0.0)
        if (
            apart_m < SHORTEST_TRIP_M
            or not TRIP_MINUTES[0] <= (arrival_s - departure_s) / 60 <= TRIP_MINUTES[1]
        ):
            return
        guesses = [each for each in told.records if each.next]
        if not guesses:
            return
        by_then = [each for each in guesses if _seconds(each.time) <= (departure_s + arrival_s) // 2]
        first, halfway = guesses[0].next[0], (by_then or guesses[:1])[-1].next[0]
        self.trips.append(
            TripTrial(
                guesses[0].user_id,
                arrival_s,
                first.place_id == end.place_id,
                halfway.place_id == end.place_id,
                halfway.probability,
                abs(_seconds(halfway.expected_time) - arrival_s) / 60,
                sum(each.kind == "heading_to" for each in told.records),
            )
        )


def measure_presence(stays: Sequence[StayTrial], trips: Sequence[TripTrial]) -> PresenceMetrics:
    def middle(values: list[float]) -> float | None:
        return round(median(values), 4) if values else None

    def mean(values: Sequence[float]) -> float | None:
        return round(fmean(values), 4) if values else None

    warnings = sum(stay.warnings for stay in stays)
    return PresenceMetrics(
        stays=len(stays),
        departure_minutes_off=middle([stay.minutes_off for stay in stays]),
        median_stay_minutes_off=middle([stay.median_stay_minutes_off for stay in stays]),
        departure_interval_coverage=mean([stay.within_interval for stay in stays]),
        stays_warned=mean([stay.good_warnings > 0 for stay in stays]),
        good_warnings=round(sum(stay.good_warnings for stay in stays) / warnings, 4) if warnings else None,
        trips=len(trips),
        destination_acc_on_arrival=mean([trip.right_on_arrival for trip in trips]),
        destination_acc_halfway=mean([trip.right_halfway for trip in trips]),
        destination_probability_halfway=mean([trip.probability_halfway for trip in trips]),
        arrival_minutes_off_halfway=middle(
            [trip.minutes_off_halfway for trip in trips if trip.right_halfway]
        ),
        records_per_trip=mean([trip.records for trip in trips]),
    )
