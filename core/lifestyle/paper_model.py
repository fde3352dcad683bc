"""The paper's regression: each user's summed score on their counts of days with each factor."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from scipy.linalg import orth
from scipy.special import stdtr, stdtrit

from wayfold.core.jit.kernels import Array
from wayfold.core.lifestyle.factors import FACTORS, factors_of
from wayfold.core.lifestyle.outliers import MIN_FREEDOM, NO_RESIDUAL, OutlierSearch, search_outliers, shape_of
from wayfold.core.lifestyle.panel import LEVEL, MIN_USERS
from wayfold.core.lifestyle.people import Person

MAX_REFITS = 3


class Variable(Struct):
    """A row of the descriptive table. Kurtosis is the excess over the normal's; a constant has no shape."""

    name: str
    mean: float
    sd: float
    kurtosis: float | None
    skew: float | None
    min: float
    max: float


class Coefficient(Struct):
    """If not `identified`, this is the smallest of infinitely many values that fit equally well."""

    name: str
    coefficient: float
    standard_error: float
    t: float
    p: float
    low: float
    high: float
    identified: bool


class Regression(Struct):
    without: list[str]
    users: int
    rank: int  # of the variables, without the intercept
    r_squared: float
    coefficients: list[Coefficient]
    dropped: list[str]  # variables that are zero for everyone
    jarque_bera: float
    jarque_bera_p: float
    residual_skew: float
    residual_kurtosis: float
    residuals: list[float]


class PaperModel(Struct):
    variables: list[Variable]
    regressions: list[Regression]  # on everyone, then without each of the best sets of outliers
    outlier_search: OutlierSearch | None = None  # none if the residuals pass as they are
    score_hours_correlation: float | None = None
    problem: str | None = None  # why there is no regression


def fit_paper(people: Sequence[Person]) -> PaperModel:
    """Fit one or more people who have a paper score."""
    scored = [(person, person.paper) for person in people if person.paper]
    user_ids = [person.user_id for person, _ in scored]
    counts = np.array([factors_of(paper.days, person.region).sum(axis=0) for person, paper in scored])
    scores, hours = np.array([(paper.score, paper.hours) for _, paper in scored]).T
    model = PaperModel([*map(_describe, FACTORS, counts.T, strict=True), _describe("score", scores)], [])
    design = np.column_stack([np.ones(len(scores)), counts])
    coefficients, _, rank, _ = np.linalg.lstsq(design, scores)
    if len(scores) < max(MIN_USERS, rank + MIN_FREEDOM):
        model.problem = f"too few users ({len(scores)}) for its 13 variables"
    elif rank == 1:
        model.problem = "every user's later half has the same calendar, so no variable varies"
    elif (scores - design @ coefficients).std() < NO_RESIDUAL:
        model.problem = "the variables fit the scores exactly, which leaves nothing to test against"
    if model.problem:
        return model
    if hours.std() > 0:
        model.score_hours_correlation = float(np.corrcoef(scores, hours)[0, 1])
    model.regressions.append(_regress(design, scores, []))
    if model.regressions[0].jarque_bera_p < LEVEL:
        model.outlier_search = search_outliers(user_ids, design, scores)
        for removal in model.outlier_search.removals[:MAX_REFITS]:
            kept = ~np.isin(user_ids, removal.users)
            model.regressions.append(_regress(design[kept], scores[kept], removal.users))
    return model


def _describe(name: str, values: Array) -> Variable:
    varies = values.std() > NO_RESIDUAL
    return Variable(
        name=name,
        mean=float(values.mean()),
        sd=float(values.std(ddof=1)) if varies else 0.0,
        kurtosis=shape_of(values).kurtosis if varies else None,
        skew=shape_of(values).skew if varies else None,
        min=float(values.min()),
        max=float(values.max()),
    )


def _regress(design: Array, scores: Array, without: list[str]) -> Regression:
    is_used = design.any(axis=0)
    names = np.array(["intercept", *FACTORS])
    design = design[:, is_used]
    # Least squares alone can take rounding noise in a singular design for a direction that the data span.
    basis = orth(design.T)
    inverse = basis @ np.linalg.pinv(design @ basis)
    values = inverse @ scores
    residuals, freedom = scores - design @ values, len(scores) - basis.shape[1]
    errors = np.sqrt((inverse**2).sum(axis=1) * (residuals @ residuals) / freedom)
    t, margins = values / errors, errors * stdtrit(freedom, 1 - LEVEL / 2)
    identified = np.isclose((basis**2).sum(axis=1), 1)
    p = 2 * stdtr(freedom, -abs(t))
    columns = names[is_used], values, errors, t, p, values - margins, values + margins, identified
    shape = shape_of(residuals)
    return Regression(
        without=without,
        users=len(scores),
        rank=int(np.linalg.matrix_rank(design[:, 1:])),
        r_squared=float(1 - residuals.var() / scores.var()),
        coefficients=[
            Coefficient(*row) for row in zip(*(column.tolist() for column in columns), strict=True)
        ],
        dropped=names[~is_used].tolist(),
        jarque_bera=shape.jarque_bera,
        jarque_bera_p=shape.p,
        residual_skew=shape.skew,
        residual_kurtosis=shape.kurtosis,
        residuals=residuals.tolist(),
    )
