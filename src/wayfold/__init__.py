"""wayfold learns people's mobility habits and predicts where they go next.

Names load when they are first used, so importing the package is instant.
"""

lazy from wayfold.library.calls import LeftOutWarning
lazy from wayfold.library.engine import Engine, Published
lazy from wayfold.library.functions import evaluate, habits, intents, lifestyle, places, read, replay, visits
lazy from wayfold.schemas.errors import WayfoldError
lazy from wayfold.stream_app.offline.summary import Summary

__all__ = [
    "Engine",
    "LeftOutWarning",
    "Published",
    "Summary",
    "WayfoldError",
    "evaluate",
    "habits",
    "intents",
    "lifestyle",
    "places",
    "read",
    "replay",
    "visits",
]
