"""`fast` on a table in Parquet files that is larger than a worker's memory.

Targets, on 8,000,000 rows of 40 float32 columns and two workers of 1.2 GB: it fits, with under 1 GB
in the caller, within 1% of the error of `fast` in memory, and 1.7 times as fast as on one worker.

Each stage runs in a process of its own. To run some of them and keep the files:
`python -m tests.benchmarks.dask_table --rows 8000000 --folder table write two one`
"""

import argparse
import pickle
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import combinator as cb

ROWS, COLUMNS, ROWS_A_FILE, TEST_ROWS, WARM_UP_ROWS = 8_000_000, 40, 250_000, 200_000, 2_000
WORKER_MEMORY = "1.2GB"


def table(rows, seed):
    """Friedman's first function. Its noise makes 1 the least possible error."""
    rng = np.random.default_rng(seed)
    X = rng.random((rows, COLUMNS), np.float32)
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2
    y = y + 10 * X[:, 3] + 5 * X[:, 4] + rng.normal(size=rows)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def peak_gigabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def error(model):
    y = (X := table(TEST_ROWS, 0)).pop("y")
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def fast():
    return cb.Regressor(cb.preset("fast"), random_state=0)


def warm_up():
    """Loads the compiled kernels, which is no part of a fit's time."""
    y = (X := table(WARM_UP_ROWS, 0)).pop("y")
    fast().fit(X, y).predict(X)


def write(folder, rows):
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        sys.exit(f"{folder} is not empty.")
    for number, start in enumerate(range(0, rows, ROWS_A_FILE), 1):
        part = table(min(ROWS_A_FILE, rows - start), number)
        part.to_parquet(folder / f"{number:05}.parquet", index=False, use_dictionary=False)
    print(f"{rows:,} rows, {rows * COLUMNS * 4 / 1e9:.2f} GB")


def on_workers(folder, count, predicts=False):
    import dask.dataframe as dd
    import distributed

    local = {"threads_per_worker": 1, "memory_limit": WORKER_MEMORY, "dashboard_address": None}
    with distributed.Client(n_workers=count, **local) as client:
        client.run(warm_up)
        warm_up()
        workers, used = set(client.nthreads()), sum(client.run(time.process_time).values())
        frame = dd.read_parquet(folder)
        X, y = frame.drop(columns="y"), frame["y"]
        start, own = time.perf_counter(), time.process_time()
        model = fast().fit(X, y)
        seconds, own = time.perf_counter() - start, time.process_time() - own
        used = sum(client.run(time.process_time).values()) - used
        peak, largest = peak_gigabytes(), max(client.run(peak_gigabytes).values())
        print(
            f"{count} worker(s): {seconds:.1f} s; CPU {used:.1f} s in the workers and {own:.1f} s "
            f"in the caller; peak {peak:.2f} GB in the caller and {largest:.2f} GB in a worker; "
            f"{len(workers - set(client.nthreads()))} lost; error {error(model):.4f}",
            flush=True,
        )
        print(model.summary().to_string())
        print(f"The model takes {len(pickle.dumps(model)) / 1e6:.1f} MB.", flush=True)
        if predicts:
            used = sum(client.run(time.process_time).values())
            model.predict(X).mean().compute()
            used = sum(client.run(time.process_time).values()) - used
            print(f"Predicting every row: CPU {used:.1f} s in the workers")


def in_memory(folder, name, model):
    y = (X := pd.read_parquet(folder)).pop("y")
    start = time.process_time()
    model.fit(X, y)
    print(f"{name} in memory: CPU {time.process_time() - start:.1f} s; error {error(model):.4f}")


def lightgbm(folder):
    from lightgbm import LGBMRegressor

    in_memory(folder, "LightGBM, 500 trees,", LGBMRegressor(n_estimators=500, n_jobs=1, verbose=-1))


STAGES = {
    "write": write,
    "two": lambda folder, rows: on_workers(folder, 2, predicts=True),
    "one": lambda folder, rows: on_workers(folder, 1),
    "memory": lambda folder, rows: in_memory(folder, "fast", fast()),
    "lightgbm": lambda folder, rows: lightgbm(folder),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", help=f"Of {', '.join(STAGES)}. The default is all.")
    parser.add_argument("--rows", type=int, default=ROWS, help="How many rows to write.")
    parser.add_argument("--folder", type=Path, help="Where the Parquet files are kept.")
    given = parser.parse_args()
    if unknown := set(given.stages) - set(STAGES):
        parser.error(f"There is no stage {min(unknown)}.")
    if given.folder and len(given.stages) == 1:
        STAGES[given.stages[0]](given.folder, given.rows)
        return
    with tempfile.TemporaryDirectory() as scratch:
        options = ["--rows", str(given.rows), "--folder", given.folder or scratch]
        for stage in given.stages or STAGES:
            subprocess.run([sys.executable, "-m", __spec__.name, *options, stage], check=True)


if __name__ == "__main__":
    main()
