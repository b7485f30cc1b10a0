"""Models of the bundled plugins' kinds of target, and what each answers."""

import numpy as np
import pandas as pd

import combinator as cb

ROWS = 96
BOOST = cb.Boost("stump", rounds=3)


def table():
    """From formulas, since a generator's stream may change."""
    row = np.arange(ROWS)
    X = pd.DataFrame({"size": np.sin(row), "town": np.array(["a", "b", "c"])[row % 3]})
    return X, X["size"] + row % 3 / 2 + np.cos(row**2)


def history():
    months = pd.date_range("2020-01-01", periods=ROWS // 2, freq="MS")
    X = pd.DataFrame({"month": months.repeat(2), "shop": ["north", "south"] * len(months)})
    return X, 10 + table()[1] + np.arange(ROWS) / 10


def models():
    X, signal = table()
    series = ["naive", "seasonal_naive", "drift", "ets", "theta", "linear"]
    roles = {"time": "month", "groups": "shop"}
    forecaster = cb.Forecaster(cb.Stack(series, "weighted_median"), horizon=3, roles=roles)
    times = pd.DataFrame({"time": np.exp(-signal), "event": np.arange(ROWS) % 4 > 0})
    curves = cb.Stack(["cox", cb.Hazards("linear"), BOOST, "constant"], "mean", cv=2)
    ranked = {name: cb.learner(name, learner="linear") for name in ("on_rank", "by_cut")}
    ranked |= {"odds": "ordered_logit", "classes": cb.learner("unordered", learner="linear")}
    ratings = cb.Stack(ranked, "cumulative_pool", cv=2, keep_all=True)
    both, stack = pd.DataFrame({"a": signal, "b": signal**2}), cb.Stack(["linear", BOOST], cv=2)
    fits = {
        "forecast": (forecaster, *history()),
        "survival": (cb.Survival(curves), X, times),
        "ordinal": (cb.Ordinal(ratings), X, np.digitize(signal, [0, 1])),
        "several_values": (cb.Regressor(stack), X, both),
        "several_labels": (cb.Classifier(stack), X, both > 0.5),
        "logistic_bma": (cb.Classifier("linear_bma"), X, signal > 0.5),
    }
    for name, (estimator, *rows) in fits.items():
        yield name, estimator.set_params(random_state=0).fit(*rows)


def answers(model):
    if isinstance(model, cb.Forecaster):
        return model.forecast()[["forecast", "lower", "upper"]].to_numpy().ravel()
    X = table()[0][:12]
    if isinstance(model, cb.Survival):
        return model.predict_survival(X, [0.2, 0.7, 2.0]).ravel()
    if isinstance(model, cb.Regressor):
        return np.append(model.predict(X), model.predict_interval(X))
    sets = model.predict_set(X, 0.8) if isinstance(model, cb.Ordinal) else []
    return np.append(model.predict_proba(X), sets)
