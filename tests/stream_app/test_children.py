import os
from functools import partial

import pytest

from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.times import parse_time
from wayfold.stream_app.children import run_in_child


async def test_a_child_yields_to_its_parent_within_the_same_session():
    assert await run_in_child(partial(os.nice, 0)) > os.nice(0)
    assert await run_in_child(partial(os.getsid, 0)) == os.getsid(0)
    assert await run_in_child(os.getpgrp) != os.getpgrp()


@pytest.mark.parametrize(
    ("work", "message"), [(partial(parse_time, "noon"), "ISO 8601"), (partial(os._exit, 3), "status 3")]
)
async def test_a_failure_comes_back_as_one_line(work, message):
    with pytest.raises(WayfoldError, match=message):
        await run_in_child(work)
