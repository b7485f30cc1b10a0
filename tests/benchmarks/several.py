"""One fit of `fast` on several targets, against one fit of it for each target."""

import os
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

import combinator as cb

GOAL = 0.99


def loss(train, test, predicted):
    """The mean over the targets of log loss, or of RMSE over the training standard deviation."""
    if test.dtype == bool:
        return -np.log(np.maximum(np.where(test, predicted, 1 - predicted), 1e-6)).mean()
    return (np.sqrt(((test - predicted) ** 2).mean(axis=0)) / train.std(axis=0)).mean()


def compare(path):
    """The loss and the seconds of fitting, together and then apart."""
    table = pd.read_parquet(path)
    test, y = table.pop("test"), table.filter(regex="^y_")
    X, has_labels = table.drop(columns=y.columns), y.to_numpy().dtype == bool
    estimator, fast = cb.Classifier if has_labels else cb.Regressor, cb.preset("fast")
    estimator(fast, random_state=0).fit(X[:100], y[:100].iloc[:, 0])  # loads the kernels
    for targets in [y], [y[name] for name in y]:
        start = time.process_time()
        models = [estimator(fast, random_state=0).fit(X[~test], own[~test]) for own in targets]
        seconds = time.process_time() - start
        raw = np.column_stack([model.predict_raw(X[test]) for model in models])
        yield loss(y[~test].to_numpy(), y[test].to_numpy(), raw[:, 1::2] if has_labels else raw)
        yield seconds


def main():
    if "COMBINATOR_KINDS" not in os.environ:
        print("Set COMBINATOR_KINDS to the folder that holds several/.")
        return
    warnings.simplefilter("ignore", cb.CombinatorWarning)
    paths = sorted(Path(os.environ["COMBINATOR_KINDS"], "several").glob("*.parquet"))
    columns = ["loss", "seconds", "loss_apart", "seconds_apart"]
    table = pd.DataFrame([list(compare(p)) for p in paths], [p.stem for p in paths], columns)
    for name in "loss", "seconds":
        table[f"{name}_ratio"] = table[name] / table[f"{name}_apart"]
    table.loc["mean"] = gmean(table)
    print(table.round(4).to_string())
    print(f"The goals for the mean ratios are at most {GOAL} for the loss and 1 for the seconds.")


if __name__ == "__main__":
    main()
