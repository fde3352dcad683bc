"""Logs on standard error: a JSON object a line, or text on a terminal. They never quote users' data."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

_OWN_LOGGERS = "wayfold"


class LogSettings(NamedTuple):
    log_format: Annotated[
        Literal["auto", "json", "text"], Meta(description="Auto is text on a terminal, and JSON elsewhere.")
    ] = "auto"
    log_level: Annotated[
        Literal["info", "warning", "error"], Meta(description="The least grave message to log.")
    ] = "info"


class _Formatter(logging.Formatter):
    """An exception is logged by its kind and frames: its text may quote a request or an event."""

    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info and record.exc_info[0]:
            kind, _, frames = record.exc_info
            fields |= {"error": kind.__name__, "frames": "".join(traceback.format_tb(frames))}
        if self._as_json:
            return json.dumps(fields)
        line = f"{self.formatTime(record, '%H:%M:%S')} {fields['level']:7} {fields['message']}"
        return f"{line}: {fields['error']}\n{fields['frames']}" if "error" in fields else line


def start_logging(settings: LogSettings) -> None:
    handler = logging.StreamHandler()
    is_auto = settings.log_format == "auto"
    handler.setFormatter(_Formatter(not sys.stderr.isatty() if is_auto else settings.log_format == "json"))
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    # Below warnings, libraries log what they send and receive.
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.getLogger(_OWN_LOGGERS).setLevel(level)
    logging.captureWarnings(True)
