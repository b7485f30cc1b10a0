"""Forecasts of four panels against the mean of ETS and Theta, and how their cost grows.

Arguments name the presets; by default it runs "default".
"""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

import combinator as cb

KEYS = ["series", "date"]
GOALS = "mean MASE 0.94, none above 1; interval score 0.93; coverage 0.85 to 0.95; time 3"
MOST_GROWTH = 12


def forecast(preset, past, future, horizon):
    """The forecasts, the 90% intervals, and the CPU seconds that it all took."""
    start, roles = time.process_time(), {"time": "date", "groups": "series"}
    model = cb.Forecaster(
        cb.preset(preset, "forecast"), horizon=horizon, roles=roles, random_state=0, n_jobs=1
    )
    model.fit(past[KEYS], past["y"])
    made = model.predict(future[KEYS]), model.predict_interval(future[KEYS], 0.9)
    return *made, time.process_time() - start


def peer_seconds(past, horizon, season):
    histories = [y.tolist() for _, y in past.groupby("series")["y"]]
    script = Path(__file__).with_name("statsforecast_peer.py")
    # Isolated, it does not take the modules of this folder for libraries of the same name.
    command = [os.environ["COMBINATOR_STATSFORECAST"], "-I", script]
    given = json.dumps([histories, horizon, season])
    return float(subprocess.check_output(command, input=given, text=True))


def compare(path, peer, presets):
    table = pd.read_parquet(path)
    past, future = table[~table["test"]], table[table["test"]]
    season = round(365 / future.groupby("series")["date"].diff().median().days)
    horizon, y = int(future.groupby("series").size().max()), future["y"].to_numpy()
    scales = past.groupby("series")["y"].apply(lambda own: own.diff(season).abs().mean())
    scale = future["series"].map(scales).to_numpy()
    is_timed = "COMBINATOR_STATSFORECAST" in os.environ
    theirs = peer_seconds(past, horizon, season) if is_timed else peer["cpu"]
    for preset in presets:
        point, bounds, seconds = forecast(preset, past, future, horizon)
        low, high = bounds.T
        score = high - low + 20 * (np.maximum(low - y, 0) + np.maximum(y - high, 0))
        yield {
            "preset": preset,
            "panel": path.stem,
            "mase": np.mean(np.abs(y - point) / scale) / peer["mase"],
            "interval score": np.mean(score / scale) / peer["interval_score"],
            "coverage": np.mean((low <= y) & (y <= high)),
            "time": seconds / theirs,
            "seconds": seconds,
        }


def monthly(count):
    """Ten years of so many seasonal series that wander, and the year that follows."""
    rng, dates = np.random.default_rng(0), pd.date_range("2010", periods=132, freq="MS")
    cycle = rng.uniform(0, 0.3, (count, 1)) * np.sin(np.arange(132) * np.pi / 6)
    wander = rng.normal(0.002, 0.02, cycle.shape).cumsum(axis=1)
    y = np.exp(rng.normal(5, 1, (count, 1)) + wander + cycle + rng.normal(0, 0.05, cycle.shape))
    table = pd.MultiIndex.from_product([range(count), dates], names=KEYS).to_frame(index=False)
    table["y"] = y.ravel()
    return table[table["date"] < dates[120]], table[table["date"] >= dates[120]], 12


def cost(count):
    """Seconds, and the megabytes by which the fit raises the peak memory of this process."""
    forecast("default", *monthly(2))
    task, before = monthly(count), peak_megabytes()
    *_, seconds = forecast("default", *task)
    return seconds, peak_megabytes() - before


def peak_megabytes():
    """As Linux counts it. Unlike `getrusage`, this does not start from the parent's peak."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def report_panels(folder, presets):
    peers = pd.read_csv(folder / "peers.csv", index_col=["peer", "task"]).loc["ets_and_theta"]
    if "COMBINATOR_STATSFORECAST" not in os.environ:
        print("COMBINATOR_STATSFORECAST names no Python, so the peer's times are from peers.csv.")
    results = pd.DataFrame(
        row
        for name, peer in peers.iterrows()
        for row in compare(folder / f"{name}.parquet", peer, presets)
    )
    for preset, own in results.groupby("preset", sort=False):
        own = own.drop(columns="preset").set_index("panel")
        own.loc["geometric mean"] = gmean(own)
        print(f"\n{preset}, over the mean of ETS and Theta\n{own.round(3)}")
    print(f"The goals of default: {GOALS}.", flush=True)


def main():
    presets = sys.argv[1:] or ["default"]
    for preset in presets:
        forecast(preset, *monthly(5))  # compiles and loads the kernels
    if "COMBINATOR_KINDS" in os.environ:
        report_panels(Path(os.environ["COMBINATOR_KINDS"], "series"), presets)
    else:
        print("For the panels, set COMBINATOR_KINDS to the folder that holds series/.")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        costs = list(fresh.map(cost, (100, 1000)))
    for unit, few, many in zip(("s", "MB"), *costs, strict=True):
        print(
            f"From 100 to 1,000 series: {few:.1f} to {many:.1f} {unit}, "
            f"{many / few:.1f} times (goal: at most {MOST_GROWTH})"
        )


if __name__ == "__main__":
    main()
