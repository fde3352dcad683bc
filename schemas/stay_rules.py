"""The thresholds that turn GPS fixes into stays."""

from typing import Annotated, NamedTuple

from msgspec import Meta


class StayRules(NamedTuple):
    stay_radius_m: Annotated[
        float, Meta(gt=0, le=5000, description="A stay keeps within this distance of its centre.")
    ] = 100.0
    min_stay_s: Annotated[int, Meta(ge=1, le=86_400, description="A stay lasts at least this long.")] = 300
    max_silence_s: Annotated[
        int, Meta(ge=60, le=2_678_400, description="A longer gap between fixes is unknown time.")
    ] = 345_600
    place_radius_m: Annotated[
        float, Meta(gt=0, le=5000, description="A stay this close to a known place is a visit to it.")
    ] = 100.0
    max_accuracy_m: Annotated[
        float, Meta(gt=0, le=50_000, description="Fixes that are less accurate than this are dropped.")
    ] = 200.0
    max_speed_kmh: Annotated[
        float, Meta(gt=0, le=100_000, description="A fix that takes more speed to reach is dropped.")
    ] = 1400.0
    reorder_window_s: Annotated[
        int, Meta(ge=0, le=3600, description="Late fixes are settled once none has come for this long.")
    ] = 15
