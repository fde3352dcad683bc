"""The routes about the whole cluster, and about this node's health."""

import asyncio
import time
from typing import Annotated, Literal

from aiohttp import web
from msgspec import Meta, Struct
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from wayfold.core.intents.model import IntentProfile
from wayfold.schemas.api import Health
from wayfold.schemas.events import Id
from wayfold.schemas.outputs import Alert, Prediction
from wayfold.schemas.topics import USER_TOPICS, Topic
from wayfold.stream_app.stores.models import Published
from wayfold.stream_app.web.access import Scope, authorise
from wayfold.stream_app.web.monitor import Reading, counts_under, summed
from wayfold.stream_app.web.replies import HttpError, json_reply
from wayfold.stream_app.web.site import Site

_OWNER_SILENT_S = 15  # an idle owner writes every second


class Partition(Struct):
    """`owner` is null if no node has written lately, and `lag` while the broker does not answer."""

    partition: int
    owner: str | None
    lag: int | None
    users: int


class Accuracy(Struct):
    """Counts of one model's predictions that the next visit has settled, and of the right ones.

    The baseline names each user's most frequent place.
    """

    scored: int
    hit_at_1: int
    hit_at_5: int
    baseline_hit_at_1: int


class IntentShare(Struct):
    name: str
    share: float


class Overview(Struct):
    """Counts run from the store's creation. `rejected` includes the events that HTTP refused."""

    simulated: bool
    tile_url: str | None
    trouble: str | None
    model: str
    model_age_s: float | None
    intents: list[IntentShare]
    records: int
    visits: int
    partitions: list[Partition]
    rejected: dict[str, int]
    accuracy: dict[str, Accuracy]
    history: list[Reading]


class Latest(Struct):
    predictions: list[Prediction]
    alerts: list[Alert]


class Intents(Struct):
    """The current model's intents and sample, and the kept versions, newest first."""

    model: str
    users: int
    visits: int
    intents: list[IntentProfile]
    versions: list[Published]


class StreamQuery(Struct):
    topic: Literal[tuple(map(str, USER_TOPICS))] = "predictions"  # type: ignore[valid-type]
    user: Annotated[Id | None, Meta(description="Only this user's records.")] = None


async def get_overview(site: Site, request: web.Request) -> Overview:
    """The cluster's counts and partitions, and its last five minutes."""
    monitor, now_s = site.monitor, time.time()
    monitor.watched_s = now_s
    counters = summed(monitor.partitions)
    counters.update({f"rejected:{reason}": count for reason, count in monitor.refused.items()})
    return Overview(
        simulated=site.simulated,
        tile_url=site.settings.tile_url,
        trouble=site.node.unhealthy() or site.unready(),
        model=site.node.model.version,
        model_age_s=monitor.model_age_s(),
        intents=[IntentShare(each.name, each.share) for each in site.node.model.intents.profiles()],
        records=counters["records"],
        visits=counters["visits"],
        partitions=[
            Partition(
                each.partition,
                each.owner if each.owner and now_s - each.seen_s < _OWNER_SILENT_S else None,
                each.lag,
                each.users,
            )
            for each in monitor.partitions
        ],
        rejected=counts_under("rejected", counters),
        accuracy={
            model: Accuracy(*(counters[f"{name}:{model}"] for name in Accuracy.__struct_fields__))
            for model in counts_under("scored", counters)
        },
        history=list(monitor.history),
    )


async def get_latest(site: Site, request: web.Request) -> Latest:
    """The cluster's newest predictions and alerts, newest first."""
    reads = site.recent.of(Topic.PREDICTIONS, Prediction), site.recent.of(Topic.ALERTS, Alert)
    return Latest(*await asyncio.gather(*reads))


async def get_intents(site: Site, request: web.Request) -> Intents:
    """Each intent's hours, weekdays and kinds of place, and the models that are kept."""
    model, catalogue = site.node.model, await site.client.models.catalogue()
    return Intents(model.version, model.users, model.visits, model.intents.profiles(), [*catalogue.versions])


async def get_stream(site: Site, request: web.Request, query: StreamQuery) -> web.StreamResponse:
    """The cluster's predictions or alerts from now on, as server-sent events. A slow reader skips some."""
    return await site.subscriptions.stream(request, Topic(query.topic), query.user)


async def get_metrics(site: Site, request: web.Request) -> web.Response:
    """This node's metrics, for Prometheus."""
    headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
    return web.Response(body=generate_latest(site.metrics.registry), headers=headers)


async def get_health(site: Site, request: web.Request) -> web.Response:
    """503 if a partition of this node has lag and makes no progress, so that a restart might help."""
    return _health(site, request, site.node.unhealthy())


async def get_readiness(site: Site, request: web.Request) -> web.Response:
    """503 while this node compiles its kernels, or cannot reach Kafka or Redis."""
    return _health(site, request, site.unready())


def _health(site: Site, request: web.Request, trouble: str | None) -> web.Response:
    if trouble is None:
        return json_reply(Health("ok"))
    try:
        authorise(site.settings, request, Scope.METRICS)
    except HttpError:
        trouble = "failing"  # the cause may name the servers
    return json_reply(Health(trouble), 503)
