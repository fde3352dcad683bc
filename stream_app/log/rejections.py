"""Reading the rejected records back, and sending them again."""

from collections.abc import AsyncIterator, Iterable
from contextlib import suppress

import msgspec

from wayfold.schemas.errors import RejectionError
from wayfold.schemas.events import Event
from wayfold.schemas.outputs import Rejected
from wayfold.schemas.topics import Topic
from wayfold.stream_app.client import append_events
from wayfold.stream_app.log.base import Log, decode_output
from wayfold.stream_app.log.erasures import Erasures
from wayfold.stream_app.log.framing import decode_value


async def read_rejected(log: Log, since_s: float = 0) -> AsyncIterator[list[tuple[Rejected, float]]]:
    """Pages of the rejections that the log still holds, with their times: each once, and no erased user's."""
    erasures = Erasures()
    async for records in log.read(Topic.ERASURES):
        erasures.note_records(records)
    seen = set()
    async for records in log.read(Topic.REJECTED):
        page = []
        for record in records:
            if record.timestamp >= 1000 * since_s and not erasures.hides(record):
                with suppress(msgspec.DecodeError):  # someone else's record
                    each: Rejected = decode_output(record.value, Rejected)
                    if (identity := hash((each.topic, each.partition, each.offset, each.value))) not in seen:
                        seen.add(identity)
                        page.append((each, record.timestamp / 1000))
        yield page


async def resend(log: Log, rejections: Iterable[Rejected]) -> int:
    """Append those that are whole events, as they were, and return how many. The others would fail again."""
    events = []
    for each in rejections:
        with suppress(RejectionError):
            if not each.truncated and isinstance(event := decode_value(each.value), Event):
                events.append((str(event.user_id), each.value, ()))
    await append_events(log, (await log.layout()).partitions, events)
    return len(events)
