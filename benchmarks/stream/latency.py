"""The time from when an event was due to be sent until a subscriber holds its prediction."""

import gc
import time
from math import floor

import numpy as np
from confluent_kafka import Consumer, TopicPartition

from benchmarks.stream.bench import Bench, producer_for
from benchmarks.stream.workload import Message

_SETTLING_SHARE = 0.15
# The sender and the subscriber share two cores with what they measure, so under load they work in batches.
_BUSY_PER_S, _LINGER_MS, _BUSY_TICK_S, _IDLE_TICK_S = 1000, 10, 0.003, 0.001
_GIVE_UP_S = 60


def latencies_ms(bench: Bench, messages: list[Message], per_s: float) -> np.ndarray:
    """The schedule is fixed, so a sender that falls behind adds to the latency instead of hiding it."""
    source, topic = f"{bench.prefix}.events", f"{bench.prefix}.predictions"
    options = {"bootstrap.servers": bench.broker.address, "group.id": "latency", "enable.auto.commit": False}
    is_busy = per_s >= _BUSY_PER_S
    consumer, producer = Consumer(options), producer_for(bench.broker.address, _LINGER_MS if is_busy else 0)
    partitions = [
        TopicPartition(topic, number) for number in consumer.list_topics(topic).topics[topic].partitions
    ]
    for partition in partitions:
        partition.offset = consumer.get_watermark_offsets(partition)[1]
    consumer.assign(partitions)
    producer.list_topics(source)

    gc.freeze()  # or collecting among the messages would pause this client
    sent, keys, arrivals_s = 0, [], []
    start_s = time.monotonic() + 1
    while len(keys) < len(messages):
        elapsed_s = time.monotonic() - start_s
        if elapsed_s > len(messages) / per_s + _GIVE_UP_S:
            raise RuntimeError(f"{len(messages) - len(keys):,} predictions never came")
        due = max(floor(elapsed_s * per_s) + 1, 0)
        for key, value in messages[sent:due]:
            producer.produce(source, value, key)
        sent = due
        arrived = consumer.consume(*((2000, _BUSY_TICK_S) if is_busy else (1, _IDLE_TICK_S)))
        arrivals_s += [time.monotonic() - start_s] * len(arrived)
        keys += [prediction.key() for prediction in arrived]
        producer.poll(0)
    consumer.close()

    # Each user's predictions come in the order of their events.
    latencies_s = -np.arange(len(messages)) / per_s
    by_user = np.argsort([key for key, _ in messages], kind="stable")
    latencies_s[by_user] += np.array(arrivals_s)[np.argsort(keys, kind="stable")]
    return 1000 * latencies_s[int(_SETTLING_SHARE * len(messages)) :]
