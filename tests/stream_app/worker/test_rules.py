"""The engine's settings live in the store."""

import json
import lzma
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from tests.live import check_ins, feed, outputs, running, until
from tests.stream_app.stores.test_formats import FOLDER
from wayfold.core.state.record import read_user
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.topics import Topic
from wayfold.stream_app.cli import main
from wayfold.stream_app.settings import Connection, RedisSettings
from wayfold.stream_app.stores import open_store
from wayfold.stream_app.stores.database import FILE_NAME
from wayfold.stream_app.stores.rules import change_rules, read_rules


async def visits_of(node, user_id):
    return len(read_user(await node.client.read_user(user_id)).visits)


async def test_a_forgotten_flag_deletes_nothing_and_a_lower_one_must_be_confirmed(tmp_path):
    connection = Connection(str(tmp_path))
    async with running(connection, rules={"max_visits": 20_000}) as node:
        await feed(node.client, check_ins("ann", 2100), backfill=True)
    async with running(connection) as node:
        await feed(node.client, check_ins("ann", 1, first=2100))
        assert await visits_of(node, "ann") == 2101
    for lower in {"max_visits": 2000}, {"max_age_days": 30}, {"expire_idle_days": 30}:
        with pytest.raises(WayfoldError, match=r"`wayfold settings --[a-z-]+ [\d.]+ --delete-data`"):
            async with running(connection, rules=lower):
                pass
    async with running(connection, rules={"top": 2}) as node:
        await change_rules(node.client.store, {"max_visits": 100}, may_delete=True)
        await until(lambda: node.rules.history.max_visits == 100)
        await feed(node.client, check_ins("ann", 1, first=2101))
        assert await visits_of(node, "ann") <= 100
        assert len((await outputs(node.client, Topic.PREDICTIONS))[-1]["next"]) == 2


async def test_a_store_that_goes_back_in_time_gets_its_settings_again(servers, own_redis):
    connection = Connection(servers=servers._replace(store=RedisSettings(own_redis.url)))
    async with running(connection, rules={"max_visits": 9000}) as node:
        with own_redis.client() as client:
            client.flushall()
        await node.check_rules()
        assert (await read_rules(node.client.store)).history.max_visits == 9000


async def test_a_format_1_store_gets_limits_that_keep_what_it_holds(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(lzma.decompress((FOLDER / "format-1.sqlite.xz").read_bytes()))
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database, database:
        row, record = database.execute("SELECT rowid, record FROM users").fetchone()
        counts = b"".join(number.to_bytes(4, "little") for number in (1_000_000_000, 7, 2508))
        database.execute(
            "UPDATE users SET record = ? WHERE rowid = ?", [record[:16] + counts + record[28:], row]
        )
    async with open_store(Connection(str(tmp_path))) as store:
        with pytest.raises(WayfoldError, match="holds under --max-visits 2501"):
            await change_rules(store, {"max_visits": 2000})
        await change_rules(store, {})
        history = (await read_rules(store)).history
    assert (history.max_visits, history.expire_idle_days) == (20_000, 0)


def test_the_command_changes_only_what_it_is_given(redis_server, prefix):
    def settings(*flags, **variables):
        arguments = ["settings", "--json", "--redis", redis_server.url, "--prefix", prefix, *flags]
        return json.loads(CliRunner().invoke(main, arguments, env=variables, catch_exceptions=False).stdout)

    settings("--periods", "24,168", "--top", "9", WAYFOLD_MAX_VISITS="5000")
    shown = settings("--top", "5")
    assert (shown["periods"], shown["top"], shown["max_visits"]) == ([24, 168], 5, 5000)
