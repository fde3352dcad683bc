"""The dashboard in headless Chromium."""

import shutil

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as OtherSite
from playwright.async_api import async_playwright, expect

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
        page = await browser.new_page(viewport={"width": 1280, "height": 900}, timezone_id="Asia/Tokyo")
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
