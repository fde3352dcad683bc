"""Live accuracy: each prediction is kept with its user until the next visit settles it."""

from collections import Counter

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.layout.sections import SCORED_PLACES
from wayfold.core.model import version_of
from wayfold.core.prediction.features import VISITS
from wayfold.core.prediction.workspace import ELSEWHERE, LANES, Workspace

_KEY_BITS = 0xFFFF_FFFF
_FIRST, _AMONG_SCORED, _BASELINE = 1, 2, 4
_HIT_BITS = 3
_HIT_NAMES = {_FIRST: "hit_at_1", _AMONG_SCORED: f"hit_at_{SCORED_PLACES}", _BASELINE: "baseline_hit_at_1"}


@lean_kernel
def remember(header: Row, tag: int, ranked: int, work: Workspace) -> None:
    """Keep the top places, and as a baseline the user's most frequent one."""
    header["predicted_by"] = tag
    for rank in range(SCORED_PLACES):
        header["predicted"][rank] = work.keys[work.ranking[rank]] & _KEY_BITS if rank < ranked else 0
    shares = work.features[VISITS * LANES :]
    best = ELSEWHERE + 1
    for lane in range(best, LANES):
        if shares[lane] > shares[best]:
            best = lane
    header["most_frequent"] = work.keys[best] & _KEY_BITS


@lean_kernel
def settle(header: Row, place_key: int) -> int:
    """The tag of the model that made the remembered prediction, with a bit for each kind of hit."""
    key = place_key & _KEY_BITS
    hits = _FIRST * (header["predicted"][0] == key) + _BASELINE * (header["most_frequent"] == key)
    for rank in range(SCORED_PLACES):
        hits |= _AMONG_SCORED * (header["predicted"][rank] == key)
    return int(int64(header["predicted_by"]) << _HIT_BITS | hits)


def tally_scores(settled: Array) -> Counter[str]:
    """Counts named like `scored:<model>` and `hit_at_1:<model>`."""
    tally: Counter[str] = Counter()
    for value, count in Counter(settled.tolist()).items():
        version = version_of(value >> _HIT_BITS)
        tally[f"scored:{version}"] += count
        for bit, name in _HIT_NAMES.items():
            if value & bit:
                tally[f"{name}:{version}"] += count
    return tally
