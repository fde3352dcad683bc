"""What HTTP and the command line say of a user's hours and days to come."""

from wayfold.core.ahead import predict_day, predict_within
from wayfold.schemas.day import Day
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.presence import PresentPrediction
from wayfold.stream_app.answers import AskedUser, NotFoundError, prediction_of


def places_ahead_of(subject: AskedUser, top: int, at: str | None, within: str | None) -> PresentPrediction:
    """Where the user goes next, is `at` a time, or gets `within` one."""
    if within is None:
        return prediction_of(subject, top, at)
    if at is not None:
        raise WayfoldError("ask with `at` or with `within`, not both")
    return _found(predict_within(subject.user_id, subject.record, subject.model, top, within, subject.now_s))


def day_ahead_of(subject: AskedUser, date: str | None = None) -> Day:
    return _found(predict_day(subject.user_id, subject.record, subject.model, date, subject.now_s))


def _found[Answer](answer: Answer | None) -> Answer:
    if answer is None:
        raise NotFoundError("this user has no visit yet")
    return answer
