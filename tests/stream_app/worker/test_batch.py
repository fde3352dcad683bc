"""Whatever the records, each one meets exactly one fate."""

import asyncio
from functools import partial
from types import SimpleNamespace
from unittest.mock import AsyncMock

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wayfold.core.model import PRIOR
from wayfold.schemas.rules import Rules
from wayfold.schemas.topics import Topic
from wayfold.stream_app.log.base import BACKFILL, ORIGIN_MS, is_backfill, moved_headers
from wayfold.stream_app.log.erasures import Erasures
from wayfold.stream_app.settings import Connection
from wayfold.stream_app.stores import open_store
from wayfold.stream_app.stores.heads import Lease
from wayfold.stream_app.stores.layout import Layout
from wayfold.stream_app.stores.models import served_name
from wayfold.stream_app.worker.owner import Owner, Shared

NOW_MS = 1_700_000_000_000
anything = (
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | st.text(max_size=5)
    | st.binary(max_size=5)
)
users = st.sampled_from(["a", "b", "c", 7])
events = st.fixed_dictionaries(
    {
        "user_id": users,
        "time": st.integers(1_600_000_000, 1_600_000_100),
        "place_id": st.text(min_size=1, max_size=3),
    }
)
fields = st.sampled_from(["user_id", "time", "lat", "lon", "place_id", "category", "accuracy_m", "device_id"])
spoiled = st.builds(dict.__or__, events, st.dictionaries(fields, anything, max_size=2))
erasures = st.fixed_dictionaries({"control": st.just("erase"), "user_id": users})
values = (events | spoiled | erasures).map(msgpack.packb) | st.none() | st.binary(max_size=20)
headers = st.lists(
    st.tuples(st.sampled_from([BACKFILL, ORIGIN_MS]), st.sampled_from([None, b"", b"1", b"x", b"9" * 5000])),
    max_size=2,
)


async def process(folder, rows, as_json, record_progress=None):
    sent = []

    async def append(messages):
        sent.extend((messages.topic, value) for value in messages.values)

    records = [
        SimpleNamespace(
            topic="events", offset=offset, timestamp=NOW_MS + offset, key=key, value=value, headers=each
        )
        for offset, (key, value, each) in enumerate(rows)
    ]
    async with open_store(Connection(str(folder)), create=True) as store:
        shared = Shared(
            SimpleNamespace(name=str, append=append),
            Erasures(),
            Rules(),
            Layout(log_id="log", partitions=2),
            as_json,
            PRIOR,
            1 << 20,
            AsyncMock(),
            partial(record_progress or AsyncMock(), sent),
        )
        lease = await Lease.claim(store, 0, "me")
        await lease.commit(counters={})
        await Owner(shared, lease).process(records, len(records))
    return lease.head.counters, [topic for topic, _ in sent]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    rows=st.lists(st.tuples(st.none() | st.binary(max_size=3), values, headers), min_size=1, max_size=12),
    as_json=st.booleans(),
)
def test_every_record_is_accounted_for(tmp_path_factory, rows, as_json):
    counters, topics = asyncio.run(process(tmp_path_factory.getbasetemp() / "fuzzed", rows, as_json))
    rejected = sum(count for name, count in counters.items() if name.startswith("rejected:"))
    taken = sum(
        counters.get(name, 0) for name in ("check_ins", "fixes", "erased", "forwarded", "dropped:erased")
    )
    assert "rejected:engine_error" not in counters
    assert taken + rejected == counters["records"] == len(rows)
    assert (topics.count(Topic.REJECTED), topics.count(Topic.EVENTS)) == (
        rejected,
        counters.get("forwarded", 0),
    )


@pytest.mark.parametrize(
    ("value", "is_withheld"),
    [
        *((value, True) for value in (b"", None, b"true", b"1", b"yes", b"\x01", b"2019-import")),
        *(
            (value, False)
            for value in (b"false", b"False", b" FALSE\n", b'"false"', b"0", b"no", b"\0", b"\xc2")
        ),
    ],
)
def test_a_backfill_header_that_says_no_is_no_backfill(value, is_withheld):
    record = SimpleNamespace(timestamp=5, headers=[(BACKFILL, value)])
    assert is_backfill(record) is is_withheld
    assert is_backfill(SimpleNamespace(headers=moved_headers(record))) is is_withheld


async def test_a_model_is_noted_outside_the_store_before_any_output_of_it(tmp_path):
    noted = []

    async def record_progress(sent, lease):
        noted.append((list(sent), lease.head.models))

    check_in = msgpack.packb({"user_id": "a", "time": 1_600_000_000, "place_id": "cafe"})
    await process(tmp_path, [(None, check_in, [])], False, record_progress)
    assert noted == [([], ((0, served_name(PRIOR)),))]
