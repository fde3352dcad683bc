"""When an intent's visits would come if the user kept no hours.

The classifier sees the hour, so even visits at random times give "lunch" a daily rhythm. With no habit, each
visit is to its kind of place at a random hour, and gets the label that the factors give that kind then.
"""

from math import sqrt

from wayfold.core.habits.series import Series
from wayfold.core.intents.classifier import Classifier, kind_of
from wayfold.core.jit.kernels import Array, lean_kernel
from wayfold.core.localtime import EPOCH_WEEKDAY, WEEK_HOURS

_TALLIES = 128
_CHANCE_ERRORS = 2.5
_STRAY_SHARE = 0.05  # the classifier does not always agree with the factors
_EPOCH_HOUR = 24 * EPOCH_WEEKDAY


@lean_kernel
def expose(series: Series, intent: int, visits: Array, places: Array, classifier: Classifier) -> None:
    """Fill the exposure from all of the user's visits over the series' span.

    Visits beyond the number that random times explain are spread evenly: someone who is only ever at the
    office in office hours has chosen those hours, and the classifier does not account for them.
    """
    by_week_hour = series.work[2 * _TALLIES : 2 * _TALLIES + WEEK_HOURS]
    for slot in range(2 * _TALLIES + WEEK_HOURS):
        series.work[slot] = 0.0
    kinds, counts = series.work[0:_TALLIES], series.work[_TALLIES : 2 * _TALLIES]
    for step in range(len(visits) + _TALLIES):
        # Each kind's row is added once, when its tally is displaced or at the end.
        if step < len(visits):
            kind = kind_of(classifier, visits[step], places[visits[step]["place"]])
            slot = kind % _TALLIES
        else:
            kind, slot = -1, step - len(visits)
        if kinds[slot] != kind and counts[slot] > 0:
            labels, share = classifier.labels[int(kinds[slot])], counts[slot] / WEEK_HOURS
            for hour in range(WEEK_HOURS):
                by_week_hour[hour] += share if labels[hour] == intent else 0.0
            counts[slot] = 0.0
        kinds[slot] = kind
        counts[slot] += 1
    explained = 0.0
    for hour in range(WEEK_HOURS):
        explained += by_week_hour[hour]
    count = len(series.hours)
    chosen = max(count - explained - _CHANCE_ERRORS * sqrt(explained), 0.0)
    even = (chosen + _STRAY_SHARE * count) / WEEK_HOURS
    for hour in range(WEEK_HOURS):
        series.exposure[hour] = even + by_week_hour[(hour + _EPOCH_HOUR) % WEEK_HOURS]
