"""Late fixes take effect: the trail is segmented again from its checkpoint, whatever order it came in."""

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.jit.separate import separate
from wayfold.core.layout.tracker import ORIGIN
from wayfold.core.localtime import HOUR_S
from wayfold.core.state.user import User
from wayfold.core.visits.checkpoints import open_since_s, remove_first, replay
from wayfold.core.visits.history import merge_history
from wayfold.core.visits.outlook import look_ahead, remember_told, told_arrival_s
from wayfold.core.visits.steps import END_OF_TIME_S, SETTLED, WITHDRAWN, write_span
from wayfold.core.visits.trail import sort_trail
from wayfold.core.visits.workbench import Workbench
from wayfold.schemas.stay_rules import StayRules


@lean_kernel
def _replace(stays: Array, from_s: int, to_s: int, steps: Array, count: int) -> int:
    """Add the steps that leave these as the only stays to arrive from one time to the other.

    Each comes before the withdrawal of those that it replaces, so that their place keeps its id.
    """
    for stay in stays:
        steps[count] = stay
        count = write_span(steps, count + 1, WITHDRAWN, from_s, stay["time_s"] - 1)
        from_s = stay["time_s"] + 1
    return write_span(steps, count, WITHDRAWN, from_s, to_s)


@lean_kernel
def _first_affected(tracker: Row, stays: Array) -> int:
    """Earlier stays are left alone, as a thinned trail gives them only nearly as they were."""
    from_s, first = int64(tracker["late_from_s"]) - HOUR_S, 0
    if tracker["told"][0]["arrival_s"]:
        from_s = min(from_s, int64(tracker["told"][0]["arrival_s"]))
    while first + 2 < len(stays) and stays[first + 2]["time_s"] <= from_s:
        first += 1
    return first


@separate
@lean_kernel
def settle(user: User, silent_until_s: int, rules: StayRules, bench: Workbench, count: int) -> int:
    """Add the steps that the late fixes call for, if there are any, and return their new count."""
    tracker, origin, trail = user.tracker[0], user.checkpoints[ORIGIN], user.trail
    if tracker["late_from_s"] == 0:
        return count
    fixes, older, changed_s = sort_trail(trail, tracker["fixes"]), 0, END_OF_TIME_S
    while older < fixes and trail[older]["time_s"] <= origin["until_s"]:
        older += 1
    if older:
        merged, from_s, to_s = merge_history(
            user, trail[:older], rules, bench.spare[0], bench.stays, bench.merged
        )
        if merged:
            count, changed_s = _replace(bench.merged[:merged], from_s, to_s, bench.steps, count), from_s
    remove_first(user, older, fixes)

    tracker["segmenter"] = origin["segmenter"]
    user.lifestyle[0] = origin["lifestyle"]
    certain = replay(tracker["segmenter"], user.lifestyle[0], trail[: fixes - older], rules, bench.stays)
    spare = bench.spare[0]
    spare["segmenter"] = tracker["segmenter"]
    found, quiet_s = look_ahead(
        spare["segmenter"], told_arrival_s(tracker), silent_until_s, rules, bench.stays, certain
    )
    first = _first_affected(tracker, bench.stays[:found])
    from_s = bench.stays[first - 1]["end_s"] if first else open_since_s(origin)
    count = _replace(bench.stays[first:found], from_s, END_OF_TIME_S, bench.steps, count)
    remember_told(tracker, bench.stays[certain:found])
    tracker["quiet_s"] = quiet_s if silent_until_s else 0
    tracker["late_from_s"] = tracker["late_since_s"] = tracker["settle_s"] = 0
    return write_span(bench.steps, count, SETTLED, min(changed_s, from_s), END_OF_TIME_S)
