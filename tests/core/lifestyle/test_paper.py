from collections import Counter, defaultdict

import numpy as np
import pytest

from wayfold.core.lifestyle.paper import paper_score

DAY_0 = 19_800
HOME, WORK, PARK = (35.681, 139.767), (35.712, 139.762), (35.652, 139.701)


def score_of(*fixes):
    time_s = np.array([((DAY_0 + day) * 24 + hour) * 3600 + minute * 60 for day, hour, minute, _ in fixes])
    lat, lon = np.array([place for *_, place in fixes]).T
    return paper_score(time_s, time_s, lat, lon)


def test_worked_example():
    result = score_of(
        # The earlier half: at 8, home weighs 3/4 and work 1/4; at 14, work weighs 1.
        *[(0, 8, 0, HOME), (0, 8, 30, (35.684, 139.771)), (0, 14, 0, WORK)],
        *[(1, 8, 0, HOME), (1, 8, 30, WORK), (1, 14, 0, WORK)],
        *[(2, 8, 0, HOME), (2, 8, 40, WORK)],  # home for longer: 3/4
        (2, 14, 0, WORK),  # 1
        (3, 8, 0, WORK),  # 1/4
        (3, 11, 0, WORK),  # no template at 11: 0
        (3, 14, 0, PARK),  # never there before: 0
    )
    assert (result.score, result.hours, result.days.tolist()) == (2.0, 5, [DAY_0 + 2, DAY_0 + 3])


def test_the_representative_is_the_longest_stay_and_not_the_most_fixes():
    driving = [(2, 8, minute, PARK) for minute in range(5)]
    assert score_of((0, 8, 0, HOME), *driving, (2, 8, 5, HOME)).score == 1


def test_the_span_is_halved_by_time_and_not_by_count():
    assert score_of(*[(0, 8, minute, HOME) for minute in range(50)], (9, 8, 0, HOME)).hours == 1


def test_both_sides_of_the_antimeridian_round_to_one_cell():
    assert score_of((0, 8, 0, (-16.8, 179.998)), (1, 8, 0, (-16.8, -179.998))).score == 1


def test_a_single_fix_scores_zero():
    assert score_of((0, 8, 0, HOME)).score == 0


@pytest.mark.parametrize("seed", range(3))
def test_it_matches_a_plain_reading_of_the_paper(seed):
    rng = np.random.default_rng(seed)
    time_s = DAY_0 * 86_400 + 300 * np.arange(10 * 288)
    lat, lon = 35.68 + rng.normal(0, 0.006, len(time_s)), -139.76 + rng.normal(0, 0.006, len(time_s))
    templates, later = defaultdict(Counter), defaultdict(Counter)
    for second, *cell in zip(time_s, lat.round(2), lon.round(2), strict=True):
        is_early = second < (time_s[0] + time_s[-1]) / 2
        (templates[second // 3600 % 24] if is_early else later[second // 3600])[tuple(cell)] += 1
    expected = sum(
        templates[hour % 24][cells.most_common(1)[0][0]] / templates[hour % 24].total()
        for hour, cells in later.items()
    )
    assert paper_score(time_s, time_s, lat, lon).score == pytest.approx(expected)
