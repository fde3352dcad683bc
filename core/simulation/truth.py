"""What the engine makes of a simulated city, beside what was planted there."""

from typing import NamedTuple

import numpy as np

from wayfold.core.engine.engine import Engine
from wayfold.core.jit.kernels import Array
from wayfold.core.simulation.city import City
from wayfold.core.training.sample import Sample
from wayfold.core.training.sampling import sample_of
from wayfold.schemas.rules import Rules


class Observed(NamedTuple):
    sample: Sample
    user_ids: list[str]  # of the sample's users
    planted: Array  # for each of its visits, an index in `INTENT_NAMES`


def observe(city: City, to_s: int) -> Observed:
    """Run everything before `to_s` through an engine with no model, as one batch."""
    events, engine = city.columns(0, to_s), Engine(Rules())
    engine.process_in_memory(events)
    with_visits = {
        user_id: record
        for user_id in engine.users.user_ids()
        if (record := engine.users.record(user_id)) and sample_of([record], 1).user_count
    }
    sample, user_ids = sample_of(with_visits.values(), len(events.user_id) + 1), list(with_visits)
    moments = zip(events.user_id, events.time_s.tolist(), strict=True)
    intents = dict(zip(moments, city.planted_intents(0, to_s).tolist(), strict=True))
    arrivals = zip(sample.visit_users().tolist(), sample.visits["arrival_s"].tolist(), strict=True)
    return Observed(
        sample, user_ids, np.array([intents[user_ids[user], time_s] for user, time_s in arrivals])
    )
