"""Health, the first run, refreshes, and what logs and metrics may hold."""

import asyncio
import json
import logging
import sys
import threading
from functools import partial

from prometheus_client.parser import text_string_to_metric_families

from tests.live import START_S, check_ins, total, until
from tests.served import TOKENS, bearer, served
from wayfold.schemas.events import Event
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.stream_app import logger
from wayfold.stream_app.settings import NodeSettings
from wayfold.stream_app.web import refresh as refresh_task
from wayfold.stream_app.web import site, users
from wayfold.stream_app.web.executor import ReadExecutor
from wayfold.stream_app.worker import app
from wayfold.stream_app.worker.owner import Owner
from wayfold.stream_app.worker.refresh import RefreshResult


async def test_events_are_accepted_while_kernels_compile(folder, monkeypatch):
    compiled, warm_up = threading.Event(), app.warm_up
    monkeypatch.setattr(app, "warm_up", lambda: compiled.wait() and warm_up())
    monkeypatch.setattr(site, "_PATIENCE_S", 0.05)
    async with served(folder, ready=False) as server:
        assert (await server.post(check_ins("ann", 3))).body == {
            "accepted": 3,
            "refused": [],
            "applied": False,
        }
        for path in ["/readyz", "/v1/users/ann/prediction"]:
            reply = await server.get(path)
            assert reply.status == 503 and "compiling" in str(reply.body)
        assert (await server.get("/healthz")).status == 200
        monkeypatch.setattr(site, "_PATIENCE_S", 10)
        compiled.set()
        assert (await server.read("/v1/users/ann/prediction"))["visit"]["place_id"] == "place-ann-2"


async def test_a_read_is_compiled_in_another_process(tmp_path, monkeypatch):
    source = (
        "import numba\n@numba.njit(cache=True)\ndef kernel(n): return 2 * n\ndef double(n): return kernel(n)"
    )
    (tmp_path / "doubling.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", ":".join(sys.path))
    import doubling

    executor = ReadExecutor()
    assert await executor.run(partial(doubling.double, 21)) == 42
    assert doubling.kernel.stats.cache_hits.total() == 1
    executor.close()


async def test_health_fails_when_lag_makes_no_progress(folder, monkeypatch):
    async def is_failing():
        await server.site.node.check_servers()
        return (await server.get("/healthz")).status == 503

    async def hang(*arguments):
        await released.wait()
        await process(*arguments)

    released, process = asyncio.Event(), Owner.process
    async with served(folder, NodeSettings(stall_timeout_s=0.2), **TOKENS) as server:
        monkeypatch.setattr(Owner, "process", hang)
        await asyncio.sleep(0.3)
        assert not await is_failing()
        await server.post(check_ins("ann", 1), "?wait=false", headers=bearer("token"))
        await until(is_failing)
        assert (await server.get("/healthz")).body == {"status": "failing"}
        assert "no progress" in (await server.get("/healthz", headers=bearer("token"))).body["status"]
        released.set()
        await server.settle()
        assert not await is_failing()


async def test_a_refresh_comes_as_visits_double_and_holds_nothing_up(folder, monkeypatch):
    async def refresh(*_):
        seen.append(await total(server.site.client, "visits"))
        await released.wait()
        return RefreshResult(None, "")

    seen, released = [], asyncio.Event()
    monkeypatch.setattr(refresh_task, "refresh_in_child", refresh)
    monkeypatch.setattr(refresh_task, "_CHECK_EVERY_S", 0.01)
    task = partial(refresh_task.keep_model_fresh, folder, RefreshOptions(), 3600)
    async with served(folder, tasks=[task]) as server:
        for first, count in [(0, 39), (39, 11), (50, 49), (99, 1)]:
            await server.post(check_ins("ann", count, first))
            await server.settle()
            await asyncio.sleep(0.1)
            if first == 50:
                released.set()
                await asyncio.sleep(0.1)
        await until(lambda: seen == [50, 100])


async def test_metrics_count_and_neither_they_nor_logs_hold_users_data(folder, monkeypatch, caplog):
    def fail(subject, *_):
        raise ValueError(subject.user_id)

    caplog.set_level(logging.INFO, "wayfold")
    caplog.handler.setFormatter(logger._Formatter(as_json=True))
    monkeypatch.setattr(users, "places_ahead_of", fail)
    events = [Event("secret-user", START_S + n, 33.98765, -112.0, "secret-place") for n in range(3)]
    async with served(folder, **TOKENS) as server:
        full = bearer("token")
        await server.post([*events, events[0], Event("secret-user", "secret-time")], headers=full)
        await server.settle()
        assert (await server.get("/v1/users/secret-user/prediction", headers=full)).status == 500
        await server.get("/secret-path")
        reader, writer = await asyncio.open_connection(*server.url.removeprefix("http://").split(":"))
        writer.write(f"GET / HTTP/1.1\r\nAuthorization : Bearer {TOKENS['token']}\r\n\r\n".encode())
        assert b" 400 " in await reader.readline()
        writer.close()
        metrics = (await server.get("/metrics", headers=full)).body.decode()
    values = {
        each.name: each.value for family in text_string_to_metric_families(metrics) for each in family.samples
    }
    assert [values[f"wayfold_{name}_total"] for name in ("records", "visits", "duplicates")] == [4, 3, 1]
    assert "ValueError" in [json.loads(line).get("error") for line in caplog.text.splitlines()]
    for private in ["secret", "33.987", TOKENS["token"]]:
        assert private not in metrics + caplog.text
