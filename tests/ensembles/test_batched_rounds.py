"""Rounds that a learner runs by itself equal those that the booster runs one at a time."""

import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import combinator as cb
from tests.samples import tree

TREE = tree(max_leaves=5, min_leaf=8, max_features=2, l2=1.0)


@attrs.frozen
class OneAtATime(cb.Booster):
    """The same rule, without saying so."""

    inner: cb.Booster

    def pose(self, round):
        return self.inner.pose(round)

    def step(self, round, models):
        return self.inner.step(round, models)


def sample(n_classes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
    X["c"] = rng.choice(list("pqrstuvwxy"), 300)
    y = X["a"] + np.sin(3 * X["b"]) + (X["c"] < "t") + rng.normal(size=300)
    X = X.mask(rng.random(X.shape) < 0.1)
    return X, pd.qcut(y, n_classes, labels=False) if n_classes else y, rng.uniform(0.2, 3, 300)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("booster", ["gradient", "newton"])
@pytest.mark.parametrize(
    ("learner", "settings", "weighted"),
    [
        (TREE, {}, False),
        (TREE, {"subsample": 0.6, "start": "linear"}, True),
        (tree(max_depth=3, min_leaf=8, random_splits=True), {"subsample": 0.6}, False),
        (cb.Select(TREE, ["c", "a"]), {"patience": 4, "learning_rate": 0.4}, True),
        (tree(min_leaf=200), {}, False),
    ],
)
def test_both_ways_agree(n_classes, booster, learner, settings, weighted):
    X, y, weight = sample(n_classes)

    def fit(rule):
        boost = cb.Boost(learner, rule, rounds=25, **settings)
        estimator = (cb.Classifier if n_classes else cb.Regressor)(boost, random_state=0)
        return estimator.fit(X, y, weight if weighted else None)

    batched, single = fit(booster), fit(OneAtATime(cb.booster(booster)))
    assert isinstance(single.model_.paths[0].fitted, tuple)
    batched.model_.paths[0].fitted.validate()
    assert batched.model_.rounds == single.model_.rounds
    for method in ("predict", "staged_predict"):
        name = method + "_proba" * bool(n_classes)
        assert_allclose(*(list(getattr(m, name)(X)) for m in (batched, single)), atol=1e-9)
    assert_allclose(batched.summary(), single.summary(), atol=1e-9)
    if "patience" in settings:
        assert_allclose(batched.model_.held_out_errors, single.model_.held_out_errors)
