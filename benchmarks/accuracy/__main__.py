"""`make bench-accuracy`: the public data sets, one set of default settings."""

from pathlib import Path

import click
import polars as pl

from benchmarks.accuracy.ablation import ablate
from benchmarks.accuracy.rivals import rivals
from wayfold.core.evaluation.baselines import BASELINES
from wayfold.core.evaluation.trials import Trial
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import format_time, parse_time
from wayfold.stream_app.cli.evaluate import print_metrics
from wayfold.stream_app.cli.output import print_table
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.reading import read_events
from wayfold.stream_app.files.table import EventTable
from wayfold.stream_app.offline.evaluation import last_fifth_s, measure_all, run_trials

DATA_SETS = {
    "New York": "foursquare_nyc.csv.gz",
    "Gowalla": "gowalla_nyc.tsv.gz",
    "StudentLife": "studentlife",
    "GeoLife": "geolife",
}
_NEW_YORK_TEST_S = parse_time("2012-12-21T13:29:31Z")[0]


def last_of_trajectories(path: Path, trials: list[Trial]) -> list[Trial]:
    """The published targets: each test trajectory's last check-in, if training has its user and place."""
    rows = pl.read_csv(path, infer_schema=False)
    training = rows.filter(split="train")
    last = rows.filter(split="test").group_by("trajectory_id").last()
    known = last.filter(
        *(pl.col(column).is_in(training[column].implode()) for column in ("user_id", "place_id"))
    )
    targets = {
        (user, format_time(parse_time(time)[0]), place)
        for user, time, place in known.select("user_id", "time", "place_id").rows()
    }
    return [trial for trial in trials if (trial.user_id, trial.time, trial.place_id) in targets]


def to_new_places(table: EventTable, trials: list[Trial]) -> list[Trial]:
    """Each user's first check-in at each place."""
    firsts = table.frame.group_by("user_id", "place_id").agg(pl.col("time_s").min())
    targets = {(user, format_time(time_s), place) for user, place, time_s in firsts.rows()}
    return [trial for trial in trials if (trial.user_id, trial.time, trial.place_id) in targets]


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--only", multiple=True, type=click.Choice(DATA_SETS, case_sensitive=False), help="Just this set."
)
@click.option("--rivals/--no-rivals", "with_rivals", default=True, help="PMM, Periodica and PRED.")
@click.option("--ablation/--no-ablation", default=True)
def main(data: Path, only: tuple[str, ...], with_rivals: bool, ablation: bool) -> None:
    for name in only or [name for name, file in DATA_SETS.items() if (data / file).exists()]:
        file = DATA_SETS[name]
        table = read_events([data / file], FileOptions())
        test_from_s = _NEW_YORK_TEST_S if name == "New York" else last_fifth_s(table)
        baselines = (*BASELINES, *(rivals() if with_rivals else ()))
        trials = run_trials(table, test_from_s, Rules(), RefreshOptions(), lambda _: None, baselines)
        print_metrics(measure_all(trials, baselines), f"{name}, from {format_time(test_from_s)}. ")
        if name == "New York":
            print_metrics(
                measure_all(last_of_trajectories(data / file, trials), baselines),
                f"{name}, last of each trajectory. ",
            )
        if name == "Gowalla":
            print_metrics(measure_all(to_new_places(table, trials), ()), f"{name}, places new to the user. ")
        if not ablation:
            continue
        columns = ("left out", "Acc@1", "log loss", "Acc@1, time given", "log loss, time given")
        print_table(
            columns,
            ((left_out, *row) for left_out, row in ablate(table, test_from_s).items()),
            f"{name}. Ablation",
        )


if __name__ == "__main__":
    main()
