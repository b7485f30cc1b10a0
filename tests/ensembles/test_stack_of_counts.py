"""A stack under a loss for counts or amounts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import combinator as cb


@pytest.mark.parametrize(("loss", "combiner"), [("poisson", "simplex"), ("tweedie", "nnls")])
def test_a_straight_line_cannot_take_the_mean_below_zero(loss, combiner):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 1))
    stack = cb.Stack(["linear"], combiner, loss=loss)
    model = cb.Regressor(stack, random_state=0).fit(X, rng.poisson(np.exp(X[:, 0])))
    line = model.weights_["linear"] * model.predict_members(X)["linear"]
    assert line.min() < 0
    assert_allclose(model.predict(X), np.maximum(line, 0))
    assert model.held_out_prediction_.min() == 0
