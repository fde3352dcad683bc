"""A visit's effect on the user's habits, as notices."""

import numpy as np

from wayfold.core.engine import outbox as notices
from wayfold.core.engine.outbox import Outbox, post
from wayfold.core.engine.setup import Scratch, Setup
from wayfold.core.habits.watch import watch_habits
from wayfold.core.jit.kernels import int64, lean_kernel
from wayfold.core.jit.packing import put_bytes
from wayfold.core.layout.rows import text_end
from wayfold.core.state.user import User


@lean_kernel
def follow_habits(
    user: User, position: int, row: int, setup: Setup, scratch: Scratch, outbox: Outbox
) -> None:
    """Take in the visit at `position`, be it the newest or one that came late."""
    header, changes = user.header[0], scratch.habit_changes
    visits, places = (
        user.visits[header["first_visit"] : header["end_visit"]],
        user.places[: header["place_count"]],
    )
    index = position - int64(header["first_visit"])
    for change in range(
        watch_habits(user.watches, visits, index, places, setup.base_periods, scratch.habits, changes)
    ):
        place = changes[change]["place"]
        end = put_bytes(outbox.payload, outbox.fill[0]["bytes"], changes[change : change + 1].view(np.uint8))
        end = put_bytes(outbox.payload, end, places[place : place + 1].view(np.uint8))
        end = put_bytes(outbox.payload, end, user.text[places[place]["text_start"] : text_end(places[place])])
        post(outbox, notices.HABIT_CHANGED, row, int64(visits[len(visits) - 1]["arrival_s"]), end)
