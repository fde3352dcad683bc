"""Real check-ins under several sets of ids: the earlier ones stored, and the later ones as a backlog."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import msgspec
from msgspec.structs import replace

from benchmarks.stream.workload import Message
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.reading import read_events
from wayfold.stream_app.files.table import EventTable
from wayfold.stream_app.offline.replay import Replay

_STORED_SHARE = 0.6


class RecordedWorkload:
    def __init__(self, path: Path, copies: int) -> None:
        self._table, self._copies = read_events([path], FileOptions()), range(copies)
        self._stored = int(_STORED_SHARE * len(self._table))
        self._past = Replay(Rules(), RefreshOptions()).finish(EventTable(self._table.frame[: self._stored]))
        self.model = self._past.model

    def records(self) -> Iterator[tuple[str, bytes]]:
        return ((f"{user}-{copy}", record) for user, record in self._past.records() for copy in self._copies)

    def backlog(self) -> list[Message]:
        later = islice(self._table.records(), self._stored, None)
        events = (replace(each, user_id=f"{each.user_id}-{copy}") for each in later for copy in self._copies)
        return [(str(event.user_id).encode(), msgspec.msgpack.encode(event)) for event in events]
