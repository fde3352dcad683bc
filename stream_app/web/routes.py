"""The API's routes. The router and the OpenAPI document are both made from this table."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, get_type_hints

from wayfold.schemas.api import Erased, Export, Health, KnownUser, Posted
from wayfold.schemas.events import Event
from wayfold.schemas.places import Forecast, PlaceChange, PlacesChanged, Revised
from wayfold.stream_app.web import cluster, day, forecast, health, ingest, places, upload, users
from wayfold.stream_app.web.access import Scope


class Route(NamedTuple):
    """A handler takes the site, the request and any `query`. `reply` is for one that makes its own.

    A request is refused if it has a parameter that `query` lacks, or a body where the route has no `body`.
    """

    method: str
    path: str
    scope: Scope
    handler: Callable[..., Awaitable[object]]
    body: Any = None  # a type, or a media type
    reply: Any = None  # a type, or the media type of text
    also: tuple[int, ...] = ()  # statuses but 200 that have the same reply

    def query_type(self) -> Any:
        return get_type_hints(self.handler).get("query")

    def reply_type(self) -> Any:
        return self.reply or get_type_hints(self.handler)["return"]


_OWN_PLACE = "/v1/users/{id}/places/{place_id}"

ROUTES = (
    Route("POST", "/v1/events", Scope.POST, ingest.post_events, list[Event], Posted, also=(422,)),
    Route("POST", "/v1/owntracks", Scope.POST, ingest.post_owntracks, dict),
    Route("POST", "/v1/overland", Scope.POST, ingest.post_overland, dict),
    Route("POST", "/v1/files", Scope.FULL, upload.post_files, "multipart/form-data"),
    Route("GET", "/v1/users", Scope.FULL, users.list_users, reply=list[KnownUser]),
    Route("GET", "/v1/users/{id}", Scope.FULL, users.get_profile),
    Route("DELETE", "/v1/users/{id}", Scope.FULL, users.delete_user, reply=Erased, also=(202,)),
    Route("GET", "/v1/users/{id}/prediction", Scope.FULL, users.get_prediction),
    Route("GET", "/v1/users/{id}/day", Scope.FULL, day.get_day),
    Route("GET", "/v1/users/{id}/habits", Scope.FULL, users.get_habits),
    Route("GET", "/v1/users/{id}/fold", Scope.FULL, users.get_fold),
    Route("GET", "/v1/users/{id}/export", Scope.FULL, users.get_export, reply=Export),
    Route("GET", "/v1/users/{id}/places", Scope.FULL, places.get_user_places),
    Route("PUT", _OWN_PLACE, Scope.FULL, places.put_user_place, PlaceChange, Revised, also=(202,)),
    Route("DELETE", _OWN_PLACE, Scope.FULL, places.delete_user_place, reply=Revised, also=(202,)),
    Route("DELETE", "/v1/users/{id}/visits", Scope.FULL, places.delete_visits, reply=Revised, also=(202,)),
    Route("GET", "/v1/places", Scope.FULL, places.list_places),
    Route("POST", "/v1/places", Scope.FULL, places.post_places, list[dict[str, Any]], PlacesChanged, (202,)),
    Route("DELETE", "/v1/places/{place_id}", Scope.FULL, places.remove_place, None, PlacesChanged, (202,)),
    Route("GET", "/v1/forecast", Scope.FULL, forecast.get_forecast, reply=Forecast),
    Route("GET", "/v1/stream", Scope.FULL, cluster.get_stream, reply="text/event-stream"),
    Route("GET", "/v1/overview", Scope.FULL, cluster.get_overview),
    Route("GET", "/v1/latest", Scope.FULL, cluster.get_latest),
    Route("GET", "/v1/rejections", Scope.FULL, cluster.get_rejections),
    Route("GET", "/v1/intents", Scope.FULL, cluster.get_intents),
    Route("GET", "/metrics", Scope.METRICS, health.get_metrics, reply="text/plain"),
    Route("GET", "/healthz", Scope.OPEN, health.get_health, reply=Health, also=(503,)),
    Route("GET", "/readyz", Scope.OPEN, health.get_readiness, reply=Health, also=(503,)),
)
