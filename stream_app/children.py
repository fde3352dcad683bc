"""Long work beside a stream: in a child process of low priority, whose memory is returned afterwards."""

import asyncio
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress

from wayfold.schemas.errors import WayfoldError


async def run_in_child[Result](work: Callable[[], Result]) -> Result:
    """`work` and its result must pickle. Any failure raises `WayfoldError`. Cancelling kills the child."""
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    try:
        output, _ = await child.communicate(pickle.dumps(work))
    finally:
        with suppress(ProcessLookupError):
            child.kill()
    if child.returncode:
        raise WayfoldError(f"a child process failed with status {child.returncode}")
    result: Result | WayfoldError = pickle.loads(output)
    if isinstance(result, WayfoldError):
        raise result
    return result


def _main() -> None:
    os.setpgid(0, 0)  # out of Ctrl-C's reach; in a session of its own, Linux would disregard its priority
    os.nice(10)
    try:
        with redirect_stdout(sys.stderr):
            result = pickle.load(sys.stdin.buffer)()
    except WayfoldError as error:
        result = WayfoldError(str(error))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly if the parent was killed
    pickle.dump(result, sys.stdout.buffer)


if __name__ == "__main__":
    _main()
