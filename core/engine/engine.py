"""One batch of events in; outputs and state changes out."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from wayfold.core.engine.batch_loop import run_batch
from wayfold.core.engine.inbox import to_inbox
from wayfold.core.engine.outbox import Outbox
from wayfold.core.engine.outcome import Outcome, outcome_of
from wayfold.core.engine.setup import setup_of
from wayfold.core.events import Events, to_events
from wayfold.core.jit.kernels import Array
from wayfold.core.localtime import check_zone
from wayfold.core.model import PRIOR, Model
from wayfold.core.state.cache import UserCache
from wayfold.schemas.events import Event
from wayfold.schemas.rules import Rules

__all__ = ["Engine", "Outcome", "warm_up"]


class Work(NamedTuple):
    """A batch in two parts. `run` releases the interpreter's lock, so another thread can do it meanwhile."""

    run: Callable[[], tuple[Outbox, Array]]
    finish: Callable[[Outbox, Array], Outcome]


class Engine:
    """The users of one partition. Outputs depend on their events and the models, not on how batches fall.

    With `hindsight`, each visit is also predicted with its time given, just before it is learned.
    """

    def __init__(self, rules: Rules, model: Model = PRIOR, hindsight: bool = False) -> None:
        check_zone(rules.timezone)
        self.model = model
        self.users = UserCache()
        self._default_zone = rules.timezone
        self._setup = setup_of(rules, hindsight)

    @property
    def cached_bytes(self) -> int:
        return self.users.size_bytes

    def missing(self, user_ids: Iterable[str]) -> list[str]:
        return self.users.missing(user_ids)

    def load(self, user_ids: Sequence[str], records: Sequence[bytes | None]) -> None:
        self.users.load(user_ids, records)

    def evict(self, max_bytes: int) -> None:
        """Safe once the store holds every change so far."""
        self.users.evict(max_bytes)

    def prepare(self, events: Events) -> Work:
        """Every user must be loaded. If the work raises, or its changes are lost, discard the engine."""
        inbox = to_inbox(events, self.users.slots(events.user_id), self._default_zone)
        users, model = self.users, self.model
        return Work(
            partial(run_batch, users.records, users.sizes, inbox, model.served, self._setup),
            partial(outcome_of, events=events, intent_names=model.intents.names),
        )

    def process(self, events: Events) -> Outcome:
        work = self.prepare(events)
        return work.finish(*work.run())

    def process_in_memory(self, events: Events) -> Outcome:
        """With no store behind the engine, a user who is not loaded is new."""
        new = self.missing(events.user_id)
        self.load(new, [None] * len(new))
        return self.process(events)


def warm_up() -> None:
    """Compile the kernels, or load them from their cache, so that the first batch does not wait."""
    time_s = 1_700_000_000
    events, _ = to_events([Event("", time_s, 51.5, 0.0, "place")], [0], [time_s])
    Engine(Rules()).process_in_memory(events)
