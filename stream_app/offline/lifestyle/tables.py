"""A study as titled tables, which the terminal and the report both show."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from wayfold.core.lifestyle.outliers import OutlierSearch
from wayfold.core.lifestyle.panel import Effect
from wayfold.core.lifestyle.paper_model import PaperModel, Regression
from wayfold.core.lifestyle.people import Person
from wayfold.core.lifestyle.study import Study

_NAMED_USERS = 3
_STAR_LEVELS = (0.05, 0.01, 0.001)


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: list[Sequence[object]]  # None where there is no value


class UserScores(Struct):
    """`score` is the paper's, which only files can give. The next three are of the daily scores."""

    user_id: str
    country: str | None
    score: float | None
    later_hours: int | None
    score_per_hour: float | None
    days: int
    hours: int
    caveat: str | None  # why the scores say little about the person


def scores_of(person: Person) -> UserScores:
    days, paper = person.days, person.paper
    per_hour = float(np.average(days["score"], weights=days["hours"])) if len(days) else None
    score, later_hours = (paper.score, paper.hours) if paper else (None, None)
    return UserScores(
        person.user_id,
        person.region and person.region[:2],
        score,
        later_hours,
        per_hour,
        len(days),
        int(days["hours"].sum()),
        person.caveat,
    )


def _number(value: float | None, spec: str = ".2f") -> str | None:
    return None if value is None else format(value, spec)


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def ranked(people: Sequence[Person]) -> list[UserScores]:
    """The steadiest first, and then those whose scores say little."""
    return sorted(map(scores_of, people), key=lambda user: (bool(user.caveat), -(user.score_per_hour or 0)))


def who_findings(users: list[UserScores]) -> list[str]:
    """From `ranked` users."""
    sound = [user for user in users if not user.caveat]
    shown = min(_NAMED_USERS, len(sound) // 2)

    def named(some: list[UserScores]) -> str:
        return ", ".join(f"{user.user_id} ({user.score_per_hour:.2f})" for user in some)

    findings = [f"Score per hour: {named(sound)}."] if len(sound) == 1 else []
    if shown:
        findings.append(f"Keeping their habits best: {named(sound[:shown])}.")
        findings.append(f"Keeping them least: {named(sound[: -shown - 1 : -1])}.")
    for caveat in sorted({user.caveat for user in users if user.caveat}):
        ids = [user.user_id for user in users if user.caveat == caveat]
        more = f" and {len(ids) - _NAMED_USERS:,} more" if len(ids) > _NAMED_USERS else ""
        findings.append(f"Not ranked ({caveat}): {', '.join(ids[:_NAMED_USERS])}{more}.")
    return findings


def user_table(users: list[UserScores]) -> Table:
    columns = ["user", "score per hour", "days", "hours", "country", "note"]
    if any(user.score is not None for user in users):
        columns += ["paper's score", "its hours"]
    rows: list[Sequence[object]] = []
    for user in users:
        row = (
            user.user_id,
            _number(user.score_per_hour),
            user.days,
            user.hours,
            user.country,
            user.caveat or "",
        )
        rows.append((*row, _number(user.score), user.later_hours)[: len(columns)])
    return Table(f"Users, the steadiest first ({len(users):,})", columns, rows)


def _effect_table(title: str, effects: list[Effect]) -> Table:
    return Table(
        title,
        ["factor", "effect", "error", "95% interval", "p", "corrected p", "clear"],
        [
            (
                row.label,
                f"{row.effect:+.3f}",
                f"{row.standard_error:.3f}",
                f"{row.low:+.3f} to {row.high:+.3f}",
                _p(row.p),
                _p(row.p_adjusted),
                "yes" if row.significant else "",
            )
            for row in effects
        ],
    )


def effect_tables(study: Study) -> Iterator[Table]:
    if study.daily and study.daily.effects:
        yield _effect_table("Calendar factors: change in the score per observed hour", study.daily.effects)
    if study.bands and study.bands.bands:
        yield _effect_table("Bands of the day", study.bands.bands)
    if study.bands and study.bands.interactions:
        yield _effect_table("Weekday × band, beyond the effects of each alone", study.bands.interactions)


def paper_tables(model: PaperModel) -> Iterator[Table]:
    yield Table(
        "Variables",
        ["variable", "mean", "SD", "kurtosis", "skew", "min", "max"],
        [
            (row.name, *map(_number, (row.mean, row.sd, row.kurtosis, row.skew, row.min, row.max)))
            for row in model.variables
        ],
    )
    if model.regressions:
        yield Table(
            "Fit, and normality of the residuals",
            ["sample", "users", "R²", "Jarque-Bera", "p", "skew", "kurtosis"],
            [
                (
                    sample_name(fit),
                    fit.users,
                    *map(_number, (fit.r_squared, fit.jarque_bera)),
                    _p(fit.jarque_bera_p),
                    *map(_number, (fit.residual_skew, fit.residual_kurtosis)),
                )
                for fit in model.regressions
            ],
        )
    if model.outlier_search:
        yield from _search_tables(model.outlier_search)
    yield from map(_coefficient_table, model.regressions)


def sample_name(regression: Regression) -> str:
    return f"without {', '.join(regression.without)}" if regression.without else "all users"


def _search_tables(search: OutlierSearch) -> Iterator[Table]:
    yield Table(
        "Search for outliers",
        ["z beyond", "largest set tried", "fits", "outliers"],
        [
            (row.threshold, row.largest_size, row.fits, ", ".join(row.outliers) or None)
            for row in search.rounds
        ],
    )
    if search.removals:
        yield Table(
            "Smallest sets of outliers without which the residuals pass",
            ["Jarque-Bera p", "users"],
            [(_p(removal.jarque_bera_p), ", ".join(removal.users)) for removal in search.removals],
        )


def _coefficient_table(regression: Regression) -> Table:
    return Table(
        f"OLS, {sample_name(regression)}",
        ["variable", "coefficient", "error", "t", "p", "95% interval", "identified"],
        [
            (
                row.name,
                *map(_number, (row.coefficient, row.standard_error, row.t)),
                f"{_p(row.p)} {'*' * sum(row.p <= level for level in _STAR_LEVELS)}",
                f"{row.low:.2f} to {row.high:.2f}",
                "yes" if row.identified else "no",
            )
            for row in regression.coefficients
        ],
    )
