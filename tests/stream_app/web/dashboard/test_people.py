import re

import pytest
from playwright.async_api import expect

from tests.live import START_S, check_ins
from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.core.simulation.commuter import Commuter
from wayfold.schemas.events import Event
from wayfold.schemas.times import parse_time


def evenings(days=40):
    """At 18:20 to 18:39, on Mondays to Fridays."""
    times = [
        START_S + day * DAY_S + 18 * HOUR_S + 60 * (20 + day * 7 % 20) for day in range(days) if day % 7 < 5
    ]
    return [Event("ann", time_s, 33.4, -112.0, "4a43c0aef964a520c6a61fe3", "Coffee Shop") for time_s in times]


async def test_users_are_paged_searched_and_kept_current(page, server):
    user_ids = [*map(str, range(400, 500)), "a", "a/b"]
    await server.post([Event(user_id, START_S, place_id="cafe") for user_id in user_ids])
    await page.goto(f"{server.url}/#/users")
    tiles = page.locator(".users a")
    await expect(tiles).to_have_count(60)
    await page.get_by_role("button", name="Next").press("Enter")
    await expect(page.get_by_text("61–102 of 102 users")).to_be_visible()
    await tiles.last.focus()
    heard = await tiles.last.text_content()
    await server.call("DELETE", "/v1/users/499")
    await expect(tiles).to_have_count(41)
    await expect(tiles.last).not_to_have_text(heard)
    await expect(tiles.last).to_be_focused()

    await page.get_by_label("User id").press_sequentially("47")
    await expect(tiles).to_have_count(10)
    await page.keyboard.type("0 \n")
    await expect(page.locator("h1")).to_have_text("470")
    await page.goto(f"{server.url}/#/users/a/b")
    await expect(page.locator("h1")).to_have_text("a/b")
    await expect(page.get_by_text("1 visit to 1 place")).to_be_visible()


async def test_a_person_is_told_in_words_and_on_their_own_clock(page, server, trained_models):
    await server.use(trained_models[0])
    await server.post(visits := evenings())
    await server.call("PUT", f"/v1/users/ann/places/{visits[0].place_id}", json={"role": "none"})
    await page.goto(f"{server.url}/#/users/ann")
    await expect(page.locator(".now")).to_contain_text("Last seen at Coffee Shop")
    await expect(page.locator(".now")).to_contain_text("Fri 9 Feb 2024, 18:33")
    await expect(page.locator(".next .place").first).to_have_text("Coffee Shop 4a43c0ae…")
    await expect(page.get_by_text("Why Coffee Shop:")).to_be_visible()

    await page.get_by_label("Time, on their clock").fill("2024-02-12T08:30")
    await page.get_by_role("button", name="Ask").click()
    await expect(page.get_by_text("If they check in on Mon 12 Feb 2024, 08:30")).to_be_visible()
    await page.get_by_role("button", name="Earlier").click()
    await page.get_by_role("button", name="Tue 30 Jan 2024").press("Enter")
    await expect(page.locator(".halves tbody tr")).to_contain_text("18:23")

    [window] = [habit["window"] for habit in (await server.read("/v1/users/ann/habits"))["habits"]]
    opens = int(window["start"][:2]) + int(window["start"][3:]) / 60
    for fold, days in [("daily", 1), ("weekly", 5)]:
        await page.get_by_role("button", name=fold).click()
        await expect(page.locator(".habit .shapelayer path")).to_have_count(days)
        bands = await page.get_by_label("Fold").evaluate(
            "(plot) => plot.layout.shapes.flatMap((each) => [each.x0, each.x1])"
        )
        assert bands == pytest.approx(
            [24 * day + opens + end for day in range(days) for end in (0, window["length_hours"])]
        )


async def test_the_map_opens_on_the_town_and_follows_a_new_visit(page, server):
    def at(first, count, lat):
        return [
            Event("ann", each.time, lat + n % 3 / 500, -112.0, f"{lat}-{n % 3}")
            for n, each in enumerate(check_ins("ann", count, first))
        ]

    scale = page.locator(".leaflet-control-scale-line")
    await server.post([*at(0, 6, 36.0), *at(24, 30, 33.4)])
    await page.goto(f"{server.url}/#/users/ann")
    await expect(scale).to_have_text(re.compile(r"\d+ m"))
    await page.get_by_label("Map of").focus()
    for _ in ["+", "-", "Recentre", "Show all"]:  # and no circle
        await page.keyboard.press("Tab")
    await page.keyboard.press("Enter")
    await expect(scale).to_have_text(re.compile(r"\d\d+ km"))
    await page.get_by_role("button", name="Recentre").click()
    await expect(scale).to_have_text(re.compile(r"\d+ m"))
    await server.post(at(100, 1, 36.0))
    await expect(page.locator(".now")).to_contain_text("36.0-0")
    await expect(page.locator(".map .here")).to_be_in_viewport()
    await server.call("PUT", "/v1/users/ann/places/33.4-0", json={"role": "home"})
    await expect(page.locator(".roles")).to_contain_text("289 km from where they were last seen")
    await page.get_by_role("button", name="Usual area").press("Enter")
    await expect(page.locator(".map .role", has_text="Home")).to_be_in_viewport()
    await expect(scale).to_have_text(re.compile(r"\d+ m"))


async def test_a_dropped_file_is_read_and_reported(page, server, trained_models):
    await server.use(trained_models[0])
    rows = [f"2024-05-0{day}T08:30:00+02:00,52.52,13.405,office" for day in range(1, 5)]
    text = "\n".join(["time,lat,lon,place_id", *rows, "noon,52.52,13.405,office"])
    await page.goto(server.url)
    await expect(page.get_by_text("wayfold token USER")).to_be_visible()
    files = await page.evaluate_handle(
        "(text) => { const data = new DataTransfer();"
        " data.items.add(new File([text], 'ann.csv')); return data; }",
        text,
    )
    await page.dispatch_event("main", "drop", {"dataTransfer": files})
    await expect(page.get_by_text("Read 4 events of 1 user")).to_be_visible()
    await expect(page.get_by_text(re.compile(r"Left out 1 row.*noon.*\(ann.csv, line 6"))).to_be_visible()
    await expect(page.get_by_text("Done.")).to_be_visible()
    await page.get_by_role("link", name="ann").first.click()
    await expect(page.get_by_text("4 visits to 1 place")).to_be_visible()
    await expect(page.locator(".now .lead")).to_have_text("Last seen at office")  # not at a guessed intent


async def test_a_commuter_is_shown_on_the_way_with_a_reason_and_a_day_ahead(page, server, monkeypatch):
    commuter = Commuter("ann", 1, START_S)
    events = commuter.events(START_S + 31 * DAY_S)
    left_s = next(stay.departure_s for stay in reversed(commuter.stays) if stay.place == "work")
    monkeypatch.setattr(server.site.client, "now_s", lambda: left_s + 600)
    await server.post([each for each in events if parse_time(each.time)[0] < left_s + 600])
    await page.goto(f"{server.url}/#/users/ann")
    await expect(page.locator(".now")).to_contain_text(re.compile(r"On the move since 1\d:\d\d.*Left Work"))
    await expect(page.locator(".next .place").first).to_have_text("Home")
    await page.get_by_role("button", name="Day after").press("Enter")
    ahead = page.locator(".card", has_text="The day ahead")
    await expect(ahead).to_contain_text(re.compile(r"Thu 1 Feb 2024.*\d–\d\d:\d\dWork.*%.*Home"))
    await page.get_by_role("link", name="Overview").click()
    await expect(page.locator(".item", has_text="Departed").first).to_contain_text("Work at")


async def test_in_the_evening_the_day_ahead_is_tomorrow(page, server, monkeypatch):
    now_s = START_S + 30 * DAY_S + 22 * HOUR_S
    monkeypatch.setattr(server.site.client, "now_s", lambda: now_s)
    await server.post(Commuter("ann", 1, START_S).events(now_s))
    await page.goto(f"{server.url}/#/users/ann")
    ahead = page.locator(".card", has_text="The day ahead")
    await expect(ahead).to_contain_text(re.compile(r"Thu 1 Feb 2024.*Work.*%"))
    await page.get_by_role("button", name="Day before").press("Enter")
    await expect(ahead).to_contain_text(re.compile(r"Wed 31 Jan 2024.*Workarrived"))


async def test_a_range_leaves_no_doubt_of_its_days(page, server):
    await page.goto(server.url)
    script = "async (ends) => (await import('./static/format.js')).range(ends, '2024-05-14', '2024-05-13')"
    for ends, words in [
        (["14T12:00", "14T14:00"], "12:00 to 14:00"),
        (["13T18:32", "14T18:46"], "Mon 18:32 to Tue 18:46"),
        (["14T12:00", "19T23:16"], "Tue 12:00 to Sun 19 May 2024, 23:16"),
    ]:
        assert await page.evaluate(script, [f"2024-05-{end}" for end in ends]) == words
