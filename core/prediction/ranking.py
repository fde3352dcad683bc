"""The likeliest places after a history, in order, and when each would be reached."""

from wayfold.core.jit.kernels import Array, int64, lean_kernel
from wayfold.core.jit.simd import largest, load, store, where
from wayfold.core.prediction.candidates import World
from wayfold.core.prediction.describe import describe
from wayfold.core.prediction.questions import NEXT, Question
from wayfold.core.prediction.ranker import score
from wayfold.core.prediction.timing import TIMED_PLACES, place_waits, seconds
from wayfold.core.prediction.workspace import ELSEWHERE, LANES, ORDINALS, Workspace
from wayfold.core.state.folds import Folds
from wayfold.core.user_calendar import Calendar


@lean_kernel
def rank_after(
    visits: Array,
    places: Array,
    folds: Folds,
    question: Question,
    calendar: Calendar,
    world: World,
    ranker: Array,
    top: int,
    work: Workspace,
) -> int:
    """Put the likeliest lanes in `work.ranking`, and their times in `work.arrivals_s`. Count them."""
    lanes = describe(visits, places, folds, question, calendar, world, work)
    score(ranker, work.features, work.context, lanes, work.hidden, work.probabilities)
    ranking, count = work.ranking, min(lanes - 1, max(top, TIMED_PLACES))
    ordinals = load(ORDINALS, 0, LANES)
    left = where(ordinals > ELSEWHERE, load(work.probabilities, 0, LANES), -1)
    for rank in range(count):
        ranking[rank] = LANES - int(largest(where(left == largest(left), LANES - ordinals, 1)))
        left = where(ordinals == ranking[rank], -1, left)

    asked, now_s = work.asked[0], int64(visits[-1]["arrival_s"])
    asked["kind"], asked["wait_s"] = question.kind, max(question.time_s - now_s, 0)
    asked["lanes"], asked["ranked"] = lanes, count
    store(work.spare, 0, place_waits(work, asked["wait_s"]))
    for rank in range(count):
        wait_s = (
            seconds(work.spare[ranking[rank]], asked["wait_s"]) if question.kind == NEXT else asked["wait_s"]
        )
        work.arrivals_s[rank] = now_s + wait_s
    return min(count, top)
