"""The settings of a refresh."""

from typing import Annotated, NamedTuple

from msgspec import Meta

from wayfold.schemas.intent_options import IntentOptions


class RefreshOptions(NamedTuple):
    sample_visits: Annotated[
        int, Meta(ge=100, description="A refresh reads users until it has this many visits.")
    ] = 5_000_000
    ranker_examples: Annotated[
        int,
        Meta(ge=100, le=1_000_000, description="Visits that each ranker trains on, at 9 KB of memory each."),
    ] = 50_000
    intents: IntentOptions = IntentOptions()
