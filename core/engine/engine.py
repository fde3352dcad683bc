"""One batch of events in; outputs and state changes out."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from wayfold.core.calendars import check_regions
from wayfold.core.engine.batch_loop import run_batch
from wayfold.core.engine.inbox import Inbox, to_inbox
from wayfold.core.engine.outbox import Outbox, new_outbox
from wayfold.core.engine.outcome import Outcome, outcome_of
from wayfold.core.engine.setup import setup_of
from wayfold.core.events import Events, to_events
from wayfold.core.jit.kernels import Array
from wayfold.core.localtime import check_zone
from wayfold.core.model import PRIOR, Model
from wayfold.core.places.privacy import private_events
from wayfold.core.places.revising import EDITORS
from wayfold.core.screening import without_rollover
from wayfold.core.state.cache import UserCache
from wayfold.schemas.events import Control
from wayfold.schemas.rules import Rules

__all__ = ["Engine", "Outcome", "warm_up"]


class Work(NamedTuple):
    """A batch in two parts. `run` releases the interpreter's lock, so another thread can do it meanwhile."""

    run: Callable[[], tuple[Outbox, Array]]
    finish: Callable[[Outbox, Array], Outcome]


class Engine:
    """The users of one partition. Outputs depend on their events and the models, not on how batches fall.

    With `hindsight`, each visit is also predicted with its time given, just before it is learned.
    With `visits_only`, nothing is predicted or watched, and the outcome lists the visits instead.
    With `event_clock`, the time is that of each user's events, not of their ingestion: timers fire at the
    moment that they are due, and nobody expires.
    """

    def __init__(
        self,
        rules: Rules,
        model: Model = PRIOR,
        hindsight: bool = False,
        visits_only: bool = False,
        event_clock: bool = False,
    ) -> None:
        check_zone(rules.timezone)
        check_regions(rules.holidays)
        self.model = model
        self.users = UserCache()
        self._rules = rules
        self._setup = setup_of(rules, hindsight, visits_only, event_clock)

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

    def prepare(self, events: Events, backfill: bool = False) -> Work:
        """Every user must be loaded. If the work raises, or its changes are lost, discard the engine."""
        is_private = private_events(events, self.model.edition.catalogue.personal)
        if not (backfill or self._setup.event_clock):
            events = events._replace(time_s=without_rollover(events.time_s, events.ingested_s))
        inbox = to_inbox(events, self.users.slots(events.user_id), self._rules.timezone, self._rules.holidays)
        inbox.events["is_backfill"] = backfill
        if private_count := int(is_private.sum()):
            inbox = inbox._replace(order=inbox.order[~is_private[inbox.order]])
        names, by_time = self.model.intents.names, self._setup.event_clock

        def finish(outbox: Outbox, changes: Array) -> Outcome:
            outcome = outcome_of(outbox, changes, events, names, by_time)
            outcome.tally.update({"dropped:private": private_count} if private_count else {})
            return outcome

        return Work(partial(self._run, events, inbox, self.model), finish)

    def _run(self, events: Events, inbox: Inbox, model: Model) -> tuple[Outbox, Array]:
        """In rounds: each begins with some users' next edit, and takes their events up to the one after."""
        users, done = self.users, (new_outbox(len(inbox.order)), np.zeros(0, np.uint8))
        for edits, order in _rounds(events, inbox):
            for row, control in edits:
                edit = partial(EDITORS[control.control], control=control, model=model)  # type: ignore[call-arg]
                users.edit(int(inbox.events["slot"][row]), edit)
            chosen = inbox._replace(order=order)
            done = run_batch(users.records, users.table, chosen, model.served, self._setup, *done)
        return done

    def process(self, events: Events, backfill: bool = False) -> Outcome:
        work = self.prepare(events, backfill)
        return work.finish(*work.run())

    def process_in_memory(self, events: Events, backfill: bool = False) -> Outcome:
        """With no store behind the engine, a user who is not loaded is new."""
        new = self.missing(events.user_id)
        self.load(new, [None] * len(new))
        return self.process(events, backfill)

    def ticks(self, now_s: int) -> list[Control]:
        """For an engine with no store: the ticks that bring every user's timers up to this time."""
        return [Control("tick", user_id, time_s=now_s) for user_id in self.users.due(now_s)]


def _rounds(events: Events, inbox: Inbox) -> list[tuple[list[tuple[int, Control]], Array]]:
    if not events.edits:
        return [([], inbox.order)]
    edits: dict[int, list[tuple[int, Control]]] = {0: []}
    rounds, so_far = np.zeros(len(inbox.events), np.int64), Counter[str]()
    for row, (position, user_id) in enumerate(zip(events.position.tolist(), events.user_id, strict=True)):
        if control := events.edits.get(position):
            so_far[user_id] += 1
            edits.setdefault(so_far[user_id], []).append((row, control))
        rounds[row] = so_far[user_id]
    return [(edits[number], inbox.order[rounds[inbox.order] == number]) for number in edits]


def warm_up() -> None:
    """Compile the batch's loop, or load it. A tick reaches no separate kernel, so those can be shared out."""
    time_s = 1_700_000_000
    events, _ = to_events([Control("tick", "user", time_s=time_s)], [0], [time_s])
    Engine(Rules()).process_in_memory(events)
