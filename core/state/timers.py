"""A user's timers. A tick in the log fires those that are due; the store's index says whom to tick."""

from wayfold.core.jit.kernels import Row, int64, lean_kernel
from wayfold.core.jit.keys import ABSENT
from wayfold.core.layout.sections import TIMERS

NEVER = 0
_LAST_S = 2**32 - 1


@lean_kernel
def arm(header: Row, timer: int, due_s: int, now_s: int) -> None:
    """Replace the timer's time. One that has passed becomes the next second."""
    header["timers"][timer] = min(max(due_s, now_s + 1), _LAST_S)


@lean_kernel
def disarm(header: Row, timer: int) -> None:
    header["timers"][timer] = NEVER


@lean_kernel
def first_due(header: Row, now_s: int) -> int:
    """The timer that has been due for longest, or `ABSENT`."""
    first, first_s = ABSENT, now_s + 1
    for timer in range(TIMERS):
        if NEVER < header["timers"][timer] < first_s:
            first, first_s = timer, int64(header["timers"][timer])
    return first


@lean_kernel
def index_time(header: Row, idle_s: int) -> int:
    """When the store should next have the user ticked, or `NEVER`.

    Most events only put timers off, and leave the index alone: one early tick is cheaper than many writes.
    """
    due_s = int64(header["ingested_s"]) + idle_s if idle_s else _LAST_S
    if header["indexed_s"] != NEVER:
        due_s = min(due_s, int64(header["indexed_s"]))
    timer = first_due(header, due_s)
    due_s = due_s if timer == ABSENT else int64(header["timers"][timer])
    return NEVER if due_s >= _LAST_S else int(due_s)
