"""The crowd forecast. A node keeps the latest ready, and a child process makes it unless users are few."""

import asyncio
import logging
from bisect import bisect_right
from collections.abc import Hashable
from functools import partial
from typing import NamedTuple

from wayfold.core.jit.keys import NO_KEY
from wayfold.core.localtime import HOUR_S
from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.catalogue.forecasting import (
    Forecasts,
    count_users,
    forecast_records,
    forecast_store,
)
from wayfold.stream_app.children import run_in_child
from wayfold.stream_app.stores.users import all_records
lazy from wayfold.stream_app.web.site import Site

_FEW_USERS = 300  # up to here a forecast is made when it is asked for, and is never stale
_KEPT_HOURS = 50
_KEPT_PERIODS = 3
_FRESH_S = 900
_CHECK_EVERY_S = 10
_GROWTH = 1.2

logger = logging.getLogger(__name__)


class Made(NamedTuple):
    forecasts: Forecasts
    hours: range
    made_s: float
    places: Hashable
    replies: dict[Hashable, bytes]

    @property
    def users(self) -> int:
        return self.forecasts["area"].users


class Forecaster:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._made: dict[tuple[int, int] | None, Made] = {}  # None for the coming day; else as of, and from
        self._making = asyncio.Lock()

    async def keep_ready(self) -> None:
        """A node that is catching up needs its cores, so until then a forecast is made only if asked for."""
        node = self._site.node
        await node.warmed.wait()
        while True:
            made, users = self._made.get(None), await count_users(self._site.client.store)
            if (
                users > _FEW_USERS
                and not node.is_catching_up()
                and not (made and self._is_fresh(made, _FRESH_S) and users < _GROWTH * made.users)
            ):
                try:
                    async with self._making:
                        await self._make(None)
                except WayfoldError as error:
                    logger.warning("No new forecast: %s", error)
            await asyncio.sleep(_CHECK_EVERY_S)

    async def get(self, key: tuple[int, int] | None) -> Made:
        if (made := self._made.get(key)) and self._is_fresh(made, 2 * _FRESH_S):
            return made
        async with self._making:
            made = self._made.get(key)
            return made if made and self._is_fresh(made, 2 * _FRESH_S) else await self._make(key)

    def _is_fresh(self, made: Made, within_s: float) -> bool:
        return (
            made.users > _FEW_USERS
            and self._site.client.now_s() - made.made_s < within_s
            and made.places == self._places()
        )

    def _places(self) -> Hashable:
        """Changes with the places that are for everyone, and not with one user's."""
        edition = self._site.node.model.edition
        personal = edition.catalogue.personal
        count = bisect_right(personal.shapes["owner_key"], NO_KEY)
        columns = personal.places["lat_units"], personal.places["lon_units"], personal.shapes["radius_m"]
        return edition.digests[0], hash(b"".join(column[:count].tobytes() for column in columns))

    async def _make(self, key: tuple[int, int] | None) -> Made:
        site, now_s, places = self._site, self._site.client.now_s(), self._places()
        as_of_s, first_hour = key or (now_s, now_s // HOUR_S)
        as_of_s, hours = as_of_s or now_s, range(first_hour, first_hour + _KEPT_HOURS)
        if await count_users(site.client.store) > _FEW_USERS:
            forecasts = await run_in_child(partial(forecast_store, site.connection, as_of_s, hours))
        else:
            stored = {
                user: record async for page in all_records(site.client.store) for user, record in page.items()
            }
            catalogue = site.node.model.edition.catalogue
            forecasts = await site.run(
                partial(forecast_records, [*stored.values()], 0, catalogue, as_of_s, hours)
            )
        for other in list(filter(None, self._made))[:-_KEPT_PERIODS]:
            del self._made[other]
        self._made[key] = Made(forecasts, hours, now_s, places, {})
        return self._made[key]
