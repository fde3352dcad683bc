"""`wayfold lifestyle`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
lazy import asyncio

import click

from wayfold.core.calendars import check_regions
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.stay_rules import StayRules
from wayfold.stream_app.cli.file_input import Files, optional_file_arguments
from wayfold.stream_app.cli.options import json_option, settings
from wayfold.stream_app.cli.output import note, print_json_lines, print_table, printable
from wayfold.stream_app.cli.progress import printed_summary
from wayfold.stream_app.settings import Connection
lazy from wayfold.core.lifestyle.people import Person
lazy from wayfold.core.lifestyle.study import Study, run_study
lazy from wayfold.stream_app.offline.lifestyle import tables
lazy from wayfold.stream_app.offline.lifestyle.file_people import people_of_files
lazy from wayfold.stream_app.offline.lifestyle.located import located
lazy from wayfold.stream_app.offline.lifestyle.report import write_report
lazy from wayfold.stream_app.offline.lifestyle.stored_people import people_of_store
lazy from wayfold.stream_app.offline.lifestyle.tables import Table, scores_of


def _country(_context: click.Context, _parameter: click.Parameter, code: str | None) -> str | None:
    if code is None:
        return None
    try:
        check_regions((code,))
    except WayfoldError as error:
        raise click.BadParameter(str(error)) from None
    return code.upper()


@click.command()
@optional_file_arguments
@click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="FILE.html",
    help="Also write the findings, charts and tables as one page.",
)
@click.option(
    "--country",
    metavar="CODE",
    callback=_country,
    help="Use these holidays for everyone, such as JP or GB-SCT.  [default: where each user mostly is]",
)
@json_option
@settings("stays", StayRules)
@settings("connection", Connection)
def lifestyle(
    files: Files,
    report: Path | None,
    country: str | None,
    as_json: bool,
    stays: StayRules,
    connection: Connection,
) -> None:
    """Show how well people keep their habits, and on which days.

    With no file, analyse the daily scores in the store.
    """
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise WayfoldError(f"--report names the page to write, so it must end in .html, unlike {report}")
    people = _people_of_files(files, stays) if files else _people_of_store(connection)
    if country:
        people = [person._replace(region=country) for person in people]

    study = run_study(people)
    if as_json:
        print_json_lines([*map(scores_of, people), {"regressions": study}])
    else:
        _print_study(study, people)
    if report:
        write_report(report, study, people)
        note(f"Wrote {report}")


def _people_of_files(files: Files, stays: StayRules) -> list[Person]:
    return people_of_files(located(files.read(), printed_summary()), stays)


def _people_of_store(connection: Connection) -> list[Person]:
    people, damaged = asyncio.run(people_of_store(connection))
    if damaged:
        note(f"Left out {damaged:,} users whose stored records are damaged.")
    if not people:
        note("No user in the store has sent GPS fixes. To analyse files, name them.")
    return people


def _print_study(study: Study, people: Sequence[Person]) -> None:
    if users := tables.ranked(people):
        _print_section("Who keeps their habits", tables.who_findings(users), [tables.user_table(users)])
        click.echo()
    _print_section("Findings", study.findings, tables.effect_tables(study))
    if study.paper:
        click.echo()
        _print_section("As the paper defines it", study.paper_findings, tables.paper_tables(study.paper))


def _print_section(title: str, sentences: list[str], tables: Iterable[Table]) -> None:
    click.secho(title, bold=True)
    for sentence in sentences:
        click.echo(click.wrap_text(printable(sentence), 110, initial_indent="- ", subsequent_indent="  "))
    for table in tables:
        print_table(table.columns, table.rows, table.title)
