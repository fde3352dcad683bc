"""The people of a store, read a page at a time."""

import numpy as np

from wayfold.core.calendars import region_of
from wayfold.core.lifestyle.cells import NO_CELL, coordinates_of_cell
from wayfold.core.lifestyle.live import usual_cell
from wayfold.core.lifestyle.people import Person, person_from_state
from wayfold.core.localtime import localise
from wayfold.core.state.record import DamagedRecordError, read_user
from wayfold.stream_app.settings import Connection
from wayfold.stream_app.stores import open_store
from wayfold.stream_app.stores.users import all_records


async def people_of_store(connection: Connection) -> tuple[list[Person], int]:
    """The users who have sent fixes, in the order of their ids, and the number of damaged records."""
    people, damaged = {}, 0
    async with open_store(connection) as store:
        async for page in all_records(store):
            for user_id, record in page.items():
                try:
                    state = read_user(record).lifestyle
                except DamagedRecordError:
                    damaged += 1
                    continue
                if state is not None:
                    people[user_id] = person_from_state(user_id, _region(usual_cell(state)), state)
    return [people[user_id] for user_id in sorted(people)], damaged


def _region(cell: int) -> str | None:
    if cell == NO_CELL:
        return None
    lat, lon = coordinates_of_cell(cell)
    local = localise(np.zeros(1, np.int64), np.zeros(1, np.int16), np.array([lat]), np.array([lon]), "UTC")
    return region_of(local.zone[0])
