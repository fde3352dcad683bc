"""How well stays find their venue, what a large catalogue costs, and how good the crowd forecast is."""

from pathlib import Path

import click

from benchmarks.places import forecast, matching, scale, worker

PARTS = ("matching", "forecast", "catalogue", "worker", "reads")


@click.command()
@click.argument("data", type=click.Path(path_type=Path))
@click.option("--only", type=click.Choice(PARTS), multiple=True)
@click.option("--places", default=1_000_000, help="In the large catalogue.")
@click.option("--users", default=100_000, help="Stored, while the forecast is read.")
def main(data: Path, only: tuple[str, ...], places: int, users: int) -> None:
    runs = (
        matching.run,
        lambda: forecast.run(data),
        lambda: scale.catalogue(places),
        lambda: worker.run(places),
        lambda: scale.reads(users),
    )
    for part, run in zip(PARTS, runs, strict=True):
        if part in (only or PARTS):
            run()


main()
