"""People from clockwork to erratic, as the visits that wayfold would keep. The shipped rankers learn on them.

Times are hours from a Monday's midnight.
"""

from math import exp, inf, log
from random import Random

from wayfold.core.simulation.changes import Stop, changed
from wayfold.core.simulation.town import Town

_WEEKDAYS, _WEEK = (0, 1, 2, 3, 4), (0, 1, 2, 3, 4, 5, 6)
_DAYS_BETWEEN_CHANGES = 90


class Life:
    """Routines, and outings on a whim, from a home and perhaps a workplace."""

    def __init__(self, town: Town, random: Random, is_clockwork: bool) -> None:
        self._town, self._random = town, random
        self.is_tracked = random.random() < 0.45
        self._is_clockwork = is_clockwork
        self._jitter = self._between(0.02, 0.3) if is_clockwork else self._between(0.15, 2.5)
        self._kept = (
            random.choice((1, random.uniform(0.75, 1))) if is_clockwork else random.uniform(0.3, 0.95)
        )
        self._whims = (
            random.choice((0, self._between(0.02, 0.4))) if is_clockwork else self._between(0.2, 2.5)
        )
        self._curiosity, self._reach_km = self._between(0.25, 2.4), self._between(0.1, 1.5)
        self._travel = random.uniform(0.1, 0.6)
        self._home, self._work = town.add_private("Home"), town.add_private("Office")
        self._outings: list[int] = []

    def stops(self, days: int) -> list[Stop]:
        """What a tracker or an app would record, in order."""
        random = self._random
        shifts = self._shifts(days)
        routines = random.randint(1, 5) if self._is_clockwork else random.choice((0, 0, 1, 2, 3, 5))
        plans = [stop for _ in range(routines) for stop in self._routine(days, shifts)]
        hour = 0.0
        while self._whims and (hour := hour + random.expovariate(self._whims / 24 * 1.5)) < 24 * days:
            if hour % 24 > random.uniform(7, 12) or hour % 24 < random.uniform(-2, 2):
                plans.append(Stop(hour, hour, -1))
        stops = self._lived(sorted(plans + shifts), shifts)
        for _ in range(round(random.uniform(0, days / _DAYS_BETWEEN_CHANGES * 2))):
            stops = changed(stops, (self._home, self._work), self._town, random)
        return self._recorded(stops)

    def _between(self, low: float, high: float) -> float:
        return exp(self._random.uniform(log(low), log(high)))

    def _shifts(self, days: int) -> list[Stop]:
        random = self._random
        if random.random() < (0.1 if self._is_clockwork else 0.4):
            return []
        start = random.choice((random.uniform(6.5, 10),) * 5 + (random.uniform(0, 24),))
        weekdays = _WEEKDAYS if random.random() < 0.75 else tuple(random.sample(_WEEK, random.randint(2, 6)))
        length, kept = random.uniform(5, 10), self._kept**0.4
        return [
            Stop(24 * day + start + self._stray(), 24 * day + start + length + self._stray(), self._work)
            for day in range(days)
            if day % 7 in weekdays and random.random() < kept
        ]

    def _stray(self) -> float:
        return self._random.gauss(0, self._jitter)

    def _routine(self, days: int, shifts: list[Stop]) -> list[Stop]:
        """One place or a chain of them: on some weekdays, every second week, or every so many hours."""
        random = self._random
        hour, form = (
            random.choice((7, 12.5, 17.5, 18, 19.5, random.uniform(7, 22))) + random.gauss(0, 0.5),
            random.random(),
        )
        if shifts and random.random() < 0.4:  # straight from work, so that a miss is a trip home instead
            hour = shifts[0].departure % 24 + self._travel
        if form < 0.68:
            weekdays = random.choice((_WEEKDAYS, _WEEK, *(random.sample(_WEEK, n) for n in (1, 1, 2, 2, 3))))
            hours = [24 * day + hour for day in range(days) if day % 7 in weekdays]
        else:
            period = random.choice((336, 336, 336, 48, 72, random.randint(28, 130), random.randint(28, 600)))
            first = 24 * random.randint(0, period // 24) + hour
            hours = [first + period * cycle for cycle in range(int((24 * days - first) / period))]
        if random.random() < (0.15 if self._is_clockwork else 0.5):  # it begins or ends on the way
            turn = random.randint(0, len(hours))
            hours = random.choice((hours[:turn], hours[turn:]))
        links = random.choice((1, 1, 1, 1, 2) if self._is_clockwork else (1, 1, 2, 3))
        chain = [(self._town.discover(self._home, hour, 2), self._between(0.25, 2.2)) for _ in range(links)]
        loyalty, stops = 1 if self._is_clockwork else random.uniform(0.5, 1.2), []
        for start in hours:
            if random.random() < self._kept:
                start += self._stray()
                for place, length in chain:
                    if random.random() > loyalty:
                        place = self._whim(place, start)
                    stops.append(Stop(start, start + length * exp(self._stray() / 3), place))
                    start = stops[-1].departure + self._travel
        return stops

    def _whim(self, here: int, hour: float) -> int:
        """Somewhere new, ever less often; else an earlier place, the more if recent, near and open."""
        random, town, outings = self._random, self._town, self._outings
        if random.random() < self._curiosity * (len(outings) + 1) ** -0.25 or not outings:
            place = town.discover(here, hour, self._reach_km)
        else:
            backs = (int(len(outings) * random.random() ** 2) for _ in range(8))
            places = [outings[-1 - back] for back in backs]
            place = random.choices(
                places,
                [
                    town.open_at[int(hour) % 24, place] ** 0.6
                    / (0.5 + abs(town.positions[place] - town.positions[here])) ** 0.6
                    * (0.1 if place == here else 1)
                    for place in places
                ],
            )[0]
        outings.append(place)
        return place

    def _lived(self, plans: list[Stop], shifts: list[Stop]) -> list[Stop]:
        """Each plan in turn, with a return to work or home wherever there is time for one."""
        random, travel = self._random, self._travel
        stops = [Stop(-4, -3, self._home)]
        for plan in [*plans, Stop(inf, inf, self._home)]:
            while (free := stops[-1].departure + travel) + travel + 0.25 < plan.arrival:
                shift = next((each for each in shifts if each.arrival < free < each.departure - 0.5), None)
                place, until = (shift.place, shift.departure) if shift else (self._home, inf)
                stops.append(Stop(free + abs(self._stray()) / 8, until, place))
            last = stops[-1]
            if plan.arrival == inf:
                break
            if last.place in (self._home, self._work):
                stops[-1] = last = last._replace(
                    departure=max(min(last.departure, plan.arrival - travel), last.arrival + 0.15)
                )
            arrival = max(plan.arrival, last.departure + travel * random.uniform(0.8, 1))
            if plan.place >= 0:
                stops.append(Stop(arrival, max(plan.departure, arrival + 0.2), plan.place))
            while plan.place < 0 and (stops[-1] is last or random.random() < 0.4):
                stops.append(
                    Stop(arrival, arrival + self._between(0.1, 3), self._whim(stops[-1].place, arrival))
                )
                arrival = stops[-1].departure + travel * random.random()
        return [*stops[:-1], stops[-1]._replace(departure=stops[-1].arrival + 1)]

    def _recorded(self, stops: list[Stop]) -> list[Stop]:
        """Trackers go flat, and people forget to check in, or do it twice or all at once."""
        random = self._random
        if self._is_clockwork:
            skips_home = not self.is_tracked and random.random() < 0.25
            return [stop for stop in stops if not (skips_home and stop.place == self._home)]
        if self.is_tracked:
            on, noted = random.choice((1, random.uniform(0.3, 1))), random.uniform(0.6, 1.1)
        else:
            on, noted = self._between(0.06, 1), random.uniform(0.3, 1)
        shares = {} if self.is_tracked else {base: random.random() ** 3 for base in (self._home, self._work)}
        repeats, hurries = self._between(0.01, 0.3), 0 if self.is_tracked else self._between(0.02, 0.5)
        mood, day, is_on = self._between(0.06, 1), -1, True
        recorded: list[Stop] = []
        for stop in stops:
            if day != (day := int((stop.arrival - 4) // 24)) and random.random() < mood:
                is_on = random.random() < on
            if (not is_on and random.random() > 0.02) or random.random() > noted * shares.get(stop.place, 1):
                continue
            if recorded and stop.arrival - recorded[-1].arrival < 5 and random.random() < hurries:
                stop = stop._replace(arrival=recorded[-1].arrival + self._between(0.002, 0.3))
            if random.random() < repeats and stop.departure - stop.arrival > 0.6:
                again = random.uniform(stop.arrival + 0.2, stop.departure - 0.2)
                recorded.append(stop._replace(departure=again - 0.1))
                stop = stop._replace(arrival=again)
            recorded.append(stop)
        return recorded
