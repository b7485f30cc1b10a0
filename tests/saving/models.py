"""Fitted models of every bundled kind, on one untidy table."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC

import combinator as cb
from combinator.engine.registry.plugins import installed
from tests.samples import table_learners, tree

SETTINGS = {
    **{
        name: {"learner": "stump"}
        for name in (
            "blank_wild",
            "calendar",
            "digest",
            "encode",
            "nearest",
            "paired",
            "ratios",
            "recall",
            "scored",
        )
    },
    "bag": {"learner": "stump", "size": 3},
    "bmc": {"sweeps": 4},
    "boost": {"learner": "stump", "rounds": 3},
    "by_task": {"regression": "linear", "classification": "stump"},
    "column": {"source": "share"},
    "fixed": {"weights": [0.3, 0.7]},
    "gp": {"centres": 12, "steps": 2},
    "kernel": {"rank": 8},
    "lightgbm": {"n_estimators": 3},
    "metric_kernel": {"centres": 12, "rounds": 1},
    "select": {"learner": "linear", "columns": ["town", "size"]},
    "spline": {"size": 12},
    "stack": {"members": ["stump", "linear"], "cv": 2},
    "taught": {"learner": "stump", "teacher": "linear", "copies": 1},
    "transform": {"learner": "linear", "target": "log1p"},
    "xgboost": {"n_estimators": 3, "max_depth": 2},
}


def table(rows=60):
    """Made by formula, so that it is the same under every version of NumPy."""
    n = np.arange(rows)
    X = pd.DataFrame(
        {
            "size": np.where(n % 9 == 0, np.nan, n * 37 % 101 / 10),
            "share": n * 53 % 97 / 97,
            "town": np.array(["Ys", "Zürich", "=1+1"])[n * n % 7 % 3],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(n * 11 % 30, "D"),
        },
        index=pd.Index([f"row {number}" for number in n], name="id"),
    )
    return X, (3 * X["share"] + (X["town"] == "Ys") + n * 29 % 13 / 10).to_numpy()


def target(n_classes):
    y = table()[1]
    return np.array(["low", "mid", "top"])[y.argsort().argsort() * n_classes // len(y)]


def fitted(learner, n_classes=0):
    X, y = table()
    if n_classes:
        return cb.Classifier(learner, random_state=0).fit(X, target(n_classes))
    return cb.Regressor(learner, random_state=0).fit(X, y)


def answers(model):
    return getattr(model, "predict_proba", model.predict)(table(90)[0])


def pipeline(last):
    columns = make_column_transformer(
        (StandardScaler(), pd.Index(["share"])), (OneHotEncoder(), ["town"])
    )
    return make_pipeline(columns, last)


def portable():
    """(name, learner, classes) for recipes that need no skops."""
    learners = {
        name: cb.learner(name, **SETTINGS.get(name, {}))
        for name in table_learners()
        if name not in ("catboost", "tabicl")
    }
    learners |= {
        "forest": RandomForestRegressor(3, max_depth=3),
        "sklearn boost": GradientBoostingClassifier(n_estimators=2, max_depth=2),
        "histograms": cb.learner("sklearn.HistGradientBoostingRegressor", max_iter=2),
        "ridge": Ridge(),
        "votes": LinearSVC(),
        "linear trees": cb.learner("lightgbm", n_estimators=2, linear_tree=True),
        "marked": cb.learner("xgboost", n_estimators=2, missing=0.0),
        "candidates": cb.Boost({"line": "componentwise", "step": "stump"}, rounds=4),
        "started": cb.Boost(tree(max_leaves=3), "newton", rounds=9, patience=2, start="linear"),
        "learnt": cb.Stack(["stump", "linear"], "linear", cv=2, passthrough=True),
    }
    for name, learner in learners.items():
        tasks = cb.Regressor(learner).recipe().traits.tasks
        for n_classes in (0, 2, 3):
            serves = ("classification" if n_classes else "regression") in tasks
            if serves and not (name in ("column", "linear_bma") and n_classes == 3):
                yield name, learner, n_classes
    for name in installed().names(cb.Combiner):
        combiner = cb.combiner(name, **SETTINGS.get(name, {}))
        for task, n_classes in ("regression", 0), ("classification", 2):
            if task in combiner.traits.tasks:
                yield name, cb.Stack(["stump", "linear"], combiner, cv=2), n_classes
    yield "adaboost", cb.Boost("stump", "adaboost", rounds=3), 3
    yield "huber", cb.Boost("stump", loss="huber", rounds=3), 0
    yield "quantile", cb.Boost("linear", loss=cb.loss("quantile", level=0.8), rounds=2), 0


def through_skops():
    yield "svr", cb.Bag(SVR(), size=2), 0
    yield "svc", cb.Stack({"svc": SVC(), "line": "linear"}, "mean"), 3
    yield "pipeline", cb.Select(pipeline(KNeighborsRegressor()), ["share", "town"]), 0
