"""Survival curves on seven tables against scikit-survival, and the memory of a long table.

Arguments name the presets; by default it runs "default".
"""

import os
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.model_selection import GridSearchCV

import combinator as cb
from tests.benchmarks.series import peak_megabytes
from tests.survival.truth import brier_times, integrated_brier

OUTCOME = ["time", "event"]
PEERS = ["ridge_cox", "survival_forest", "boosted_cox"]


def curves(preset, X, y, new, times):
    """The curves of new rows, and the CPU seconds that the fit and they took."""
    warnings.simplefilter("ignore", cb.NewRowWarning)
    start = time.process_time()
    model = cb.Survival(cb.preset(preset, "survival"), random_state=0, n_jobs=1).fit(X, y)
    return model.predict_survival(new, times), time.process_time() - start


def peer_seconds(X, y, is_test):
    from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.util import Surv

    cells = pd.get_dummies(X, drop_first=True, dtype=float).astype(float)
    cells = cells.fillna(cells.median())
    cells = ((cells - cells.mean()) / cells.std().replace(0, 1)).to_numpy()
    outcomes = Surv.from_dataframe("event", "time", y[~is_test])
    start = time.process_time()
    search = GridSearchCV(CoxPHSurvivalAnalysis(), {"alpha": [1, 10, 100]}, cv=3)
    for peer in (
        search.fit(cells[~is_test], outcomes).best_estimator_,
        RandomSurvivalForest(min_samples_leaf=10, random_state=0).fit(cells[~is_test], outcomes),
        GradientBoostingSurvivalAnalysis(random_state=0).fit(cells[~is_test], outcomes),
    ):
        peer.predict(cells[is_test])
    return time.process_time() - start


def compare(path, peers, presets):
    table = pd.read_parquet(path)
    X, y, is_test = table.drop(columns=[*OUTCOME, "test"]), table[OUTCOME], table["test"]
    old, new = y[~is_test].to_numpy(float), y[is_test].to_numpy(float)
    theirs = peer_seconds(X, y, is_test) if find_spec("sksurv") else peers["fit_cpu"].sum()
    for preset in presets:
        predicted, seconds = curves(preset, X[~is_test], old, X[is_test], brier_times(old))
        yield {
            "preset": preset,
            "table": path.stem,
            "loss": integrated_brier(old, new, predicted) / peers["loss"].min(),
            "time": seconds / theirs,
            "seconds": seconds,
        }


def simulated(rows):
    """Ten columns, and times of which no two are equal."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 10))
    ends = rng.exponential(np.exp(X[:, 0] * X[:, 1] / 2 - X[:, 2]))
    seen = rng.exponential(2, rows)
    y = np.column_stack([np.minimum(ends, seen), ends <= seen])
    return X, y, X, brier_times(y)


def cost(rows):
    """Seconds, and the megabytes by which the fit raises the peak memory of this process."""
    curves("default", *simulated(200))
    task, before = simulated(rows), peak_megabytes()
    return curves("default", *task)[1], peak_megabytes() - before


def report_tables(folder, presets):
    peers = pd.read_csv(folder / "peers.csv").query("kind == 'survival' and peer in @PEERS")
    if not find_spec("sksurv"):
        print("scikit-survival is not installed, so the peers' times are from peers.csv.")
    results = pd.DataFrame(
        row
        for name, own in peers.groupby("task")
        for row in compare(folder / "survival" / f"{name}.parquet", own, presets)
    )
    for preset, own in results.groupby("preset", sort=False):
        own = own.drop(columns="preset").set_index("table")
        own.loc["geometric mean"] = gmean(own)
        print(f"\n{preset}: loss over the best peer's, time over all three's\n{own.round(3)}")
    print("The goals of default: loss 0.99, time 1.", flush=True)


def main():
    presets = sys.argv[1:] or ["default"]
    for preset in presets:
        curves(preset, *simulated(200))  # compiles and loads the kernels
    if "COMBINATOR_KINDS" in os.environ:
        report_tables(Path(os.environ["COMBINATOR_KINDS"]), presets)
    else:
        print("For the tables, set COMBINATOR_KINDS to the folder that holds survival/.")
    sizes = 25_000, 100_000
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        for rows, (seconds, megabytes) in zip(sizes, fresh.map(cost, sizes), strict=True):
            print(f"{rows:,} rows: {seconds:.0f} s, {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
