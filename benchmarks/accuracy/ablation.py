"""What intents and folds add: rankers trained afresh before the test, with some features held at zero."""

import numpy as np

from wayfold.core.intents.fitting import fit_intents
from wayfold.core.intents.model import NO_INTENTS
from wayfold.core.prediction import features as names
from wayfold.core.prediction.candidates import World
from wayfold.core.prediction.questions import NEXT, NEXT_AT_TIME
from wayfold.core.prediction.ranker import WEIGHTS
from wayfold.core.prediction.workspace import DUE_BELL
from wayfold.core.simulation.city import City
from wayfold.core.simulation.truth import observe
from wayfold.core.training.census import count_population
from wayfold.core.training.examples import Stretch, examples_of
from wayfold.core.training.rankers import judge, train
from wayfold.core.training.refresh import labelled, stretches_of
from wayfold.core.training.sample import Sample
from wayfold.core.training.sampling import sample_of
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.stream_app.files.table import EventTable
from wayfold.stream_app.offline.replay import Replay

_INTENTS = [names.INTENT_FOLD]
_RHYTHMS = list(range(names.DUE_FIRST, names.OVERDUE + 1))
_HOURS = [*range(names.ON_SUCH_DAYS, names.AFTER_THIS_HOUR + 1), names.AFTER_HERE_AT_THIS_HOUR]
LEFT_OUT = {
    "nothing": [],
    "intents and their folds": _INTENTS,
    "those and places' rhythms": _INTENTS + _RHYTHMS,
    "those and places' hours": _INTENTS + _RHYTHMS + _HOURS,
    "the population's weights": [names.CROWD_AFTER_HERE, names.CROWD_NEARBY, names.CROWD_SIZE],
}


def ablate(table: EventTable, test_from_s: int) -> dict[str, list[str]]:
    records = (record for _, record in Replay(Rules(), None).finish(table).records())
    return ablate_sample(sample_of(records, RefreshOptions().sample_visits), test_from_s)


def ablate_sample(sample: Sample, test_from_s: int) -> dict[str, list[str]]:
    """For each thing left out: Acc@1 and the place's log loss with the time unknown, then with it given."""
    options = RefreshOptions()
    intents = fit_intents(sample.before(test_from_s), NO_INTENTS, options.intents)
    sample = labelled(sample, intents)
    past = sample.before(test_from_s)
    targets = sample.predictable()
    targets = targets[sample.visits["arrival_s"][targets] >= test_from_s]
    world = World(count_population(past), intents.classifier)
    stretches = stretches_of(past, world, options.ranker_examples)[0]
    results: dict[str, list[str]] = {name: [] for name in LEFT_OUT}
    for kind in (NEXT, NEXT_AT_TIME):
        for name, features in LEFT_OUT.items():
            training = _without(examples_of(stretches, kind), features)
            testing = _without(examples_of([Stretch(sample, targets, world, 2**32)], kind), features)
            testing["densities"] = 1
            judged = judge(train(np.zeros(WEIGHTS, np.float32), training), testing)
            results[name] += [f"{(judged.ranks == 0).mean():.3f}", f"{judged.losses.mean():.3f}"]
    return results


def _without(examples: np.ndarray, features: list[int]) -> np.ndarray:
    examples["features"][:, :, features] = 0
    if names.DUE_FIRST in features:
        examples["context"][:, [names.IRREGULARITY, names.NONE_DUE_FIRST]] = 0
        examples["densities"][:, DUE_BELL] = examples["densities"][:, DUE_BELL + 1]
    return examples


if __name__ == "__main__":  # the simulated city, in its last three of fifteen weeks
    monday_s, week_s = 1_704_092_400, 7 * 86_400
    city = observe(City(60, 5, monday_s, gps_share=0), monday_s + 15 * week_s).sample
    for left_out, figures in ablate_sample(city, monday_s + 12 * week_s).items():
        print(f"{left_out:28}", *figures)
