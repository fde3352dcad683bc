import io

import pytest

from wayfold.stream_app.cli import progress


@pytest.mark.parametrize("is_terminal", [True, False])
def test_long_work_shows_a_bar_only_on_a_terminal(monkeypatch, is_terminal):
    errors = io.StringIO()
    errors.isatty = lambda: is_terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr", errors)
    summary = progress.PrintedSummary()
    summary.progress("Quick", 0.1)
    monkeypatch.setattr(progress, "QUIET_S", 0)
    summary.progress("Reading", 0.5)
    summary.note("Done.")
    shown = errors.getvalue()
    assert ("Reading" in shown and "50%" in shown) if is_terminal else shown == "Done.\n"
    assert "Quick" not in shown and shown.endswith("Done.\n")
