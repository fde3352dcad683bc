"""What is failing on a node, and for how long."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from wayfold.stream_app.stores.base import UnavailableError
from wayfold.stream_app.stores.heads import FencedError

_PATIENCE_S = 10  # Kafka's client retries a refused write for ever, and says nothing


class Troubles:
    """Each piece of work is in trouble from its first failure until it next succeeds."""

    def __init__(self) -> None:
        self._failing: dict[str, tuple[float, str]] = {}
        self._waiting: dict[object, tuple[float, str]] = {}

    @contextmanager
    def attempting(self, what: str) -> Iterator[None]:
        try:
            yield
        except FencedError:  # the usual end of a lease
            raise
        except UnavailableError as error:
            self._failing[what] = self._failing.get(what, (time.monotonic(),))[0], str(error)
            raise
        self.forget(what)

    @contextmanager
    def waiting(self, cause: str) -> Iterator[None]:
        self._waiting[wait := object()] = time.monotonic() + _PATIENCE_S, cause
        try:
            yield
        finally:
            del self._waiting[wait]

    def forget(self, what: str) -> None:
        self._failing.pop(what, None)

    def lasting(self, seconds: float = 0) -> str | None:
        """The cause of a trouble that is at least this old."""
        troubles = (*self._failing.values(), *self._waiting.values())
        return next((cause for since_s, cause in troubles if since_s <= time.monotonic() - seconds), None)
