import asyncio
import json
from pathlib import Path

import msgspec
from click.testing import CliRunner

from tests.core.places.listing import at, place
from tests.core.places.traces import positions_near
from tests.live import until
from tests.served import user_path
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.stream_app.cli import main
from wayfold.stream_app.worker.refresh import refresh_once

START_S, HOUR_S, DAY_S = 1_704_092_400, 3600, 86_400  # a Monday's midnight in Phoenix
CLINIC, OFFICE = at(3000), at(0, 4000)


def days_of(user, first, count):
    """Nights at home, mornings at the clinic and afternoons at the office, with a fix on each way."""
    home = at(-1000 * (user + 1))
    plan = (
        [home] * 16
        + [at(1000)]
        + [CLINIC] * 5
        + [at(1500, 2000)]
        + [OFFICE] * 12
        + [at(0, 2000)]
        + [home] * 12
    )
    return [
        {"user_id": f"user-{user}", "time": START_S + day * DAY_S + 1800 * slot, **where}
        | {"lat": where["lat"] + 1e-5 * (slot % 3)}
        for day in range(first, first + count)
        for slot, where in enumerate(plan)
    ]


def traces(data):
    return positions_near(data, CLINIC["lat"], CLINIC["lon"], 60) + data.count(b"Oncology")


def on_disk(folder):
    return b"".join(path.read_bytes() for path in Path(folder.data_dir).iterdir())


async def send(server, method, path, body=None):
    return await server.call(method, path, data=None if body is None else json.dumps(body))


async def change(server, method, path, body=None):
    reply = await send(server, method, path, body)
    assert reply.status in (200, 202), reply.body
    await until(lambda: server.site.client.places.applied(2**32, 0))
    await server.settle()
    return reply.body


async def places_of(server, user_id):
    return {each["place_id"]: each for each in await server.read(user_path(user_id, "/places"))}


async def test_a_place_made_private_leaves_no_trace_in_the_store_outputs_export_or_model(server, folder):
    clinic = place("clinic", 3000, name="Oncology", category="clinic")
    await change(server, "POST", "/v1/places", [clinic])
    await server.post([event for user in range(6) for event in days_of(user, 0, 4)])
    await server.settle()
    assert (await asyncio.to_thread(refresh_once, folder, RefreshOptions())).version
    await server.site.node.check_model()
    assert b"clinic" in server.site.node.model.population.text.tobytes()
    assert traces(msgspec.json.encode(await server.read(user_path("user-0", "/export"))))
    assert traces(on_disk(folder)) > 20

    # The catalogue itself must say where the place is, so here that is a point 80 m from the fixes.
    await change(server, "POST", "/v1/places", [place("clinic", 3080, radius_m=100, private=True)])
    later = days_of(0, 4, 1)
    broken = {"user_id": "user-0", "time": "soon", **CLINIC}
    reply = await server.post([*later, broken, later[-1] | {"place_id": "clinic", "category": "Oncology"}])
    assert (reply.body["accepted"], len(reply.body["refused"])) == (len(later) + 1, 1)
    await server.settle()
    assert "dropped:private" not in (await server.site.client.status())[0].counters  # none reached the log

    async def is_clean():
        return traces(on_disk(folder)) == 0

    await until(is_clean)
    for path in ("/export", "/prediction", ""):
        assert traces(text := msgspec.json.encode(await server.read(user_path("user-0", path)))) == 0
        assert b'"place_id":"clinic"' not in text
    for path in ("/v1/latest", "/v1/rejections", f"/v1/forecast?at={START_S + 4 * DAY_S}"):
        assert traces(msgspec.json.encode(await server.read(path))) == 0
    assert b"clinic" not in server.site.node.model.population.text.tobytes()
    assert len(await places_of(server, "user-1")) == 2


async def test_places_are_loaded_joined_named_hidden_and_erased_over_http(server, folder):
    await server.post(days_of(0, 0, 3) + days_of(1, 0, 3))
    await server.settle()
    loaded = await change(server, "POST", "/v1/places", [place("a/b", 0, 4000, name="HQ"), {"place_id": "x"}])
    assert (loaded["loaded"], loaded["total"], len(loaded["left_out"])) == (1, 1, 1)
    assert (await send(server, "POST", "/v1/places?replace=true", [{"place_id": "x"}])).status == 400
    assert (await server.read("/v1/places"))["version"] == loaded["version"]
    assert [(await places_of(server, "user-0"))["a/b"][field] for field in ("name", "visits")] == ["HQ", 3]

    await change(server, "PUT", user_path("user-0", "/places/a%2Fb"), {"name": "Mine", "role": "home"})
    mine = await places_of(server, "user-0")
    assert [(key, each["name"]) for key, each in mine.items() if each["role"] == "home"] == [("a/b", "Mine")]
    await change(server, "PUT", user_path("user-0", "/places/a%2Fb"), {"name": None})
    assert (await places_of(server, "user-0"))["a/b"]["name"] == "HQ"
    assert (await send(server, "PUT", user_path("user-0", "/places/nowhere"), {"name": "x"})).status == 404
    assert (await send(server, "PUT", user_path("user-0", "/places/a%2Fb"), {"role": "gym"})).status == 400

    [clinic] = [key for key, each in mine.items() if abs(each["lon"] - CLINIC["lon"]) < 1e-3]
    await change(server, "PUT", user_path("user-0", f"/places/{clinic}"), {"private": True})
    await server.post(days_of(0, 3, 1))
    await server.settle()
    assert clinic not in await places_of(server, "user-0")
    assert clinic in await places_of(server, "user-1")
    assert (await server.read("/v1/places?user=user-0&private=true"))["total"] == 1

    await change(server, "DELETE", user_path("user-1", f"/places/{clinic}"))
    await change(server, "DELETE", user_path("user-1", "/visits?from=2024-01-02&to=2024-01-02"))
    visits = (await server.read(user_path("user-1", "/export")))["visits"]
    assert [each["time"][:10] for each in visits if each["place_id"] == "a/b"] == ["2024-01-01", "2024-01-03"]
    assert clinic.encode() not in on_disk(folder)
    assert (await send(server, "DELETE", user_path("user-1", "/visits"))).status == 400

    await change(server, "DELETE", user_path("user-0"))
    assert (await change(server, "DELETE", "/v1/places/a%2Fb"))["total"] == 0
    assert (await send(server, "DELETE", "/v1/places/a%2Fb")).status == 404


async def test_the_commands_do_the_same_and_files_take_a_catalogue(server, folder, tmp_path):
    async def run(*words, in_store=True):
        flags = ["--data-dir", folder.data_dir] * in_store
        result = await asyncio.to_thread(CliRunner().invoke, main, [*map(str, words), *flags])
        assert result.exit_code == 0, result.output
        return result.output

    (events := tmp_path / "events.json").write_text(json.dumps(days_of(0, 0, 2)))
    places = [place("hq", 0, 4000, name="Head office", category="office"), place("c", 3000, private=True)]
    (listed := tmp_path / "places.json").write_text(json.dumps(places))
    for command in ("visits", "places"):
        output = await run(command, events, "--places", listed, in_store=False)
        assert "Head office" in output and "10 events in private places" in output

    assert "Loaded 2" in await run("places", "load", listed)
    await server.post(days_of(0, 0, 2))
    await server.settle()
    await run("places", "set", "user-0", "hq", "--name", "Desk")
    assert "Desk" in await run("places", "show", "user-0")
    assert "Erased that place" in await run("erase", "user-0", "--place", "hq")
    assert "hq" not in await run("places", "show", "user-0")
    assert "Removed 1" in await run("places", "remove", "hq")
    assert "1 of 1 places" in await run("places", "list")
    assert "From 1 of 1 users" in await run("forecast")
