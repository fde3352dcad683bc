"""What the process that workers are forked from loads, so that they start at once."""

import benchmarks.chaos.worker  # noqa: F401
import wayfold.stream_app.web.server  # noqa: F401
from wayfold.core.engine.engine import warm_up
from wayfold.stream_app.compiling import compile_all

compile_all(warm_up)
