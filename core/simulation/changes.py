"""What breaks a simulated person's habits: a move, a new job, other hours, or a time away."""

from random import Random
from typing import NamedTuple

from wayfold.core.simulation.town import Town

_FAR_KM = 150


class Stop(NamedTuple):
    """In hours from a Monday's midnight."""

    arrival: float
    departure: float
    place: int


def changed(stops: list[Stop], bases: tuple[int, int], town: Town, random: Random) -> list[Stop]:
    """The same life with one change in it. `bases` are the home and the workplace."""
    turn = random.randrange(len(stops))
    before, after, kind = stops[:turn], stops[turn:], random.random()
    if kind < 0.4:
        old = random.choice((*bases, random.choice(stops).place))
        new = town.add_private(town.categories[old])
        return before + [stop._replace(place=new) if stop.place == old else stop for stop in after]
    if kind < 0.75:
        hours = random.uniform(0.7, 3) * random.choice((1, -1))
        after = [Stop(stop.arrival + hours, stop.departure + hours, stop.place) for stop in after]
        return _joined(before, after)
    away = _time_away(after[0].arrival, town, random)
    return _joined(before + away, [stop for stop in after if stop.arrival > away[-1].arrival + 8])


def _time_away(start: float, town: Town, random: Random) -> list[Stop]:
    hotel, *sights = places = [town.add_private(name) for name in ("Hotel", "Park", "Restaurant", "Shop")]
    for place in places:
        town.positions[place] += _FAR_KM * random.choice((1, 1, 1, 1.05))
    stops = [Stop(start, start + 1, hotel)]
    for day in range(int(start // 24) + 1, int(start // 24) + random.randint(2, 14)):
        out, back = 24 * day + random.gauss(11, 1), 24 * day + random.gauss(19, 1)
        outing = [Stop(out, back - 0.3, random.choice(sights)), Stop(back, back + 12, hotel)]
        stops = _joined(stops, outing)
    return stops


def _joined(before: list[Stop], after: list[Stop]) -> list[Stop]:
    """The last of the first stops lasts until just before the second ones begin."""
    before = [stop for stop in before if not after or stop.arrival < after[0].arrival - 0.5]
    if before and after:
        before[-1] = before[-1]._replace(departure=after[0].arrival - 0.3)
    return before + after
