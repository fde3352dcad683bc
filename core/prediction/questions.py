"""What can be asked about the time after a visit. Each kind of question has its own ranker."""

from typing import NamedTuple

# The place of the next visit; the same, told its time; and the place at some time, whatever comes between.
NEXT, NEXT_AT_TIME, AT_ANY_TIME = range(3)


class Question(NamedTuple):
    kind: int
    time_s: int  # `NEXT` has none
