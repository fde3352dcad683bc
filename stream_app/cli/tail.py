"""`wayfold tail`."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import click
lazy from kafka import KafkaConsumer, TopicPartition

from wayfold.schemas.topics import OUTPUT_TOPICS
from wayfold.stream_app.cli.options import settings
from wayfold.stream_app.cli.output import note, print_json_lines, printable
from wayfold.stream_app.settings import Servers
lazy from wayfold.stream_app.log.base import decode_output
lazy from wayfold.stream_app.log.kafka_admin import KafkaAdmin
lazy from wayfold.stream_app.log.kafka_options import client_options, reaching


def _line(topic: str, record: dict[str, Any]) -> str:
    if topic == "rejected":
        return "{topic}[{partition}]@{offset}  {reason}: {detail}".format_map(record)
    start = f"{record['time']}  {record['user_id']}"
    if "kind" in record:
        start += f"  {record['kind']}"
    if "message" in record:
        return f"{start}: {record['message']}"
    if place := record.get("visit") or record.get("habit"):
        start += f"  at {place.get('name') or place['place_id']}"
    places = ", ".join(
        f"{each.get('name') or each['place_id']} {each['probability']:.0%}" for each in record["next"][:3]
    )
    return f"{start}  next: {places or 'unknown'}" if places or topic == "predictions" else start


def _records(servers: Servers, topic: str, from_start: bool, follow: bool) -> Iterator[Any]:
    name = f"{servers.prefix}.{topic}"
    admin = KafkaAdmin(servers)
    try:
        admin.prepare_topics()
        held = admin.bounds(name, admin.partition_count(name))
    finally:
        admin.close()
    with (
        reaching(servers.broker),
        KafkaConsumer(**client_options(servers.broker), auto_offset_reset="earliest") as consumer,
    ):
        bounds = {TopicPartition(name, number): offsets for number, offsets in enumerate(held)}
        consumer.assign(list(bounds))
        for key, offsets in bounds.items():
            consumer.seek(key, offsets.start if from_start else offsets.stop)
        while follow or any(consumer.position(key) < offsets.stop for key, offsets in bounds.items()):
            for records in consumer.poll(timeout_ms=1000).values():
                yield from records


@click.command()
@click.argument("topic", type=click.Choice([*map(str, OUTPUT_TOPICS)]), default="predictions")
@click.option("--from-start", is_flag=True, help="Begin with the oldest record that Kafka holds.")
@click.option("--no-follow", is_flag=True, help="Print what Kafka holds now, and stop.")
@click.option("--user", "user_id", metavar="ID", help="Only this user's records.")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Stop after this many records.")
@click.option("--json", "as_json", is_flag=True, help="Print each whole record as a JSON line.")
@settings("servers", Servers)
def tail(
    topic: str,
    from_start: bool,
    no_follow: bool,
    user_id: str | None,
    limit: int | None,
    as_json: bool,
    servers: Servers,
) -> None:
    """Follow an output topic: the predictions, unless you name another."""
    records = _records(servers, topic, from_start or no_follow, not no_follow)
    wanted = (record for record in records if user_id is None or record.key == user_id.encode())
    with suppress(KeyboardInterrupt):
        for record in islice(wanted, limit):
            try:
                value = decode_output(record.value)
                print_json_lines([value]) if as_json else click.echo(printable(_line(topic, value)))
            except ValueError, LookupError, TypeError:
                note(f"Offset {record.offset} of partition {record.partition} is not wayfold's.")
