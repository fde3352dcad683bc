import time

import pytest
from playwright.async_api import expect

from tests.live import START_S, until
from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.schemas.events import Event

SHOPS = b"place_id,name,lat,lon\nshop/1,Corner shop,33.4,-112.0\nshop/2,Lost shop,95,0\n"


async def test_a_place_is_named_made_private_or_erased_by_keyboard(page, server):
    names = ["desk", "clinic", "bar/1"]
    await server.post(
        [Event("ann", START_S + HOUR_S * n, 33.4 + n % 3 / 50, -112.0, names[n % 3]) for n in range(9)]
    )
    await page.goto(f"{server.url}/#/users/ann")
    await page.get_by_role("button", name="Edit desk").press("Enter")
    for text in ["My office", "Work"]:
        await page.keyboard.type(text)
        await page.keyboard.press("Tab")
    await page.keyboard.press("Enter")
    await expect(page.locator(".roles")).to_contain_text("WorkMy office")
    await expect(page.get_by_role("button", name="Edit My office")).to_be_focused()
    questions = []
    page.on("dialog", lambda dialog: questions.append(dialog.message))
    for name, action in [("clinic", "Make private"), ("bar/1", "Erase its visits")]:
        await page.get_by_role("button", name=f"Edit {name}").press("Enter")
        await page.get_by_role("button", name=action).press("Enter")
        await expect(page.get_by_role("button", name=f"Edit {name}")).to_have_count(0)
    assert ["places close by" in each for each in questions] == [True, False]
    await expect(page.get_by_text("3 visits to 1 place")).to_be_visible()
    await expect(page.locator(".card", has_text="Where will they be?")).to_contain_text("My office")
    await expect(page.locator("main .place", has_text="clinic")).to_have_count(0)

    visit = {"user_id": "ann", "time": START_S + DAY_S, "place_id": "clinic", "lat": 33.42, "lon": -112.0}
    await server.post([visit])
    await server.post(visit)  # refused, and no example either
    await until(lambda: server.site.monitor.refused)
    assert "clinic" not in str(
        [await server.read(path) for path in ("/v1/users/ann/export", "/v1/rejections")]
    )


async def test_a_period_is_erased_on_the_users_clock(page, server):
    times = [START_S + day * DAY_S + hour * HOUR_S for day in range(3) for hour in (1, 23)]
    await server.post([Event("ann", time_s, 33.4, -112.0, "desk") for time_s in times])
    await page.goto(f"{server.url}/#/users/ann")
    await page.get_by_role("button", name="Tue 2 Jan 2024").press("Enter")
    await page.get_by_role("button", name="Erase a period").press("Enter")
    await page.get_by_label("Until").fill("2024-01-01T12:00")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("dialog")).to_contain_text("must end after it begins")
    await page.get_by_label("Until").fill("2024-01-03T12:00")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("No visits on Tue 2 Jan 2024")).to_be_visible()
    await expect(page.get_by_role("button", name="Erase a period")).to_be_focused()
    left = [visit["time"][8:13] for visit in (await server.read("/v1/users/ann/export"))["visits"]]
    assert left == ["01T01", "01T23", "03T23"]


@pytest.mark.parametrize("backfill", ["true", "false"])
async def test_crowds_of_old_data_start_where_it_ends(page, server, backfill):
    for user, day in [("ann", 20), ("bob", 3)]:
        visit = {"user_id": user, "time": START_S + day * DAY_S, "place_id": "a", "lat": 33.4, "lon": -112.0}
        await server.call("POST", f"/v1/events?backfill={backfill}", json=[visit])
    await server.settle()
    await page.goto(f"{server.url}/#/crowds")
    await expect(page.locator(".slider output")).to_have_text("Sun 21 Jan 2024, 00:00")


async def test_the_slider_finds_a_crowd_and_the_catalogue_is_loaded_from_the_page(page, server):
    lunch_s = (int(time.time()) // HOUR_S + 3) * HOUR_S + 600
    days = range(21, 0, -1)
    await server.post(
        [Event(user, lunch_s - day * DAY_S, 33.48, -112.07, "diner") for day in days for user in range(6)]
    )
    await page.goto(f"{server.url}/#/crowds")
    await expect(page.get_by_text("No crowd in this hour")).to_be_visible()
    hour = time.strftime("%H:00", time.gmtime(lunch_s - 7 * HOUR_S))
    await expect(page.get_by_text("The largest is on")).to_contain_text(hour)
    while hour not in await page.locator(".slider output").text_content():
        await page.get_by_label("Hour").press("ArrowRight")
    await expect(page.locator(".map .crowd")).to_have_count(1)
    await page.get_by_label("By").select_option("place")
    await page.get_by_role("button", name="Forecast").click()
    await expect(page.locator("tbody tr")).to_contain_text("diner")

    await page.get_by_label("Add places").set_input_files(
        {"name": "shops.csv", "mimeType": "text/csv", "buffer": SHOPS}
    )
    await expect(page.get_by_text("Loaded 1 place.")).to_be_visible()
    await expect(page.get_by_text("Left out 1 row")).to_be_visible()
    await page.locator("tr", has_text="Corner shop").get_by_role("button", name="Remove").click()
    await expect(page.get_by_text("No catalogue")).to_be_visible()
    await expect(page.get_by_label("Add places")).to_be_focused()
