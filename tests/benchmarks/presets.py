"""The presets on the suite, beside scikit-learn's stack and AutoGluon's stored losses."""

import json
import time
from pathlib import Path

import pandas as pd

import combinator as cb
from tests.benchmarks.sklearn_stack import sklearn_stack, with_categories
from tests.benchmarks.tasks import report_mean, suite

PRESETS = ("fast", "default", "full")
PEER = "sklearn"
WARM_UP_ROWS = 300


def measure(task, name, seed):
    """The test loss, and the CPU seconds of the fit."""
    X, X_test, y, y_test = task.split(seed)
    if name == PEER:
        model, (X, X_test) = sklearn_stack(task.has_classes), with_categories(X, X_test)
    else:
        model = task.estimator(cb.preset(name))
    start = time.process_time()
    model.fit(X, y)
    seconds = time.process_time() - start
    return task.test_loss(model, X_test, y_test), seconds


def warm_up(tasks):
    for task in {task.kind: task for task in tasks}.values():
        X, _, y, _ = task.split()
        task.estimator(cb.preset("default")).fit(X[:WARM_UP_ROWS], y[:WARM_UP_ROWS])


def compare(tasks, seed):
    """Print each preset's losses and time against the peer's, and return the losses."""
    warm_up(tasks)
    losses, seconds = pd.DataFrame(), pd.DataFrame()
    for task in tasks:
        print(f"{task.name:14}", end="")
        for name in (PEER, *PRESETS):
            loss, spent = measure(task, name, seed)
            losses.loc[task.name, name], seconds.loc[task.name, name] = loss, spent
            print(f"{name:>9} {loss:9.5g} in {spent:5.1f} s", end="")
        print(flush=True)
    for name in PRESETS:
        report_mean(f"{name}, loss / {PEER}'s", losses[name] / losses[PEER])
        ours, theirs = seconds[name].sum(), seconds[PEER].sum()
        print(f"{name}, time / {PEER}'s: {ours / theirs:.3f} ({ours:.1f} s / {theirs:.1f} s)")
    return losses


def main():
    losses = compare(suite(), seed=0)
    stored = json.loads(Path(__file__).with_name("autogluon.json").read_text(encoding="utf-8"))
    ratios = losses.div(pd.Series(stored["losses"]), axis=0)
    print(f"\nLoss / AutoGluon's:\n{ratios.round(3)}")
    for name in PRESETS:
        report_mean(f"{name}, loss / AutoGluon's", ratios[name])


if __name__ == "__main__":
    main()
