"""The venues among which the people of `lives.py` move: clustered, of uneven fame, each with its hours."""

import numpy as np

from wayfold.core.jit.kernels import Array

# The hour at which a category is busiest, and how many hours either side it still is.
_CATEGORIES = {
    "Cafe": (9, 3),
    "Station": (13, 7),
    "Diner": (12.5, 1.5),
    "Restaurant": (19.5, 2),
    "Bar": (22.5, 2.5),
    "Shop": (15, 4),
    "Gym": (17, 5),
    "Park": (14, 3),
    "Theatre": (20, 1.5),
    "Office": (9.5, 2),
}
_DISTRICTS = 25


class Town:
    """Positions are complex numbers, in km. Venues come first, and private places are added after them."""

    def __init__(self, venues: int, random: np.random.Generator) -> None:
        self._random = random
        self.venues = venues
        centres = self._scatter(_DISTRICTS) * 5
        self._spots = random.choice(centres, venues) + self._scatter(venues) * random.uniform(
            0.1, 1.2, venues
        )
        kinds = random.integers(len(_CATEGORIES), size=venues)
        peaks, spreads = np.array(list(_CATEGORIES.values()))[kinds].T
        apart = abs((np.arange(24)[:, None] - peaks + 12) % 24 - 12)
        self.open_at = np.exp(-0.5 * (apart / spreads) ** 2) + 0.03  # [hour, venue]
        self._appeal = self.open_at * (random.pareto(1.1, venues).clip(max=200) + 0.3)
        self.positions: list[complex] = self._spots.tolist()
        self.categories: list[str] = np.array(list(_CATEGORIES))[kinds].tolist()

    def add_private(self, category: str) -> int:
        self.positions.append(self._random.choice(self._spots) + self._scatter(1)[0] * 0.7)
        self.categories.append(category)
        return len(self.positions) - 1

    def discover(self, near: int, hour: float, reach_km: float) -> int:
        """A venue that is well known, near and open."""
        weights = self._appeal[int(hour) % 24] / (reach_km + abs(self._spots - self.positions[near])) ** 2.5
        running = weights.cumsum()
        return int(running.searchsorted(self._random.random() * running[-1]))

    def _scatter(self, count: int) -> Array:
        return self._random.normal(size=count) + 1j * self._random.normal(size=count)
