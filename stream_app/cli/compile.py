"""`wayfold compile`."""

import click

lazy from wayfold.stream_app.precompiling import compile_kernels
lazy from wayfold.stream_app.worker.app import run_node


@click.command("compile")
def compile_() -> None:
    """Compile the kernels of workers, `serve` and `refresh` now, so that their first start is quick."""
    run_node(compile_kernels())
