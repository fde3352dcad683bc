import pytest

from wayfold.core.intents.fitting import fit_intents
from wayfold.core.intents.model import NO_INTENTS
from wayfold.core.localtime import DAY_S
from wayfold.core.simulation.city import City
from wayfold.core.simulation.truth import observe
from wayfold.schemas.intent_options import IntentOptions

START_S = 1_704_092_400


@pytest.fixture(scope="session")
def observed():
    """`observed(users, days, **city)`: a city as the engine sees it."""
    return lambda users, days, seed=7, **city: observe(
        City(users, seed, START_S, **city), START_S + days * DAY_S
    )


@pytest.fixture(scope="session")
def sample(observed):
    return observed(48, 63, gps_share=0).sample


@pytest.fixture(scope="session")
def past(sample):
    return sample.before(START_S + 56 * DAY_S)


@pytest.fixture(scope="session")
def intents(past):
    return fit_intents(past, NO_INTENTS, IntentOptions())
