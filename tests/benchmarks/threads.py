"""Wall time with `n_jobs=2` against `n_jobs=1`. It needs two idle cores.

Target: 1.7 times faster, with the same bits.
"""

import time

import numpy as np

import combinator as cb
from tests.benchmarks.friedman import task

ROWS, RUNS = 20_000, 2
CASES = ("values", "2 classes", "categories")


def recipes():
    bag = cb.Bag(cb.learner("tree", max_features=1 / 3), size=100)
    boost = cb.Boost(cb.learner("tree", max_leaves=31, min_leaf=20), rounds=200, patience=20)
    return {"bag": bag, "stack": cb.Stack({"linear": "linear", "bag": bag, "boost": boost}, cv=5)}


def timed(table, recipe, n_jobs):
    model = table.estimator(recipe, n_jobs=n_jobs)
    start = time.perf_counter()
    model.fit(table.X, table.y)
    seconds = time.perf_counter() - start
    return seconds, (model.predict_proba if table.n_classes else model.predict)(table.X_test)


def main():
    for case in CASES:
        table = task(case, ROWS)
        for name, recipe in recipes().items():
            timed(task(case, 200), recipe, 1)  # loads the kernels
            runs = [timed(table, recipe, n_jobs) for _ in range(RUNS) for n_jobs in (1, 2)]
            one, two = (min(seconds for seconds, _ in runs[first::2]) for first in (0, 1))
            same = all(np.array_equal(runs[0][1], predictions) for _, predictions in runs)
            print(
                f"{name:5} on {ROWS:,} rows, {case:10}: {one:5.2f} s on one thread, {two:5.2f} s "
                f"on two, {one / two:.2f} times faster, {'the same' if same else 'OTHER'} bits",
                flush=True,
            )


if __name__ == "__main__":
    main()
