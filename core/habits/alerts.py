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
    return Window(*(int(watch[field]) for field in Window._fields))


def describe_watch(watch: Row) -> str:
    return describe(_window(watch), int(watch["kept_percent"]))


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
    if not after["period"]:
        return "habit_lapsed", f"{title}: no longer {describe_watch(before)}", details | _details(before)
    details |= {**_details(after), "confidence": round(float(change["confidence"]), 4)}
    if not before["period"]:
        return "habit_formed", f"{title}: {describe_watch(after)}", details
    message = f"{title}: now {describe_watch(after)}, was {describe_watch(before)}"
    return "habit_changed", message, details | {"before": _details(before)}


def _details(watch: Row) -> dict[str, Any]:
    return {
        "period_hours": habit_period(_window(watch)),
        "description": describe_watch(watch),
        "window": msgspec.to_builtins(spell_window(_window(watch))),
        "rate": int(watch["kept_percent"]) / 100,
    }
