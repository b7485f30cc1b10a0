"""The candidates of the member search. To try another, add it here and run the search again."""

import math
from typing import NamedTuple

import combinator as cb


class Candidate(NamedTuple):
    """A member, and the largest table on which it is tried."""

    learner: object
    rows: float = math.inf
    columns: float = math.inf
    classes: float = math.inf
    rows_per_column: float = math.inf

    def suits(self, table):
        rows, columns = table.X.shape
        classes = 0 if table.task == "regression" else table.y.max() + 1
        sizes = rows, columns, classes, rows / columns
        return all(size <= most for size, most in zip(sizes, self[1:], strict=True))


def tree(**settings):
    return cb.learner("tree", **{"l2": 1.0, "level_cost": 1.0} | settings)


def candidates(task):
    has_classes = task == "classification"

    def boost(learner, rate, patience, rounds=1500, sketch_rate=None, **settings):
        if has_classes and sketch_rate:
            settings |= {"sketch": 4, "sketch_rate": sketch_rate}
        booster = "newton" if has_classes else "gradient"
        pace = {"learning_rate": rate, "rounds": rounds, "patience": patience}
        return cb.Boost(learner, booster, **pace, **settings)

    def forest(size, **settings):
        learner = tree(max_leaves=4096, l2=0.0, level_cost=float(has_classes), **settings)
        return cb.Bag(learner, size=size, **{"smoothing": 0.01} if has_classes else {})

    random = {"random_splits": True}
    small = tree(max_leaves=8, min_leaf=5, max_features=0.5, **random)
    shallow = tree(max_leaves=12, min_leaf=3, max_features=0.3, l2=5.0)
    deep = tree(max_leaves=31, min_leaf=20, max_features=0.5)
    large = tree(max_leaves="sqrt", min_leaf=3, max_features=0.4, **random)
    free = tree(max_leaves="sqrt", min_leaf=2, max_features=0.25, l2=10.0, level_cost=0.0, **random)
    steady = boost(tree(max_leaves=16, min_leaf=5, max_features=0.3, l2=5.0), 0.08, 20, 1000, 0.4)
    metric_kernel = cb.learner("metric_kernel", keeps_trend=True)
    linear = cb.learner("linear", bounded=True)
    spline = cb.learner("spline", penalty=10.0)
    return {
        "linear": Candidate(linear),
        "lasso": Candidate(cb.learner("lasso", bounded=True), classes=7, rows_per_column=10),
        "spline": Candidate(cb.learner("spline"), classes=7),
        "kernel": Candidate(cb.learner("kernel"), classes=3),
        "metric_kernel": Candidate(metric_kernel),
        "gp": Candidate(cb.learner("gp", keeps_trend=True), rows=1500, columns=60, classes=0),
        "net": Candidate(cb.learner("net")),
        "forest": Candidate(forest(200 if has_classes else 100, max_features=0.33)),
        "extra_trees": Candidate(forest(200 if has_classes else 100, max_features=0.6, **random)),
        "spline_boost": Candidate(boost(small, 0.1, 20, 600, start=spline), classes=7),
        "boost": Candidate(boost(shallow, 0.08, 25, subsample=0.7), classes=7),
        "deep_boost": Candidate(boost(deep, 0.08, 25, 1000, 0.4)),
        "random_boost": Candidate(
            boost(tree(max_leaves=31, min_leaf=5, **random), 0.1, 20), classes=7
        ),
        "large_boost": Candidate(boost(large, 0.05, 25, 1000, 0.3)),
        "quick_boost": Candidate(boost(large, 0.2, 10, 300, 0.6)),
        "nearest": Candidate(cb.learner("nearest", learner=boost(large, 0.1, 15, 500, 0.4))),
        "nearest_linear": Candidate(cb.learner("nearest", learner=linear), classes=7),
        "free_boost": Candidate(boost(free, 0.07, 20, 1000, 0.3), classes=7),
        "short_net": Candidate(cb.learner("net", effort=0.25)),
        "paired_linear": Candidate(cb.learner("paired", learner=linear), classes=7),
        "paired_boost": Candidate(cb.learner("paired", learner=steady), classes=7),
        "ratio_boost": Candidate(cb.learner("ratios", learner=steady), classes=7),
        "ratio_net": Candidate(cb.learner("ratios", learner="net"), classes=7),
        "ratio_kernel": Candidate(cb.learner("ratios", learner=metric_kernel), rows=10_000),
        "ratio_large_boost": Candidate(
            cb.learner("ratios", learner=boost(large, 0.08, 20)), classes=7
        ),
        "additive_boost": Candidate(boost(tree(max_leaves=4, **random), 0.1, 30), classes=7),
    }
