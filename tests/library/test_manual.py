"""The examples of the manual, as they are printed."""

import doctest
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_librarys_examples():
    results = doctest.testfile(str(DOCS / "library.md"), module_relative=False)
    assert results.attempted > 10 and not results.failed
