from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score

from wayfold.core.intents.fitting import MIN_VISITS, fit_intents
from wayfold.core.intents.kinds import FIXED_KINDS
from wayfold.core.intents.labelling import cells_of, labels_of
from wayfold.core.intents.model import NO_INTENTS, Intents
from wayfold.core.intents.search import search
from wayfold.core.intents.tensor import label_cells, label_table, paper_tensor
from wayfold.core.localtime import HOUR_S
from wayfold.core.simulation.routines import INTENT_NAMES, NOISE
from wayfold.core.visits.usage import EVENING, FIRST_PART, HOME, MORNING, NEW, WORK
from wayfold.schemas.intent_options import IntentOptions

DEFAULTS = IntentOptions()


def stored(intents):
    return {name: array.tobytes() for name, array in intents.to_arrays().items()}


def first_users(sample, count):
    return sample._replace(
        visit_starts=sample.visit_starts[: count + 1],
        visits=sample.visits[: sample.visit_starts[count]],
        place_starts=sample.place_starts[: count + 1],
    )


@pytest.mark.parametrize(
    "city", [{"gps_share": 0, "categories": False}, {"gps_share": 1, "fix_every_s": 900}]
)
def test_planted_intents_are_recovered_without_categories(observed, city):
    sample, _, planted = observed(48, 42, **city)
    intents = fit_intents(sample, NO_INTENTS, DEFAULTS)
    labels = labels_of(intents.classifier, sample)
    assert normalized_mutual_info_score(planted[planted != NOISE], labels[planted != NOISE]) > 0.75
    for intent in ("home", "work"):
        usual = np.bincount(labels[planted == INTENT_NAMES.index(intent)]).argmax()
        assert intents.names[usual].startswith(intent.title())


def test_the_classifier_reproduces_the_factors_on_later_visits(sample, past, intents):
    later = sample.visits["arrival_s"] > past.visits["arrival_s"].max()
    expected = label_cells(intents.factors, cells_of(intents.classifier, sample))
    assert (labels_of(intents.classifier, sample) == expected)[later].mean() > 0.98
    assert min(profile.share for profile in intents.profiles()) >= 0.02


def test_the_same_data_again_changes_no_meaning(past, intents):
    assert fit_intents(past, intents, DEFAULTS).generation == intents.generation


def test_a_fit_is_deterministic(past, intents):
    assert stored(fit_intents(past, NO_INTENTS, DEFAULTS)) == stored(intents)


def test_one_more_week_keeps_the_generation_ids_and_names(sample, intents):
    renamed = intents.renamed("Home", "Evening in")
    refreshed = fit_intents(sample, renamed, DEFAULTS)
    assert (refreshed.generation, refreshed.names) == (intents.generation, renamed.names)
    assert (labels_of(refreshed.classifier, sample) == labels_of(intents.classifier, sample)).mean() > 0.97
    assert "Evening in" in fit_intents(sample, refreshed, DEFAULTS._replace(classifier="boosting")).names


def test_a_fresh_start_is_matched_to_the_old_ids(past, intents):
    shuffled = np.roll(np.arange(len(intents.names)), 3).astype(np.uint8)
    census = intents.census._replace(first_labels=shuffled[intents.census.first_labels])
    names = tuple(intents.names[intent] for intent in np.argsort(shuffled))
    previous = replace(intents, census=census, names=names, options=IntentOptions(max_intents=15))
    refreshed = fit_intents(past, previous, DEFAULTS)
    assert (refreshed.generation, refreshed.names) == (intents.generation, names)


def test_a_changed_meaning_starts_a_generation_and_ends_only_its_own_name(past, intents):
    lost = min(intents.profiles(), key=lambda profile: profile.share).name
    renamed = intents.renamed("Home", "Evening in").renamed(lost, "Smallest")
    merged = fit_intents(past, renamed, IntentOptions(max_intents=6))
    assert merged.generation not in (0, intents.generation)
    assert "Evening in" in merged.names and "Smallest" not in merged.names


def test_small_drifts_add_up_to_a_new_generation(past, intents):
    first_labels = intents.census.first_labels.copy()
    home = intents.names.index("Home")
    first_labels[intents.kind_names.index("home"), : 4 * 24] = (home + 1) % len(intents.names)
    drifted = replace(intents, generation=1, census=intents.census._replace(first_labels=first_labels))
    assert fit_intents(past, drifted, DEFAULTS).generation != 1
    assert fit_intents(past, replace(intents, generation=1), DEFAULTS).generation == 1


def test_nothing_of_fewer_than_five_users_enters_or_stays_in_a_model(past, intents):
    assert "Home" in fit_intents(first_users(past, 5), NO_INTENTS, DEFAULTS).kind_names
    for previous in (NO_INTENTS, intents):
        few = fit_intents(first_users(past, 4), previous, DEFAULTS)
        assert len(few.kind_names) == FIXED_KINDS and len(few.classifier.shared_places) == 0
        assert not any(category.encode() in stored(few)["text"] for category in ("Office", "Gym", "Market"))
    users = np.unique(np.stack([past.places["key"][past.visit_places()], past.visit_users()]), axis=1)[0]
    keys, counts = np.unique(users, return_counts=True)
    assert set(intents.classifier.place_slots["key"]) - {0} == set(keys[counts >= 5])


def test_check_ins_and_trackers_share_the_intent_of_going_home(observed):
    sample, _, planted = observed(40, 28, fix_every_s=900)
    labels = labels_of(fit_intents(sample, NO_INTENTS, DEFAULTS).classifier, sample)
    at_home = planted == INTENT_NAMES.index("home")
    check_ins, stays = (labels[at_home & (sample.visits["is_stay"] == is_stay)] for is_stay in (0, 1))
    assert (stays == np.bincount(check_ins).argmax()).mean() > 0.9


def test_one_tracker_is_enough_for_home_and_work(observed):
    sample, _, planted = observed(1, 28, seed=0, gps_share=1)
    assert INTENT_NAMES.index("work") in planted
    names = fit_intents(sample, NO_INTENTS, DEFAULTS).names
    assert any(name.startswith("Home") for name in names) and any(name.startswith("Work") for name in names)


def test_too_few_visits_leave_the_intents_as_they_were(past, intents):
    few = past.before(np.sort(past.visits["arrival_s"])[MIN_VISITS - 1])
    assert fit_intents(few, intents, DEFAULTS) is intents


@pytest.mark.parametrize("seed", range(12))
def test_any_small_or_odd_sample_gives_valid_intents(sample, intents, seed):
    random = np.random.default_rng(seed)
    few = first_users(sample, random.choice([1, 2, 6]))
    few = few.before(np.sort(few.visits["arrival_s"])[random.choice([MIN_VISITS + 1, 60, 120])])
    if seed % 3 == 0:
        few.visits["place"] = few.visits["usage"] = 0
    if seed % 4 == 0:
        few.visits["arrival_s"] = few.visits["arrival_s"][0] // HOUR_S * HOUR_S
    options = IntentOptions(int(random.integers(2, 16)), ["kinds", "paper"][seed % 5 == 1])
    previous = [NO_INTENTS, intents][seed % 2]
    for _ in range(2):
        previous = Intents.from_arrays(fit_intents(few, previous, options).to_arrays())
        assert labels_of(previous.classifier, few).max() < len(previous.names) <= options.max_intents


def test_the_papers_tensor_holds_shares_of_users(sample):
    cells = cells_of(NO_INTENTS.classifier, sample)[:5]
    cells["kind"], cells["week_hour"], cells["month_day"] = [1, 1, 1, 2, 0], 24 + 9, 30
    tensor = paper_tensor(cells, np.array([0, 0, 1, 2, 3]), kinds=3, first_venue=1)
    assert tensor[:, 9, 30].tolist() == [0, 2 / 3, 1 / 3] and tensor.sum() == 1


def test_the_papers_tensor_and_classifier_can_be_selected(sample, intents, monkeypatch):
    monkeypatch.setattr("wayfold.core.intents.training._MOVED_ROWS", 300)
    sample = first_users(sample, 10)
    paper = fit_intents(sample, intents, IntentOptions(8, "paper", "adaboost"))
    assert paper.generation != intents.generation and paper.factors.days.shape == (31, 8)
    assert len(paper.classifier.roots) > 1
    expected = label_cells(paper.factors, cells_of(paper.classifier, sample))
    assert (labels_of(paper.classifier, sample) == expected).mean() > 0.7


def test_no_other_place_is_labelled_home_or_work():
    counts = np.zeros((FIXED_KINDS, 24, 7))
    for kind, hour in (
        (HOME, 19),
        (FIRST_PART + EVENING, 19),
        (WORK, 9),
        (FIRST_PART + MORNING, 9),
        (NEW, 14),
    ):
        counts[kind, hour - 1 : hour + 2] = 20
    labels = label_table(search(counts, 4, None, True))
    for role in (HOME, WORK):
        [intent] = set(labels[role])
        assert intent not in np.delete(labels, role, axis=0)
