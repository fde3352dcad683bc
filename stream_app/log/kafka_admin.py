"""Asking after wayfold's topics and its group of workers. Every call blocks."""

from contextlib import closing
from typing import Any

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import KafkaError, UnknownTopicOrPartitionError, for_code

from wayfold.schemas.topics import Topic
from wayfold.stream_app.log.kafka_options import CLIENT_ID, client_options, reaching
from wayfold.stream_app.log.kafka_topics import TopicKeeper
from wayfold.stream_app.settings import Servers
from wayfold.stream_app.stores.base import UnavailableError
from wayfold.stream_app.stores.layout import NO_LOG_ID, Layout

_SET_UP_TIMEOUT_MS = 30_000


class KafkaAdmin:
    def __init__(self, servers: Servers) -> None:
        self._settings = servers.broker
        self.names = {topic: f"{servers.prefix}.{topic}" for topic in Topic}
        self.group = f"{servers.prefix}.workers"
        self._least_in_sync: dict[str, int] = {}
        with reaching(self._settings):
            self._admin = self._connect()

    def _connect(self, **options: object) -> Any:
        shared = client_options(self._settings)
        if tokens := shared.get("sasl_oauth_token_provider"):
            tokens.token()  # inside the client, a refusal would show as a timeout
        return KafkaAdminClient(
            **shared | options,
            bootstrap_timeout_ms=shared["request_timeout_ms"] * len(shared["bootstrap_servers"]),
            reconnect_backoff_max_ms=1000,
        )

    def _describe(self, *names: str) -> dict[str, Any]:
        """Those of these topics that exist."""
        topics = self._admin.describe_topics(list(names))
        for topic in topics:
            if topic["error_code"] not in (0, UnknownTopicOrPartitionError.errno):
                raise for_code(topic["error_code"])(topic["name"])
        return {topic["name"]: topic for topic in topics if not topic["error_code"]}

    def prepare_topics(self, is_worker: bool = False) -> None:
        with reaching(self._settings), closing(self._connect(request_timeout_ms=_SET_UP_TIMEOUT_MS)) as admin:
            keeper = TopicKeeper(admin, self._settings, self.names, is_worker)
            keeper.prepare()
            self._least_in_sync = keeper.least_in_sync() if is_worker else {}

    def check_replicas(self) -> None:
        """Raise if a broker would refuse a write for want of replicas."""
        with reaching(self._settings):
            topics = self._describe(*self._least_in_sync)
        for name, topic in topics.items():
            if any(len(each["isr_nodes"]) < self._least_in_sync[name] for each in topic["partitions"]):
                raise UnavailableError(f"{name} has too few replicas in sync to take a write")

    def partition_count(self, name: str) -> int:
        """0 if there is no such topic."""
        with reaching(self._settings):
            topic = self._describe(name).get(name)
        return len(topic["partitions"]) if topic else 0

    def layout(self) -> Layout:
        name = self.names[Topic.EVENTS]
        with reaching(self._settings):
            topic = self._describe(name).get(name)
            if topic is None:  # as a broker also says while it starts
                raise UnknownTopicOrPartitionError(name)
        return Layout(log_id=str(topic.get("topic_id") or NO_LOG_ID), partitions=len(topic["partitions"]))

    def bounds(self, name: str, partitions: int) -> list[range]:
        """A partition ends where a producer's open transaction begins, as it does for the workers."""
        keys = [TopicPartition(name, partition) for partition in range(partitions)]
        with reaching(self._settings):
            starts, ends = (
                self._admin.list_partition_offsets(dict.fromkeys(keys, end), "read_committed")
                for end in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
            )
        return [range(starts[key].offset, ends[key].offset) for key in keys]

    def has_older_workers(self) -> bool:
        with reaching(self._settings):
            group = self._admin.describe_groups([self.group])[self.group]
            if group["error"] and "GroupIdNotFound" not in group["error"]:
                raise KafkaError(group["error"])
        return any(member["client_id"] != CLIENT_ID for member in group["members"])

    def grow(self, partitions: int) -> None:
        names = [name for topic, name in self.names.items() if topic is not Topic.ERASURES]
        if small := [name for name in names if self.partition_count(name) < partitions]:
            with (
                reaching(self._settings),
                closing(self._connect(request_timeout_ms=_SET_UP_TIMEOUT_MS)) as admin,
            ):
                admin.create_partitions(dict.fromkeys(small, partitions))

    def close(self) -> None:
        self._admin.close()
