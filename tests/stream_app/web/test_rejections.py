import asyncio
from pathlib import Path

from click.testing import CliRunner

from tests.live import START_S, until
from tests.served import TOKENS, bearer, served
from wayfold.schemas.topics import Topic
from wayfold.stream_app.cli import main
from wayfold.stream_app.log.base import Messages
from wayfold.stream_app.stores import refusals
from wayfold.stream_app.stores.refusals import Tally

GOOD = {"user_id": "secret-ann", "time": START_S, "place_id": "cafe", "lat": 33.456789, "lon": -112.0}
FULL = bearer("token")


async def test_each_mistake_is_told_apart_and_its_example_goes_with_an_erasure(folder):
    async def causes():
        server.site.recent.clear()
        return (await server.get("/v1/rejections", headers=FULL)).body

    async def are_all_counted():
        return sum(each["count"] for each in await causes()) == 8

    async with served(folder, **TOKENS) as server:
        await server.post([GOOD | {"lat": "north"}, {"user_id": "secret-ann"}, GOOD], headers=FULL)
        await server.post(GOOD, headers=FULL)
        for body in [b'[{"user_id": "secret-ann"', b'[{"user_id": "secret-ann", "time": 1']:
            await server.call("POST", "/v1/events", data=body, headers=FULL)
        await server.post([GOOD], headers={"Authorization": "Bearer mistyped"})
        wifi = {"_type": "location", "tst": START_S, "lat": 91, "lon": 0, "SSID": "home-wifi"}
        await server.call("POST", "/v1/owntracks?u=secret-ann", json=wifi, headers=FULL)
        await server.site.client.log.append(Messages(Topic.EVENTS, 0, [b"secret-ann"], [b"secret-ann,cafe"]))
        await until(are_all_counted)
        found = await causes()
        assert sorted((each["reason"], each["count"], each["per_minute"]) for each in found) == [
            ("bad_coordinates", 1, 0.2),
            ("bad_request", 1, 0.2),
            ("bad_request", 2, 0.4),
            ("invalid", 1, 0.2),
            ("invalid", 1, 0.2),
            ("no_access", 1, 0.2),
            ("undecodable", 1, 0.2),
        ]
        assert all(
            ("secret-ann" in str(each["example"])) != (each["reason"] == "no_access") for each in found
        )
        assert not any(private in str(found) for private in ["mistyped", "home-wifi", "33.456"])
        shown = await asyncio.to_thread(CliRunner().invoke, main, ["rejected", "--data-dir", folder.data_dir])
        assert all(
            each["detail"] in shown.stdout and (each["example"] or "") in shown.stdout for each in found
        )

        await server.post(GOOD, headers=FULL)  # still in this node's memory when the erasure comes
        assert (await server.call("DELETE", "/v1/users/secret-ann", headers=FULL)).status == 200
        await server.site.client.refusals.share()
        assert "secret-ann" not in str(await causes())
        assert not any(b"secret-ann" in file.read_bytes() for file in Path(folder.data_dir).iterdir())


async def test_a_post_to_a_wrong_url_is_counted_and_only_a_token_leaves_an_example(folder):
    async def counted(count):
        async def is_counted():
            found[:] = (await server.get("/v1/rejections", headers=FULL)).body
            return [each["count"] for each in found] == [count]

        found = []
        await until(is_counted)
        return found[0]

    async with served(folder, **TOKENS) as server:
        assert (await server.get("/favicon.ico")).status == 404
        assert (await server.call("POST", "/pub", json=GOOD)).status == 404
        assert (await counted(1))["example"] is None
        assert (await server.call("POST", "/", json=GOOD, headers=FULL)).status == 405
        assert (await server.call("POST", "/v1/event?token=a", json=[GOOD], headers=FULL)).status == 404
        cause = await counted(3)
        assert (cause["reason"], cause["example"]) == ("bad_request", "POST /v1/event")


def test_a_flood_of_causes_stays_small_and_its_rate_falls_when_it_ends():
    tally = Tally()
    for second in range(2000):
        tally.add("invalid", "steady", "events", b"x" * 10_000, START_S + second)
        tally.add("invalid", "x" * (second % 200 + 1), "events", None, START_S + second - 1)
    steady = tally.report(START_S + 1999)[0]
    assert (steady.count, steady.per_minute, len(steady.example)) == (2000, 60, refusals.EXAMPLE_LETTERS + 1)
    assert len(tally.causes) == refusals.KEPT_CAUSES and tally.totals == {"invalid": 4000}
    assert tally.report(START_S + 2400)[0].per_minute == 0
