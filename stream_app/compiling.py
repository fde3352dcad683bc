"""Compiling all of a node's kernels before it takes work, on both cores."""

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from wayfold.core.jit.separate import Slot, slots

_POLL_S = 0.1


def compile_all(warm_up: Callable[[], object]) -> None:
    """Run `warm_up`, and fill every slot that it can reach. A child process compiles some meanwhile."""
    taken: set[Slot] = set()
    is_done = threading.Event()

    def untaken() -> list[Slot]:
        return [slot for slot in slots if slot not in taken]

    def help_out() -> None:
        child: Any = None
        with suppress(EOFError, OSError), ExitStack() as stack:  # what it leaves undone is compiled here
            while not is_done.wait(_POLL_S):
                if missing := [slot for slot in untaken() if not slot.is_compiled()]:
                    taken.add(missing[0])
                    child = child or stack.enter_context(
                        subprocess.Popen(
                            [sys.executable, "-P", "-m", __name__],
                            stdin=subprocess.PIPE,
                            stdout=subprocess.PIPE,
                        )
                    )
                    pickle.dump(missing[0], child.stdin)
                    child.stdin.flush()
                    pickle.load(child.stdout)  # which adds the slots that it has found

    helper = threading.Thread(target=help_out, daemon=True)
    helper.start()
    try:
        warm_up()
        while left := untaken():
            taken.add(left[-1])
            left[-1].fill()
    finally:
        is_done.set()
    helper.join()
    for slot in slots:
        slot.fill()


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        while True:
            pickle.load(sys.stdin.buffer).fill()
            pickle.dump(slots, sys.stdout.buffer)
            sys.stdout.buffer.flush()
