from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wayfold.core.visits.batch import track
from wayfold.core.visits.steps import ARRIVED, DEPARTED, DUPLICATE, LATE, PASSED, STEP, THINNED
from wayfold.core.visits.tracker import FIX, MAX_STEPS, TRACKER, flush_fixes, push_fix
from wayfold.schemas.stay_rules import StayRules

START_S = 1_700_000_000
RULES = StayRules()
SEEDS = st.integers(0, 2**32)
seeded = settings(max_examples=60, derandomize=True, deadline=None)


def wander(rng, intervals_s=(1, 7, 60, 1200), devices=2, count=400):
    """Stays, moves, strays, jumps, silences and bad accuracy, at a rate from 1 Hz to three an hour."""
    fixes = np.zeros(count, FIX)
    gaps_s = rng.integers(0, 2 * rng.choice(intervals_s) + 1, count)
    fixes["time_s"] = START_S + np.cumsum(
        gaps_s + (rng.random(count) < 0.01) * rng.integers(100_000, size=count)
    )
    fixes["lat"] = 48 + np.cumsum(rng.normal(0, 0.005, count) * (rng.random(count) < 0.05))
    fixes["lat"] += rng.choice([0.0001, 0.003, 5], count, p=[0.93, 0.05, 0.02]) * rng.normal(size=count)
    fixes["lon"] = 2
    fixes["accuracy_m"] = rng.choice([np.nan, 10, 60, 900], count)
    fixes["device_key"] = rng.integers(rng.integers(devices) + 1, size=count)
    return fixes


def of_kinds(steps, *kinds):
    return steps[np.isin(steps["kind"], kinds)].tolist()


def push_all(tracker, fixes, rules=RULES):
    steps = np.zeros(MAX_STEPS, STEP)
    return [kind for fix in fixes for kind in steps["kind"][: push_fix(tracker, fix, rules, steps)].tolist()]


@seeded
@given(SEEDS, st.sampled_from([0, 7, 45, 300, 3600]))
def test_disorder_and_repeats_within_the_window_give_the_steps_of_a_clean_feed(seed, window_s):
    rng, rules = np.random.default_rng(seed), StayRules(reorder_window_s=window_s)
    clean = wander(rng)
    dirty = np.concatenate([clean, rng.choice(clean, 100)])
    dirty = dirty[np.argsort(dirty["time_s"] + rng.uniform(0, window_s + 0.9, len(dirty)))]
    expected, steps = track(clean, rules), track(dirty, rules)
    assert of_kinds(steps, PASSED, ARRIVED, DEPARTED) == of_kinds(expected, PASSED, ARRIVED, DEPARTED)
    assert not of_kinds(steps, LATE)


@seeded
@given(SEEDS, st.booleans())
def test_pushing_any_fix_again_changes_no_byte(seed, flush):
    rng = np.random.default_rng(seed)
    fixes = wander(rng, devices=6, count=150)
    fixes = fixes[np.argsort(fixes["time_s"] + rng.uniform(0, 900, len(fixes)))]
    state = np.zeros(1, TRACKER)
    push_all(state[0], fixes)
    if flush:
        flush_fixes(state[0], RULES, np.zeros(MAX_STEPS, STEP))
    before = state.tobytes()
    kinds = push_all(state[0], rng.permutation(fixes))
    assert state.tobytes() == before
    assert not {PASSED, ARRIVED, DEPARTED} & set(kinds)


@seeded
@given(SEEDS, st.sampled_from([0, 1000, 10**6]), st.sampled_from([1, 300]))
def test_any_feed_gives_stays_in_order_and_accounts_for_every_fix(seed, disorder_s, min_stay_s):
    rng = np.random.default_rng(seed)
    fixes = wander(rng, devices=6)
    fixes = fixes[np.argsort(fixes["time_s"] + rng.uniform(0, disorder_s, len(fixes)))]
    steps = track(fixes, StayRules(min_stay_s=min_stay_s))
    is_stay = np.isin(steps["kind"], [ARRIVED, DEPARTED])
    stays = steps[is_stay]
    assert (~is_stay).sum() == len(fixes)
    assert stays["kind"].tolist() == [ARRIVED, DEPARTED] * (len(stays) // 2)
    assert (np.diff(stays["time_s"]) >= 0).all()
    assert (stays["time_s"][1::2] - stays["time_s"][::2] >= min_stay_s).all()
    assert (np.diff(steps["time_s"][steps["kind"] == PASSED]) > 0).all()


def still(times_s):
    fixes = np.zeros(len(times_s), FIX)
    fixes["time_s"], fixes["lat"], fixes["lon"] = START_S + np.array(times_s), 48, 2
    return fixes


def test_a_fix_a_second_is_thinned_to_one_a_slot():
    kinds = Counter(track(still(range(10, 3610)), RULES)["kind"].tolist())
    assert kinds == {PASSED: 240, THINNED: 3360, ARRIVED: 1, DEPARTED: 1}


def test_neighbours_twenty_minutes_apart_may_swap():
    assert (
        track(still([0, 2400, 1200, 3600]), RULES).tolist()
        == track(still([0, 1200, 2400, 3600]), RULES).tolist()
    )


def test_a_phone_that_falls_silent_has_arrived_even_if_it_leaves_by_the_same_road():
    fixes = still([0, 60, 120, 9000, 9060, 9120])
    fixes["lat"] += np.array([0, 1, 2, 1, 0, -1]) * 0.003
    [(arrival_s, lat, *_)] = of_kinds(track(fixes, RULES), ARRIVED)
    assert (arrival_s, lat) == (START_S + 120, pytest.approx(48.006))


def test_one_fix_from_a_fast_clock_makes_no_others_late():
    assert not of_kinds(track(still([0, 3500, 60, 180, 120, 240, 1000]), RULES), LATE)


@pytest.mark.parametrize(
    ("time_s", "kind"), [(0, LATE), (600, DUPLICATE), (1200, DUPLICATE), (1201, THINNED)]
)
def test_a_fix_that_adds_nothing_says_why(time_s, kind):
    tracker = np.zeros(1, TRACKER)[0]
    push_all(tracker, still([0, 600, 1200]))
    assert push_all(tracker, still([time_s])) == [kind]


def test_a_slow_feed_changes_only_the_last_bytes():
    state = np.zeros(1, TRACKER)
    push_all(state[0], still(range(0, 120_000, 1200)))
    before = state.view(np.uint8).copy()
    push_all(state[0], still([120_000]))
    assert np.flatnonzero(before != state.view(np.uint8)).min() > TRACKER.itemsize - 256
