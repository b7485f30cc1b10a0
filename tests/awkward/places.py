"""Every registered learner, every place where one may stand, and a small table to put to them."""

import numpy as np
import pandas as pd

import combinator as cb
from combinator.engine.registry.plugins import installed
from tests.samples import table_learners

# They make a learner quick. One that is not listed joins with its defaults.
SMALL = {
    "catboost": {"n_estimators": 4, "learning_rate": 0.4, "depth": 2},
    "gp": {"steps": 4},
    "lightgbm": {"n_estimators": 4, "learning_rate": 0.4, "min_child_samples": 5, "num_leaves": 3},
    "metric_kernel": {"rounds": 1},
    "net": {"effort": 0.6},
    "tree": {"max_depth": 2},
    "xgboost": {"n_estimators": 3, "max_depth": 2},
}
STOCK = {"regression": "sklearn.Ridge", "classification": "sklearn.LogisticRegression"}
# What a wrapper needs besides its learner.
ARGUMENTS = {"select": {"columns": ["forecast", "size", "town"]}, "transform": {"target": "sqrt"}}


def _required(name):
    signature = installed().find(name, (cb.Learner,)).signature()
    return {key for key, parameter in signature.items() if parameter.required}


_NAMES = [name for name in table_learners() if name != "tabicl"]
_AROUND = [name for name in _NAMES if "learner" in _required(name)]
LEARNERS = [name for name in _NAMES if name not in _AROUND] + ["sklearn"]
LEARNERS += ["bag", "boost"]


def learner_of(name, task):
    ensembles = {
        "bag": lambda: cb.Bag("stump", 10),
        "boost": lambda: cb.Boost("stump", rounds=4, learning_rate=0.5, patience=1),
        "by_task": lambda: cb.ByTask("linear", "stump"),
        "column": lambda: cb.learner("column", source=0),
        "sklearn": lambda: cb.learner(STOCK[task]),
        "stack": lambda: cb.Stack(["stump", "constant"], cv=2),
    }
    return ensembles[name]() if name in ensembles else cb.learner(name, **SMALL.get(name, {}))


def _wrapper(name):
    return lambda it: cb.learner(name, learner=it, **ARGUMENTS.get(name, {}))


PLACES = {
    **{name: _wrapper(name) for name in _AROUND},
    "taught": lambda it: cb.learner("taught", learner="linear", teacher=it, copies=1),
    "alone": lambda it: it,
    "by_task": lambda it: cb.ByTask(
        *(it if task in it.traits.tasks else "constant" for task in STOCK)
    ),
    "stack": lambda it: cb.Stack({"it": it, "flat": "constant"}, cv=2),
    "bag": lambda it: cb.Bag(it, 2),
    "boost": lambda it: cb.Boost(it, rounds=2, learning_rate=0.5),
    "start": lambda it: cb.Boost("stump", rounds=1, start=it),
    "combiner": lambda it: cb.Stack(["linear", "constant"], it, cv=2),
}


def table(rows, n_classes, has_signal, seed):
    """The first column is a forecast of the target, which is positive or else a class."""
    rng = np.random.default_rng(seed)
    size = rng.choice([-1, 1], rows) + rng.normal(0, 0.3, rows)
    x = pd.DataFrame(
        {
            "forecast": 1 / (1 + np.exp(-2 * size)) if n_classes else 8 + 2 * size,
            "size": size,
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "town": rng.choice(["Ayr", "Bude", "Cork"], rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 60, rows), "D"),
        }
    )
    y = 8 + 2 * (size if has_signal else rng.permutation(size)) + rng.normal(0, 1.2, rows)
    return x, np.digitize(y, [8] if n_classes == 2 else [7, 9]) if n_classes else y
