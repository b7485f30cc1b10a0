"""Bounds with an exposure, and bounds of targets that have a natural range."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import combinator as cb

STACK = cb.Stack(["linear", "stump"], cv=3)
BOOST = cb.Boost("stump", learning_rate=0.5, patience=3)


def with_exposure(learner, exposure, y, **structure):
    X = np.column_stack([np.random.default_rng(1).random(len(y)), exposure])
    return cb.Regressor(learner, random_state=0, roles={"exposure": 1}).fit(X, y, **structure)


@pytest.mark.parametrize("learner", [STACK, BOOST, "linear_bma"])
def test_the_bounds_of_counts_are_those_of_their_distribution(learner):
    rng = np.random.default_rng(0)
    exposure = rng.lognormal(0, 1.5, 6000)
    model = with_exposure(learner, exposure, rng.poisson(5 * exposure))
    new = np.array([0.05, 1, 10])
    truth = stats.poisson.ppf([0.05, 0.95], 5 * new[:, None])
    found = model.predict_interval(np.column_stack([[0.5] * 3, new]))
    assert_allclose(found, truth, atol=1, rtol=0.05)


def test_noise_in_step_with_the_exposure_gives_widths_in_step_with_it():
    rng = np.random.default_rng(0)
    exposure = rng.lognormal(0, 1.5, 3000)
    model = with_exposure(STACK, exposure, exposure * rng.normal(size=3000))
    widths = np.diff(model.predict_interval([[0.5, 0.1], [0.5, 10], [0.5, 0]]))[:, 0]
    assert_allclose(widths, 2 * stats.norm.ppf(0.95) * np.array([0.1, 10, 0]), rtol=0.2)


def test_quantiles_of_amounts_never_cross_and_units_do_not_matter():
    rng = np.random.default_rng(0)
    exposure, weight = rng.lognormal(size=(2, 900))
    y, new = rng.gamma(rng.poisson(exposure)), np.column_stack([[0.5] * 900, exposure])
    model = with_exposure(STACK, exposure, y, sample_weight=weight)
    found = model.predict_quantiles(new, [0.01, 0.05, 0.3, 0.5, 0.7, 0.95, 0.99])
    assert (np.diff(found) >= 0).all()
    assert_array_equal(found[:, [1, 5]], model.predict_interval(new))
    other = with_exposure(STACK, exposure * 12, y * 1e6, sample_weight=weight * 1e3)
    assert_allclose(other.predict_interval(new * [1, 12]) / 1e6, found[:, [1, 5]], atol=1e-4)


@pytest.mark.parametrize("learner", [STACK, BOOST, cb.Bag("linear", 10), "gp", "linear_bma"])
def test_the_bounds_of_a_share_stay_within_0_and_1(learner):
    rng = np.random.default_rng(0)
    X = rng.random((150, 1))
    y = np.clip(1.4 * X[:, 0] - 0.2 + rng.normal(0, 0.2, 150), 0, 1)
    bounds = cb.Regressor(learner, random_state=0).fit(X, y).predict_interval(X)
    assert (bounds.min(), bounds.max()) == (0, 1)


@pytest.mark.parametrize("roles", [None, {"exposure": 1}])
@pytest.mark.parametrize("learner", [STACK, cb.Transform(STACK, "log1p")])
def test_an_interval_holds_the_prediction_of_a_target_that_is_mostly_zero(learner, roles):
    rng = np.random.default_rng(0)
    X = rng.random((1000, 2))
    y = rng.poisson(0.3 * X[:, 0] ** 2 * X[:, 1]) * rng.gamma(5, 20, 1000)
    model = cb.Regressor(learner, random_state=0, roles=roles).fit(X, y)
    (low, high), predicted = model.predict_interval(X).T, np.maximum(model.predict(X), 0)
    assert ((low >= 0) & (low <= predicted) & (predicted <= high)).all()
