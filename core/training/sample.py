"""Many users' histories side by side: what a model is fitted to."""

from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array


class Sample(NamedTuple):
    """User `u` has `visits[visit_starts[u]:visit_starts[u + 1]]`, oldest first, and places likewise.

    A visit's `place` counts from that user's first place. A place's `text_start` counts from the start
    of `text`. A place may have no visit.
    """

    visit_starts: Array
    visits: Array
    place_starts: Array
    places: Array
    text: Array

    @property
    def user_count(self) -> int:
        return len(self.visit_starts) - 1

    def visit_users(self) -> Array:
        return np.repeat(np.arange(self.user_count), np.diff(self.visit_starts))

    def visit_places(self) -> Array:
        """Each visit's index in `places`."""
        indexes: Array = self.place_starts[self.visit_users()] + self.visits["place"]
        return indexes

    def predictable(self) -> Array:
        """The indexes of the visits that follow another by the same user."""
        return np.flatnonzero(np.diff(self.visit_users(), prepend=-1) == 0)

    def category(self, place: int) -> str:
        row = self.places[place]
        start = int(row["text_start"]) + int(row["id_bytes"])
        return self.text[start : start + int(row["category_bytes"])].tobytes().decode()

    def before(self, time_s: int) -> Sample:
        """The same users with only their earlier visits."""
        kept = self.visits["arrival_s"] < time_s
        starts = np.concatenate([[0], np.cumsum(kept)])[self.visit_starts]
        return self._replace(visit_starts=starts, visits=self.visits[kept])
