import numpy as np
import pytest

from wayfold.core.layout.presence import TRIP, TRIP_POINTS, WAYPOINT, WAYPOINTS
from wayfold.core.layout.rows import PLACE, UNITS_PER_DEGREE, VISIT
from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.core.presence.destination import new_destinations, rank_destinations
from wayfold.core.presence.routes import forget_routes_before, learn_route
from wayfold.core.presence.trip import begin_trip, extend_trip, progress_of, spot

START_S = 1_704_096_000
HOME, LEFT, RIGHT = range(3)
KM = 1 / 111.195


class Traveller:
    """Lives on the equator. Two places lie side by side to the north, each reached by a detour of its own."""

    def __init__(self, lon):
        self.lon, self.time_s, self.stays = lon, START_S, []
        self.trip, self.routes = np.zeros(1, TRIP)[0], np.zeros(WAYPOINTS, WAYPOINT)
        self.places = np.zeros(3, PLACE)
        self.places["key"] = 101, 102, 103
        for place, (north_km, east_km) in enumerate([(0, 0), (8, -0.3), (8, 0.3)]):
            here = self.spot(north_km, east_km)
            self.places[place]["lat_units"] = here.lat * UNITS_PER_DEGREE
            self.places[place]["lon_units"] = here.lon * UNITS_PER_DEGREE

    def spot(self, north_km, east_km):
        return spot(north_km * KM, (self.lon + east_km * KM + 180) % 360 - 180)

    def travel(self, place, minutes=20):
        """The road to the left place swings to the right, and the other way round."""
        self.time_s += DAY_S
        self.stays.append((self.time_s - HOUR_S, self.time_s, HOME))
        trip, side = self.trip, 1 if place == LEFT else -1
        begin_trip(trip, self.spot(0, 0), self.time_s)
        for minute in range(1, minutes + 1):
            here = self.spot(0.4 * minute, side * (np.sin(np.pi * minute / 20) - 0.015 * minute))
            extend_trip(trip, here, self.time_s + 60 * minute)
        if minutes == 20:
            learn_route(self.routes, trip, 101 + place, self.time_s + 1200)
            self.stays.append((self.time_s + 1200, self.time_s + HOUR_S, place))
        return progress_of(trip, here, self.time_s + 60 * minutes)

    def destinations(self, progress):
        visits, work = np.zeros(len(self.stays), VISIT), new_destinations()
        visits["arrival_s"], visits["departure_s"], visits["place"] = zip(*self.stays, strict=True)
        return work.candidates[
            : rank_destinations(visits, self.places, self.routes, self.trip, progress, 5, work)
        ]


@pytest.mark.parametrize("lon", [10, 180])
@pytest.mark.parametrize("place", [LEFT, RIGHT])
def test_the_route_tells_the_destination_and_the_time_against_the_heading(place, lon):
    traveller = Traveller(lon)
    for earlier in [LEFT, RIGHT] * 4:
        traveller.travel(earlier)
    ranked = traveller.destinations(traveller.travel(place, minutes=10))
    assert ranked[0]["place"] == place and ranked[0]["probability"] > 2 * ranked[1]["probability"]
    assert ranked[0]["arrival_s"] == pytest.approx(traveller.time_s + 1200, abs=60)
    assert sorted(ranked["place"]) == [HOME, LEFT, RIGHT] and ranked["probability"].sum() < 1


def test_a_repeated_route_takes_no_more_room_and_an_old_one_is_forgotten():
    traveller = Traveller(10)
    routes = traveller.routes
    traveller.travel(LEFT)
    used = np.count_nonzero(routes["trips"])
    for _ in range(9):
        traveller.travel(LEFT)
    assert np.count_nonzero(routes["trips"]) == used < WAYPOINTS / 6
    forget_routes_before(routes, traveller.time_s + HOUR_S)
    assert not any(routes.tobytes())


def test_a_trip_of_any_length_keeps_its_origin_and_its_order():
    trip = np.zeros(1, TRIP)[0]
    begin_trip(trip, spot(0.0, 0.0), START_S)
    for step in range(1, 3000):
        extend_trip(trip, spot(0.0, step * KM), START_S + 30 * step)
    times_s = trip["points"]["time_s"][: trip["count"]].astype(int)
    assert len(times_s) <= TRIP_POINTS and times_s[0] == START_S and (np.diff(times_s) > 0).all()
