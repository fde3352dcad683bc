"""The time from when an event was due to be sent until a subscriber holds its prediction."""

import time
from collections import defaultdict, deque

import numpy as np
from confluent_kafka import Consumer, TopicPartition

from benchmarks.stream.bench import Bench, producer_for
from benchmarks.stream.workload import Message

_SETTLING_SHARE = 0.15
_TICK_S = 0.001
_GIVE_UP_S = 60


def latencies_ms(bench: Bench, messages: list[Message], per_s: float) -> np.ndarray:
    """The schedule is fixed, so a sender that falls behind adds to the latency instead of hiding it."""
    topic = f"{bench.prefix}.predictions"
    options = {"bootstrap.servers": bench.broker.address, "group.id": "latency", "enable.auto.commit": False}
    consumer, producer = (
        Consumer(options),
        producer_for(bench.broker.address, linger_ms=0 if per_s < 1000 else 5),
    )
    partitions = [
        TopicPartition(topic, number) for number in consumer.list_topics(topic).topics[topic].partitions
    ]
    for partition in partitions:
        partition.offset = consumer.get_watermark_offsets(partition)[1]
    consumer.assign(partitions)
    producer.list_topics(f"{bench.prefix}.events")

    waiting, latencies = defaultdict(deque), np.zeros(len(messages))
    sent = received = 0
    start_s = time.monotonic() + 1
    while received < len(messages):
        now_s = time.monotonic()
        if now_s > start_s + len(messages) / per_s + _GIVE_UP_S:
            raise RuntimeError(f"{len(messages) - received:,} predictions never came")
        while sent < len(messages) and start_s + sent / per_s <= now_s:
            key, value = messages[sent]
            producer.produce(f"{bench.prefix}.events", value, key)
            waiting[key].append(sent)
            sent += 1
        arrived = consumer.consume(1 if per_s < 1000 else 2000, _TICK_S)
        now_s = time.monotonic()
        for prediction in arrived:
            index = waiting[prediction.key()].popleft()
            latencies[index] = now_s - start_s - index / per_s
        received += len(arrived)
        producer.poll(0)
    consumer.close()
    return 1000 * latencies[int(_SETTLING_SHARE * len(messages)) :]
