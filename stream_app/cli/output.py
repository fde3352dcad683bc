"""What commands print: tables or JSON lines on standard output, and progress on standard error."""

import sys
from collections.abc import Iterable, Sequence

import click
import msgspec
lazy from rich.cells import cell_len


def print_json_lines(records: Iterable[object]) -> None:
    encoder = msgspec.json.Encoder()
    sys.stdout.buffer.writelines(encoder.encode(record) + b"\n" for record in records)
    sys.stdout.buffer.flush()


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Print aligned columns, with None as a dash. It takes time linear in the rows, however many."""
    lines = [
        list(columns),
        *(["–" if cell is None else printable(str(cell)) for cell in row] for row in rows),
    ]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    header, *body = (
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
        ).rstrip()
        for line in lines
    )
    if title:
        click.secho(f"\n{printable(title)}", bold=True)
    click.secho(header, bold=True)
    if body:
        click.echo("\n".join(body))


def note(message: str) -> None:
    click.echo(message, err=True)
