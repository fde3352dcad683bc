"""`wayfold compile`."""

import click


@click.command("compile")
def compile_() -> None:
    """Compile the kernels of workers, `serve` and `refresh` now, so that their first start is quick."""
    from wayfold.stream_app.precompiling import compile_kernels
    from wayfold.stream_app.worker.app import run_node

    run_node(compile_kernels())
