"""Stays compared with trackintel's at equal thresholds: python -m benchmarks.stays STUDENTLIFE_FOLDER"""

import sys
import time
import warnings
from collections import Counter
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import trackintel

from wayfold.core.geo import distance_m
from wayfold.core.visits.batch import track
from wayfold.core.visits.steps import ARRIVED, DEPARTED, DROP_REASONS
from wayfold.schemas.stay_rules import StayRules
from wayfold.stream_app.cli.output import print_table
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.reading import read_events
from wayfold.stream_app.offline.lifestyle.file_people import tracks_of

SETTINGS = {
    "defaults": (StayRules(), True),
    "defaults, trackintel given the inaccurate fixes too": (StayRules(), False),
    "200 m, 30 min, 2 h gap": (StayRules(stay_radius_m=200.0, min_stay_s=1800, max_silence_s=7200), True),
}
NO_STAY = -1
HOUR_S = 3600


def timed(function, *arguments, repeats=3):
    best_s = np.inf
    for _ in range(repeats):
        start_s = time.process_time()
        result = function(*arguments)
        best_s = min(best_s, time.process_time() - start_s)
    return result, best_s


def our_steps(users, rules):
    return [track(fixes, rules) for fixes in users]


def positionfixes_of(users):
    fixes = np.concatenate(users)
    columns = {
        "user_id": np.repeat(np.arange(len(users)), list(map(len, users))),
        "tracked_at": pd.to_datetime(fixes["time_s"], unit="s", utc=True),
    }
    points = gpd.points_from_xy(fixes["lon"], fixes["lat"])
    return trackintel.Positionfixes(gpd.GeoDataFrame(columns, geometry=points, crs="EPSG:4326"))


def their_stays(positionfixes, rules):
    with warnings.catch_warnings(action="ignore"):
        return positionfixes.generate_staypoints(
            dist_threshold=rules.stay_radius_m,
            time_threshold=rules.min_stay_s / 60,
            gap_threshold=rules.max_silence_s / 60,
            include_last=True,
        )[1]


def stay_at(times_s, starts_s, ends_s):
    """The index of the stay that covers each time."""
    index = np.searchsorted(starts_s, times_s, "right") - 1
    return np.where((index >= 0) & (times_s < ends_s[index]), index, NO_STAY)


def compare(steps, staypoints, fix_times_s, rules):
    """Hours by who calls them a stay, and why the other does not."""
    arrivals, departures = (steps[steps["kind"] == kind] for kind in (ARRIVED, DEPARTED))
    starts_s, ends_s = (
        staypoints[name].dt.as_unit("s").astype("int64").to_numpy() for name in ("started_at", "finished_at")
    )
    edges_s = np.unique(
        np.concatenate([arrivals["time_s"], departures["time_s"], starts_s, ends_s, fix_times_s])
    )
    times_s, hours = edges_s[:-1], np.diff(edges_s) / HOUR_S
    ours, theirs = (
        stay_at(times_s, arrivals["time_s"], departures["time_s"]),
        stay_at(times_s, starts_s, ends_s),
    )
    fixes_in_theirs = np.searchsorted(fix_times_s, ends_s) - np.searchsorted(fix_times_s, starts_s)
    last_fix_s = fix_times_s[np.searchsorted(fix_times_s, ends_s) - 1]
    gap_starts_s = np.append(fix_times_s[:-1][np.diff(fix_times_s) > rules.max_silence_s], np.inf)
    next_start_s = np.append(starts_s, np.inf)[np.searchsorted(starts_s, times_s)]
    centres = list(zip(staypoints.geometry.y, staypoints.geometry.x, strict=True))
    apart_m = np.array(
        [
            distance_m(arrivals["lat"][our], arrivals["lon"][our], *centres[their])
            for our, their in zip(ours, theirs, strict=True)
        ]
    )
    is_ours, is_theirs = ours != NO_STAY, theirs != NO_STAY
    causes = {
        "both, at the same place": is_ours & is_theirs & (apart_m <= rules.stay_radius_m),
        "both, at different places": is_ours & is_theirs,
        "trackintel only: a stay of one fix": is_theirs & (fixes_in_theirs[theirs] == 1),
        "trackintel only: after a stay's last fix": is_theirs & (times_s >= last_fix_s[theirs]),
        "trackintel only: other": is_theirs,
        "wayfold only: the stay before a long gap": is_ours
        & (gap_starts_s[np.searchsorted(gap_starts_s, times_s)] < next_start_s),
        "wayfold only: other": is_ours,
    }
    cause = np.select(list(causes.values()), list(causes), "neither")
    return {name: hours[cause == name].sum() for name in causes}


def measure(users, rules, filters_for_them):
    given = [
        fixes[~(fixes["accuracy_m"] > rules.max_accuracy_m)] if filters_for_them else fixes for fixes in users
    ]
    steps, our_s = timed(our_steps, users, rules)
    staypoints, their_s = timed(their_stays, positionfixes_of(given), rules, repeats=1)
    hours = Counter()
    for user, fixes in enumerate(given):
        hours.update(compare(steps[user], staypoints[staypoints["user_id"] == user], fixes["time_s"], rules))
    both, only_theirs, only_ours = (
        sum(value for cause, value in hours.items() if cause.startswith(who))
        for who in ("both", "trackintel", "wayfold")
    )
    kinds = Counter(np.concatenate(steps)["kind"].tolist())
    return {
        "agreement: hours in both over hours in either": f"{both / hours.total():.1%}",
        "wayfold's hours in stays over trackintel's": f"{(both + only_ours) / (both + only_theirs):.1%}",
        **{f"hours, {cause}": f"{value:,.0f}" for cause, value in hours.items()},
        "stays, wayfold / trackintel": f"{kinds[ARRIVED]:,} / {len(staypoints):,}",
        **{f"fixes dropped: {reason}": kinds[kind] for kind, reason in DROP_REASONS.items()},
        "CPU seconds, wayfold / trackintel": f"{our_s:.3f} / {their_s:.2f}",
        "speed over trackintel's": f"{their_s / our_s:.0f}×",
    }


def main(folder):
    users = [user.events for user in tracks_of(read_events([Path(folder)], FileOptions()))]
    print(f"{sum(map(len, users)):,} fixes of {len(users)} users")
    columns = [measure(users, *setting) for setting in SETTINGS.values()]
    print_table(["", *SETTINGS], [[name, *(column[name] for column in columns)] for name in columns[0]])


if __name__ == "__main__":
    main(sys.argv[1])
