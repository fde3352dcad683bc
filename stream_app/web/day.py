"""The route of a user's day ahead."""

from typing import Annotated

from aiohttp import web
from msgspec import Meta

from wayfold.schemas.day import Day
from wayfold.schemas.events import Text
from wayfold.stream_app.ahead import day_ahead_of
from wayfold.stream_app.web.inputs import UserQuery, user_id_of
from wayfold.stream_app.web.site import Site


class DayQuery(UserQuery):
    date: Annotated[
        Text | None, Meta(description="On the user's clock: `2024-05-06`, `tomorrow`, or by default `today`.")
    ] = None


async def get_day(site: Site, request: web.Request, query: DayQuery) -> Day:
    """The user's visits of one day in order, with their times and chances."""
    return await site.compute(day_ahead_of, user_id_of(request, query), query.date)
