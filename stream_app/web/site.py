"""What the handlers of one node share."""

import asyncio
from collections.abc import Callable
from functools import partial

from wayfold.stream_app.answers import AskedUser, NotFoundError
from wayfold.stream_app.catalogue.broken import tells_of_private
from wayfold.stream_app.client import Receipt
from wayfold.stream_app.settings import Connection
from wayfold.stream_app.web.directory import Directory
from wayfold.stream_app.web.executor import ReadExecutor
from wayfold.stream_app.web.forecaster import Forecaster
from wayfold.stream_app.web.metrics import Metrics
from wayfold.stream_app.web.monitor import Monitor
from wayfold.stream_app.web.recent import Recent
from wayfold.stream_app.web.replies import HttpError
from wayfold.stream_app.web.settings import HttpSettings
from wayfold.stream_app.web.subscriptions import Subscriptions
from wayfold.stream_app.web.warmup import warm_up_habits, warm_up_predictions
from wayfold.stream_app.worker.node import Node

COMPILING = "compiling kernels, which only the first run does; events are accepted meanwhile"
_PATIENCE_S = 4


class Site:
    def __init__(self, node: Node, settings: HttpSettings, connection: Connection) -> None:
        self.node = node
        self.client = node.client
        self.settings = settings
        self.connection = connection
        self.simulated = node.client.simulated_clock is not None
        self.monitor = Monitor(node)
        self.metrics = Metrics(node, self.monitor)
        self.subscriptions = Subscriptions(node)
        self.recent = Recent(node.client)
        self.directory = Directory(node.client)
        self.forecaster = Forecaster(self)
        self.uploading = asyncio.Lock()
        self.unapplied: Receipt = {}  # what was posted here, and not seen to reach the store
        self._executor = ReadExecutor()
        self._can_predict = asyncio.Event()
        self._is_warm = False

    def unready(self) -> str | None:
        return self.node.unready() or (None if self._is_warm else COMPILING)

    def count_refusal(self, reason: str, detail: str, route: str, example: bytes | None) -> None:
        """Of one posted event, or of a whole post."""
        if tells_of_private(example, self.node.model.edition.catalogue.personal):
            example = None
        self.client.refusals.add(reason, detail, route, example)
        self.metrics.refused.labels(reason).inc()

    async def warm_up(self) -> None:
        await self.node.warmed.wait()
        model = self.node.model
        await self._executor.run(partial(warm_up_predictions, model))
        self._can_predict.set()
        await self._executor.run(partial(warm_up_habits, model))
        self._is_warm = True
        if not model.intents.names:  # habits by intent take kernels of their own
            while not self.node.model.intents.names:
                await asyncio.sleep(0.2)
            await self._executor.run(partial(warm_up_habits, self.node.model))

    async def run[Result](self, work: Callable[[], Result]) -> Result:
        """Work that must pickle, and is not about one user."""
        return await self._executor.run(work)

    async def compute[Result](
        self, answer: Callable[..., Result], user_id: str, *arguments: object, is_quick: bool = False
    ) -> Result:
        """`answer(subject, *arguments)`, for the user as the store has them now."""
        run = self._executor.run_quick if is_quick else self._executor.run
        try:
            if not self._can_predict.is_set():
                await asyncio.wait_for(self._can_predict.wait(), _PATIENCE_S)
            return await run(partial(answer, await self._subject(user_id), *arguments), _PATIENCE_S)
        except TimeoutError:
            raise HttpError(503, COMPILING) from None

    async def _subject(self, user_id: str) -> AskedUser:
        record = await self.client.read_user(user_id)
        if record is None and self.unapplied:
            awaited = dict(self.unapplied)
            if await self.client.applied(awaited, _PATIENCE_S) and awaited == self.unapplied:
                self.unapplied.clear()
            record = await self.client.read_user(user_id)
        if record is None:
            raise NotFoundError("nothing is stored for this user")
        return AskedUser(user_id, record, self.node.model, self.client.now_s())

    def close(self) -> None:
        self.subscriptions.close()
        self._executor.close()
