"""The errors that users are meant to read."""

from enum import StrEnum


class WayfoldError(Exception):
    """Something that the user can put right. The command line prints it as one line."""


class Reason(StrEnum):
    """Why a record was rejected."""

    TOO_LARGE = "too_large"
    TOO_DEEP = "too_deep"
    UNDECODABLE = "undecodable"
    INVALID = "invalid"
    BAD_TIME = "bad_time"
    FUTURE_TIME = "future_time"
    BAD_COORDINATES = "bad_coordinates"
    BAD_ACCURACY = "bad_accuracy"
    LATE_FIX = "late_fix"
    TOO_OLD = "too_old"
    DAMAGED_STATE = "damaged_state"
    ENGINE_ERROR = "engine_error"


class RejectionError(WayfoldError):
    """One record is unusable; the others are not affected."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail
