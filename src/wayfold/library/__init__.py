"""What `import wayfold` gives."""

from wayfold.library.calls import LeftOutWarning
from wayfold.library.engine import Engine, Published
from wayfold.library.functions import evaluate, habits, intents, lifestyle, places, read, replay, visits
from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.offline.summary import Summary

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
