"""wayfold learns people's mobility habits and predicts where they go next.

Names load when they are first used, so importing the package is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wayfold.library import *  # noqa: F403

__all__ = [  # noqa: F405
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


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'wayfold' has no attribute {name!r}")
    return getattr(import_module("wayfold.library"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
