import json
from pathlib import Path
from urllib.parse import quote

from playwright.async_api import expect

from tests.live import START_S, check_ins, stored_users, until
from tests.served import TOKENS, served
from wayfold.schemas.events import Event

MARKUP = '<img src=x onerror="window.ran=1">/..'


async def test_users_text_stays_text_through_export_and_erasure(page, server):
    events = [Event(MARKUP, START_S + 86_400 * day, 33.4, -112.0, MARKUP, MARKUP) for day in range(15)]
    await server.post(events)
    await page.goto(server.url)
    await page.get_by_role("link", name=MARKUP).first.click()
    await expect(page.locator("h1")).to_have_text(MARKUP)
    await expect(page.locator(".next .place").first).to_contain_text(MARKUP)
    await page.locator(".map .rank").hover()
    await expect(page.locator(".leaflet-tooltip")).to_contain_text(MARKUP)
    assert await page.locator("main img").count() == 0
    async with page.expect_download() as download:
        await page.get_by_text("Export JSON").click()
    assert json.loads(Path(await (await download.value).path()).read_bytes())["user_id"] == MARKUP
    await page.get_by_text("Erase user").click()
    await expect(page.get_by_text("No users yet")).to_be_visible()
    await page.goto(f"{server.url}/#/users/{quote(MARKUP, safe='')}")
    await expect(page.get_by_text("No such user")).to_be_visible()


async def test_a_locked_server_asks_for_its_token_and_then_shows_its_tiles(page, folder, other_site):
    tile_url = f"http://127.0.0.1:{other_site.port}/{{z}}/{{x}}/{{y}}.png"
    async with served(folder, tile_url=tile_url, **TOKENS) as server:
        await server.site.client.submit(check_ins("ann", 3))
        await server.settle()
        await page.goto(f"{server.url}/#/users/ann")
        await expect(page.get_by_label("Token")).to_be_focused()
        await expect(page.locator(".problem")).to_have_count(0)
        await page.get_by_label("Token").fill(TOKENS["post_token"])
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("alert")).to_contain_text("does not allow")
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


async def test_no_token_is_asked_for_where_none_could_work(page, server):
    await page.set_extra_http_headers({"X-Forwarded-For": "192.0.2.1"})
    await page.goto(server.url)
    await expect(page.get_by_text("set WAYFOLD_TOKEN")).to_be_visible()
    await expect(page.get_by_label("Token")).to_have_count(0)
