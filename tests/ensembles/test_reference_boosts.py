"""Boosts agree round by round with gbm, adabag, mboost and scikit-learn's histogram boosting."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit
from sklearn.metrics import log_loss

import combinator as cb
from combinator.contracts.forests.traversal import COLUMN
from tests.reference import Case
from tests.samples import classify, regress


def tables(case):
    train = case.rows("train")
    return train[case.features], train[case.target].to_numpy(), case.rows("test")[case.features]


def boost(case, learner, booster="gradient"):
    rounds, rate = case.settings["n_rounds"], case.settings["learning_rate"]
    return cb.Boost(learner, booster, rounds=rounds, learning_rate=rate)


def stump(case):
    return cb.learner("stump", min_leaf=case.settings["min_samples_leaf"])


def splits(model):
    trees = [member.forest() for member in model.model_.members.values()]
    return {
        "split_feature": [tree.splits[0, COLUMN] for tree in trees],
        "split_threshold": [tree.thresholds[0] for tree in trees],
    }


def leaf_values(model):
    """What each round adds on the left and on the right."""
    for stage in model.model_.stages:
        tree = stage.models[0].forest()
        yield model.model_.learning_rate * stage.steps[0] * tree.values[~tree.splits[0, :2], 0]


def mean_squares(model, X, y):
    return np.array([np.mean((y - stage) ** 2) for stage in model.staged_predict(X)])


def log_losses(model, X, y):
    return [log_loss(y, stage) for stage in model.staged_predict_proba(X)]


def test_stumps_under_squared_loss_equal_gbm():
    case = Case("boost_stumps_gaussian")
    X, y, X_test = tables(case)
    model = regress(boost(case, stump(case)), X, y)
    case.check(
        initial_value=model.model_.paths[0].start,
        **splits(model),
        leaf_values=list(leaf_values(model)),
        train_mse=mean_squares(model, X, y),
        train_predictions_first_rows=model.predict(X[:10]),
        test_predictions=model.predict(X_test),
    )


def test_gradient_stumps_under_log_loss_equal_gbm():
    case = Case("boost_stumps_bernoulli")
    X, y, X_test = tables(case)
    model = classify(boost(case, stump(case)), X, y)
    chances = model.predict_proba(X_test)[:, 1]
    case.check(
        initial_value=model.model_.paths[0].start,
        **splits(model),
        leaf_values=list(leaf_values(model)),
        train_log_loss=log_losses(model, X, y),
        train_probabilities_first_rows=model.predict_proba(X[:10])[:, 1],
        test_log_odds=logit(chances),
        test_probabilities=chances,
    )


def test_newton_stumps_under_log_loss_equal_scikit_learn():
    case = Case("boost_stumps_bernoulli")
    X, y, X_test = tables(case)
    model = classify(boost(case, stump(case), "newton"), X, y)
    case.check(
        initial_value=model.model_.paths[0].start,
        newton_gain_train_log_loss=log_losses(model, X, y),
        newton_gain_train_probabilities_first_rows=model.predict_proba(X[:10])[:, 1],
        newton_gain_test_probabilities=model.predict_proba(X_test)[:, 1],
    )


def test_adaboost_equals_adabag():
    case = Case("boost_adaboost_m1")
    X, y, X_test = tables(case)
    model = classify(boost(case, stump(case), "adaboost"), X, y)
    alpha = np.array([2 * stage.steps[0] for stage in model.model_.stages])
    lead = logit(model.predict_proba(X_test)[:, 1])  # alpha of the votes for, less those against
    case.check(
        **splits(model),
        alpha=alpha,
        weighted_error=1 / (1 + np.exp(alpha)),
        train_error=[np.mean(labels != y) for labels in model.staged_predict(X)],
        test_vote_share=(1 + lead / alpha.sum()) / 2,
        test_classes=model.predict(X_test),
    )


def test_componentwise_boosting_equals_mboost():
    case = Case("boost_componentwise_l2")
    X, y, X_test = tables(case)
    model = regress(boost(case, "componentwise"), X, y)
    origin_and_axes = pd.DataFrame(np.eye(X.shape[1] + 1, X.shape[1], k=-1), columns=X.columns)
    stages = np.array(list(model.staged_predict(origin_and_axes)))
    intercepts, slopes = stages[:, 0], stages[:, 1:] - stages[:, :1]
    checkpoints = np.array(case.settings["checkpoints"]) - 1
    case.check(
        initial_value=model.model_.paths[0].start,
        selected=np.abs(np.diff(slopes, axis=0, prepend=0)).argmax(axis=1),
        coefficients=slopes[checkpoints],
        intercepts=intercepts[checkpoints],
        train_mse=mean_squares(model, X, y)[checkpoints],
        test_predictions=model.predict(X_test),
    )
    summary = model.summary()
    assert_allclose(summary["coefficient"], [intercepts[-1], *slopes[-1]], atol=1e-8)
    picks = np.bincount(case.expected["selected"], minlength=X.shape[1])
    assert_array_equal(summary.loc[case.features, "chosen"], picks)
