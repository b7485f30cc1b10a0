"""Predicting a stack of a forest, LightGBM, XGBoost and ridge, against scikit-learn's stack.

Targets: 100 times faster on one NumPy row, 20 on a one-row frame, and 3 on 50,000 rows.
"""

import time
import warnings

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor, StackingRegressor
from sklearn.linear_model import LinearRegression, Ridge
from threadpoolctl import threadpool_limits
from xgboost import XGBRegressor

import combinator as cb

TRAINING_ROWS, TEST_ROWS, COLUMNS = 10_000, 50_000, 20
SINGLE_ROWS, RUNS, FOLDS = 200, 5, 2


def stacks(X, y):
    """Ours and the peer, with the same members. Least squares gives none of them a weight of 0."""
    members = {
        "forest": RandomForestRegressor(100, max_features=0.4, random_state=0),
        "lightgbm": LGBMRegressor(n_jobs=1, verbosity=-1),
        "xgboost": XGBRegressor(n_jobs=1),
        "ridge": Ridge(),
    }
    recipe = cb.Stack(members, combiner=cb.combiner("ols", intercept=True), cv=FOLDS)
    ours = cb.Regressor(recipe, random_state=0).fit(X, y)
    assert all(ours.weights_.values())
    return ours, StackingRegressor(list(members.items()), LinearRegression(), cv=FOLDS).fit(X, y)


def seconds_a_call(model, tables):
    start = time.process_time()
    for table in tables:
        model.predict(table)
    return (time.process_time() - start) / len(tables)


def compare(name, target, models, tables):
    """The best of several runs in turn. Single rows all differ, so no path stays in the cache."""
    runs = [[seconds_a_call(model, tables) for model in models] for _ in range(RUNS)]
    ours, peer = np.min(runs, axis=0)
    print(
        f"{name:14} ours {ours * 1e3:.3f} ms, scikit-learn {peer * 1e3:.3f} ms: "
        f"{peer / ours:.1f} times faster (target {target})"
    )


def main():
    X, y = make_friedman1(TRAINING_ROWS + TEST_ROWS, COLUMNS, noise=1.0, random_state=0)
    frame = pd.DataFrame(X).add_prefix("column_")
    train, test = slice(TRAINING_ROWS), slice(TRAINING_ROWS, None)
    singles = [slice(row, row + 1) for row in range(TRAINING_ROWS, TRAINING_ROWS + SINGLE_ROWS)]
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")  # from LightGBM
        on_arrays, on_frames = stacks(X[train], y[train]), stacks(frame[train], y[train])
        ours, peer = (np.sqrt(np.mean((m.predict(X[test]) - y[test]) ** 2)) for m in on_arrays)
        print(f"test RMSE: ours {ours:.4f}, scikit-learn {peer:.4f}")
        compare("one NumPy row", 100, on_arrays, [X[row] for row in singles])
        compare("one-row frame", 20, on_frames, [frame[row] for row in singles])
        compare(f"{TEST_ROWS:,} rows", 3, on_arrays, [X[test]])


if __name__ == "__main__":
    main()
