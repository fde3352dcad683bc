"""The OpenAPI document and the records' JSON Schemas, generated from the types."""

import re
from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec

from wayfold.schemas.api import Problem
from wayfold.schemas.events import Event
from wayfold.schemas.topics import OUTPUT_TOPICS
from wayfold.stream_app.web.access import Scope
from wayfold.stream_app.web.routes import ROUTES, Route

RECORDS = {"event": Event} | {kind.__name__.lower(): kind for kind in OUTPUT_TOPICS.values()}

Json = dict[str, Any]


def record_schema(name: str) -> Json:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(RECORDS[name])}


@cache
def openapi() -> Json:
    used = [Problem, *(kind for route in ROUTES for kind in (route.body, route.reply_type()))]
    kinds = [kind for kind in dict.fromkeys(used) if kind and not isinstance(kind, str)]
    references, components = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
    schemas = dict(zip(kinds, references, strict=True))
    paths: dict[str, Json] = {}
    for route in ROUTES:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "wayfold", "version": version("wayfold")},
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {name: {"type": "http", "scheme": name} for name in ("bearer", "basic")},
        },
    }


def _operation(route: Route, schemas: dict[Any, Json]) -> Json:
    def content(kind: Any) -> Json:
        return {kind: {}} if isinstance(kind, str) else {"application/json": {"schema": schemas[kind]}}

    operation: Json = {
        "operationId": route.handler.__name__,
        "summary": route.handler.__doc__ or "",
        "description": route.scope.value,
        "security": [] if route.scope is Scope.OPEN else [{"bearer": []}, {"basic": []}],
        "parameters": _parameters(route),
        "responses": {
            "200": {"description": "Done", "content": content(route.reply_type())},
            "default": {"description": "Not done", "content": content(Problem)},
        },
    }
    for status in route.also:
        operation["responses"][str(status)] = {
            "description": "See the summary",
            "content": content(route.reply_type()),
        }
    return operation | (
        {"requestBody": {"required": True, "content": content(route.body)}} if route.body else {}
    )


def _parameters(route: Route) -> list[Json]:
    parameters: list[Json] = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"\{(\w+)\}", route.path)
    ]
    if query_type := route.query_type():
        [query] = msgspec.json.schema(query_type)["$defs"].values()
        for name, schema in query["properties"].items():
            parameters.append(
                {"name": name, "in": "query", "required": name in query["required"], "schema": schema}
            )
    return parameters
