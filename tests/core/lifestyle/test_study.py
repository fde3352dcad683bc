from datetime import date
from itertools import combinations

import msgspec
import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import t
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.stattools import jarque_bera

from benchmarks.planted_people import FIRST_DAY, planted_people
from wayfold.core.lifestyle.day_model import ERROR_SHARE, day_rows, fit_days
from wayfold.core.lifestyle.factors import FACTORS, factors_of
from wayfold.core.lifestyle.outliers import MAX_FITS, search_outliers
from wayfold.core.lifestyle.panel import Panel, Rows
from wayfold.core.lifestyle.paper import PaperScore
from wayfold.core.lifestyle.paper_model import fit_paper
from wayfold.core.lifestyle.people import SCORED_DAY, Person, person_from_events
from wayfold.core.lifestyle.study import run_study
from wayfold.core.visits.batch import FIX
from wayfold.schemas.stay_rules import StayRules

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def found(study):
    effects = study.daily.effects + study.bands.bands + study.bands.interactions
    return {effect.factor: effect.effect for effect in effects if effect.significant}


def factors_on(day, region):
    [row] = factors_of(np.array([(day - date(1970, 1, 1)).days]), region)
    return {factor for factor, value in zip(FACTORS, row, strict=True) if value}


def test_holidays_and_weekends_follow_the_country():
    assert factors_on(date(2017, 3, 20), "JP") == {"mon", "wk3", "natl"}
    assert factors_on(date(2017, 3, 20), "US") == {"mon", "wk3"}
    assert factors_on(date(2017, 3, 31), "SA") == {"fri", "wk4", "wknd"}
    assert factors_on(date(2017, 1, 7), None) == {"sat", "wk1", "wknd"}


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_the_papers_regression_matches_statsmodels():
    people = planted_people(1, users=40)
    counts = np.array([factors_of(person.paper.days, "US").sum(axis=0) for person in people])
    direct = sm.OLS([person.paper.score for person in people], sm.add_constant(counts)).fit()
    fit = fit_paper(people).regressions[0]
    table = [
        (row.coefficient, row.standard_error, row.t, row.p, row.low, row.high) for row in fit.coefficients
    ]
    expected = np.column_stack([direct.params, direct.bse, direct.tvalues, direct.pvalues, direct.conf_int()])
    np.testing.assert_allclose(table, expected, rtol=1e-6)
    assert (fit.r_squared, fit.jarque_bera_p) == pytest.approx(
        (direct.rsquared, jarque_bera(direct.resid)[1])
    )
    assert fit.rank == 11
    assert [row.name for row in fit.coefficients if row.identified] == ["intercept", "natl"]


def test_the_day_model_matches_statsmodels_with_a_dummy_for_each_user():
    people = planted_people(2, users=12, days=150)
    rows = [day_rows(person) for person in people]
    user = np.repeat(np.arange(len(people)), [len(person.days) for person in people])
    factors, outcome, weight = map(np.concatenate, zip(*rows, strict=True))
    weekdays, weeks = factors[:, :6] - factors[:, [6]], factors[:, 7:10] - factors[:, [10]]  # sum to zero

    def direct(kept):
        design = np.column_stack([weekdays, weeks, factors[:, 11], user[:, None] == np.unique(user[kept])])
        return sm.WLS(outcome[kept], design[kept], weight[kept]).fit().params[:10]

    estimates = direct(user >= 0)
    left_out = np.array([direct(user != one) for one in range(12)])
    errors = np.sqrt(11 / 12 * ((left_out - estimates) ** 2).sum(axis=0))
    effects = fit_days(people).effects
    compared = [effect for effect in effects if effect.factor not in ("sun", "wk4", "wknd")]
    np.testing.assert_allclose([effect.effect for effect in compared], estimates, atol=1e-9)
    np.testing.assert_allclose([effect.standard_error for effect in compared], errors, atol=1e-9)
    holm = multipletests([effect.p for effect in effects], method="holm")[1]
    np.testing.assert_allclose([effect.p_adjusted for effect in effects], np.minimum(holm / ERROR_SHARE, 1))


@pytest.mark.parametrize(("heavy_users", "freedom"), [(12, 11), (3, 2)])
def test_the_degrees_of_freedom_count_the_users_who_carry_the_data(heavy_users, freedom):
    rng = np.random.default_rng(0)
    panel = Panel(
        Rows(np.eye(2), rng.normal(size=2), np.full(2, 1 if user < heavy_users else 1e-6))
        for user in range(12)
    )
    effect = panel.estimate("a", "A", np.array([1.0, -1.0]))
    assert effect.p == pytest.approx(2 * t.sf(abs(effect.effect) / effect.standard_error, freedom), rel=1e-3)


def test_a_planted_thursday_gain_and_friday_loss_are_recovered():
    study = run_study(planted_people(3, users=60))
    assert found(study)["thu"] > 0 > found(study)["fri"]
    assert any("more on Thursdays" in sentence for sentence in study.findings)
    assert any("less on Fridays" in sentence for sentence in study.findings)


def test_uneven_coverage_alone_rarely_gives_a_finding():
    assert sum(bool(found(run_study(planted_people(seed, users=15, planted={})))) for seed in range(60)) <= 5


def test_phones_that_miss_weekend_daytime_make_no_weekend_effect():
    people = planted_people(4, users=150, planted={}, steady_nights=True)
    effects = found(run_study(people))
    assert effects["night"] > 0 > effects["afternoon"]
    assert set(effects) <= {"night", "morning", "afternoon", "evening"}
    for person in people:
        person.days["usual"] = 0
    assert fit_days(people).effects[-1].significant, "without the usual score, the weekend would stand out"


def test_a_planted_friday_evening_is_found_as_an_interaction():
    people = planted_people(5, planted={})
    for person in people:
        hour_of_week = (person.hours["hour"] + 72) % 168
        person.hours["score"][(hour_of_week >= 4 * 24 + 18) & (hour_of_week < 5 * 24)] -= 0.25
    effects = found(run_study(people))
    assert min(effects, key=effects.get) == "fri_evening"


def test_no_holiday_in_range_drops_the_factor():
    study = run_study(planted_people(6, days=40))
    assert study.daily.dropped == {"natl": "none in the scored days"}
    assert study.paper.regressions[0].dropped == ["natl"]


def test_a_holiday_of_two_users_is_not_tested():
    people = planted_people(6, days=40)
    people[:2] = [person._replace(region="TH") for person in people[:2]]
    assert fit_days(people).dropped == {"natl": "seen in fewer than 5 users"}


def homebody(user, days, hours=range(24)):
    fixes = np.zeros(days * len(hours), FIX)
    fixes["time_s"] = [((FIRST_DAY + day) * 24 + hour) * 3600 for day in range(days) for hour in hours]
    fixes["lat"] = 40
    return person_from_events(str(user), None, fixes, np.zeros(len(fixes), np.bool_), StayRules())


@pytest.mark.parametrize("users", [1, 4, 5, 20])
@pytest.mark.parametrize("days", [1, 5, 8, 13, 40])
@pytest.mark.parametrize("hours", [[12], range(24)])
@pytest.mark.parametrize("stagger", [0, 1])
def test_thin_or_flat_data_gives_sentences_and_never_nan(users, days, hours, stagger):
    study = run_study([homebody(user, days + stagger * user, hours) for user in range(users)])
    assert study.findings and study.paper_findings
    assert not any(word in repr(msgspec.to_builtins(study)) for word in ("nan", "inf"))
    assert not study.daily or not found(study)
    if users < 5:
        assert study.findings[0].startswith("Too few users or days")


def test_weeks_that_a_short_span_cannot_tell_from_weekdays_are_dropped():
    days = np.zeros(6, SCORED_DAY)
    days["day"], days["hours"] = FIRST_DAY + np.arange(6), 24
    model = fit_days([Person(str(user), None, days) for user in range(6)])
    assert (
        model.dropped["thu"] == model.dropped["wk3"] == "too few days to tell it apart from the other factors"
    )


def outlying(seed, users, extreme):
    rng = np.random.default_rng(seed)
    design = np.column_stack([np.ones(users), rng.uniform(size=(users, 3))])
    design[:extreme, 1] = 5
    return [str(user) for user in range(users)], design, rng.normal(size=users)


def test_the_search_reports_every_smallest_set_that_passes():
    ids, design, scores = outlying(1, 100, 6)
    scores[[1, 4]] += 9, -9
    search = search_outliers(ids, design, scores)

    def passes(removed):
        return (
            jarque_bera(sm.OLS(np.delete(scores, removed), np.delete(design, removed, 0)).fit().resid)[1]
            >= 0.05
        )

    assert [pair for size in (1, 2) for pair in combinations(range(6), size) if passes(pair)] == [(1, 4)]
    assert [removal.users for removal in search.removals] == [["1", "4"]]
    assert [(tried.threshold, tried.largest_size, tried.fits) for tried in search.rounds] == [(3, 2, 21)]


def test_a_hopeless_search_stops_at_its_limit_and_says_so():
    ids, design, scores = outlying(0, 600, 30)
    search = search_outliers(ids, design, np.exp(scores))
    assert search.hit_limit and not search.removals
    assert 0 < sum(tried.fits for tried in search.rounds) <= MAX_FITS


def test_the_paper_is_refitted_without_the_outliers():
    rng = np.random.default_rng(1)
    spans = [FIRST_DAY + rng.choice(60, rng.integers(25, 36), replace=False) for _ in range(80)]
    spans[7] = FIRST_DAY + np.arange(52)
    scores = rng.normal(100, 5, 80) + 200 * (np.arange(80) == 7)
    people = [
        Person(
            f"u{user}", None, np.zeros(0, SCORED_DAY), None, PaperScore(scores[user], 24 * len(days), days)
        )
        for user, days in enumerate(spans)
    ]
    everyone, refit = fit_paper(people).regressions
    assert everyone.jarque_bera_p < 0.05 <= refit.jarque_bera_p
    assert (refit.without, refit.users) == (["u7"], 79)
