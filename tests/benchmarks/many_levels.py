"""The default preset on a column of 5,000 levels and one number, beside a sparse ridge.

Then what one column of 400 levels adds to the time of a fit on 6,000 rows.
"""

import resource
import time

import numpy as np
import pandas as pd
from sklearn import compose, linear_model, metrics, pipeline, preprocessing

import combinator as cb

ROWS, TEST_ROWS, LEVELS, NOISE = 100_000, 20_000, 5_000, 0.5


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # as Linux counts it


def cost_of_a_column(rows=6_000, levels=400):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 8)), columns=list("abcdefgh"))
    codes = rng.integers(levels, size=rows)
    y = X["a"] + np.sin(2 * X["b"]) + X["c"] * X["d"] + rng.normal(0, NOISE, rows)
    y += rng.normal(0, 0.5, levels)[codes]
    tables, seconds = (X, X.assign(shop=[f"s{code}" for code in codes])), []
    cb.Regressor().fit(tables[1][:500], y[:500])
    for table in tables:
        start = time.process_time()
        cb.Regressor(random_state=0).fit(table, y)
        seconds.append(time.process_time() - start)
    without, beside = seconds
    print(f"{levels} levels: {beside:.1f} s, {beside / without:.2f} times the fit without them")


def main():
    rng = np.random.default_rng(0)
    codes, number = rng.integers(LEVELS, size=ROWS + TEST_ROWS), rng.normal(size=ROWS + TEST_ROWS)
    X = pd.DataFrame({"shop": [f"s{code}" for code in codes], "number": number})
    y = rng.normal(size=LEVELS)[codes] + number + rng.normal(0, NOISE, len(X))
    indicators = compose.make_column_transformer(
        (preprocessing.OneHotEncoder(handle_unknown="ignore"), ["shop"]), remainder="passthrough"
    )
    cb.Regressor().fit(X[:500], y[:500])
    for name, model in {
        "ours": cb.Regressor(random_state=0),
        "sparse ridge": pipeline.make_pipeline(indicators, linear_model.Ridge(NOISE**2)),
    }.items():
        before, start = peak_megabytes(), time.process_time()
        model.fit(X[:ROWS], y[:ROWS])
        seconds, more = time.process_time() - start, peak_megabytes() - before
        error = metrics.root_mean_squared_error(y[ROWS:], model.predict(X[ROWS:]))
        print(f"{name}: RMSE {error:.3f} in {seconds:.1f} s, and {more:.0f} MB more at the peak")
    cost_of_a_column()


if __name__ == "__main__":
    main()
