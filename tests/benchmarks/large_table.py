"""The presets on 2,000,000 rows of 40 float32 columns, against a LightGBM of 500 trees.

Targets: `fast` and `default` need at most 1.5 times the table in further memory. `default` has a
lower error than LightGBM, in at most twice its time. Each fit has its own process and one thread.
It reads the peak of resident memory from Linux.

Name the tables to fit, or none for all:
plain : numbers alone.
classes : two classes, with some missing and wild cells.
levels : with a column of 5,000 levels that move the target, and weight zero on every 50th row.
"""

import multiprocessing
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.metrics import log_loss, root_mean_squared_error
from threadpoolctl import threadpool_limits

import combinator as cb

ROWS, COLUMNS, TEST_ROWS, WARM_UP_ROWS = 2_000_000, 40, 100_000, 2000
LEVELS = 5000
MODELS = {"plain": ("LightGBM", "fast", "default"), "classes": ("default",), "levels": ("fast",)}


def friedman(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.random((rows, COLUMNS), np.float32)
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2
    return X, y + 10 * X[:, 3] + 5 * X[:, 4] + rng.normal(size=rows)


def arguments_of(table, rows, seed):
    """Those of `fit`."""
    X, y = friedman(rows, seed)
    if table == "classes":
        X[::17, 6], X[5, 7], X[50, 8] = np.nan, -9999, 99999
        return X, y > 14
    if table == "levels":
        codes = np.random.default_rng([seed, 1]).integers(0, LEVELS, rows)
        X = pd.DataFrame(X, copy=False).add_prefix("x")
        X["shop"] = pd.Categorical.from_codes(codes, [f"shop {n}" for n in range(LEVELS)])
        effects = np.random.default_rng(9).normal(size=LEVELS)
        return X, y + effects[codes], np.minimum(np.arange(rows) % 50, 1.0)
    return X, y


def estimator(table, name):
    if name == "LightGBM":
        return LGBMRegressor(n_estimators=500, n_jobs=1, verbose=-1)
    return (cb.Classifier if table == "classes" else cb.Regressor)(cb.preset(name), random_state=0)


def memory(field):
    """In bytes."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field))


def measure(table, name):
    """Further memory in tables, CPU seconds, and the RMSE or log loss on new rows."""
    warnings.simplefilter("ignore", cb.CombinatorWarning)
    training, (X_test, y_test, *_) = arguments_of(table, ROWS, 0), arguments_of(table, TEST_ROWS, 1)
    with threadpool_limits(1):
        estimator(table, name).fit(*arguments_of(table, WARM_UP_ROWS, 0))
        Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
        before, start = memory("VmRSS"), time.process_time()
        model = estimator(table, name).fit(*training)
        further, seconds = memory("VmHWM") - before, time.process_time() - start
        if table == "classes":
            error = log_loss(y_test, model.predict_proba(X_test))
        else:
            error = root_mean_squared_error(y_test, model.predict(X_test))
        return further / (4 * ROWS * COLUMNS), seconds, error


def main(tables):
    for table, name in [(own, name) for own in tables for name in MODELS[own]]:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            times, seconds, error = pool.apply(measure, [table, name])
        figures = f"{times:.2f} times the table, {seconds:.0f} s, error {error:.4f}"
        print(f"{table}, {name}: {figures}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or MODELS)
