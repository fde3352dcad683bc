"""The dashboard in headless Chromium."""

import json
import shutil
from pathlib import Path
from urllib.parse import quote

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as OtherSite
from playwright.async_api import async_playwright, expect

from tests.live import START_S, check_ins, city_events, stored_users, until
from tests.served import TOKENS, served
from wayfold.schemas.events import Event

MARKUP = '<img src=x onerror="window.ran=1">/..'

expect.set_options(timeout=60_000)


@pytest.fixture
async def page():
    """It fails the test on a script error, a breach of the content policy, or a request off loopback."""
    faults = []

    async def guard(route):
        if route.request.url.startswith("http://127.0.0.1:"):
            await route.continue_()
        else:
            faults.append(route.request.url)
            await route.abort()

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = await browser.new_page(viewport={"width": 1600, "height": 1000})
        await page.route("**/*", guard)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
        await browser.close()
    assert faults == []


@pytest.fixture
async def other_site():
    """Another origin, which notes what it is asked for."""

    async def answer(request):
        site.paths.append(request.path)
        return web.Response(text="<p>elsewhere", content_type="text/html")

    app = web.Application()
    app.router.add_get("/{path:.*}", answer)
    async with OtherSite(app) as site:
        site.paths = []
        yield site


async def test_from_empty_to_habits_and_then_offline(page, folder, trained_models):
    async with served(folder) as server:
        await page.goto(server.url)
        await expect(page.get_by_text("No events yet")).to_be_visible()
        await page.get_by_role("link", name="Intents").click()
        await expect(page.get_by_text("No intents yet")).to_be_visible()

        await server.use(trained_models[0])
        await server.post([*city_events(users=5, days=30), Event("lost", START_S, 0, 0)])
        await server.settle()
        await expect(page.locator(".profiles .card")).to_have_count(len(trained_models[0].intents.names))
        await expect(page.locator("tbody")).to_contain_text(f"{trained_models[0].version}current")
        await page.get_by_role("link", name="Overview").click()
        await expect(page.locator("tbody tr")).to_have_count(11)
        await expect(page.get_by_text("bad coordinates")).to_be_visible()

        await page.get_by_label("User id").fill("sim-0005")
        await page.keyboard.press("Enter")
        profile = await server.read("/v1/users/sim-0005")
        await expect(page.locator(".habit .lead")).to_have_text(
            [each["description"] for each in profile["habits"]]
        )
        await expect(page.locator(".map .rank")).to_have_count(len(profile["prediction"]["next"]))
        await expect(page.locator(".habit .shapelayer path").first).to_be_attached()
        await expect(page.get_by_label("Daily lifestyle score").locator(".point")).to_have_count(
            len(profile["lifestyle"])
        )
        assert profile["lifestyle"] and await page.locator(".leaflet-tile").count() == 0
    await expect(page.get_by_role("status")).to_have_text("Offline")


async def test_users_text_stays_text_through_export_and_erasure(page, server):
    events = [Event(MARKUP, START_S + 86_400 * day, 33.4, -112.0, MARKUP, MARKUP) for day in range(15)]
    await server.post(events)
    await page.goto(server.url)
    await page.get_by_role("link", name=MARKUP).first.click()
    await expect(page.locator("h1")).to_have_text(MARKUP)
    await expect(page.locator(".habit h2").first).to_have_text(MARKUP)
    await page.locator(".map .rank").hover()
    await expect(page.locator(".leaflet-tooltip")).to_contain_text(MARKUP)
    assert await page.locator("main img").count() == 0
    async with page.expect_download() as download:
        await page.get_by_text("Export JSON").click()
    assert json.loads(Path(await (await download.value).path()).read_bytes())["user_id"] == MARKUP
    await page.get_by_text("Erase").click()
    await expect(page.get_by_text("No users yet")).to_be_visible()
    await page.goto(f"{server.url}/#/users/{quote(MARKUP, safe='')}")
    await expect(page.get_by_text("No such user")).to_be_visible()


async def test_a_locked_server_asks_for_its_token_and_then_shows_its_tiles(page, folder, other_site):
    tile_url = f"http://127.0.0.1:{other_site.port}/{{z}}/{{x}}/{{y}}.png"
    async with served(folder, tile_url=tile_url, **TOKENS) as server:
        await server.site.client.submit(check_ins("ann", 3))
        await server.settle()
        await page.goto(f"{server.url}/#/users/ann")
        await page.get_by_label("Token").fill(TOKENS["post_token"])
        await page.keyboard.press("Enter")
        await expect(page.get_by_text("does not allow")).to_be_visible()
        await page.get_by_label("Token").fill(TOKENS["token"])
        await page.keyboard.press("Enter")
        await until(lambda: other_site.paths)
        assert other_site.paths[0].startswith("/16/")


async def test_another_sites_page_can_neither_post_nor_read(page, server, other_site):
    await server.post(check_ins("ann", 1))
    await page.unroute("**/*")  # interception would answer for the browser's own checks
    await page.goto(f"http://127.0.0.1:{other_site.port}/")
    outcomes = await page.evaluate(
        """(url) => Promise.allSettled([
            fetch(`${url}/v1/events`, {method: "POST", body: '[{"user_id":1,"time":1e9,"place_id":1}]'}),
            fetch(`${url}/v1/users/ann/export`),
            fetch(`${url}/v1/users/ann`, {method: "DELETE"}),
        ]).then((all) => all.map((each) => each.status))""",
        server.url,
    )
    assert outcomes == ["rejected"] * 3
    assert b'route="POST /v1/events",status="403"' in await server.read("/metrics")
    await server.settle()
    assert set(await stored_users(server.site.client)) == {"ann"}
