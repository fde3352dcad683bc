"""What holds no user's data, and so needs no token: the dashboard's files and the API's description."""

from importlib.util import find_spec
from pathlib import Path

from aiohttp import web

from wayfold.stream_app.web.openapi import RECORDS, openapi, record_schema
from wayfold.stream_app.web.replies import json_reply

_STATIC = Path(__file__).with_name("static")


def _installed(package: str, name: str) -> Path:
    """A file of an installed package, which is not imported."""
    spec = find_spec(package)
    assert spec and spec.origin, f"{package} is not installed"
    return Path(spec.origin).parent / name


def add_pages(app: web.Application) -> None:
    files = {
        "/": _STATIC / "index.html",
        **{f"/static/{path.name}": path for path in _STATIC.iterdir()},
        "/static/plotly.js": _installed("plotly", "package_data/plotly.min.js"),
        "/static/leaflet.js": _installed("xstatic.pkg.leaflet", "data/leaflet.js"),
        "/static/leaflet.css": _installed("xstatic.pkg.leaflet", "data/leaflet.css"),
    }

    async def get_file(request: web.Request) -> web.StreamResponse:
        return web.FileResponse(files[request.path], headers={"Cache-Control": "no-cache"})

    async def get_openapi(_: web.Request) -> web.Response:
        return json_reply(openapi())

    async def get_schema(request: web.Request) -> web.Response:
        return json_reply(record_schema(request.match_info["name"]))

    for path in files:
        app.router.add_get(path, get_file)
    app.router.add_get("/openapi.json", get_openapi)
    app.router.add_get(f"/schemas/{{name:{'|'.join(RECORDS)}}}.json", get_schema)
