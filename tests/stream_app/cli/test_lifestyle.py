import asyncio
import json
import re
import shutil

import msgspec
import numpy as np
import pytest
from click.testing import CliRunner
from playwright.async_api import async_playwright

from benchmarks.planted_people import PLANTED, planted_fixes
from wayfold.core.engine.engine import Engine
from wayfold.core.events import to_events
from wayfold.schemas.events import Control, Event
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import format_time
from wayfold.stream_app.cli import main
from wayfold.stream_app.settings import Connection
from wayfold.stream_app.stores import open_store
from wayfold.stream_app.stores.layout import Layout, write_layout

HOSTILE = "<script>alert(1)</script>\x1b[2J"


@pytest.fixture(scope="module")
def events():
    rng = np.random.default_rng(0)
    return [
        Event(user_id, format_time(time_s - 3600, 60), lat, lon)  # planted times are local readings
        for user_id in [HOSTILE, *map(str, range(39))]
        for time_s, lat, lon in planted_fixes(rng, 84, PLANTED)[["time_s", "lat", "lon"]].tolist()
    ]


def as_file(folder, events):
    path = folder / "events.jsonl"
    path.write_bytes(b"\n".join(map(msgspec.json.encode, events)))
    return path


def as_store(folder, events):
    records = [*events, *(Control("flush", user_id) for user_id in {event.user_id for event in events})]
    batch, _ = to_events(records, range(len(records)), [2_000_000_000] * len(records))

    async def fill():
        async with open_store(Connection(str(folder)), create=True) as store:
            await write_layout(store, Layout(log_id="log", partitions=1))
            assert await store.commit(0, b"", b"head", Engine(Rules()).process_in_memory(batch).changes)

    asyncio.run(fill())
    return "--data-dir", folder


def lifestyle(*arguments, exit_code=0):
    result = CliRunner().invoke(main, ["lifestyle", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def as_json(*arguments):
    *users, last = map(json.loads, lifestyle(*arguments, "--json").stdout.splitlines())
    return users, last["regressions"]


def test_json_has_a_line_for_each_user_then_the_regressions(events, tmp_path):
    users, regressions = as_json(as_file(tmp_path, events))
    assert len(users) == 40
    assert all(0 < user["score"] < user["later_hours"] and user["country"] == "US" for user in users)
    assert regressions["paper"]["regressions"][0]["users"] == 40
    found = {
        effect["factor"]: effect["effect"]
        for effect in regressions["daily"]["effects"]
        if effect["significant"]
    }
    assert found["thu"] > 0 > found["fri"]


def test_row_order_and_repeated_rows_change_nothing(events, tmp_path):
    some = events[:6000]
    assert as_json(as_file(tmp_path, some)) == as_json(as_file(tmp_path, some[::-1] + some[::3]))


def test_the_size_of_a_page_of_users_changes_nothing(events, tmp_path, monkeypatch):
    path = as_file(tmp_path, events[:6000])
    whole = as_json(path)
    monkeypatch.setattr("wayfold.stream_app.offline.lifestyle.file_people._PAGE_EVENTS", 1500)
    assert len(whole[0]) > 4 and as_json(path) == whole


def test_the_store_gives_the_day_level_result_of_the_same_events_in_a_file(events, tmp_path):
    users, stored = as_json(*as_store(tmp_path, events), "--report", tmp_path / "store.html")
    assert stored["daily"] == as_json(as_file(tmp_path, events))[1]["daily"]
    assert (stored["paper"], stored["bands"], users[0]["score"]) == (None, None, None)
    assert "more on Thursdays" in (tmp_path / "store.html").read_text(encoding="utf-8")


def test_a_stored_user_is_shown_with_their_recent_scores(events, tmp_path):
    flags = map(str, as_store(tmp_path, [event for event in events if event.user_id == "0"]))
    command = ["user", "0", *flags]
    days = json.loads(CliRunner().invoke(main, [*command, "--json"]).stdout)["lifestyle"]
    table = CliRunner().invoke(main, command).stdout
    assert len(days) > 14 and days[0]["date"] not in table
    assert re.search(rf"{days[-1]['date']} +{days[-1]['score']:.2f} +{days[-1]['hours']}\n", table)


def test_a_store_without_fixes_says_so(tmp_path):
    result = lifestyle(*as_store(tmp_path, [Event("a", 1_700_000_000, place_id="cafe")]))
    assert "No user in the store has sent GPS fixes" in result.stderr
    assert "Too few users or days" in result.stdout


async def test_the_report_is_one_page_that_leads_with_who_and_in_which_users_text_stays_text(
    events, tmp_path
):
    idle = [Event("idle", format_time(1_700_000_000 + 3600 * hour, 0), 40.7, -74.0) for hour in range(500)]
    result = lifestyle(as_file(tmp_path, events + idle), "--report", tmp_path / "report.html")
    assert "\x1b" not in result.stdout
    faults = []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = await browser.new_page()
        for name in ("pageerror", "dialog", "request"):
            page.on(name, faults.append)
        await page.set_content((tmp_path / "report.html").read_text(encoding="utf-8"))
        await page.locator("figure:last-of-type .main-svg").first.wait_for()
        assert (
            await page.locator("figure .plot-container").count() == await page.locator("figure").count() >= 4
        )
        first, *_ = await page.locator("ul").all_inner_texts()
        cells = await page.locator(".users td").all_text_contents()
        text = await page.inner_text("body")
        await browser.close()
    assert not faults and "less on Fridays" in text and "opposite sign" in text
    assert "Keeping their habits best" in first and "hardly leaves one spot): idle" in first
    users, scores = cells[::8], cells[1::8]
    assert HOSTILE in users and users[-1] == "idle" and scores[:-1] == sorted(scores[:-1], reverse=True)


def test_one_user_gets_a_score_and_plain_messages(events, tmp_path):
    result = lifestyle(as_file(tmp_path, events[:100]), "--report", tmp_path / "report.html")
    assert "Too few users or days" in result.stdout and "too few users (1)" in result.stdout
    page = (tmp_path / "report.html").read_text(encoding="utf-8").partition("<script>")[0]
    assert not re.search(r"\bnan\b", result.stdout + page)


def test_check_ins_are_scored_by_their_coordinates_and_the_country_can_be_given(tmp_path):
    days = [Event("a", 1_700_000_000 + day * 86_400, 35.68, 139.76, "cafe") for day in range(10)]
    path = as_file(tmp_path, [*days, Event("a", 1_700_000_001, place_id="nowhere")])
    [user], _ = as_json(path)
    assert (user["score"], user["score_per_hour"], user["country"]) == (5, 1, "JP")
    assert as_json(path, "--country", "fr")[0][0]["country"] == "FR"
    assert "'Japan' is not the code" in lifestyle(path, "--country", "Japan", exit_code=2).stderr


def test_check_ins_with_no_coordinates_get_a_clear_error(tmp_path):
    path = as_file(tmp_path, [Event("a", 1_700_000_000, place_id="cafe")])
    assert "need coordinates" in lifestyle(path, exit_code=1).stderr


def test_a_report_never_overwrites_a_data_file_and_a_bad_folder_is_named(events, tmp_path):
    path = as_file(tmp_path, events[:10])
    assert "must end in .html" in lifestyle("--report", path, path, exit_code=1).stderr
    assert "cannot write" in lifestyle(path, "--report", tmp_path / "no" / "r.html", exit_code=1).stderr
