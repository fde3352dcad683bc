"""The routes about the whole cluster."""

import asyncio
import time
from collections import Counter
from typing import Annotated, Literal

from aiohttp import web
from msgspec import Meta, Struct

from wayfold.core.intents.model import IntentProfile
from wayfold.core.model import PRIOR
from wayfold.schemas.api import RejectionCause
from wayfold.schemas.events import Id
from wayfold.schemas.outputs import Alert, Prediction
from wayfold.schemas.presence import Presence
from wayfold.schemas.topics import OUTPUT_TOPICS, Topic
from wayfold.stream_app.stores.heads import SILENT_S
from wayfold.stream_app.stores.models import Published
from wayfold.stream_app.web.monitor import Accuracy, Reading, counts_under, summed
from wayfold.stream_app.web.site import Site


class Partition(Struct):
    """`owner` is null if no node has written lately, and `lag` while the broker does not answer."""

    partition: int
    owner: str | None
    lag: int | None
    users: int


class PresenceAccuracy(Struct):
    """Counts of the stays and trips that have ended, and of those that were foreseen."""

    departures_scored: int
    departures_within_interval: int
    departures_within_15_min: int
    trips_scored: int
    destination_hits: int


class IntentShare(Struct):
    name: str
    share: float


class Overview(Struct):
    """The cluster at `time_s`. Counts run from the store's creation. `rejected` includes HTTP's refusals.

    `accuracy` is by model, and so on different visits. `rolling_accuracy` is of the latest predictions.
    `users_now_s` differs from `now_s` if the users are simulated.
    """

    now_s: float
    time_s: float
    users_now_s: int
    simulated: bool
    tile_url: str | None
    trouble: str | None
    model: str
    model_age_s: float | None
    kept_models: int
    intents: list[IntentShare]
    records: int
    visits: int
    last_record_s: float | None
    partitions: list[Partition]
    rejected: dict[str, int]
    inaccurate_fixes: int
    accuracy: dict[str, Accuracy]
    rolling_accuracy: Accuracy
    presence_accuracy: PresenceAccuracy
    history: list[Reading]


class Latest(Struct):
    predictions: list[Prediction]
    presence: list[Presence]
    alerts: list[Alert]


class Intents(Struct):
    """The current model's intents and sample, and the kept versions, newest first."""

    model: str
    prior: str
    users: int
    visits: int
    intents: list[IntentProfile]
    versions: list[Published]


class StreamQuery(Struct):
    topic: Literal[tuple(map(str, OUTPUT_TOPICS))] = "predictions"  # type: ignore[valid-type]
    user: Annotated[Id | None, Meta(description="Only this user's records.")] = None
    last_event_id: Annotated[
        str | None, Meta(description="Go on after this event, unless the header `Last-Event-ID` names one.")
    ] = None


async def get_overview(site: Site, request: web.Request) -> Overview:
    """The cluster's counts and partitions, and its last five minutes."""
    monitor = site.monitor
    await monitor.watch()
    counters = summed(monitor.partitions)
    return Overview(
        now_s=time.time(),
        time_s=monitor.taken_s,
        users_now_s=site.client.now_s(),
        simulated=site.simulated,
        tile_url=site.settings.tile_url,
        trouble=site.node.unready() or monitor.trouble() or site.node.unhealthy() or site.unready(),
        model=site.node.model.version,
        model_age_s=monitor.model_age_s(),
        kept_models=len(monitor.listing.versions),
        intents=[IntentShare(each.name, each.share) for each in site.node.model.intents.profiles()],
        records=counters["records"],
        visits=counters["visits"],
        last_record_s=max((each.progress_s for each in monitor.partitions), default=0) or None,
        partitions=[
            Partition(
                each.partition,
                each.owner if each.owner and monitor.silence_s(each.partition) <= SILENT_S else None,
                each.lag,
                each.users,
            )
            for each in monitor.partitions
        ],
        rejected=Counter(counts_under("rejected", counters)) + Counter(monitor.refused),
        inaccurate_fixes=counters["dropped:bad_accuracy"],
        accuracy={
            model: Accuracy(*(counters[f"{name}:{model}"] for name in Accuracy.__struct_fields__))
            for model in counts_under("scored", counters)
        },
        rolling_accuracy=monitor.rolling_accuracy(),
        presence_accuracy=PresenceAccuracy(*(counters[name] for name in PresenceAccuracy.__struct_fields__)),
        history=list(monitor.history),
    )


async def get_latest(site: Site, request: web.Request) -> Latest:
    """The cluster's newest predictions, presence and alerts, newest first."""
    return Latest(*await asyncio.gather(*(site.recent.of(Topic(name)) for name in Latest.__struct_fields__)))


async def get_rejections(site: Site, request: web.Request) -> list[RejectionCause]:
    """Why posts were refused, and why the log's newest rejected records were. The latest comes first."""
    tally = await site.client.refusals.read()
    tally.merge(await site.recent.rejections())
    return tally.report(time.time())


async def get_intents(site: Site, request: web.Request) -> Intents:
    """Each intent's hours, weekdays and kinds of place, and the models that are kept."""
    model, listing = site.node.model, await site.client.models.listing()
    return Intents(
        model.version,
        PRIOR.version,
        model.users,
        model.visits,
        model.intents.profiles(),
        [*listing.versions],
    )


async def get_stream(site: Site, request: web.Request, query: StreamQuery) -> web.StreamResponse:
    """A topic's records as server-sent events, from now on or from after the header `Last-Event-ID`."""
    after_id = request.headers.get("Last-Event-ID") or query.last_event_id
    return await site.subscriptions.stream(request, Topic(query.topic), query.user, after_id)
