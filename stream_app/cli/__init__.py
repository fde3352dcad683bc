"""The `wayfold` command. Commands import what they need when they run, so that `--help` is instant."""

from typing import Any

import click

from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.cli.compile import compile_
from wayfold.stream_app.cli.erase import erase
from wayfold.stream_app.cli.evaluate import evaluate
from wayfold.stream_app.cli.forecast import forecast
from wayfold.stream_app.cli.habits import habits
from wayfold.stream_app.cli.intents import intents
from wayfold.stream_app.cli.lifestyle import lifestyle
from wayfold.stream_app.cli.maintenance import recover, repartition, status
from wayfold.stream_app.cli.models import models
from wayfold.stream_app.cli.places import places
from wayfold.stream_app.cli.refresh import refresh
from wayfold.stream_app.cli.rejected import rejected
from wayfold.stream_app.cli.replay import replay, visits
from wayfold.stream_app.cli.send import send
from wayfold.stream_app.cli.serve import demo, serve
from wayfold.stream_app.cli.stored_settings import stored_settings
from wayfold.stream_app.cli.tail import tail
from wayfold.stream_app.cli.token import token
from wayfold.stream_app.cli.user import export, user
from wayfold.stream_app.cli.worker import worker


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except WayfoldError as error:
            raise click.ClickException(str(error)) from None


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="wayfold")
def main() -> None:
    """Learn people's mobility habits and predict where they go next."""


main.add_command(evaluate)
main.add_command(habits)
main.add_command(intents)
main.add_command(lifestyle)
main.add_command(replay)
main.add_command(visits)
main.add_command(erase)
main.add_command(places)
main.add_command(forecast)
main.add_command(models)
main.add_command(refresh)
main.add_command(rejected)
main.add_command(send)
main.add_command(demo)
main.add_command(serve)
main.add_command(user)
main.add_command(export)
main.add_command(tail)
main.add_command(token)
main.add_command(worker)
main.add_command(recover)
main.add_command(repartition)
main.add_command(compile_)
main.add_command(status)
main.add_command(stored_settings)
