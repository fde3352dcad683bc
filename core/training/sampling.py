"""Stored records side by side, as a `Sample`."""

from collections.abc import Iterable

import numpy as np

from wayfold.core.layout.rows import PLACE, VISIT
from wayfold.core.state.record import DamagedRecordError, read_user
from wayfold.core.training.sample import Sample


def sample_of(records: Iterable[bytes], max_visits: int) -> Sample:
    """Read records until there are `max_visits` visits. Damaged ones and those with none are left out."""
    visits, places, text = bytearray(), bytearray(), bytearray()
    visit_starts, place_starts = [0], [0]
    for record in records:
        try:
            user = read_user(record)
        except DamagedRecordError:
            continue
        if len(user.visits) == 0:
            continue
        user.places["text_start"] += len(text)
        visits += user.visits.tobytes()
        places += user.places.tobytes()
        text += user.text.tobytes()
        visit_starts.append(visit_starts[-1] + len(user.visits))
        place_starts.append(place_starts[-1] + len(user.places))
        if visit_starts[-1] >= max_visits:
            break
    return Sample(
        np.array(visit_starts),
        np.frombuffer(visits, VISIT),
        np.array(place_starts),
        np.frombuffer(places, PLACE),
        np.frombuffer(text, np.uint8),
    )
