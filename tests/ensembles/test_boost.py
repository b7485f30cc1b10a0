import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import (
    AdaBoostClassifier,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)
from sklearn.tree import DecisionTreeClassifier

import combinator as cb
from tests.samples import classes, classify, regress, tree, values

PEER = {"n_estimators": 20, "max_depth": 2, "min_samples_leaf": 5}
OURS = {"learner": tree(max_depth=2, min_leaf=5), "rounds": 20}


def test_squared_loss_equals_scikit_learns_gradient_boosting():
    X, y = values()
    peer = GradientBoostingRegressor(**PEER).fit(X, y)
    assert_allclose(regress(cb.Boost(**OURS), X, y).predict(X), peer.predict(X), atol=1e-9)


@pytest.mark.parametrize(("loss", "n_classes"), [("log", 2), ("log", 3), ("exponential", 2)])
def test_classes_equal_scikit_learns_gradient_boosting(loss, n_classes):
    X, y = classes(n_classes=n_classes, noise=1.0)
    peer = GradientBoostingClassifier(loss=loss.replace("log", "log_loss"), **PEER).fit(X, y)
    model = classify(cb.Boost(loss=loss, **OURS), X, y)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("rate", [1.0, 0.5])
def test_adaboost_equals_scikit_learns(n_classes, rate):
    X, y = classes(n_classes=n_classes)
    stump = DecisionTreeClassifier(max_depth=1)
    peer = AdaBoostClassifier(stump, n_estimators=25, learning_rate=rate).fit(X, y)
    model = classify(cb.Boost("stump", "adaboost", rounds=25, learning_rate=rate), X, y)
    assert (model.predict(X) == peer.predict(X)).all()


def test_each_round_keeps_the_candidate_that_helps_most():
    X, _ = values()
    boost = cb.Boost({"line": "linear", "step": "stump"}, rounds=1, learning_rate=1.0)
    assert regress(boost, X, X[:, 0]).summary()["chosen"].tolist() == [1, 0]
    assert regress(boost, X, np.sign(X[:, 0])).summary()["chosen"].tolist() == [0, 1]


@pytest.mark.parametrize(
    "recipe",
    [
        cb.Bag(cb.Stack([cb.Boost("stump", rounds=30, learning_rate=0.3), "linear"], cv=3), 4),
        cb.Boost(cb.Bag(tree(max_depth=3), 4), rounds=15, learning_rate=0.3),
        cb.Boost(cb.Stack(["stump", "linear"], cv=3), rounds=15, learning_rate=0.5),
    ],
    ids=["bag of stacks of boosts", "boost of bags", "boost of stacks"],
)
def test_ensembles_nest(recipe):
    X, y = values(700)
    line = regress("linear", X[:300], y[:300]).score(X[300:], y[300:])
    assert regress(recipe, X[:300], y[:300]).score(X[300:], y[300:]) > line + 0.05
    X, y = classes(700, 3)
    assert classify(recipe, X[:300], y[:300]).score(X[300:], y[300:]) > 0.6


@pytest.mark.parametrize(
    ("pose", "message"),
    [
        (lambda y: cb.Problem(y), "booster: pose must return a list"),
        (lambda y: [y], "booster: pose must return a list"),
        (lambda y: [cb.Problem(y[1:])], "booster: a problem's y has shape"),
        (lambda y: [cb.Problem(y, y)], "booster: .* none negative"),
        (lambda y: [cb.Problem(y)], "must return a Stage"),
    ],
)
def test_a_faulty_booster_is_told_what_to_return(pose, message):
    class Faulty(cb.Booster):
        def pose(self, round):
            return pose(round.data.y)

        def step(self, round, models):
            return 1.0

    with pytest.raises(cb.FitError, match=message):
        regress(cb.Boost("stump", Faulty()), *values())
