"""The fields of `schemas.presence.Presence` that every kind has."""

from typing import get_args

from wayfold.core.jit.encoding import Encoder, text
from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.jit.keys import ABSENT, scramble, text_key
from wayfold.core.layout.rows import NO_DEPARTURE
from wayfold.core.prediction.likely import fill_own, roles_at
from wayfold.core.state.user import User
from wayfold.schemas.presence import KINDS, Correction, Presence

PRESENCES = Encoder(Presence)
begin_presence, put_presence = PRESENCES.begin, PRESENCES.put

# The encoder numbers a literal's choices in sorted order.
KIND_NAMES = sorted(KINDS)
ARRIVED, CORRECTED, DEPARTED, HABIT_DUE, HABIT_MISSED, HEADING_TO, LEAVING_SOON, SILENT = range(len(KINDS))
# What can happen to a stay besides `ARRIVED` and `DEPARTED`.
ADDED, CHANGED, WITHDRAWN = range(len(KINDS), len(KINDS) + len(get_args(Correction)))


@lean_kernel
def draft_presence(
    draft: Array, user_id: Array, user: User, position: int, kind: int, subject: int, now_s: int
) -> Row:
    """About the visit at `position`, if any. `subject` tells this record from its others of the kind."""
    made, key = begin_presence(draft), subject
    made["user_id"], made["kind"], made["time"], made["next_count"] = text(draft, user_id), kind, now_s, 0
    made["utc_offset_min"] = 0
    if position != ABSENT:
        visit = user.visits[position]
        fill_own(draft, made["visit"], user, visit["place"], roles_at(user, user.header[0]["end_visit"] - 1))
        made["visit"]["arrival"], made["utc_offset_min"] = visit["arrival_s"], visit["offset_min"]
        if visit["departure_s"] != NO_DEPARTURE:
            made["visit"]["departure"] = visit["departure_s"]
    for presence in user.presence:
        # What a correction has undone may happen again, and must not then pass for a repeated delivery.
        key = scramble(key) ^ int64(presence["corrections"])
        if presence["phone"]["position_s"]:
            made["utc_offset_min"] = presence["phone"]["offset_min"]
        if presence["phone"]["last_fix_s"]:
            made["last_fix"] = presence["phone"]["last_fix_s"]
    who = made["id"][0] = scramble(text_key(user_id) ^ scramble(subject))
    made["id"][1] = scramble(who ^ scramble(key ^ scramble(kind + 1)))
    return made
