"""Tiny models of awkward tables, whose new fits differ from those that format 2 stored.

Saved files rest on `answers` and its rows unchanged.
"""

import numpy as np
import pandas as pd

import combinator as cb
from tests.saving import later_models

ROWS = later_models.ROWS
SCRIPTS = np.array(["很好的房子", "किताब अच्छी", "太吵了", "ห้องเงียบ", "damp café"])


def table(rows=ROWS):
    (X, y), n = later_models.table(rows), np.arange(rows)
    X["email"] = [f"user{i % 170}@example.org" for i in n]
    X["remark"] = [f"{SCRIPTS[i % 5]}{SCRIPTS[i // 5 % 5]}{i % 130}" for i in n]
    X["clock"] = [f"{i * 5 % 24:02}:{i * 7 % 60:02}:{i % 60:02}" for i in n]
    X["period"] = n // 4
    X.loc[X.index[5], "share"] = -999
    return X, y + (n % 5 == 0)


def answers(model):
    X = table(ROWS + 10)[0].iloc[-30:].copy()
    X.loc[X.index[:3], "size"] = 14, 25, 90
    if isinstance(model, cb.Classifier):
        parts = model.predict_proba(X), model.predict_set(X, 0.8)
    else:
        quantiles = model.predict_quantiles(X, [0.1, 0.5])
        parts = model.predict(X), model.predict_interval(X, 0.8), quantiles
    return np.concatenate([np.ravel(part) for part in parts])


def models():
    X, y = table()
    plain = X[["size", "share", "town"]]
    pair = cb.Stack([cb.learner("linear", bounded=True), "stump"], cv=3)

    def values(learner, X=plain, y=y, roles=None, **arguments):
        return cb.Regressor(learner, random_state=0, roles=roles).fit(X, y, **arguments)

    yield "preset_values", values(cb.preset("fast"), X[[*plain, "day"]], np.maximum(y - 9, 0))
    yield "text", values(cb.Encode(pair), X[["size", "email", "remark", "clock"]])
    roles = {"time": "period", "groups": "owner"}
    yield "panel", values(pair, X[[*plain, *roles.values()]], roles=roles)
    counts = np.round(y * X["years"])
    yield "exposure", values(pair, X[[*plain, "years"]], counts, {"exposure": "years"})
    yield "groups", values(pair, y=np.exp(y / 4), groups=X["owner"], sample_weight=X["years"])
    yield "zeros", values(cb.Transform(pair, "log1p"), y=np.maximum(y - 10, 0))
    yield "bma", values("linear_bma", X[["share", "years", "town"]], groups=X["owner"])
    rare = np.where(y > np.quantile(y, 0.9), "bad", "good")
    yield "rare_class", cb.Classifier(pair, random_state=0).fit(plain, rare)
    once = X[["owner", "town"]].iloc[:60]
    yield "copies", values(pair, pd.concat([once, once]), np.tile(y[:60], 2))
