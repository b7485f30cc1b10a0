"""Closed-form leave-one-out against one refit a row. Target: 100 times faster, equal to 1e-8."""

import time

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import combinator as cb

ROWS, COLUMNS = 2000, 20


def closed_form(X, y, weight, penalty):
    """A whole stack's fit, with reading the table and fitting the combiner."""
    stack = cb.Stack({"linear": cb.learner("linear", penalty=penalty)}, cv="loo")
    return cb.Regressor(stack).fit(X, y, sample_weight=weight).held_out_["linear"].to_numpy()


def refitting(X, y, weight, penalty):
    weights = None if weight is None else {"sample_weight": weight}
    return cross_val_predict(Ridge(penalty), X, y, cv=LeaveOneOut(), params=weights)


def timed(method, *arguments):
    start = time.process_time()
    predictions = method(*arguments)
    return time.process_time() - start, predictions


def main():
    rng = np.random.default_rng(0)
    X = scale(rng.normal(size=(ROWS, COLUMNS)) + rng.normal(size=(ROWS, 1)))
    y = X @ rng.normal(size=COLUMNS) + rng.normal(size=ROWS)
    uneven = rng.uniform(0.2, 3, ROWS)
    cases = {"least squares": (None, 0.0), "weighted ridge": (uneven / uneven.mean(), 10.0)}
    for name, case in cases.items():
        with threadpool_limits(1):
            runs = [timed(closed_form, X, y, *case) for _ in range(5)]
            slow, truth = timed(refitting, X, y, *case)
        fast = np.median([seconds for seconds, _ in runs])
        print(
            f"{name:15} closed form {fast * 1e3:.1f} ms, refitting {slow:.2f} s: "
            f"{slow / fast:.0f} times faster, largest difference "
            f"{np.abs(runs[0][1] - truth).max():.1e}"
        )


if __name__ == "__main__":
    main()
