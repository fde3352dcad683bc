"""What can be asked about the time after a visit. Each kind of question has its own ranker."""

from typing import NamedTuple

# The next visit's place and time; its place, told its time; and the place at a time, whatever comes between.
NEXT, NEXT_AT_TIME, AT_ANY_TIME = range(3)


class Question(NamedTuple):
    kind: int
    time_s: int  # for `NEXT`, a time by which the next visit has not yet come, or 0
