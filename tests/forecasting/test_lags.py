"""What the model of all series is shown, and what the presets make of it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb
from combinator_forecast import lags

HORIZON = 4
TREE = cb.learner("tree", min_leaf=10)


def forecasts(learner, y, **known):
    """Of the last periods of these (series, periods) quarters, from those before."""
    count, length = y.shape
    dates = pd.date_range("2000", periods=length, freq="QS")
    X = pd.MultiIndex.from_product([range(count), dates], names=["shop", "date"]).to_frame(False)
    X = X.assign(**{name: values.ravel() for name, values in known.items()})
    past, roles = X["date"] < dates[-HORIZON], {"time": "date", "groups": "shop"}
    model = cb.Forecaster(learner, horizon=HORIZON, roles=roles, random_state=0)
    return model.fit(X[past], y.ravel()[past]).predict(X[~past]).reshape(count, HORIZON)


def growing(count=8, length=40):
    """The expected and the actual sales of shops that differ in size, growth and season."""
    rng = np.random.default_rng(0)
    trend = 1 + rng.uniform(0, 0.03, (count, 1)) * np.arange(length)
    cycles = np.tile(rng.uniform(0.6, 1.4, (count, 4)), length // 4)
    expected = 10 ** rng.uniform(0, 4, (count, 1)) * trend * cycles
    return expected, expected * rng.normal(1, 0.02, expected.shape)


@pytest.mark.parametrize("level", [-50, 50], ids=["added", "multiplied"])
@pytest.mark.parametrize("has_gaps", [False, True])
def test_the_baseline_holds_the_season(level, has_gaps):
    truth = level + np.resize([3.0, -1, 8, -10], (1, 43))
    y = np.where(has_gaps & np.isin(np.arange(43), [17, 30, 31]), np.nan, truth)
    # The constant is the mean miss of the first origins, which had seen too few cycles to be sure.
    misses = forecasts("constant", y) - truth[:, -HORIZON:]
    assert_allclose(misses, 0, atol=0.15)


@pytest.mark.parametrize("name", ["fast", "default", "full"])
def test_a_preset_finds_each_series_own_growth_and_season(name):
    expected, y = growing()
    errors = forecasts(cb.preset(name, "forecast"), y) / expected[:, -HORIZON:] - 1
    assert np.abs(errors).mean() < 0.02  # the seasonal naive forecast is off by 0.05


def test_a_rare_and_large_effect_of_a_known_column_is_not_cut():
    rng = np.random.default_rng(0)
    offer = 1.0 * (rng.random((1, 400)) < 0.02)
    offer[0, -2] = 1
    y = 100 + 60 * offer + rng.normal(size=offer.shape)
    assert forecasts(TREE, y, offer=offer)[0, -2] == pytest.approx(160, abs=15)


def test_a_boost_of_absolute_errors_finds_the_median_of_series_that_are_mostly_zero():
    rng = np.random.default_rng(0)
    y = 1.0 * rng.poisson(5, (10, 60)) * (rng.random((10, 60)) < 0.2)
    boost = cb.Boost(cb.learner("tree", max_leaves=4, min_leaf=100), loss="absolute", rounds=40)
    assert forecasts(boost, y).mean() < 0.1 * y.mean()


def test_batches_of_origins_change_no_forecast(monkeypatch):
    whole = forecasts(TREE, growing()[1])
    monkeypatch.setattr(lags, "BATCH_CELLS", 1000)
    assert_array_equal(forecasts(TREE, growing()[1]), whole)
