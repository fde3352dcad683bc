import json
from contextlib import closing

from kafka import KafkaProducer

from tests.live import outputs, running, total, until
from wayfold.schemas.topics import Topic
from wayfold.stream_app.settings import Connection, WorkerSettings


def position(minute):
    fix = {"fixTime": f"2024-03-01T10:{minute:02}:00.000+00:00", "latitude": 48.85, "longitude": 2.35}
    return json.dumps({"position": fix, "device": {"uniqueId": "van-7", "phone": "0171-555"}}).encode()


async def test_positions_become_visits_and_personal_extras_go_nowhere(servers, kafka, prefix):
    topic = f"{prefix}-positions"
    with closing(KafkaProducer(bootstrap_servers=kafka.address)) as producer:
        for value in [position(0).replace(b"48.85", b'"north"'), *map(position, range(60))]:
            producer.send(topic, value, b"7")
    async with running(Connection(servers=servers), worker=WorkerSettings(traccar_topic=topic)) as node:
        client = node.client

        async def is_through():
            return await total(client, "records") == 60 and await outputs(client, Topic.REJECTED)

        await until(is_through)
        [prediction], [rejection] = [
            await outputs(client, each) for each in (Topic.PREDICTIONS, Topic.REJECTED)
        ]
        assert (prediction["user_id"], prediction["time"]) == ("van-7", "2024-03-01T10:00:00Z")
        assert (rejection["topic"], rejection["offset"], rejection["reason"]) == (topic, 0, "invalid")
        assert "0171" not in repr([rejection, await outputs(client, Topic.EVENTS)])
