import subprocess
import sys

import click
from click.testing import CliRunner

from wayfold.stream_app.cli.file_input import file_arguments, optional_file_arguments


@click.command()
@file_arguments
def users(files):
    click.echo(files.read("UTC").frame["user_id"].to_list())


@click.command()
@optional_file_arguments
def count(files):
    click.echo(len(files.paths))


def test_flags_reach_the_reader_and_bad_rows_go_to_standard_error(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("who,time,place\nann,1700000000,p\nbob,\x1b[2J,p\n")
    result = CliRunner().invoke(users, [str(path), "--columns", "user_id=who"])
    assert result.stdout == "['ann']\n"
    assert "1 row, bad_time" in result.stderr
    assert "a.csv, line 3" in result.stderr
    assert "\x1b" not in result.stderr


def test_standard_input_and_the_note_on_its_user():
    result = CliRunner().invoke(users, ["-"], input="who,time,place\nann,1700000000,p\n")
    assert result.stdout == "['stdin']\n"
    assert "--columns user_id=" in result.stderr


def test_files_are_required_unless_optional():
    assert CliRunner().invoke(users).exit_code == 2
    assert CliRunner().invoke(count).stdout == "0\n"


def test_the_flags_cost_no_heavy_import():
    code = "import sys, wayfold.stream_app.cli; sys.exit(bool({'polars', 'numpy'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
