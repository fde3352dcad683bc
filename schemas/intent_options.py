"""The settings with which intents are fitted."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta


class IntentOptions(NamedTuple):
    max_intents: Annotated[
        int, Meta(ge=2, le=15, description="Intents to look for. Little data gives fewer.")
    ] = 12
    tensor: Annotated[
        Literal["kinds", "paper"],
        Meta(description="Kind of place by hour by weekday, or the paper's venue by hour by day of month."),
    ] = "kinds"
    classifier: Annotated[
        Literal["tree", "boosting", "adaboost"],
        Meta(description="One deep tree, gradient boosting, or the paper's AdaBoost."),
    ] = "tree"
