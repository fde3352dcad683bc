"""How a refresh's rankers compared."""

from msgspec import Struct


class Comparison(Struct, frozen=True):
    """By model version, the share of the same held-back visits whose place its rankers put first."""

    visits: int
    hit_at_1: dict[str, float]
