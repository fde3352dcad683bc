"""Importing this lets aiokafka survive a reset connection under uvloop.

uvloop raises `RuntimeError` for a write to one. aiokafka expects an `OSError`, so its tasks would die of it.
"""

from typing import Any

from aiokafka.conn import AIOKafkaConnection, CloseReason

_send = AIOKafkaConnection.send


def _send_unless_reset(connection: Any, request: Any, expect_response: bool = True) -> Any:
    if connection._writer is not None and connection._writer.is_closing():
        connection.close(reason=CloseReason.CONNECTION_BROKEN)
    return _send(connection, request, expect_response)


AIOKafkaConnection.send = _send_unless_reset
