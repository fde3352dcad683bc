"""The servers of a run, and which of them leads what."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from kafka import KafkaAdminClient
from kafka.errors import KafkaError
from redis import RedisError

from deploy.replicated import is_watching, kafka_cluster, redis_cluster, redis_with_sentinels
from deploy.services import Kafka, Redis
from wayfold.stream_app.stores.base import UnavailableError


class Servers(NamedTuple):
    brokers: Sequence[Kafka]
    stores: Sequence[Redis]
    sentinels: Sequence[Redis] = ()

    @property
    def kafka(self) -> str:
        return ",".join(broker.address for broker in self.brokers)

    @property
    def redis(self) -> str:
        return ",".join(server.url for server in self.sentinels or self.stores)

    @property
    def is_cluster(self) -> bool:
        return len(self.stores) > 1 and not self.sentinels

    @contextmanager
    def admin(self) -> Iterator[KafkaAdminClient]:
        try:
            with closing(KafkaAdminClient(bootstrap_servers=self.kafka.split(","))) as admin:
                yield admin
        except KafkaError as error:
            raise UnavailableError(str(error)) from None

    def leaders(self, topic: str) -> list[Kafka]:
        """The broker that leads each partition. Empty until every topic has all its replicas in sync."""
        with self.admin() as admin:
            topics = {each["name"]: each["partitions"] for each in admin.describe_topics()}
        if any(
            len(each["isr_nodes"]) < len(each["replica_nodes"]) for all_ in topics.values() for each in all_
        ):
            return []
        return [self.brokers[each["leader_id"] - 1] for each in topics[topic]]

    def primaries(self) -> list[Redis]:
        """Empty until every replica follows its primary again, and the Sentinels know it."""
        try:
            reports = {}
            for server in self.stores:
                with server.client() as client:
                    reports[server] = client.info("replication")
                    if self.is_cluster and not _sees_whole_cluster(client):
                        return []
            is_watched = all(is_watching(each, len(self.sentinels), 1) for each in self.sentinels)
        except RedisError:
            return []
        primaries = [server for server, report in reports.items() if report["role"] == "master"]
        is_linked = all(report.get("master_link_status", "up") == "up" for report in reports.values())
        return (
            primaries if is_watched and is_linked and len(primaries) == (3 if self.is_cluster else 1) else []
        )


def _sees_whole_cluster(client: object) -> bool:
    has_failed = any("fail" in node["flags"] for node in client.cluster("nodes").values())
    return client.cluster("info")["cluster_state"] == "ok" and not has_failed


@contextmanager
def started(folder: Path, replicated: bool, cluster: bool) -> Iterator[Servers]:
    with ExitStack() as stack:
        enter = stack.enter_context
        brokers = enter(kafka_cluster(folder / "kafka")) if replicated else [enter(Kafka(folder / "kafka"))]
        if cluster:
            yield Servers(brokers, enter(redis_cluster(folder / "redis", int(replicated))))
        elif replicated:
            yield Servers(brokers, *enter(redis_with_sentinels(folder / "redis")))
        else:
            yield Servers(brokers, [enter(Redis(folder / "redis"))])
