import re

from tests.live import check_ins, stored_users
from tests.served import served
from wayfold.stream_app.web.routes import ROUTES


async def test_every_route_refuses_a_parameter_that_it_does_not_know(folder):
    async with served(folder, ready=False) as server:
        for route in ROUTES:
            reply = await server.call(route.method, re.sub(r"\{\w+\}", "ann", route.path) + "?colour=red")
            assert reply.status == 400 and "unknown parameter 'colour'" in reply.body["error"], route.path


async def test_an_erasure_that_may_mean_something_else_erases_nobody(server):
    await server.post([*check_ins("ann", 3), *check_ins("bob", 3)])
    for path, options in [
        ("ann?place=gym", {}),
        ("ann?place", {}),
        ("ann", {"json": {"place": "gym"}}),
        ("ann?user=bob", {}),
        ("-?user=ann&user=bob", {}),
    ]:
        assert (await server.call("DELETE", f"/v1/users/{path}", **options)).status == 400, path
    await server.settle()
    assert set(await stored_users(server.site.client)) == {"ann", "bob"}


async def test_overland_may_write_its_location_into_the_url(folder):
    async with served(folder, ready=False) as server:
        path = "/v1/overland?user=ann&lat=33.4&lon=-112.0&acc=5&ts=2024-01-01T08:00:00Z&bat=0.8"
        assert (await server.call("POST", path, json={"locations": []})).body["result"] == "ok"
