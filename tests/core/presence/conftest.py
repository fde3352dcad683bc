import pytest

from benchmarks.presence import MONDAY_S, live
from wayfold.core.simulation.commuter import Commuter


@pytest.fixture(scope="session")
def commuting():
    """Eight weeks of a commuter's true stays, and of the records about them."""
    commuter = Commuter("u", 1, MONDAY_S)
    records = live(commuter, 56)
    return commuter.stays, records
