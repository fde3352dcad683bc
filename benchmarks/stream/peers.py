"""The programs that wayfold is compared with. Each writes one record for each that it reads."""

import sys
from pathlib import Path


def faust_forward(broker: str, source: str, target: str, folder: str) -> None:
    """A stock agent, with raw bytes so that it decodes nothing, on the uvloop that Faust's docs advise."""
    import asyncio

    import faust
    import uvloop

    asyncio.set_event_loop(loop := uvloop.new_event_loop())
    app = faust.App(
        target,
        broker=f"kafka://{broker}",
        key_serializer="raw",
        value_serializer="raw",
        datadir=folder,
        web_enabled=False,
        topic_disable_leader=True,
        loop=loop,
    )
    forwarded = app.topic(target)

    @app.agent(app.topic(source))
    async def forward(stream):
        async for key, value in stream.items():
            await forwarded.send(key=key, value=value)

    faust.Worker(app, loglevel="error", loop=loop).execute_from_commandline()


def quix_counter(broker: str, source: str, target: str, folder: str) -> None:
    """A count for each key in the default state store, again with raw bytes in."""
    from quixstreams import Application

    def count(_, state):
        state.set("count", total := state.get("count", 0) + 1)
        return total

    app = Application(
        broker, consumer_group=target, auto_offset_reset="earliest", state_dir=Path(folder), loglevel="ERROR"
    )
    frame = app.dataframe(app.topic(source, value_deserializer="bytes"))
    frame.apply(count, stateful=True).to_topic(app.topic(target))
    app.run()


if __name__ == "__main__":
    {peer.__name__: peer for peer in (faust_forward, quix_counter)}[sys.argv[1]](*sys.argv[2:])
