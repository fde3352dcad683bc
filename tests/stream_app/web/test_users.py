import asyncio
import csv
import io
from urllib.parse import quote

import msgspec

from tests.live import START_S, check_ins, city_events, outputs, until
from tests.served import served, user_path
from wayfold.core.localtime import DAY_S
from wayfold.schemas.events import Event
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.topics import Topic
from wayfold.stream_app.settings import Connection
from wayfold.stream_app.worker.refresh import refresh_once

ODD_IDS = [
    "a/b",
    "a b+c",
    "100%",
    "%2F",
    "Zoë 東京 🚲",
    "{id}",
    "a?b#c",
    "x\r\nSet-Cookie: y",
    "..",
    "-",
    "a/habits",
]


async def test_a_prediction_on_demand_is_the_one_that_was_published(server, trained_models):
    await server.use(trained_models[0])
    await server.post(city_events())
    await server.settle()
    latest = {each["user_id"]: each for each in await outputs(server.site.client, Topic.PREDICTIONS)}
    assert len(latest) >= 15
    for user_id, published in latest.items():
        asked = await server.read(user_path(user_id, "/prediction"))
        if asked.pop("presence"):  # a read also knows how the stay has gone on since
            assert (asked["id"], asked["visit"]["place_id"]) == (
                published["id"],
                published["visit"]["place_id"],
            )
        else:
            assert asked == published


async def test_any_worker_answers_for_any_user(servers):
    connection = Connection(servers=servers)
    async with served(connection) as first, served(connection) as second:
        await until(lambda: {len(each.site.node.owners) for each in (first, second)} == {1, 2})
        user_ids = [f"user-{number}" for number in range(9)]
        await first.post([event for user_id in user_ids for event in check_ins(user_id, 4)])
        await first.settle()
        for user_id in user_ids:
            path = user_path(user_id, "/prediction")
            assert await first.read(path) == await second.read(path)
            assert (await second.call("DELETE", user_path(user_id))).body["erased"]
            assert (await first.get(path)).status == 404
        assert (await second.read("/v1/latest"))["predictions"] == []


async def test_ids_are_opaque_text(server):
    await server.post([event for user_id in ODD_IDS for event in check_ins(user_id, 2)])
    for user_id in ODD_IDS:
        assert (await server.read(user_path(user_id, "/prediction")))["user_id"] == user_id
        assert (await server.read(f"/v1/users/-?user={quote(user_id, safe='')}"))["user_id"] == user_id
        headers = (await server.get(user_path(user_id, "/export"))).headers
        assert headers["Content-Disposition"].endswith(f"''wayfold-{quote(user_id, safe='')}.json")
    assert {each["user_id"] for each in await server.read("/v1/users")} == set(ODD_IDS)


async def test_a_time_is_read_with_its_offset_even_if_the_plus_was_not_encoded(server):
    await server.post(check_ins("ann", 5))
    for at in [
        "2024-02-01T10:00:00+02:00",
        "2024-02-01T10:00:00%2B02:00",
        "2024-02-01%2008:00:00Z",
        "1706774400",
    ]:
        prediction = await server.read(f"/v1/users/ann/prediction?top=2&at={at}")
        assert (prediction["expected_time"], len(prediction["next"])) == ("2024-02-01T08:00:00Z", 2)


async def test_what_cannot_be_answered_says_why(server):
    await server.post([*check_ins("ann", 2), Event("walker", START_S, 33.4, -112.0)])
    for path, status, cause in [
        ("/v1/users/nobody/habits", 404, "nothing is stored"),
        ("/v1/users/walker/prediction", 404, "has not stayed"),
        ("/v1/users/ann/prediction?at=soon", 400, "ISO 8601"),
        ("/v1/users/ann/prediction?at=2001-01-01T00:00:00Z", 400, "before the user's latest visit"),
        ("/v1/users/ann/prediction?top=0", 400, "top"),
        ("/v1/users/ann/fold?intent=none", 404, "no such intent"),
        ("/v1/users/%FF/prediction", 400, "UTF-8"),
        (f"/v1/users/{'x' * 257}/prediction", 400, "256"),
        ("/v1/users/a/b/prediction", 404, "percent-encoded"),
        ("/v1/events", 405, "POST"),
    ]:
        reply = await server.get(path)
        assert reply.status == status and cause in reply.body["error"], path
    assert (await server.read("/v1/users/walker"))["visits"] == 0
    assert (await server.read("/v1/users/walker/habits"))["habits"] == []


async def test_habits_come_by_place_until_a_model_gives_intents(server, trained_models):
    mornings = [START_S + day * DAY_S + 8 * 3600 + 60 * (day * 7 % 20) for day in range(40)]
    await server.post([Event("ann", time_s, 33.4, -112.0, "cafe", "Coffee Shop") for time_s in mornings])
    [habit] = (await server.read("/v1/users/ann/habits"))["habits"]
    assert (habit["place_id"], habit["period_hours"]) == ("cafe", 24)
    await server.use(trained_models[0])
    habit = (await server.read("/v1/users/ann/habits"))["habits"][0]
    fold = await server.read(f"/v1/users/ann/fold?intent={quote(habit['intent'])}&period_hours=24")
    assert fold["counts"][8] == sum(fold["counts"]) == habit["observations"]


async def test_an_export_holds_every_visit_and_the_fixes_that_wait(server):
    await server.post([*check_ins("ann", 30), Event("ann", START_S + 40 * 3600, 33.1234567, -112.0)])
    export = await server.read("/v1/users/ann/export")
    assert [visit["place_id"] for visit in export["visits"]] == [
        each.place_id for each in check_ins("ann", 30)
    ]
    assert export["visits"][0]["time"] == "2024-01-01T00:00:00-07:00"
    assert [place["visits"] for place in export["places"]] == [10, 10, 10]
    assert b"331234567" in msgspec.json.encode(export["gps_state"])


async def test_an_exported_stay_says_how_long_it_was_and_how_much_of_it_was_seen(server):
    fixes = [Event("bo", START_S + 60 * minute, 33.4, -112.0) for minute in (0, 30, 60, 240)]
    await server.post(
        [*fixes, *(Event("bo", START_S + 60 * (240 + n), 33.4 + n / 200, -112.0) for n in (1, 2))]
    )
    [visit] = (await server.read("/v1/users/bo/export"))["visits"]
    assert (visit["duration_s"], visit["observed"]) == (4 * 3600, 0.25)


async def test_a_spreadsheet_runs_none_of_an_export(server):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", 'a",=1', "a;=1", "Café"]
    await server.post([Event("=me", START_S + n, 33.4, -112.0, text, text) for n, text in enumerate(texts)])
    body = await server.read(user_path("=me", "/export?format=csv"))
    rows = list(csv.DictReader(io.StringIO(body.decode("utf-8-sig"))))
    expected = [f"'{text}" for text in texts[:5]] + texts[5:]
    assert [row["place_id"] for row in rows] == [row["category"] for row in rows] == expected
    assert (rows[0]["user_id"], rows[0]["lon"]) == ("'=me", "-112.0")
    assert b'"a;=1"' in body


async def test_an_erased_user_is_gone_from_every_route(connection):
    async with served(connection) as server:
        await server.post([*check_ins("ann", 3), *check_ins("bob", 3)])
        await server.settle()
        assert "ann" in str(await server.read("/v1/latest"))
        assert (await server.call("DELETE", "/v1/users/ann"))[:2] == (200, {"user_id": "ann", "erased": True})
        for rest in ["", "/prediction", "/habits", "/export"]:
            assert (await server.get(f"/v1/users/ann{rest}")).status == 404
        assert {each["user_id"] for each in (await server.read("/v1/latest"))["predictions"]} == {"bob"}
        assert [each["user_id"] for each in await server.read("/v1/users")] == ["bob"]
        await server.post(check_ins("ann", 1, first=9))
        assert len((await server.read("/v1/users/ann/export"))["visits"]) == 1


async def test_a_home_is_in_no_model_and_in_no_other_users_prediction(server, folder):
    await server.post([each for each in city_events(users=40, days=14) if each.place_id])
    await server.settle()
    assert (await asyncio.to_thread(refresh_once, folder, RefreshOptions())).version
    await server.site.node.check_model()
    model = server.site.node.model.to_bytes()
    assert b"sim-office" in model and b"sim-home" not in model
    for user_id in (each["user_id"] for each in await server.read("/v1/users")):
        places = (await server.read(user_path(user_id, "/prediction?top=20")))["next"]
        homes = {place["place_id"] for place in places if "home" in place["place_id"]}
        assert homes == {user_id.replace("sim", "sim-home")}


async def test_pages_reach_everyone_in_order_and_a_prefix_narrows_them(connection):
    user_ids = sorted([*(f"user-{number}" for number in range(640)), *ODD_IDS])

    async def listed(path):
        found = []
        while path:
            reply = await server.get(path)
            found += [each["user_id"] for each in reply.body]
            path = reply.headers.get("Link", "").partition(">")[0].removeprefix("<")
        return found

    async with served(connection) as server:
        await server.post([Event(user_id, START_S, place_id="cafe") for user_id in user_ids])
        await server.settle()
        assert await listed("/v1/users") == user_ids
        assert await listed("/v1/users?prefix=user-63&limit=4") == [
            "user-63",
            *(f"user-63{n}" for n in range(10)),
        ]
        assert await listed("/v1/users?prefix=a&limit=1") == ["a b+c", "a/b", "a/habits", "a?b#c"]
        await server.call("DELETE", "/v1/users/user-630")
        assert await listed("/v1/users?prefix=user-630") == []
