from urllib.parse import quote

import jsonschema
import msgspec
import pytest
from openapi_spec_validator import validate

from tests.live import check_ins, city_events
from wayfold.stream_app.web.routes import ROUTES


async def test_replies_match_the_published_document(server, trained_models):
    document = await server.read("/openapi.json")
    validate(document)
    await server.use(trained_models[0])
    await server.post(city_events(users=5, days=20))
    await server.settle()
    intent = (await server.read("/v1/users/sim-0005/habits"))["habits"][0]["intent"]
    checked = 0
    for route in ROUTES:
        content = document["paths"][route.path][route.method.lower()]["responses"]["200"]["content"]
        if route.method == "GET" and "application/json" in content:
            query = f"?intent={quote(intent)}" if route.path.endswith("/fold") else ""
            body = await server.read(route.path.replace("{id}", "sim-0005") + query)
            jsonschema.validate(body, content["application/json"]["schema"] | document)
            checked += 1
    assert checked >= 10


async def test_the_records_schemas_tell_good_from_bad(server):
    [event] = msgspec.to_builtins(check_ins("ann", 1))
    await server.post([event])
    for name, record in [("event", event), ("prediction", await server.read("/v1/users/ann/prediction"))]:
        schema = await server.read(f"/schemas/{name}.json")
        jsonschema.validate(record, schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(record | {"time": []}, schema)
    for name in ["alert", "rejected"]:
        jsonschema.Draft202012Validator.check_schema(await server.read(f"/schemas/{name}.json"))
