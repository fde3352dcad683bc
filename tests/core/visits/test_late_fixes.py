"""The same fixes give the same visits, in whatever order and however late they come."""

import numpy as np
import pytest

from tests.core.visits.tracks import (
    DAY,
    HOME,
    HOUR,
    MINUTE,
    SHOP,
    START_S,
    WORK,
    Phone,
    Server,
    assert_near,
    stays_of,
)
from wayfold.core.layout.rows import NO_INTENT
from wayfold.core.layout.tracker import LONGEST_TRAIL
from wayfold.core.lifestyle.live import daily_scores
from wayfold.core.state.folds import read_fold
from wayfold.schemas.rules import HistoryRules, Rules

LATER_S = START_S + 400 * DAY


def commuter(days, seed=0, device_id=None, time_s=START_S, **habits):
    return Phone(seed, HOME, time_s, device_id).stay(HOUR).live(days, **habits).fix()


def in_order(*feeds):
    return sorted((event for feed in feeds for event in feed), key=lambda event: event.time)


def outcome(server):
    user, week = server.user(), np.zeros(168, np.int64)
    assert read_fold(user.folds, NO_INTENT, week) and week.sum() == len(user.visits)
    assert not server.rejected
    return server.history(), week.tolist(), daily_scores(user.lifestyle)


def disordered(events, how, rng):
    if how == "newest first":
        return events[::-1]
    if how == "fresh ones first":
        return events[:50] + events[-2:] + events[50:-2]
    if how == "requests shuffled":
        return [
            event for start in rng.permutation(range(0, len(events), 97)) for event in events[start:][:97]
        ]
    return [events[index % len(events)] for index in rng.permutation(len(events) + 100)]


@pytest.mark.parametrize("how", ["newest first", "fresh ones first", "requests shuffled", "shuffled"])
@pytest.mark.parametrize("seed", range(6))
def test_a_weeks_queue_gives_the_same_visits_folds_and_days_in_any_order(how, seed):
    rng = np.random.default_rng(seed)
    habits = {"every_s": rng.choice([120, 900]), "quiet_after_s": rng.choice([None, 180])}
    phone = commuter(7, seed, device_id="phone", **habits)
    tablet = Phone(seed, time_s=START_S + 7, device_id="tablet").wait(7 * DAY * (seed % 2), 600)
    events = in_order(phone.fixes, tablet.fixes)
    tidy = Server(LATER_S).upload(events)
    assert_near(tidy.spans()[:-1], phone.stays[:-1], 16 * MINUTE)
    assert tidy.spans()[:-1] == stays_of(events)[["time_s", "end_s"]].tolist()[:-1] or seed % 2
    assert outcome(Server(LATER_S).upload(disordered(events, how, rng), rng.integers(40, 900))) == outcome(
        tidy
    )


def test_twenty_thousand_fixes_settle_alike_and_then_leave_little_state():
    events = commuter(7, every_s=30, on_way_s=15).fixes[:20_000]
    tidy, mixed = Server(LATER_S).upload(events), Server(LATER_S)
    for part in np.array_split(np.random.default_rng(0).permutation(len(events)), 3):  # with pauses
        mixed.upload([events[index] for index in part])
    assert len(events) == 20_000 and outcome(mixed) == outcome(tidy)
    sections = mixed.wait(10 * MINUTE).user().sections
    assert sum(sections[name].nbytes for name in ("tracker", "trail", "checkpoints")) < 9000
    assert outcome(mixed) == outcome(tidy)


@pytest.mark.parametrize("how", ["fresh ones first", "shuffled"])
def test_a_phone_that_was_offline_after_weeks_of_live_use_loses_nothing(how):
    phone = commuter(14, every_s=900)
    cut = len(phone.fixes) * 2 // 3
    server = Server().follow(phone.fixes[:cut])
    server.wait(phone.fixes[-1].time - server.now_s)
    server.upload(disordered(phone.fixes[cut:], how, phone.rng), 50)
    tidy = Server(LATER_S).upload(phone.fixes)
    assert server.history() == tidy.history()
    days, tidy_days = (daily_scores(each.user().lifestyle) for each in (server, tidy))
    assert [day.score for day in days] == pytest.approx([day.score for day in tidy_days], abs=0.1)


@pytest.mark.parametrize("days", [3, 50])
@pytest.mark.parametrize("live_device", ["phone", "tablet"])
def test_a_second_device_may_upload_long_after_the_first(live_device, days):
    phone = commuter(days, every_s=900, device_id="phone")
    tablet = Phone(time_s=START_S + 7, device_id="tablet").wait(days * DAY, 1500)
    first, second = (phone, tablet) if live_device == "phone" else (tablet, phone)
    server = Server(LATER_S).upload(first.fixes).wait(HOUR).upload(second.fixes)
    assert_near(server.spans()[:-1], phone.stays[:-1], 26 * MINUTE)


@pytest.mark.parametrize("live_days", [1, 12])
@pytest.mark.parametrize("every_s", [60, 900])
def test_history_may_follow_the_live_feed(live_days, every_s):
    past = commuter(25, every_s=every_s)
    present = commuter(live_days, 1, time_s=START_S + 90 * DAY, every_s=900)
    server = Server(LATER_S).upload(present.fixes).wait(HOUR).upload(past.fixes, 5000)
    tidy = Server(LATER_S).upload(past.fixes + present.fixes, 5000)
    assert (len(past.fixes) > LONGEST_TRAIL) == (every_s == 60)
    assert outcome(server)[:2] == outcome(tidy)[:2]
    days, tidy_days = ([day.date for day in outcome(each)[2]] for each in (server, tidy))
    assert days[:20] == tidy_days[:20]


@pytest.mark.parametrize("weeks_later", [0, 3])
def test_what_was_observed_overrules_what_a_silence_suggested(weeks_later):
    phone = Phone().stay(10 * HOUR, 600)
    before = len(phone.fixes)
    after = len(phone.go(SHOP).stay(2 * HOUR, 600).go(HOME).fix().fixes)
    phone.stay(20 * HOUR, 600).go(WORK).stay(HOUR).go(HOME).stay(HOUR).live(7 * weeks_later)
    server = Server(LATER_S).upload(phone.fixes[: before - 12] + phone.fixes[after + 12 :]).wait(HOUR)
    assert len(server.spans()) == len(phone.stays) - 2
    server.upload(phone.fixes[before - 12 : after + 12])
    assert_near(server.spans()[:3], phone.stays[:3], 11 * MINUTE)


@pytest.mark.parametrize("days", [1, 20])
def test_sending_everything_again_changes_no_visit_and_tells_nothing(days):
    events = commuter(days, every_s=600).fixes
    server = Server(LATER_S).upload(events).wait(HOUR)
    before = server.history(), len(server.predictions), len(server.told("corrected"))
    server.upload(events).wait(HOUR)
    assert (server.history(), len(server.predictions), len(server.told("corrected"))) == before


def test_a_subscriber_who_applies_the_corrections_has_the_stored_history():
    phone = commuter(3, every_s=600)
    late = sorted(phone.fixes, key=lambda event: event.time + (event.time // HOUR % 5 == 0) * 3 * HOUR)
    server, known = Server().follow(late).wait(MINUTE), {}
    for _, record in server.presence:
        if record["kind"] in ("arrived", "departed", "corrected"):
            known[record["visit"]["arrival"]] = record["visit"]["departure"]
            if record.get("correction") == "withdrawn":
                del known[record["visit"]["arrival"]]
    spans = [
        tuple(int(np.datetime64(time.rstrip("Z"), "s").astype(int)) if time else 0 for time in span)
        for span in sorted(known.items())
    ]
    assert server.told("corrected") and spans == server.spans()
    assert server.history() == Server(LATER_S).upload(phone.fixes).history()


def test_the_trail_keeps_nothing_longer_than_the_visits_are_kept():
    phone = Phone().stay(6 * DAY, 3 * HOUR)
    server = Server(rules=Rules(history=HistoryRules(max_age_days=2))).follow(phone.fixes)
    times_s = server.user().sections["trail"]["time_s"]
    assert times_s[times_s > 0].min() >= phone.fixes[-1].time - 2 * DAY - HOUR
