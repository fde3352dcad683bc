"""Computing answers beside the stream, without holding it up.

numba compiles under the interpreter's lock and one of its own, for seconds at a time. So the server only
ever loads kernels from the cache, and leaves compiling them to a child process of low priority.
"""

import asyncio
import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from numba.core import event

from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.children import run_in_child
from wayfold.stream_app.stores.base import UnavailableError

logger = logging.getLogger(__name__)
_this_thread = threading.local()


class _NotCachedError(Exception):
    pass


class _Guard(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        if getattr(_this_thread, "is_guarded", False):
            raise _NotCachedError

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Guard())


def _from_cache[Result](work: Callable[[], Result]) -> Result:
    _this_thread.is_guarded = True
    try:
        return work()
    finally:
        _this_thread.is_guarded = False


class ReadExecutor:
    """One thread, so that however many requests come, the stream keeps its share of the interpreter."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "answers")
        self._child: asyncio.Task[None] | None = None
        self._is_closed = False

    async def run[Result](self, work: Callable[[], Result], patience_s: float | None = None) -> Result:
        """`work` must pickle. Raises `TimeoutError` if it is still being compiled after `patience_s`."""
        has_compiled = False
        while True:
            with suppress(_NotCachedError):
                return await self._in_thread(partial(_from_cache, work))
            if has_compiled:  # the cache cannot be shared
                return await self._in_thread(work)
            if self._child is None or self._child.done():
                self._child, has_compiled = asyncio.create_task(_compile_in_child(work)), True
            await asyncio.wait_for(asyncio.shield(self._child), patience_s)

    async def _in_thread[Result](self, work: Callable[[], Result]) -> Result:
        if self._is_closed:
            raise UnavailableError("stopping")
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    async def run_quick[Result](self, work: Callable[[], Result], patience_s: float) -> Result:
        """For work that takes less than a hand-over to the thread would."""
        with suppress(_NotCachedError):
            return _from_cache(work)
        return await self.run(work, patience_s)

    def close(self) -> None:
        self._is_closed = True
        self._thread.shutdown(wait=False, cancel_futures=True)
        if self._child:
            self._child.cancel()


async def _compile_in_child(work: Callable[[], object]) -> None:
    logger.info("Compiling kernels for reads, once")
    with suppress(WayfoldError):  # the server meets it again, and answers with it
        await run_in_child(work)
