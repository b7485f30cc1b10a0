"""The presets on 2,000,000 rows of 40 float32 columns, against a LightGBM of 500 trees.

Targets: `fast` and `default` need at most 1.5 times the table in further memory. `default` has a
lower error than LightGBM, in at most twice its time. Each fit has its own process and one thread.
It reads the peak of resident memory from Linux.
"""

import multiprocessing
import time
from pathlib import Path

import numpy as np
from lightgbm import LGBMRegressor
from sklearn.metrics import root_mean_squared_error
from threadpoolctl import threadpool_limits

import combinator as cb

ROWS, COLUMNS, TEST_ROWS, WARM_UP_ROWS = 2_000_000, 40, 100_000, 2000


def friedman(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.random((rows, COLUMNS), np.float32)
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2
    return X, y + 10 * X[:, 3] + 5 * X[:, 4] + rng.normal(size=rows)


def estimator(name):
    if name == "LightGBM":
        return LGBMRegressor(n_estimators=500, n_jobs=1, verbose=-1)
    return cb.Regressor(cb.preset(name), random_state=0)


def memory(field):
    """In bytes."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field))


def measure(name):
    """Further memory in tables, CPU seconds, and the error on new rows."""
    (X, y), (X_test, y_test) = friedman(ROWS, 0), friedman(TEST_ROWS, 1)
    with threadpool_limits(1):
        estimator(name).fit(X[:WARM_UP_ROWS], y[:WARM_UP_ROWS])
        Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
        before, start = memory("VmRSS"), time.process_time()
        model = estimator(name).fit(X, y)
        further, seconds = memory("VmHWM") - before, time.process_time() - start
        return further / X.nbytes, seconds, root_mean_squared_error(y_test, model.predict(X_test))


def main():
    for name in ("LightGBM", "fast", "default"):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            tables, seconds, error = pool.apply(measure, [name])
        print(
            f"{name}: {tables:.2f} times the table, {seconds:.0f} s, RMSE {error:.4f}", flush=True
        )


if __name__ == "__main__":
    main()
