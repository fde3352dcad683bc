"""How often each method names the exact period of a synthetic series, and how often wayfold invents one."""

import time
from pathlib import Path

import click
import numpy as np
import polars as pl

from benchmarks.period_rivals import RIVALS
from benchmarks.period_series import (
    APERIODIC,
    JITTERS,
    Recipe,
    aperiodic_series,
    periodic_series,
    wayfold_period,
)
from wayfold.core.habits.report import habits_by_place
from wayfold.core.state.record import read_user
from wayfold.schemas.intent_options import IntentOptions
from wayfold.schemas.rules import HistoryRules, Rules
from wayfold.stream_app.cli.output import note, print_table
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.reading import read_events
from wayfold.stream_app.files.table import EventTable
from wayfold.stream_app.offline.habits import intent_habits, intents_of, replayed

METHODS = {"wayfold": wayfold_period, **RIVALS}
SWEEPS = {
    "cycles": ("Cycles", (30, 45, 60, 90, 120, 150)),
    "period_hours": ("Period (hours)", (12, 24, 53, 72, 121, 168)),
    "sampling_rate": ("Share of cycles seen", (0.1, 0.2, 0.3, 0.5, 0.7, 0.9)),
    "noise_share": ("Share of events that are noise", (0, 0.2, 0.4, 0.5, 0.6, 0.8)),
    "jitter_hours": ("Jitter (standard deviation, hours)", (0, 0.5, 1, 2, 3, 4)),
}
MIN_ACCURACY = 0.96
MAX_FALSE_ALARMS = 0.05
MIN_REAL_HABITS = 0.15
MIN_REAL_PLACES = 0.4


def accuracy(series):
    return {
        name: np.mean([method(hours) == period for hours, period in series])
        for name, method in METHODS.items()
    }


def sparse_study(random, count):
    scores = {
        jitter: accuracy([periodic_series(random, jitter=jitter) for _ in range(count)]) for jitter in JITTERS
    }
    short = [periodic_series(random, favour_short=True) for _ in range(count)]
    scores["normal, log-uniform periods"] = accuracy(short)
    rows = (
        [jitter, *(f"{share:.1%}" for share in by_method.values())] for jitter, by_method in scores.items()
    )
    print_table(["jitter", *METHODS], rows, f"Exact period of sparse series ({count:,} in each row)")
    return scores


def false_alarm_study(random, count):
    alarms = {
        kind: np.mean([wayfold_period(aperiodic_series(random, kind)) is not None for _ in range(count)])
        for kind in APERIODIC
    }
    rows = ([kind, f"{share:.1%}"] for kind, share in alarms.items())
    print_table(["series", "given a period"], rows, f"Aperiodic series ({count:,} in each row)")
    return alarms


def check_in_study(random, path):
    """The share of user-intents with a period, from the file to the habits: as recorded, and redrawn."""
    table = read_events([path], FileOptions(), "UTC")
    times = table.frame["time_s"]
    redrawn = pl.Series(random.integers(times.min(), times.max(), len(times)))
    tables = {"real": table, "uniform": EventTable(table.frame.with_columns(time_s=redrawn).sort("time_s"))}
    periodic, rows = {}, []
    for name, events in tables.items():
        run = replayed(events, Rules())
        intents = intents_of(run, IntentOptions())
        habits = intent_habits(run, intents)
        next(intent_habits(run, intents))  # loads the kernels
        start_s = time.process_time()
        found = periodic[name] = np.array([habit.period_hours is not None for _, habit in habits])
        user_ms = 1000 * (time.process_time() - start_s) / events.frame["user_id"].n_unique()
        rows.append([name, f"{len(found):,}", f"{found.mean():.1%}", f"{user_ms:.1f}"])
    print_table(["times", "user-intents", "given a period", "CPU ms a user"], rows, path.name)
    return periodic["real"].mean(), periodic["uniform"].mean()


def shuffled_study(random, path):
    """The share of places with a habit: as recorded, and with each user's places dealt among their visits."""
    rules = Rules(history=HistoryRules(max_visits=20_000))
    users = [read_user(record) for _, record in replayed(read_events([path], FileOptions()), rules).records()]
    periodic = {"real": [], "shuffled": []}
    for user in users:
        for name in ("real", *["shuffled"] * 5):
            visits = user.visits.copy()
            if name == "shuffled":
                random.shuffle(visits["place"])
            periodic[name] += [
                bool(each.period_hours) for each in habits_by_place(visits, user.places, user.text)
            ]
    rows = ([name, f"{len(found):,}", f"{np.mean(found):.1%}"] for name, found in periodic.items())
    print_table(["places", "series", "given a period"], rows, path.name)
    return np.mean(periodic["real"]), np.mean(periodic["shuffled"])


def plot_sweeps(random, count, alarms, path):
    from matplotlib.figure import Figure  # only the `bench` extra has it

    figure = Figure(figsize=(12, 7), layout="constrained")
    *panels, last = figure.subplots(2, 3).flat
    for panel, (field, (label, values)) in zip(panels, SWEEPS.items(), strict=True):
        recipes = [Recipe()._replace(**{field: value}) for value in values]
        scores = [accuracy([periodic_series(random, recipe) for _ in range(count)]) for recipe in recipes]
        for name, marker in zip(METHODS, "os^vDx", strict=True):
            shares = [100 * score[name] for score in scores]
            is_ours = name == "wayfold"
            panel.plot(
                values, shares, marker=marker, label=name, lw=2.5 if is_ours else 1, zorder=2 + is_ours
            )
        panel.set(xlabel=label, ylabel="Exact period (%)", ylim=(-3, 103))
        panel.grid(alpha=0.3)
    last.barh(list(alarms), [100 * share for share in alarms.values()])
    last.axvline(100 * MAX_FALSE_ALARMS, color="black", linestyle=":")
    last.set(xlabel="Aperiodic series that wayfold gives a period (%)")
    last.invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=len(METHODS))
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=80)


@click.command(help=__doc__)
@click.argument("check_ins", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--gps", multiple=True, type=click.Path(exists=True, path_type=Path), help="Tracks to shuffle.")
@click.option("--series", default=2000, show_default=True, help="Series in each row of the tables.")
@click.option("--seed", default=2027, show_default=True)
@click.option(
    "--plot",
    type=click.Path(path_type=Path),
    help="Also draw sweeps of each setting, as in docs/images/periods.png.",
)
def main(check_ins, gps, series, seed, plot):
    random = np.random.default_rng(seed)
    scores = sparse_study(random, series)
    alarms = false_alarm_study(random, series)
    if plot:
        plot_sweeps(random, max(series // 20, 1), alarms, plot)
        note(f"Wrote {plot}")
    if check_ins is None:
        note("No file of check-ins was given, so the study of real and redrawn times was left out.")
    else:
        real, alarms["redrawn check-ins"] = check_in_study(np.random.default_rng(seed), check_ins)
        if real < MIN_REAL_HABITS:
            raise click.ClickException(f"under {MIN_REAL_HABITS:.0%} of real user-intents got a period")
    for path in gps:
        real, alarms[f"shuffled {path.name}"] = shuffled_study(np.random.default_rng(seed), path)
        if real < MIN_REAL_PLACES:
            raise click.ClickException(f"under {MIN_REAL_PLACES:.0%} of the places in {path} got a period")
    if any(score["wayfold"] < max(MIN_ACCURACY, score["H-test"]) for score in scores.values()):
        raise click.ClickException(f"wayfold is under {MIN_ACCURACY:.0%} or behind the H-test")
    if max(alarms.values()) > MAX_FALSE_ALARMS:
        raise click.ClickException(f"over {MAX_FALSE_ALARMS:.0%} of some aperiodic series got a period")


if __name__ == "__main__":
    main()
