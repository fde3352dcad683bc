import asyncio
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from playwright.async_api import expect

from tests.live import START_S, check_ins, city_events, until
from tests.served import served
from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.core.model import PRIOR
from wayfold.schemas.comparison import Comparison
from wayfold.schemas.events import Event
from wayfold.stream_app.settings import Connection


def figure(page, label):
    return page.locator(".figure", has_text=label)


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))


async def test_a_locked_file_and_a_hung_server_are_not_called_live(page, server, folder):
    await page.goto(server.url)
    await expect(page.locator("#status")).to_have_text("Live")
    with closing(sqlite3.connect(Path(folder.data_dir) / "wayfold.sqlite")) as database:
        database.execute("BEGIN IMMEDIATE")
        await expect(page.locator("#banner")).to_contain_text("locked")
        await expect(page.locator("#status")).to_have_text("Not ready")
        await expect(page.locator("body")).to_have_class("stale")
    await expect(page.locator("#status")).to_have_text("Live")
    await page.route("**/v1/overview*", lambda _: None)  # never answered
    await expect(page.locator("#status")).to_have_text("Offline")
    await expect(page.locator("#banner")).to_contain_text("may be old")


async def test_a_dead_worker_is_named_with_its_partitions(page, servers, server_flags):
    async with served(Connection(servers=servers)) as server:
        command = [sys.executable, "-m", "wayfold", "worker", *server_flags, "--session-timeout-s", "8"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as worker:
            try:
                await server.post([event for user in range(9) for event in check_ins(f"user-{user}", 2)])
                await page.goto(server.url)
                await expect(figure(page, "Lag")).to_contain_text("2 nodes at work")
                await expect(figure(page, "Users")).to_contain_text("918 visits seen")
                await expect(card(page, "Partitions").locator(".bar")).to_have_count(3)
                await expect(page.locator("#status")).to_have_text("Live")
            finally:
                worker.kill()
        await expect(page.locator("#banner")).to_contain_text(
            re.compile(rf"partition .*:{worker.pid} has stopped")
        )
        await expect(card(page, "Partitions")).to_contain_text("not moving")
        await expect(page.locator("#status")).to_have_text("Live")


async def test_figures_outlast_a_new_model_a_rollback_and_a_restart(page, folder, trained_models):
    async with served(folder) as server:
        await server.post(check_ins("ann", 61))
        await page.goto(server.url)
        await expect(figure(page, "Next place right")).to_contain_text("of the last 60 visits")
        await server.use(trained_models[0])
        await server.post(check_ins("ann", 3, first=61))
        await expect(figure(page, "Model")).to_contain_text(trained_models[0].version)
        await expect(figure(page, "Next place right")).to_contain_text("of the last 63 visits")
        await server.site.client.models.roll_back(PRIOR.version)
    async with served(folder) as server:
        await page.goto(server.url)
        await expect(figure(page, "Model")).to_contain_text("in place of 1 trained model")
        await expect(card(page, "Throughput")).to_contain_text(re.compile(r"last event came \d+ s ago"))
        await expect(figure(page, "Next place right")).to_contain_text("of the last 63 visits")


async def test_a_refused_post_shows_above_the_fold_with_its_example(page, server):
    await server.post(check_ins("ann", 1))
    await server.post({"user_id": "alone", "time": START_S})
    await page.goto(server.url)
    row = card(page, "Rejections").locator("tbody tr")
    await expect(row).to_contain_text(re.compile(r"must be a JSON list.*0\.2.*s ago.*alone"))
    await expect(row).to_be_in_viewport()


async def test_a_phone_whose_fixes_are_all_too_coarse_does_not_pass_for_healthy(page, server):
    await server.post([Event("ann", START_S + 60 * step, 33.4, -112.0, accuracy_m=900) for step in range(3)])
    await page.goto(server.url)
    await expect(card(page, "Rejections")).to_contain_text("less accurate than --max-accuracy-m allows: 3.")


async def test_an_alert_leads_with_words_and_not_with_a_long_id(page, server):
    place_id = "4a43c0aef964a520c6a61fe3"
    times = [START_S + day * DAY_S + 18 * HOUR_S for day in range(40)]
    await server.post([Event("ann", time_s, 33.4, -112.0, place_id, "Bar") for time_s in times])
    await page.goto(server.url)
    await expect(card(page, "Habits and alerts")).to_contain_text("Bar at 4a43c0ae…: ")


async def test_the_feed_pauses_and_keeps_the_focus(page, server):
    await server.post(check_ins("ann", 1))
    await page.goto(server.url)
    feed = card(page, "Latest predictions")
    await expect(feed.locator("tbody tr")).to_contain_text("Mon 1 Jan 2024, 07:00")
    for target, first in [(feed.get_by_role("link"), 1), (feed.get_by_role("button"), 2)]:
        await target.focus()
        if first == 2:
            await page.keyboard.press("Enter")
        await server.post(check_ins("bob", 1, first))
        await expect(figure(page, "Users")).to_contain_text(f"{first + 1} visits seen")
        async with page.expect_response("**/v1/latest*"):
            pass
        await asyncio.sleep(0.1)
        await expect(target).to_be_focused()
        assert await feed.locator("tbody tr").count() == 1
    await page.keyboard.press("Enter")
    await expect(feed.locator("tbody tr")).to_have_count(3)


async def test_no_page_is_wider_than_a_phone_or_a_laptop(page, server, trained_models):
    events = city_events(users=5, days=30)
    for event in events:
        event.place_id = event.place_id and event.place_id.encode().hex()
        event.category = event.category and f"{event.category} (Apartment / Condo / Residential Building)"
    await server.use(trained_models[0])
    await server.post([*events, "broken" * 50])
    await server.settle()
    await until(lambda: server.site.monitor.refused)
    for width in (390, 1280):
        await page.set_viewport_size({"width": width, "height": 900})
        for path, shown in [
            ("", "td .chance"),
            ("users", ".users a"),
            ("users/sim-0005", ".habit .point"),
            ("intents", ".profiles .point"),
            ("crowds", ".slider output"),
            ("start", "pre"),
        ]:
            await page.goto(f"{server.url}/#/{path}")
            await expect(page.locator(shown).first).to_be_attached()
            spilling = await page.evaluate(
                "[document.documentElement, ...document.querySelectorAll('.card')]"
                ".filter((each) => each.scrollWidth > each.clientWidth + 1)"
                ".map((each) => each.innerText.slice(0, 30))"
            )
            assert spilling == [], (width, path)


async def test_models_are_compared_on_the_same_visits(page, server, trained_models):
    old, new = (model.version for model in trained_models)
    models = server.site.client.models
    for model, scores in zip(trained_models, [{old: 0.336}, {new: 0.28, old: 0.27}], strict=True):
        comparison = Comparison(5000, scores | {PRIOR.version: 0.2})
        assert await models.publish(model, "", await models.listing(), comparison)
    await page.goto(f"{server.url}/#/intents")
    await expect(page.locator(".profiles .card")).to_have_count(len(trained_models[1].intents.names))
    await expect(page.locator("tbody tr").first).to_contain_text(
        re.compile(rf"{new}in use.*28.0% of 5,000.*level with {old} \(27.0%\).*better than the prior")
    )
