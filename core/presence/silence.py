"""How long a phone usually goes without a fix, and so when its silence is worth telling of."""

from wayfold.core.jit.kernels import Row, int64, lean_kernel
from wayfold.core.layout.presence import QUIET_DAYS
from wayfold.core.localtime import DAY_S, HOUR_S

_TIMES_USUAL = 2
_LEAST_SILENCE_S = HOUR_S
_LONGEST_WHILE_MOVING_S = 2 * HOUR_S  # phones that rest with their owner do report on the way
_NEW_PHONE_DAYS, _NEW_PHONE_SILENCE_S = 3, 16 * HOUR_S  # its first nights are still to be seen
_MOST_MINUTES = 2**16 - 1


@lean_kernel
def note_fix(phone: Row, time_s: int, now_s: int) -> None:
    """Take in any sign of life that is newer than the last."""
    last_s, gaps_min = int64(phone["last_fix_s"]), phone["longest_gaps_min"]
    phone["last_fix_s"], phone["heard_s"] = time_s, now_s
    gap_min = min((time_s - last_s + 59) // 60, _MOST_MINUTES) if last_s else 0
    if time_s // DAY_S != last_s // DAY_S:
        phone["days"] += 1
    elif gap_min <= gaps_min[phone["days"] % QUIET_DAYS]:
        return
    gaps_min[phone["days"] % QUIET_DAYS] = gap_min
    longest = second = 0
    for each in gaps_min:
        longest, second = max(longest, int64(each)), max(second, min(longest, int64(each)))
    # One flat battery sets no precedent.
    phone["usual_gap_s"] = 60 * (longest if phone["days"] <= _NEW_PHONE_DAYS else second)


@lean_kernel
def patience_s(phone: Row, is_staying: bool) -> int:
    """The phone is silent once it has sent nothing for this long."""
    least_s = _NEW_PHONE_SILENCE_S if phone["days"] <= _NEW_PHONE_DAYS else _LEAST_SILENCE_S
    silence_s = max(_TIMES_USUAL * int64(phone["usual_gap_s"]), least_s)
    return silence_s if is_staying else min(silence_s, _LONGEST_WHILE_MOVING_S)
