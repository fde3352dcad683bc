"""The likeliest places after a history, in order, and when each would be reached."""

from wayfold.core.jit.kernels import Array, int64, lean_kernel
from wayfold.core.prediction.candidates import World
from wayfold.core.prediction.describe import describe
from wayfold.core.prediction.questions import NEXT, Question
from wayfold.core.prediction.ranker import score
from wayfold.core.prediction.timing import TIMED_PLACES, place_wait_s
from wayfold.core.prediction.workspace import ELSEWHERE, Workspace
from wayfold.core.state.folds import Folds


@lean_kernel
def rank_after(
    visits: Array,
    places: Array,
    folds: Folds,
    question: Question,
    world: World,
    ranker: Array,
    top: int,
    work: Workspace,
) -> int:
    """Put the likeliest lanes in `work.ranking`, and their times in `work.arrivals_s`. Count them."""
    lanes = describe(visits, places, folds, question, world, work)
    score(ranker, work.features, work.context, lanes, work.hidden, work.probabilities)
    ranking, probabilities = work.ranking, work.probabilities
    count = 0
    for lane in range(ELSEWHERE + 1, lanes):
        at = count
        while at > 0 and probabilities[ranking[at - 1]] < probabilities[lane]:
            ranking[at] = ranking[at - 1]
            at -= 1
        ranking[at] = lane
        count = min(count + 1, max(top, TIMED_PLACES))

    asked, now_s = work.asked[0], int64(visits[-1]["arrival_s"])
    asked["kind"], asked["wait_s"] = question.kind, max(question.time_s - now_s, 0)
    asked["lanes"], asked["ranked"] = lanes, count
    for rank in range(count):
        wait_s = (
            place_wait_s(work, ranking[rank], asked["wait_s"]) if question.kind == NEXT else asked["wait_s"]
        )
        work.arrivals_s[rank] = now_s + wait_s
    return min(count, top)
