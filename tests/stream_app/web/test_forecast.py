import json
import time

from tests.core.places.listing import at
from wayfold.schemas.times import format_time
from wayfold.stream_app.web import forecaster

HOUR_S, DAY_S = 3600, 86_400


async def test_the_coming_day_is_given_by_area_or_place_and_as_geojson(server, monkeypatch):
    lunch_s = (int(time.time()) // HOUR_S + 3) * HOUR_S
    lunches = [
        {"user_id": f"user-{user}", "time": lunch_s + 600 - day * DAY_S, "place_id": "diner", **at(0)}
        for day in range(21, 0, -1)
        for user in range(6)
    ]
    assert (await server.read("/v1/forecast"))["crowds"] == []
    await server.post(lunches)
    await server.settle()
    by_place = await server.read("/v1/forecast?by=place")
    assert (by_place["users"], by_place["sampled"]) == (6, 6)
    [crowd] = by_place["crowds"]
    assert (crowd["time"], crowd["id"], round(crowd["expected"])) == (format_time(lunch_s), "diner", 6)
    assert (await server.read("/v1/forecast?hours=2"))["crowds"] == []

    monkeypatch.setattr(forecaster, "_FEW_USERS", 0)  # from here on a child process makes it, and it is kept
    query = f"/v1/forecast?format=geojson&hours=1&at={lunch_s - 7 * DAY_S}"
    [feature] = json.loads(first := await server.read(query))["features"]
    assert feature["geometry"]["coordinates"][0][:3] == [[-112.08, 33.48], [-112.07, 33.48], [-112.07, 33.49]]
    assert round(feature["properties"]["expected"]) == 6
    monkeypatch.delattr(forecaster, "run_in_child")
    assert await server.read(query) == first
    assert (await server.get(f"/v1/forecast?at={lunch_s + 9 * DAY_S}")).status == 400
