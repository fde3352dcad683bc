"""The route of the crowd forecast."""

import asyncio
from typing import Annotated, Literal

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from wayfold.core.localtime import HOUR_S
from wayfold.schemas.events import Text
from wayfold.stream_app.catalogue.forecasting import as_geojson, during, period_of
from wayfold.stream_app.web.inputs import time_text
from wayfold.stream_app.web.replies import HttpError
from wayfold.stream_app.web.site import Site

_KEPT_REPLIES = 8
_PATIENCE_S = 30


class ForecastQuery(Struct):
    at: Annotated[Text | None, Meta(description="The first hour: ISO 8601 or an epoch. By default now.")] = (
        None
    )
    hours: Annotated[int, Meta(ge=1, le=24, description="How many hours.")] = 24
    by: Annotated[Literal["area", "place"], Meta(description="Areas are 0.01 degrees square.")] = "area"
    format: Literal["json", "geojson"] = "json"


async def get_forecast(site: Site, request: web.Request, query: ForecastQuery) -> web.Response:
    """How many users to expect in each area or at each place, by hour. Never homes, nor under five users."""
    now_s = site.client.now_s()
    as_of_s, hours = period_of(time_text(query.at), now_s, site.node.rules.timezone, query.hours)
    is_coming_day = 0 <= hours.start - now_s // HOUR_S <= 24
    making = asyncio.create_task(
        site.forecaster.get(None if is_coming_day else (as_of_s * (as_of_s < now_s), hours.start))
    )
    try:
        made = await asyncio.wait_for(asyncio.shield(making), _PATIENCE_S)
    except TimeoutError:
        raise HttpError(503, "the forecast is still being made: ask again") from None
    if (asked := (query.by, query.format, hours)) not in made.replies:
        forecast = during(made.forecasts[query.by], hours)
        if len(made.replies) > _KEPT_REPLIES:
            made.replies.clear()
        made.replies[asked] = msgspec.json.encode(
            as_geojson(forecast) if query.format == "geojson" else forecast
        )
    content_type = "application/geo+json" if query.format == "geojson" else "application/json"
    return web.Response(body=made.replies[asked], content_type=content_type)
