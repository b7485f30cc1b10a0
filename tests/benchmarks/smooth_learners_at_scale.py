"""`spline` and `kernel` on a long table and a wide one, beside `linear` on the long one."""

import time
import tracemalloc

import numpy as np
from threadpoolctl import threadpool_limits

import combinator as cb

TEST_ROWS = 2000


def table(rows, numbers, levels):
    rng, rows = np.random.default_rng(0), rows + TEST_ROWS
    X = rng.normal(size=(rows, numbers))
    y = X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 3] / 2 + rng.normal(size=rows) / 2
    if levels:
        level = rng.zipf(1.3, rows) % levels
        X, y = np.c_[X, np.eye(levels)[level]], y + rng.normal(size=levels)[level] / 2
    return X, y


def report(kind, X, y, has_classes):
    stack = cb.Stack([kind], combiner="best")
    model = (cb.Classifier if has_classes else cb.Regressor)(stack, random_state=0)
    y = y > 0 if has_classes else y
    model.fit(X[:50], y[:50])  # loads the kernels
    tracemalloc.start()
    start = time.process_time()
    model.fit(X[TEST_ROWS:], y[TEST_ROWS:])
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"{kind} on {X.shape}, {'classes' if has_classes else 'values'}: {seconds:.1f} s, "
        f"{peak / 1e6:.0f} MB, score {model.score(X[:TEST_ROWS], y[:TEST_ROWS]):.3f}",
        flush=True,
    )


def main():
    cases = [
        (table(5000, 10, 3000), ("spline", "kernel")),
        (table(1_000_000, 20, 0), ("spline", "kernel", "linear")),
    ]
    for (X, y), kinds in cases:
        for kind in kinds:
            for has_classes in (False, True):
                report(kind, X, y, has_classes)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
