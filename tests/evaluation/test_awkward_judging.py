"""Forecasters with gaps, recipes with their own loss, and figures that would mislead."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression, QuantileRegressor
from sklearn.metrics import mean_pinball_loss
from sklearn.model_selection import FixedThresholdClassifier

import combinator as cb

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(400, 3)), columns=[*"abc"])
Y = X["a"].to_numpy() + RNG.normal(size=400)
HIGH = cb.loss("quantile", level=0.95)
HIGH_BOOST = cb.Boost("stump", loss=HIGH, rounds=3)
JUDGES = [
    *["best", "bma", "bmc", "greedy", "inverse_mse", "nnls", "online", "simplex"],
    cb.combiner("inverse_mse", correlation=True),
    cb.combiner("online", linearised=True, eta=0.02),
]


def forecasts(spread, calm=1.0):
    """The last forecaster speaks in every twentieth row, where all errors are `calm` times."""
    rng, present = np.random.default_rng(1), np.arange(200) % 20 == 0
    errors = rng.normal(size=(200, 4)) * [1, 1.1, 1.2, spread] * np.where(present, calm, 1)[:, None]
    errors[~present, 3] = np.nan
    return pd.DataFrame(Y[:200, None] + errors, columns=["a", "b", "c", "rare"])


@pytest.mark.parametrize("combiner", JUDGES, ids=str)
def test_a_poor_forecaster_gains_nothing_by_being_absent(combiner):
    weights = cb.combine(forecasts(4), Y[:200], combiner).weights
    assert weights["rare"] <= min(weights.values()) + 1e-9


@pytest.mark.parametrize("combiner", ["best", "bma", "inverse_mse", "online"])
def test_a_forecaster_is_judged_beside_the_others_on_its_rows(combiner):
    on_easy_rows = cb.combine(forecasts(4, calm=0.05), Y[:200], combiner).weights
    assert on_easy_rows["rare"] == min(on_easy_rows.values())
    on_hard_rows = cb.combine(forecasts(0.2, calm=10), Y[:200], combiner).weights
    assert on_hard_rows["rare"] == max(on_hard_rows.values())


def test_twice_the_error_on_shared_rows_earns_a_quarter_of_the_weight():
    errors = X["b"].to_numpy()
    given = {"all": Y + errors, "some": np.where(errors > 1, Y - 2 * errors, np.nan)}
    assert_allclose(list(cb.combine(given, Y, "inverse_mse").weights.values()), [0.8, 0.2])


@pytest.mark.parametrize(
    "recipe",
    [
        cb.Stack(["linear", HIGH_BOOST], loss=HIGH, cv=2),
        HIGH_BOOST,
        cb.Select(cb.Bag(HIGH_BOOST, size=2), ["a"]),
        cb.ByTask(cb.Stack([HIGH_BOOST], "mean", cv=2), "linear"),
    ],
)
def test_evaluate_scores_by_the_recipes_own_loss_and_names_it(recipe):
    model, train, test = cb.Regressor(recipe, random_state=0), np.arange(200), np.arange(200, 400)
    table = cb.evaluate(model, X, Y, cv=[(train, test)])
    assert "quantile(level=0.95)" in str(table)
    expected = mean_pinball_loss(Y[test], model.fit(X[:200], Y[train]).predict(X[200:]), alpha=0.95)
    assert_allclose(table.loc["ensemble", "loss"], expected, rtol=0.2)


def test_rounding_is_no_difference():
    stack = cb.Stack([cb.Boost("stump", rounds=30), "constant"], "best", cv=2)
    table = cb.evaluate(cb.Regressor(stack, random_state=0), X, Y + 1000, cv=2)
    assert table.loc["boost", ["difference", "p_value"]].tolist() == [0, 1]


@pytest.mark.parametrize("merge", [lambda m: cb.Bag(m, size=5), lambda m: cb.Stack([m], "mean")])
def test_plain_means_report_a_lost_base_rate_and_a_lost_threshold(merge):
    with pytest.warns(cb.CombinatorWarning, match="base rate"):
        cb.Classifier(merge(LogisticRegression(class_weight="balanced")), random_state=0).fit(
            X, Y > 2
        )
    eager = FixedThresholdClassifier(LogisticRegression(), threshold=0.1)
    with pytest.warns(cb.CombinatorWarning, match="such as a threshold"):
        cb.Classifier(merge(eager), random_state=0).fit(X, Y > 2)


@pytest.mark.parametrize("loss", [HIGH, None])
def test_the_interval_of_a_quantile_model_is_for_the_target(loss, tmp_path):
    stack = cb.Stack([QuantileRegressor(quantile=0.95, alpha=0)], loss=loss, cv=3)
    cb.save(cb.Regressor(stack, random_state=0).fit(X, Y), tmp_path / "model")
    bounds = cb.load(tmp_path / "model").predict_interval(X, 0.9) - X[["a"]].to_numpy()
    assert_allclose(bounds.mean(axis=0), [-1.645, 1.645], atol=0.3)


def test_zero_exposures_leave_the_small_ones_alone():
    exposure = np.tile([0, 0.1, 1, 40], 25)
    table, counts = pd.DataFrame({"exposure": exposure}), 2 * exposure
    start = cb.learner("column", source="exposure")
    model = cb.Regressor(cb.Boost("stump", "newton", "poisson", 40, 0.5, start=start))
    assert_allclose(model.fit(table, counts).predict(table), counts, rtol=0.01, atol=1e-3)
    with pytest.warns(cb.CombinatorWarning, match="start is 0"):
        model.fit(table, counts + 1)
