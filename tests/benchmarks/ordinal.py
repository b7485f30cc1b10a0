"""Ordered classes on seven tables, against the same preset for classes without an order.

Arguments name the presets; by default it runs "default".
"""

import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

import combinator as cb

GOALS = "for the default, loss 0.99 and time 2"


def measure(estimator, preset, table):
    """The ranked probability score on the test rows, and the CPU seconds of the fit."""
    X, y, test = table.drop(columns=["y", "test"]), table["y"].to_numpy(), table["test"].to_numpy()
    model, start = estimator(cb.preset(preset), random_state=0, n_jobs=1), time.process_time()
    with warnings.catch_warnings(action="ignore", category=cb.CombinatorWarning):
        model.fit(X[~test], y[~test])
    seconds, cuts = time.process_time() - start, np.arange(y.max())
    below = model.predict_proba(X[test]) @ (model.classes_[:, None] <= cuts)
    return np.mean((below - (y[test, None] <= cuts)) ** 2), seconds


def compare(preset, tables, peers):
    for estimator in (cb.Ordinal, cb.Classifier):  # so that no timed fit loads a kernel
        measure(estimator, preset, tables["wvs_poverty"].iloc[::8])
    rows = {}
    for name, table in tables.items():
        loss, seconds = measure(cb.Ordinal, preset, table)
        unordered, its_seconds = measure(cb.Classifier, preset, table)
        rows[name] = {
            "loss": loss,
            "÷ unordered": loss / unordered,
            "÷ released": loss / peers[name, "released_unordered"],
            "÷ proportional odds": loss / peers[name, "proportional_odds"],
            "seconds": seconds,
            "time ÷ unordered": seconds / its_seconds,
        }
    figures = pd.DataFrame(rows).T
    figures.loc["geometric mean"] = gmean(figures)
    print(f"{preset} (goals: {GOALS})\n{figures.round(4).to_string()}", flush=True)


def main(presets):
    if "COMBINATOR_KINDS" not in os.environ:
        print("Skipped: COMBINATOR_KINDS names no folder of tables.")
        return
    folder = Path(os.environ["COMBINATOR_KINDS"])
    peers = pd.read_csv(folder / "peers.csv").set_index(["task", "peer"])["loss"]
    tables = {path.stem: pd.read_parquet(path) for path in sorted(folder.glob("ordinal/*.parquet"))}
    for preset in presets or ["default"]:
        compare(preset, tables, peers)


if __name__ == "__main__":
    main(sys.argv[1:])
