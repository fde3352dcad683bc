"""Sharing the event loop between batches, which compute, and everything that only waits."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

_LONGEST_RUN_S = 0.005
_INLINE_EVENTS = 16  # for fewer, handing over to a thread costs more than it frees
_BREATHS = 10  # a request or an acknowledgement needs several rounds of the loop to get through


class Scheduler:
    """Lets one batch compute at a time, and the loop's I/O catch up after each long stretch."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._busy_s = 0.0
        self._thread = ThreadPoolExecutor(1, "kernels")
        self._handed_over = 0
        self._held_back: deque[asyncio.Event] = deque()

    async def beside[Result](self, kernel: Callable[[], Result], events: int) -> Result:
        """Run compiled code on a second core, while the loop decodes and commits other batches."""
        if events <= _INLINE_EVENTS:
            return kernel()
        self._handed_over += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, kernel)
        finally:
            self._handed_over -= 1
            if self._held_back and self._handed_over == 1:
                self._held_back.popleft().set()
            while self._held_back and not self._handed_over:
                self._held_back.popleft().set()

    async def await_turn(self, events: int) -> None:
        """Before a fetch of about so many. Fetched at once, they would only grow old behind other batches."""
        if events > _INLINE_EVENTS and self._handed_over:
            self._held_back.append(turn := asyncio.Event())
            await turn.wait()

    async def __aenter__(self) -> None:
        await self._lock.acquire()
        try:
            if self._busy_s > _LONGEST_RUN_S:
                self._busy_s = 0
                for _ in range(_BREATHS):
                    await asyncio.sleep(0)
        except BaseException:
            self._lock.release()
            raise
        self._started_s = time.perf_counter()

    async def __aexit__(self, *_: object) -> None:
        self._busy_s += time.perf_counter() - self._started_s
        self._lock.release()
