"""Presence in time to act on: python -m benchmarks.presence [FOLDER_OF_TRACKS ...]

Simulated commuters are judged against their true stays. Real tracks are judged against the stays that wayfold
finds in them, on the last fifth of each user's.
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean, median

import msgspec

from wayfold.core.evaluation.presence import PresenceTrials, measure_presence
from wayfold.core.localtime import DAY_S
from wayfold.core.simulation.commuter import Commuter
from wayfold.schemas.presence import Presence
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import parse_time
from wayfold.stream_app.cli.output import print_table
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.reading import read_events
from wayfold.stream_app.offline.replay import Replay
