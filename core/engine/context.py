"""What a step needs besides its user, and how it sends a presence record."""

from typing import NamedTuple

from wayfold.core.engine import outbox as notices
from wayfold.core.engine.outbox import Outbox, post
from wayfold.core.engine.setup import Scratch, Setup
from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.model import Served
from wayfold.core.presence.records import draft_presence, put_presence
from wayfold.core.state.user import User


class Context(NamedTuple):
    user_id: Array
    row: int  # of the event in hand
    model: Served
    setup: Setup
    scratch: Scratch
    outbox: Outbox


@lean_kernel
def now_of(context: Context) -> int:
    return int64(context.outbox.clock[0]["now_s"])


@lean_kernel
def is_live(context: Context) -> bool:
    """Whether anyone is listening. If not, users are still learned, but nothing is sent or timed."""
    return not (context.outbox.clock[0]["is_backfill"] or context.setup.visits_only)


@lean_kernel
def begin_record(user: User, position: int, kind: int, subject: int, context: Context) -> Row:
    return draft_presence(
        context.scratch.draft, context.user_id, user, position, kind, subject, now_of(context)
    )


@lean_kernel
def send_record(made: Row, context: Context) -> None:
    outbox = context.outbox
    end = put_presence(outbox.payload, outbox.fill[0]["bytes"], context.scratch.draft)
    post(outbox, notices.PRESENCE, context.row, made["kind"], end)
