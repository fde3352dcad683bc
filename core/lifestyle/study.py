"""All the regressions for a group of people, and what they show in plain sentences."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from wayfold.core.lifestyle.band_model import BandModel, fit_bands
from wayfold.core.lifestyle.day_model import MIN_DAYS, DayModel, fit_days, with_enough_days
from wayfold.core.lifestyle.factors import LABELS, WEEKDAYS, WEEKS
from wayfold.core.lifestyle.live import WARM_UP_DAYS
from wayfold.core.lifestyle.outliers import OutlierSearch
from wayfold.core.lifestyle.panel import LEVEL, MIN_USERS, Effect
from wayfold.core.lifestyle.paper_model import PaperModel, Regression, fit_paper
from wayfold.core.lifestyle.people import Person

_OCCASIONS = {
    **{factor: (f"on {label}s", "on the average day") for factor, label in WEEKDAYS.items()},
    **{factor: (f"on {label.lower()} of a month", "in the average week") for factor, label in WEEKS.items()},
    "natl": ("on national holidays", "on other days"),
    "wknd": ("at weekends", "on working days"),
}


class Study(Struct):
    findings: list[str]
    daily: DayModel | None
    bands: BandModel | None
    paper_findings: list[str]
    paper: PaperModel | None


def run_study(people: Sequence[Person]) -> Study:
    """Fit whichever models the data allow. The findings say why one is missing."""
    study = Study([], None, None, [], None)
    panel = with_enough_days(people)
    if len(panel) < MIN_USERS:
        study.findings.append(
            f"Too few users or days to test calendar factors: that takes {MIN_USERS} users with {MIN_DAYS}"
            f" scored days each, and there are {len(panel)}. Scoring starts after {WARM_UP_DAYS} days."
        )
    else:
        study.daily = fit_days(panel)
        study.findings += _day_findings(study.daily)
        if hours := [person.hours for person in panel if person.hours is not None]:
            study.bands = fit_bands(hours)
            study.findings += _band_findings(study.bands)
    if any(person.paper for person in people):
        study.paper = fit_paper(people)
        study.paper_findings += _paper_findings(study.paper, study.daily)
    return study


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def _sentence(effect: Effect, when: str, against: str) -> str:
    return (
        f"People keep to their usual places {'more' if effect.effect > 0 else 'less'} {when} than {against}:"
        f" {effect.effect:+.3f} (95% interval {effect.low:+.3f} to {effect.high:+.3f})."
    )


def _day_findings(model: DayModel) -> Iterator[str]:
    yield (
        f"Over {model.days:,} days of {model.users:,} users, the score per observed hour"
        f" averages {model.mean_score:.2f} on a scale of 0 to 1."
    )
    found = [effect for effect in model.effects if effect.significant]
    yield from (_sentence(effect, *_OCCASIONS[effect.factor]) for effect in found)
    if len(found) < len(model.effects):
        yield (
            f"No {'other ' if found else ''}calendar factor stands out from chance,"
            f" allowing for the {len(model.effects)} that were tested."
        )
    for reason in dict.fromkeys(model.dropped.values()):
        labels = ", ".join(LABELS[factor] for factor, why in model.dropped.items() if why == reason)
        yield f"Not tested ({reason}): {labels}."


def _band_findings(model: BandModel) -> Iterator[str]:
    for effect in model.bands:
        if effect.significant:
            yield _sentence(effect, f"in the {effect.label.lower()}", "in the average band of the day")
    for effect in model.interactions:
        if effect.significant:
            yield _sentence(effect, f"on {effect.label}s", "that day and that band would suggest")
    if model.interactions and not any(effect.significant for effect in model.interactions):
        yield "No weekday clearly changes the pattern over the bands of the day."


def _paper_findings(model: PaperModel, daily: DayModel | None) -> Iterator[str]:
    if model.problem:
        yield f"The paper's regression cannot be fitted: {model.problem}."
        return
    everyone = model.regressions[0]
    yield _why_signs_differ(everyone, daily.effects if daily else [])
    yield from map(_regression_finding, model.regressions)
    if everyone.dropped:
        yield f"Dropped, as no user's later half has such a day: {', '.join(everyone.dropped)}."
    unidentified = [row.name for row in everyone.coefficients if not row.identified]
    yield (
        f"The variables have rank {everyone.rank}, so the data cannot identify {', '.join(unidentified)}."
        " Other values of these coefficients fit just as well, so their t-tests are of an arbitrary one."
    )
    if model.score_hours_correlation is not None:
        yield (
            "The paper's score is a sum, so it grows with the hours that a phone reports:"
            f" here the two correlate at {model.score_hours_correlation:.2f}."
        )
    verdict = "do not pass" if model.outlier_search else "pass"
    yield (
        f"The residuals {verdict} as normal (Jarque-Bera {_p(everyone.jarque_bera_p)})"
        + (
            f". {_search_finding(model.outlier_search)}"
            if model.outlier_search
            else ", so no outlier is removed."
        )
    )


def _why_signs_differ(regression: Regression, effects: list[Effect]) -> str:
    coefficients = {row.name: row.coefficient for row in regression.coefficients}
    opposed = [effect for effect in effects if effect.effect * coefficients.get(effect.factor, 0) < 0]
    example = ""
    if effect := min(opposed, key=lambda each: each.p, default=None):
        example = f" ({effect.label}: {coefficients[effect.factor]:+.1f} here, {effect.effect:+.3f} above)"
    return (
        f"These results can have the opposite sign to the findings above{example}. The paper adds up each"
        " person's hours and compares different people, so any day on which a phone was on raises the total,"
        " even a day that broke every habit. The findings above compare each person with themselves, hour"
        " for hour. Trust those."
    )


def _regression_finding(regression: Regression) -> str:
    who = f"Without {', '.join(regression.without)}" if regression.without else "With every user"
    found = ", ".join(
        f"{row.name} ({row.coefficient:+.1f}, {_p(row.p)})"
        for row in regression.coefficients[1:]
        if row.p <= LEVEL
    )
    return f"{who}, the paper's uncorrected t-tests pick out {found or 'no variable'}."


def _search_finding(search: OutlierSearch) -> str:
    threshold = search.rounds[-1].threshold
    if search.removals:
        return (
            f"They do without {len(search.removals[0].users)} of the users whose z-score is beyond"
            f" {threshold}; sets of that size that work: {len(search.removals)}."
        )
    if search.hit_limit:
        return f"The search for outliers reached its limit at z = {threshold} with no set that mends this."
    return f"No set of outliers beyond z = {threshold} mends this."
