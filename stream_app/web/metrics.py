"""Prometheus metrics. A node reports the partitions that it owns, so a sum over nodes is the cluster."""

from collections.abc import Iterator
from typing import get_args, get_type_hints

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from wayfold.core.visits.steps import DROP_REASONS
from wayfold.schemas.errors import Reason
from wayfold.schemas.outputs import Alert
from wayfold.schemas.presence import KINDS
from wayfold.stream_app.web.monitor import Monitor, counts_under
from wayfold.stream_app.worker.node import BatchReport, Node

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)

# The counters of a partition's head, which are committed with its state and so count exactly once.
_PLAIN = {
    "records": "Records read from the log",
    "check_ins": "Check-ins taken in",
    "fixes": "GPS fixes taken in",
    "visits": "Visits, each of which gives a prediction",
    "late_visits": "Visits that came after a later one",
    "withdrawn_visits": "Visits that later events took back, or moved to another place",
    "late_fixes": "Fixes that came after a later one",
    "stays_too_old": "Stays from late fixes that were older than any visit that is kept",
    "duplicates": "Events that had been seen before",
    "forwarded": "Records moved to their user's partition",
    "erased": "Erasures carried out",
    "expired": "Idle users who were forgotten",
    "departures_scored": "Stays that have ended since their departure was predicted",
    "departures_within_interval": "Those that ended within the 80% interval",
    "departures_within_15_min": "Those that ended within 15 minutes of the expected departure",
    "trips_scored": "Trips that have ended at a stay",
    "destination_hits": "Those whose destination was right halfway",
}
# Known labels start at 0, or `rate` would miss their first count.
_LABELLED: dict[str, tuple[str, str, tuple[str, ...]]] = {
    "rejected": ("Records rejected from the log", "reason", tuple(Reason)),
    "dropped": ("Events that cleaning or an erasure dropped", "reason", (*DROP_REASONS.values(), "erased")),
    "alerts": ("Alerts raised", "kind", get_args(get_type_hints(Alert)["kind"])),
    "presence": ("Presence records made", "kind", KINDS),
    "scored": ("Predictions that the next visit has settled", "model", ()),
    "hit_at_1": ("Settled predictions whose first place was right", "model", ()),
    "hit_at_5": ("Settled predictions with the right place in the first five", "model", ()),
    "baseline_hit_at_1": ("Settled predictions where the most frequent place was right", "model", ()),
}


class Metrics(Collector):
    def __init__(self, node: Node, monitor: Monitor) -> None:
        self._node, self._monitor = node, monitor
        self.registry = registry = CollectorRegistry()
        self._latency = Histogram(
            "wayfold_latency_seconds",
            "From the ingestion of a batch's oldest record to its commit",
            buckets=_SECONDS,
            registry=registry,
        )
        self._commit = Histogram(
            "wayfold_commit_seconds",
            "From a batch's fetch to its commit",
            buckets=_SECONDS,
            registry=registry,
        )
        self.request_seconds = Histogram(
            "wayfold_http_request_seconds", "Time to answer", ["route"], buckets=_SECONDS, registry=registry
        )
        self.requests = Counter("wayfold_http_requests", "Requests", ["route", "status"], registry=registry)
        self.refused = Counter(
            "wayfold_http_refused", "Refused events and posts", ["reason"], registry=registry
        )
        for reason in (*Reason, "bad_request", "no_access"):
            self.refused.labels(reason)
        ProcessCollector(registry=registry)
        registry.register(self)
        node.on_batch.append(self._observe)

    def _observe(self, batch: BatchReport) -> None:
        self._latency.observe(batch.latency_s)
        self._commit.observe(batch.commit_s)

    def collect(self) -> Iterator[Metric]:
        yield from self._counters()
        yield from self._gauges()

    def _counters(self) -> Iterator[Metric]:
        heads = {str(number): owner.lease.head for number, owner in self._node.owners.items()}
        for name, meaning in _PLAIN.items():
            family = CounterMetricFamily(f"wayfold_{name}", meaning, labels=["partition"])
            for partition, head in heads.items():
                family.add_metric([partition], head.counters.get(name, 0))
            yield family
        for name, (meaning, label, known) in _LABELLED.items():
            family = CounterMetricFamily(f"wayfold_{name}", meaning, labels=["partition", label])
            zeros = dict.fromkeys(known or [self._node.model.version], 0)
            for partition, head in heads.items():
                for value, count in (zeros | counts_under(name, head.counters)).items():
                    family.add_metric([partition, value], count)
            yield family

    def _gauges(self) -> Iterator[Metric]:
        node = self._node
        lag = GaugeMetricFamily("wayfold_lag_records", "Records not yet in the store", labels=["partition"])
        users = GaugeMetricFamily("wayfold_users", "Stored users", labels=["partition"])
        for each in self._monitor.partitions:
            if each.partition in node.owners:
                users.add_metric([str(each.partition)], each.users)
                if each.lag is not None:
                    lag.add_metric([str(each.partition)], each.lag)
        model = GaugeMetricFamily("wayfold_model_info", "The model in use", labels=["model"])
        model.add_metric([node.model.version], 1)
        yield from (lag, users, model)
        age_s = self._monitor.model_age_s()
        for name, meaning, value in (
            ("partitions", "Partitions of the events", node.client.layout.partitions),
            ("owned_partitions", "Partitions that this node owns", len(node.owners)),
            ("cache_bytes", "Users' state in this node's memory", node.cached_bytes),
            ("healthy", "0 if a partition has lag and makes no progress", node.unhealthy() is None),
            ("ready", "0 while starting, or while Kafka or Redis is away", node.unready() is None),
            ("model_age_seconds", "Since the model in use was published; absent for the prior", age_s),
        ):
            yield GaugeMetricFamily(f"wayfold_{name}", meaning, value=value)
