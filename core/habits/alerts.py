"""Habits and their changes in words."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from wayfold.core.habits.roles import HOME, WORK
from wayfold.core.habits.window import Window, habit_period
from wayfold.core.habits.wording import describe, spell_window
from wayfold.core.jit.kernels import Row

Kind = Literal["habit_formed", "habit_changed", "habit_lapsed"]

_ROLES = {HOME: "home", WORK: "work"}


def _window(watch: Row) -> Window:
    return Window._make([int(watch[field]) for field in Window._fields])


def describe_change(
    change: Row, place: dict[str, Any], intent_names: Sequence[str]
) -> tuple[Kind, str, dict[str, Any]]:
    """An alert's kind, message and details, from a `HABIT_CHANGE` and the `place_fields` of its place."""
    before, after, role = change["before"], change["after"], _ROLES.get(int(change["usage"]))
    intent = intent_names[change["intent"]] if change["intent"] < len(intent_names) else None
    what, where = place["category"] or (role or "").capitalize(), place["name"] or place["place_id"]
    title = f"{what} at {where}" if what and what.casefold() != where.casefold() else where
    if not change["is_one_place"]:
        title += " and elsewhere"
    details = {"intent": intent, "place": place | {"role": role}}
    old = _details(before) if before["period"] else {}
    if not after["period"]:
        return "habit_lapsed", f"{title}: no longer {old['description']}", details | old
    details |= {**_details(after), "confidence": round(float(change["confidence"]), 4)}
    if not old:
        return "habit_formed", f"{title}: {details['description']}", details
    message = f"{title}: now {details['description']}, was {old['description']}"
    return "habit_changed", message, details | {"before": old}


def _details(watch: Row) -> dict[str, Any]:
    window, kept_percent = _window(watch), int(watch["kept_percent"])
    return {
        "period_hours": habit_period(window),
        "description": describe(window, kept_percent),
        "window": msgspec.to_builtins(spell_window(window)),
        "rate": kept_percent / 100,
    }
