"""The thresholds that turn GPS fixes into stays."""

from typing import Annotated, NamedTuple

from msgspec import Meta


class StayRules(NamedTuple):
    stay_radius_m: Annotated[float, Meta(gt=0, le=5000, description="A stay keeps within this radius.")] = (
        100.0
    )
