"""The examples of the manual, as they are printed."""

import doctest
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.stream_app.cli.test_serve import address, started

DOCS = Path(__file__).parents[2] / "docs"


def test_the_librarys_examples():
    results = doctest.testfile(str(DOCS / "library.md"), module_relative=False)
    assert results.attempted > 10 and not results.failed


def test_the_tutorial_ends_with_a_subscriber_that_hears_of_the_trip(tmp_path):
    text = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    scripts = dict(re.findall(r"this as `(\w+\.py)`.*?```python\n(.*?)```", text, re.DOTALL))
    commands = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines()
    printed, url = "", ""
    with ExitStack() as stack:
        for program, *arguments in map(shlex.split, commands):
            if arguments[0] == "serve":
                url = address(stack.enter_context(started(*arguments, "--port", "0", cwd=tmp_path)))
                continue
            if program == "python":
                (tmp_path / arguments[0]).write_text(
                    scripts[arguments[0]].replace("http://localhost:6066", url.rstrip("/"))
                )
            command = [sys.executable, *["-m", "wayfold"] * (program == "wayfold"), *arguments]
            if arguments[0] == "subscriber.py":
                subscriber = stack.enter_context(
                    subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True)
                )
                stack.callback(subscriber.kill)
                assert subscriber.stdout.readline() == "Listening.\n"
            else:
                printed += subprocess.check_output(command, cwd=tmp_path, text=True)
        assert "weekdays around" in printed and "heading_to" in printed
        assert any("on her way to work" in line for line in subscriber.stdout)
