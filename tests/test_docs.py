"""The manual against the product."""

import json
import re
from pathlib import Path

import msgspec
import pytest

from wayfold.schemas.errors import Reason
from wayfold.schemas.outputs import Prediction
from wayfold.stream_app.cli import main

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / file).resolve() if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[target], re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_every_setting_is_documented_with_its_default():
    text = "\n".join(PAGES.values())
    options = {
        option.opts[0]: option
        for command in main.commands.values()
        for option in command.params
        if option.envvar
    }
    assert [flag for flag in options if f"`{flag}" not in text] == []
    rows = re.findall(r"^\| `(--[\w-]+)` \| `([^`]+)` \|", text, re.MULTILINE)
    assert len(rows) > 20 and rows == [(flag, options[flag].default) for flag, _ in rows]


def test_the_records_page_shows_every_reason_and_a_whole_prediction():
    text = PAGES[ROOT / "docs/records.md"]
    assert [reason for reason in Reason if f"`{reason}`" not in text] == []
    example = re.search(r'\{"schema".*?\}(?=\n```)', text, re.DOTALL)[0]
    assert json.loads(msgspec.json.encode(msgspec.json.decode(example, type=Prediction))) == json.loads(
        example
    )
