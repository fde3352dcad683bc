"""The topics. Workers, `tail`, the live stream and the published schemas all follow this table."""

from enum import StrEnum

from msgspec import Struct

from wayfold.schemas.outputs import Alert, Prediction, Rejected
from wayfold.schemas.presence import Presence


class Topic(StrEnum):
    EVENTS = "events"
    PREDICTIONS = "predictions"
    PRESENCE = "presence"
    ALERTS = "alerts"
    REJECTED = "rejected"
    ERASURES = "erasures"


# What the engine says about users. Each is the field of that name in its `Outcome`, and has an `id`.
USER_TOPICS: dict[Topic, type[Struct]] = {
    Topic.PREDICTIONS: Prediction,
    Topic.PRESENCE: Presence,
    Topic.ALERTS: Alert,
}
OUTPUT_TOPICS: dict[Topic, type[Struct]] = USER_TOPICS | {Topic.REJECTED: Rejected}
