"""The share of test rows inside the 90% intervals of a stack and of a bag. Target: 88% to 93%."""

import numpy as np
import pandas as pd

import combinator as cb
from tests.benchmarks.tasks import suite

LEVEL = 0.9
SPLITS = 3


def coverage(task, recipe, seed):
    X, X_test, y, y_test = task.split(seed)
    low, high = task.estimator(recipe).fit(X, y).predict_interval(X_test, LEVEL).T
    return np.mean((low <= y_test) & (y_test <= high))


def main():
    forest = cb.Bag(cb.learner("tree", max_features=0.4, min_leaf=5))
    stack = cb.Stack({"linear": "linear", "forest": forest, "lightgbm": "lightgbm"})
    shares = {
        task.name: {
            name: np.mean([coverage(task, recipe, seed) for seed in range(SPLITS)])
            for name, recipe in {"stack": stack, "bag": forest}.items()
        }
        for task in suite()
        if not task.has_classes
    }
    table = pd.DataFrame(shares).T
    table.loc["mean"] = table.mean()
    print(table.to_string(float_format="{:.1%}".format))


if __name__ == "__main__":
    main()
