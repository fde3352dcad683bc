"""Many simulated lives in one town, as a sample to train on."""

from random import Random

import numpy as np

from wayfold.core.jit.keys import text_key
from wayfold.core.layout.rows import NO_INTENT, PLACE, UNITS_PER_DEGREE, VISIT
from wayfold.core.localtime import HOUR_S, SHORT_BREAK
from wayfold.core.simulation.lives import Life
from wayfold.core.simulation.town import Town
from wayfold.core.training.sample import Sample

_MONDAY_S = 1_704_067_200
_UNITS_PER_KM = UNITS_PER_DEGREE / 111
_VENUES_PER_PERSON = 6
_MOST_VISITS = 450


def simulate_crowd(people: int, seed: int, clockwork_share: float = 0.3) -> Sample:
    """They join over half a year, and stay for three weeks to eight months. The town is on the equator."""
    random, town = Random(seed), Town(_VENUES_PER_PERSON * people, np.random.default_rng(seed))
    visits, places, text = [], [], bytearray()
    for _ in range(people):
        life = Life(town, random, random.random() < clockwork_share)
        start_s = _MONDAY_S + random.randrange(26) * 168 * HOUR_S
        stops = life.stops(random.choice((21, 42, 84, 112 if life.is_tracked else 240)))
        arrivals, departures, visited = (
            np.array(stops[random.randrange(12) :][:_MOST_VISITS]).reshape(-1, 3).T
        )
        own, indexes = np.unique(visited.astype(np.int64), return_inverse=True)
        rows = np.zeros(len(indexes), VISIT)
        rows["place"], rows["is_stay"], rows["intent"] = indexes, life.is_tracked, NO_INTENT
        rows["arrival_s"] = np.maximum.accumulate(start_s + arrivals * HOUR_S)
        rows["departure_s"] = (start_s + departures * HOUR_S) * life.is_tracked
        rows["day_type"] = SHORT_BREAK * (arrivals // 24 % 7 >= 5)
        visits.append(rows)
        places.append(np.zeros(len(own), PLACE))
        has_categories = random.random() < 0.6
        for row, place in zip(places[-1], own.tolist(), strict=True):
            row["text_start"], position = len(text), town.positions[place] * _UNITS_PER_KM
            row["lat_units"], row["lon_units"] = position.real, position.imag
            for key, length, words in (
                ("key", "id_bytes", f"sim-{place}"),
                ("category_key", "category_bytes", town.categories[place] * has_categories),
            ):
                row[key], row[length] = (
                    text_key(np.frombuffer(bytearray(words, "ascii"), np.uint8)),
                    len(words),
                )
                text += words.encode()
    visit_starts, place_starts = (np.cumsum([0, *map(len, parts)]) for parts in (visits, places))
    return Sample(
        visit_starts,
        np.concatenate(visits, dtype=VISIT),
        place_starts,
        np.concatenate(places, dtype=PLACE),
        np.frombuffer(text, np.uint8),
    )
