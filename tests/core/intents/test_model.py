from io import BytesIO

import numba
import numpy as np
import pytest

from wayfold.core.intents.classifier import NO_CLASSIFIER
from wayfold.core.intents.labelling import labels_of
from wayfold.core.intents.model import NO_INTENTS, Intents
from wayfold.core.model import PRIOR, Model
from wayfold.schemas.errors import WayfoldError


def test_intents_survive_a_file_without_pickle_and_keep_their_numba_type(intents, sample):
    for original in (intents.renamed("Home", "Zuhause 🏠"), NO_INTENTS):
        file = BytesIO()
        np.savez(file, allow_pickle=False, **original.to_arrays())
        loaded = Intents.from_arrays(np.load(BytesIO(file.getvalue())))
        assert (loaded.generation, loaded.options) == (original.generation, original.options)
        assert (loaded.profiles(), loaded.chosen_names) == (original.profiles(), original.chosen_names)
        assert (
            numba.typeof(loaded.classifier)
            == numba.typeof(original.classifier)
            == numba.typeof(NO_CLASSIFIER)
        )
        assert (labels_of(loaded.classifier, sample) == labels_of(original.classifier, sample)).all()


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("nodes", "left", 0),
        ("nodes", "right", 10**6),
        ("nodes", "feature", 9),
        ("nodes", "intent", 14),
        ("nodes", "value", np.nan),
        ("roots", ..., -1),
        ("labels", ..., 14),
        ("first_labels", ..., 14),
        ("category_kinds", ..., 999),
        ("category_slots", "key", 1),
        ("place_slots", "position", 10**6),
        ("shared_places", "kind", -1),
        ("weights", ..., np.inf),
        ("text", ..., 0),
    ],
)
def test_a_value_that_kernels_could_not_follow_is_refused(intents, name, field, value):
    arrays = {name: array.copy() for name, array in intents.to_arrays().items()}
    arrays[name][field] = value
    with pytest.raises(ValueError):
        Intents.from_arrays(arrays)


def test_a_stored_model_needs_no_new_compilation():
    assert numba.typeof(Model.from_bytes(PRIOR.to_bytes()).served) == numba.typeof(PRIOR.served)


def test_a_missing_cut_or_retyped_array_is_refused(intents):
    arrays = intents.to_arrays()
    for name, array in arrays.items():
        for damaged in ({}, {name: array[:-1]}, {name: np.zeros(array.shape, np.float16)}):
            with pytest.raises(ValueError):
                Intents.from_arrays({other: arrays[other] for other in arrays if other != name} | damaged)


def test_profiles_show_when_and_where(intents):
    profiles = {profile.name: profile for profile in intents.profiles()}
    assert sum(profile.share for profile in profiles.values()) == pytest.approx(1, abs=0.001)
    assert [kind.kind for kind in profiles["Home"].kinds] == ["home"]
    assert sum(profiles["Home"].hours[18:22]) > 0.95
    market = next(profile for name, profile in profiles.items() if "Mall" in name)
    assert sum(market.weekdays[5:]) > 0.7 and sum(market.hours[9:13]) > 0.7


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Nap", "x", "no intent"),
        ("Home", " ", "printable"),
        ("Home", "a\x1bb", "printable"),
        ("Home", "x" * 81, "80"),
    ],
)
def test_a_bad_renaming_is_refused(intents, old, new, message):
    with pytest.raises(WayfoldError, match=message):
        intents.renamed(old, new)


def test_two_intents_cannot_share_a_name(intents):
    with pytest.raises(WayfoldError, match="already"):
        intents.renamed(*intents.names[:2])
