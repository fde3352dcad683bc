import pytest
import uvloop
from aiokafka.conn import create_conn
from aiokafka.errors import KafkaConnectionError
from aiokafka.protocol.metadata import MetadataRequest

import wayfold.stream_app.log.kafka_log  # noqa: F401


def test_a_write_to_a_reset_connection_is_an_error_that_aiokafka_retries(kafka):
    async def write_after_a_reset():
        connection = await create_conn("127.0.0.1", kafka.port)
        await connection.send(MetadataRequest([]))
        connection._writer.transport.abort()
        with pytest.raises(KafkaConnectionError):
            connection.send(MetadataRequest([]))
        assert not connection.connected()

    uvloop.run(write_after_a_reset())
