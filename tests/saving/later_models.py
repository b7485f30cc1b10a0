"""Tiny models of what came after format 1. Saved files rest on `answers` and its rows unchanged."""

import attrs
import numpy as np
import pandas as pd

import combinator as cb
from tests.saving import models

ROWS = 240
WORDS = np.array(["damp", "quiet", "bright", "old", "café", "garden", "noisy"])


@attrs.frozen
class EveryLevel(cb.Learner):
    """A plugin that fits a member on an indicator for each level, as no bundled learner does."""

    kind = "every_level"
    traits = cb.Traits(all_levels=True)

    def fit(self, data, context):
        return context.fit(cb.learner("stump"), data, "stump")


def table(rows=ROWS):
    """It adds free text, many levels and the columns of roles, again by formula."""
    (X, y), n = models.table(rows), np.arange(rows)
    X["note"] = [f"a {WORDS[i % 7]} and {WORDS[i // 7 % 7]} flat, number {i}" for i in n]
    X["street"] = [f"street{i % 110}" for i in n]
    X["owner"], X["years"] = n % 20, 1 + n % 4 / 2
    noise = X["share"].to_numpy() * (n * 31 % 17 - 8) / 2
    is_weekend = (X["day"].dt.day_of_week > 4).to_numpy()
    return X, 5 + y + noise + 2 * (n % 7 == 0) + n % 110 % 3 + is_weekend


def forecasts(rows=24):
    n = np.arange(rows)
    return pd.DataFrame({"low": n - n * 7 % 5 / 2, "high": n + n * 5 % 3})


def quantile_forecasts(rows=24):
    n = np.arange(rows)
    middles = forecasts(rows).assign(away=np.where(n % 3, n + 1.0, np.nan))
    return middles.to_numpy()[:, :, None] + np.outer([1, 2, 3], [-1, 0, 1.5])


def answers(model):
    """All that the file must keep, in one vector."""
    if not isinstance(model, cb.Regressor | cb.Classifier) and model.held_out.ndim == 2:
        return np.concatenate([model.predict(quantile_forecasts(30)), model.held_out]).ravel()
    if not isinstance(model, cb.Regressor | cb.Classifier):
        parts = model.predict(forecasts(30)), model.held_out, model.weights_by_period
        return np.concatenate([np.ravel(part) for part in parts])
    X = table(ROWS + 10)[0].iloc[-30:]
    if isinstance(model, cb.Classifier):
        codes = np.searchsorted(model.classes_, model.predict(X))
        parts = model.predict_proba(X), codes, model.predict_set(X)
    else:
        parts = model.predict(X), model.predict_interval(X, 0.8)
    return np.concatenate([np.ravel(part) for part in parts])


def added_by_format_2():
    X, y = table()
    plain, grades = X[["size", "share", "town"]], y.argsort().argsort() * 4 // ROWS

    def values(learner, X=plain, y=y, **settings):
        stack = cb.Stack({"only": learner}, "mean", cv=2)
        return cb.Regressor(stack, random_state=0, **settings).fit(X, y)

    def classes(learner, X=plain, **settings):
        stack = cb.Stack({"only": learner}, "mean", cv=2)
        return cb.Classifier(stack, random_state=0, **settings).fit(X, grades)

    yield "encode_values", values(cb.Encode("linear"), X)
    yield "encode_classes", classes(cb.Encode("linear"), X)
    yield "digest", values(cb.learner("digest", learner="linear"))
    yield "every_level", values(EveryLevel(), X[["size", "note"]])
    yield "transform", values(cb.Transform("linear", "log"))
    counts, roles = np.round(y * X["years"]), {"groups": "owner", "exposure": "years"}
    glm = cb.learner("linear", loss="poisson")
    yield "roles", values(glm, X[[*plain, *roles.values()]], counts, roles=roles)
    yield "costs", classes("linear", costs={0: 1.0, 1: 5.0, 2: 1.0, 3: 2.0})
    yield "spread", values(cb.Select("linear", ["share", "town"]))
    rising = cb.learner("tree", max_leaves=4, monotone={"share": 1})
    yield "monotone", values(cb.Boost(rising, rounds=3))
    yield (
        "sketch",
        classes(cb.Boost(cb.learner("tree", max_leaves=3), "newton", rounds=3, sketch=2)),
    )
    periods = np.arange(24)
    actual = periods + periods * 3 % 7 - 3
    yield "real_time", cb.combine(forecasts(), actual, time=periods, start=12, window=8)


def added_by_format_3():
    X, y = table()
    rows = np.r_[:ROWS, : ROWS // 2, -20:0]
    stack = cb.Stack(["linear"], cv=2, recall=True)
    again = X[["size", "share", "town"]].iloc[rows]
    yield "recall", cb.Regressor(stack, random_state=0).fit(again, y[rows])
    exposed = cb.Regressor(cb.Stack(["linear"], cv=2), random_state=0, roles={"exposure": "years"})
    yield "amounts", exposed.fit(X[["size", "years"]], np.round(y * X["years"] / 5))
    balanced = cb.Stack([cb.learner("sklearn.LogisticRegression", class_weight="balanced")], cv=2)
    is_rare = np.arange(ROWS) % 11 == 0
    yield "rescaled", cb.Classifier(balanced, random_state=0).fit(X[["share"]], is_rare)
    columns = {"labels": cb.learner("column", source="town")}
    columns["scores"] = cb.learner("column", source=["share", "years", "owner"])
    towns = np.roll(X["town"], 1)
    forecasters = cb.Classifier(cb.Stack(columns, "mean", cv=2), random_state=0)
    yield "class_forecasts", forecasters.fit(X[["share", "years", "owner", "town"]], towns)
    for combiner in ("median", "weighted_median", "linear_pool"):
        settings = {"levels": [0.1, 0.5, 0.9], "time": range(24), "start": 12}
        combined = cb.combine(quantile_forecasts(), np.arange(24.0), combiner, **settings)
        yield f"quantiles_{combiner}", combined


def models_of_later_formats():
    yield from added_by_format_2()
    yield from added_by_format_3()
