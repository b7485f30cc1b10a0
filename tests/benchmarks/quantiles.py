"""Forecast hubs' quantiles, combined in real time, against the median that the hubs publish."""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

import combinator as cb

COMBINERS = [None, "weighted_median", "median", "trimmed_mean", "mean", "linear_pool", "online"]
COMBINERS += ["best", "simplex"]
GOAL = 0.97


def pinball(y, quantiles, levels):
    miss = y[:, None] - quantiles
    return np.mean(miss * (levels - (miss < 0)))


def compare(path, combiners):
    """By combiner: its loss over the median's, its 90% intervals' coverage, and its seconds."""
    table, keys = pd.read_parquet(path), ["time", "location"]
    forecasts = table.pivot(index=keys, columns=["forecaster", "level"], values="value")
    rows = table.drop_duplicates(keys).set_index(keys).loc[forecasts.index].reset_index()
    levels, test, y = (
        np.unique(table["level"]),
        rows["test"].to_numpy(),
        rows["observed"].to_numpy(),
    )
    median = forecasts.T.groupby("level").median().T.to_numpy()
    settings = {"time": rows["time"], "start": rows["time"][test].min(), "gap": table.attrs["gap"]}
    for combiner in combiners:
        start = time.process_time()
        made = cb.combine(forecasts, y, combiner, levels=levels, **settings).held_out[test]
        seconds = time.process_time() - start
        low, high = made[:, np.isclose(np.abs(levels - 0.5), 0.45)].T
        ratio = pinball(y[test], made, levels) / pinball(y[test], median[test], levels)
        yield ratio, np.mean((low <= y[test]) & (y[test] <= high)), seconds


def main():
    if "COMBINATOR_KINDS" not in os.environ:
        print("Set COMBINATOR_KINDS to the folder that holds quantiles/.")
        return
    paths = sorted(Path(os.environ["COMBINATOR_KINDS"], "quantiles").glob("*.parquet"))
    combiners = [None, *sys.argv[1:]] if sys.argv[1:] else COMBINERS
    found = np.array([list(compare(path, combiners)) for path in paths])
    names = [combiner or "(default)" for combiner in combiners]
    table = pd.DataFrame(found[:, :, 0].T, names, [path.stem for path in paths])
    table["mean"] = gmean(table, axis=1)
    table["covered"], table["seconds"] = found[:, :, 1:].mean(axis=0).T
    print(f"{table.round(3).to_string()}\nThe goal for the default's mean is at most {GOAL}.")


if __name__ == "__main__":
    main()
