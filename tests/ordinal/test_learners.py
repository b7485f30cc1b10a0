"""Proportional odds, regressors on the rank, classifiers at each cut, and their pool."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from statsmodels.miscmodels.ordinal_model import OrderedModel

import combinator as cb
from tests.ordinal.conftest import ratings

X, Y = ratings(150)
RANKS = Y.cat.codes.to_numpy()
UNPENALISED = cb.learner("ordered_logit", penalty=0)


@pytest.mark.parametrize("most", [1, 3])
def test_ordered_logit_agrees_with_statsmodels(most):
    table = X * [1, 10, 0.1] + 3
    counts = np.random.default_rng(1).integers(1, most + 1, len(X))
    rows = np.repeat(np.arange(len(X)), counts)
    peer = OrderedModel(RANKS[rows], table.to_numpy()[rows], distr="logit")
    found = peer.fit(method="newton", disp=False).params
    model = cb.Ordinal(UNPENALISED).fit(table, Y, sample_weight=counts / 7)
    summary = model.summary()
    assert summary.index.tolist() == [*X, "poor/fair", "fair/good", "good/best"]
    wanted = [*found[:3], *peer.transform_threshold_params(found)[1:-1]]
    np.testing.assert_allclose(summary["coefficient"], wanted, atol=1e-4)
    np.testing.assert_allclose(model.predict_proba(table), peer.predict(found, table), atol=1e-5)


def test_the_penalty_is_that_of_a_ridge_logistic_regression():
    scaled, y = (X - X.mean()) / X.std(ddof=0), RANKS > 1
    peer = LogisticRegression(C=1 / 5, tol=1e-10).fit(scaled, y)
    model = cb.Ordinal(cb.learner("ordered_logit", penalty=5)).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), peer.predict_proba(scaled), atol=1e-6)


def test_separation_draws_a_warning():
    with pytest.warns(cb.CombinatorWarning, match='"a" separates'):
        cb.Ordinal(UNPENALISED).fit(X, np.digitize(X["a"], [-0.5, 0.5]))


def test_levels_and_constant_columns_need_no_penalty():
    table = pd.DataFrame({"level": np.where(X["a"] > 0, "up", "down"), "same": 3.0})
    coded = cb.Ordinal(UNPENALISED).fit(X[["a"]] > 0, Y).predict_proba(X[["a"]] > 0)
    own = cb.Ordinal(UNPENALISED).fit(table, Y).predict_proba(table)
    np.testing.assert_allclose(own, coded, atol=1e-6)


def test_a_regressor_that_memorises_noise_gives_no_certainty():
    noise = np.random.default_rng(0).permutation(RANKS)
    chances = cb.Ordinal(KNeighborsRegressor(1), random_state=0).fit(X, noise).predict_proba(X)
    assert np.abs(chances - np.bincount(noise) / len(noise)).max() < 0.15


def test_a_rows_own_class_never_reaches_its_held_out_prediction():
    splits = [(np.flatnonzero(X.index % 3 != k), np.arange(k, 150, 3)) for k in range(3)]
    stack, changed = cb.Stack({"rank": LinearRegression()}, cv=splits), RANKS.copy()
    changed[::3] = 3 - changed[::3]
    one, other = (cb.Ordinal(stack, random_state=0).fit(X, y).held_out_ for y in (RANKS, changed))
    pd.testing.assert_frame_equal(one[::3], other[::3])
    assert not one[1::3].equals(other[1::3])


def test_by_cut_is_one_classifier_for_each_cut():
    peer = LogisticRegression()
    model = cb.Ordinal(cb.learner("by_cut", learner=peer)).fit(X, Y)
    below = np.transpose([peer.fit(X, cut < RANKS).predict_proba(X)[:, 0] for cut in range(3)])
    np.testing.assert_allclose(model.predict_proba(X).cumsum(1)[:, :3], np.sort(below), atol=1e-6)


def test_the_pool_comes_close_to_the_truth(model):
    X, _ = ratings(500, seed=1)
    truth = 1 / (1 + np.exp((2 * X["a"] - X["b"]).to_numpy()[:, None] - [-1.5, 0, 2]))
    assert np.abs(model.predict_proba(X).cumsum(axis=1)[:, :3] - truth).mean() < 0.04


def test_the_loss_and_the_decision_follow_their_formulas(model):
    below = model.predict_proba(X).cumsum(axis=1)
    assert -model.score(X, Y) == pytest.approx(
        np.mean((below[:, :3] - (RANKS[:, None] <= [0, 1, 2])) ** 2)
    )
    np.testing.assert_array_equal(model.predict(X), model.classes_[(below >= 0.5).argmax(axis=1)])


def test_the_kind_passes_the_kit():
    cb.testing.check_target("ordinal")
    cb.testing.check_loss(cb.loss("ranked_probability"))


def test_a_boost_lowers_the_loss_of_two_classes():
    boost, constant = (
        cb.Ordinal(learner, random_state=0).fit(X, RANKS > 1).score(X, RANKS > 1)
        for learner in (cb.Boost("stump", rounds=20), "constant")
    )
    assert boost > 0.8 * constant
