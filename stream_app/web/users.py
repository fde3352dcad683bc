"""The routes about users. Any node answers for any user, from the store."""

from typing import Annotated, Literal
from urllib.parse import quote, urlencode

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from wayfold.schemas.api import Erased, Habits
from wayfold.schemas.events import Text
from wayfold.schemas.habits import FoldDetail
from wayfold.schemas.presence import PresentPrediction
from wayfold.schemas.rules import MAX_TOP, PeriodHours
from wayfold.stream_app.ahead import places_ahead_of
from wayfold.stream_app.answers import AskedUser, Profile, fold_of, habits_of, profile_of
from wayfold.stream_app.export import export_of, visits_csv
from wayfold.stream_app.web.inputs import UserQuery, time_text, user_id_of
from wayfold.stream_app.web.replies import json_reply
from wayfold.stream_app.web.site import Site

MAX_LISTED = 1000


class ListQuery(Struct):
    prefix: Annotated[Text, Meta(description="Only the ids that start with this.")] = ""
    after: Annotated[Text, Meta(description="The last id of the page before.")] = ""
    limit: Annotated[int, Meta(ge=1, le=MAX_LISTED, description="Users in a page.")] = 200


class PredictionQuery(UserQuery):
    at: Annotated[
        Text | None,
        Meta(description="Predict for this time: ISO 8601, local if it has no zone, an epoch, or `now`."),
    ] = None
    within: Annotated[
        Text | None,
        Meta(description="Give each place's chance of being reached in this time, such as `30m`."),
    ] = None
    top: Annotated[Annotated[int, Meta(ge=1, le=MAX_TOP)] | None, Meta(description="How many places.")] = None


class HabitsQuery(UserQuery):
    by: Annotated[
        Literal["intent", "place"] | None,
        Meta(description="By default intent, or place until there is a model."),
    ] = None


class FoldQuery(UserQuery, kw_only=True):
    intent: Text
    period_hours: Annotated[PeriodHours | None, Meta(description="By default the habit's, or a week.")] = None


class ExportQuery(UserQuery):
    format: Annotated[Literal["json", "csv"], Meta(description="CSV holds the visits only.")] = "json"


async def get_prediction(site: Site, request: web.Request, query: PredictionQuery) -> PresentPrediction:
    """The user's present state, and where they go next or are at a given time, by the current model."""
    at = time_text(query.at)
    top = query.top or site.node.rules.top
    user_id, is_quick = user_id_of(request, query), query.within is None
    return await site.compute(places_ahead_of, user_id, top, at, query.within, is_quick=is_quick)


async def get_habits(site: Site, request: web.Request, query: HabitsQuery) -> Habits:
    """Each of the user's series with more than ten visits, and its period if it has one."""
    return await site.compute(habits_of, user_id_of(request, query), query.by)


async def get_fold(site: Site, request: web.Request, query: FoldQuery) -> FoldDetail:
    """The visits of one intent folded by a period, and the score of every period."""
    return await site.compute(fold_of, user_id_of(request, query), query.intent, query.period_hours)


async def get_profile(site: Site, request: web.Request, query: UserQuery) -> Profile:
    """The user's prediction, habits, places, latest visits and daily lifestyle scores."""
    return await site.compute(profile_of, user_id_of(request, query), site.node.rules.top)


async def get_export(site: Site, request: web.Request, query: ExportQuery) -> web.Response:
    """All that is stored of the user."""
    user_id, is_csv = user_id_of(request, query), query.format == "csv"
    name = quote(f"wayfold-{user_id}.{query.format}", safe="")
    return web.Response(
        body=await site.compute(visits_csv if is_csv else _export_json, user_id),
        content_type="text/csv" if is_csv else "application/json",
        headers={"Content-Disposition": f"attachment; filename*=UTF-8''{name}"},
    )


def _export_json(subject: AskedUser) -> bytes:
    return msgspec.json.encode(export_of(subject))


async def delete_user(site: Site, request: web.Request, query: UserQuery) -> web.Response:
    """Erase the user, known or not: 200 once they are gone, or 202 if that is durable but not yet done."""
    user_id = user_id_of(request, query)
    erased = await site.client.erase(user_id)
    site.recent.clear()
    return json_reply(Erased(user_id, erased), 200 if erased else 202)


async def list_users(site: Site, request: web.Request, query: ListQuery) -> web.Response:
    """A page of the stored users, in the order of their ids. The header `Link` names any next page."""
    users, last = await site.directory.page(query.prefix, query.after, query.limit)
    reply = json_reply(users)
    if last is not None:
        following = urlencode({"prefix": query.prefix, "after": last, "limit": query.limit}, quote_via=quote)
        reply.headers["Link"] = f'</v1/users?{following}>; rel="next"'
    return reply
