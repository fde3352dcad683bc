"""Brokers and topics as companies have them."""

import asyncio
from contextlib import closing
from functools import partial

import msgspec
import pytest
from aiokafka import AIOKafkaProducer
from kafka import KafkaAdminClient, KafkaProducer
from kafka.admin import ConfigResource

from deploy.services import Kafka
from tests.live import WAIT_S, check_ins, feed, running, stored_users, until
from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.log import kafka_admin
from wayfold.stream_app.settings import Connection, NodeSettings, WorkerSettings
from wayfold.stream_app.stores.layout import NO_LOG_ID, partition_of, read_layout


def configs(admin, name):
    found = admin.describe_configs([ConfigResource("TOPIC", name)], config_filter="all")["topic"][name]
    return {setting: each["value"] for setting, each in found.items()}


async def test_brokers_that_give_no_topic_ids_work_and_may_be_upgraded(servers, monkeypatch):
    connection = Connection(servers=servers)
    monkeypatch.setattr(kafka_admin, "KafkaAdminClient", partial(KafkaAdminClient, api_version=(2, 7)))
    for first, has_id in enumerate([False, True]):
        async with running(connection) as node:
            await feed(node.client, check_ins("ann", 1, first))
            assert ((await read_layout(node.client.store)).log_id != NO_LOG_ID) is has_id
        monkeypatch.undo()


async def test_an_open_transaction_is_no_lag_and_an_aborted_one_is_not_read(servers):
    partition, name = partition_of("ann", 3), f"{servers.prefix}.events"
    producer = AIOKafkaProducer(bootstrap_servers=servers.broker.kafka, transactional_id=servers.prefix)
    async with running(Connection(servers=servers), NodeSettings(stall_timeout_s=0.2)) as node, producer:
        await producer.begin_transaction()
        await producer.send_and_wait(name, msgspec.json.encode(check_ins("ann", 1)[0]), partition=partition)
        await node.check_servers()
        await asyncio.sleep(0.5)
        assert (node.unhealthy(), [each.lag for each in await node.client.status()]) == (None, [0, 0, 0])
        await producer.abort_transaction()
        assert await node.client.applied({partition: 2}, WAIT_S)
        assert await stored_users(node.client) == {}


async def test_a_session_timeout_that_the_broker_refuses_is_explained(servers):
    with pytest.raises(WayfoldError, match=r"--session-timeout-s.*group\.min\.session\.timeout\.ms"):
        async with running(Connection(servers=servers), worker=WorkerSettings(session_timeout_s=0.9)):
            pass


async def test_an_upgrade_adds_its_topic_with_the_retention_that_was_chosen(servers):
    with closing(KafkaAdminClient(bootstrap_servers=servers.broker.kafka)) as admin:
        spec = {"num_partitions": 2, "configs": {"retention.ms": "3600000"}}
        names = [f"{servers.prefix}.{name}" for name in ("events", "predictions", "alerts", "rejected")]
        admin.create_topics(dict.fromkeys(names, spec), wait_for_metadata=True)
        async with running(Connection(servers=servers)):
            [topic] = admin.describe_topics([f"{servers.prefix}.presence"])
        assert (len(topic["partitions"]), configs(admin, topic["name"])["retention.ms"]) == (2, "3600000")


async def test_a_topic_that_a_producer_made_on_one_disk_is_copied(tmp_path, servers, caplog):
    name = f"{servers.prefix}.events"
    with (
        Kafka(tmp_path / "1", 256) as first,
        Kafka(tmp_path / "2", 256, voters=[first.addresses["CONTROLLER"]], node=2) as second,
        closing(KafkaAdminClient(bootstrap_servers=first.address)) as admin,
    ):
        first.wait_for_brokers(2)
        with closing(KafkaProducer(bootstrap_servers=first.address)) as producer:
            producer.send(name, msgspec.json.encode(check_ins("ann", 1)[0])).get(WAIT_S)
        broker = servers.broker._replace(kafka=f"{first.address},{second.address}")
        async with running(Connection(servers=servers._replace(broker=broker))) as node:
            await until(lambda: stored_users(node.client))
        [partition] = admin.describe_topics([name])[0]["partitions"]
    assert sorted(partition["isr_nodes"]) == [1, 2]
    assert "`wayfold repartition 3`" in caplog.text
