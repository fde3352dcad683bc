import asyncio
import json
import time
from pathlib import Path

import aiohttp
from click.testing import CliRunner

from tests.live import START_S, check_ins, stored_users
from tests.served import TOKENS, bearer, served
from wayfold.stream_app.cli import main

FIX = {"_type": "location", "tst": START_S, "lat": 33.4, "lon": -112.0}
OVERLAND = {
    "locations": [{"geometry": {"coordinates": [-112.0, 33.4]}, "properties": {"timestamp": START_S}}]
}


def holding(secret):
    return {"Authorization": f"Bearer {secret}"}


async def post_as_iphone(server, secret):
    """With the app's default name."""
    headers = {"Authorization": aiohttp.encode_basic_auth("user", secret), "X-Limit-U": "user"}
    return (await server.call("POST", "/v1/owntracks", json=FIX, headers=headers)).status


async def test_a_token_names_its_user_and_writes_as_nobody_else(connection):
    async with served(connection, **TOKENS) as server:
        ann, bob, cem = [(await server.site.client.tokens.create(name))[0] for name in ("ann", "bob", "cem")]
        assert [await post_as_iphone(server, secret) for secret in (ann, bob)] == [200, 200]
        for path in ["/v1/overland", "/v1/overland?user=victim"]:
            assert (await server.call("POST", path, json=OVERLAND, headers=holding(cem))).body[
                "accepted"
            ] == 1
        assert (await server.post(check_ins("victim", 3), headers=holding(ann))).status == 403
        mixed = await server.post([*check_ins("victim", 1), *check_ins("ann", 2)], headers=holding(ann))
        assert (mixed.body["accepted"], [each["index"] for each in mixed.body["refused"]]) == (2, [0])
        for method, path in [("GET", "/v1/users/ann"), ("DELETE", "/v1/users/ann"), ("GET", "/metrics")]:
            assert (await server.call(method, path, headers=holding(ann))).status == 403
        await server.settle()
        assert set(await stored_users(server.site.client)) == {"ann", "bob", "cem"}


async def test_tokens_overlap_until_one_is_revoked(folder):
    async def run(*flags):
        arguments = ["token", "ann", "--data-dir", folder.data_dir, *flags]
        return await asyncio.to_thread(CliRunner().invoke, main, arguments)

    async with served(folder, ready=False) as server:
        old, new = [(await run("--label", label)).stdout.strip() for label in ("old", "new")]
        assert [await post_as_iphone(server, secret) for secret in (old, new)] == [200, 200]
        listed = list(map(json.loads, (await run("--list", "--json")).stdout.splitlines()))
        assert [each["label"] for each in listed] == ["old", "new"]
        assert (await run("--revoke", listed[0]["id"])).exit_code == 0
        assert [await post_as_iphone(server, secret) for secret in (old, new)] == [401, 200]
        assert "no such token" in (await run("--revoke", listed[0]["id"])).stderr
        assert not any(new.encode() in file.read_bytes() for file in Path(folder.data_dir).iterdir())


async def test_an_erasure_takes_the_tokens_made_before_it(connection):
    async with served(connection, **TOKENS) as server:
        tokens = server.site.client.tokens
        (erased, _), (other, _) = await tokens.create("ann"), await tokens.create("bob")
        assert (await server.call("DELETE", "/v1/users/ann", headers=bearer("token"))).status == 200
        assert await tokens.find(erased) is None and await tokens.of("ann") == []
        erased_ms = time.time_ns() // 1_000_000 - 1
        later, _ = await tokens.create("ann")
        await server.site.client.erase_shared({"ann": erased_ms})  # as a replay of the log does
        assert [await post_as_iphone(server, secret) for secret in (erased, other, later)] == [401, 200, 200]
