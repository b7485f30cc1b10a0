"""Intervals in real time follow the size of recent errors, and use only what was known."""

import numpy as np
import pytest
from scipy.stats import norm

import combinator as cb
from combinator.evaluation.judged_forecasts import judged_forecasts, with_quantiles

PERIODS = np.arange(120)


def noise(seed, gap=0, count=120):
    """Forecasts for several periods ahead overlap, and so do their errors."""
    shocks = np.random.default_rng(seed).normal(size=count + gap)
    return np.convolve(shocks, np.ones(gap + 1), "valid") / np.sqrt(gap + 1)


def combined(y, gap=0, time=None, forecast=0.0, **more):
    time = np.arange(len(y)) if time is None else time
    forecasts = {"low": forecast - np.ones(len(y)), "high": forecast + np.ones(len(y))}
    return cb.combine(forecasts, y, "mean", time=time, gap=gap, **{"start": 0, **more})


def latest(combination, forecast=0.0):
    return combination.predict_interval({"low": [forecast - 1], "high": [forecast + 1]})[0]


def replayed(combination, levels=(0.05, 0.95)):
    judged = with_quantiles(judged_forecasts(combination), combination, levels)
    return judged.quantiles["ensemble"]


@pytest.mark.parametrize("gap", [0, 3])
@pytest.mark.parametrize("size_before", [1, 3, 1 / 3])
def test_the_level_holds_after_the_errors_change_their_size(gap, size_before):
    sizes = np.where(PERIODS[:80] < 50, size_before, 1)
    bounds = np.array([latest(combined(noise(s, gap, 80) * sizes, gap)) for s in range(25)])
    assert np.diff(norm.cdf(bounds)).mean() == pytest.approx(0.9, abs=0.045)
    assert np.diff(bounds).mean() < (1.15 if size_before == 1 else 1.35) * 2 * norm.ppf(0.95)


def test_each_period_is_scored_with_the_interval_that_could_be_had_then():
    y = noise(0, 2, 60)
    bounds = replayed(combined(y, gap=2))
    assert np.isnan(bounds[:11]).all()
    for period in 11, 30, 59:
        np.testing.assert_allclose(bounds[period], latest(combined(y[: period - 2], gap=2)))


def test_evaluate_scores_those_intervals():
    combination = combined(y := noise(1, count=60))
    low, high = replayed(combination)[9:].T
    assert combination.held_out_interval()[9:] == pytest.approx(np.c_[low, high])
    table = cb.evaluate(combination, metrics=["coverage", "interval_score"])
    assert table.coverage["ensemble"] == pytest.approx(np.mean((low <= y[9:]) & (y[9:] <= high)))
    assert table.interval_score_se["ensemble"] > 0
    assert "coverage, interval_score: 51 rows" in table.columns.name


@pytest.mark.parametrize("time", [None, np.arange(400)])
def test_a_combination_without_a_start_is_scored_on_other_rows_errors(time):
    y = noise(2, count=400)
    combination = cb.combine({"a": noise(3, count=400) / 9, "b": np.zeros(400)}, y, time=time)
    found = cb.evaluate(combination, metrics=["crps", "coverage"]).loc["ensemble"]
    assert found.coverage == pytest.approx(0.9, abs=0.04)
    assert found.crps == pytest.approx(y.std() / np.sqrt(np.pi), rel=0.08)


def test_one_wild_error_is_soon_forgotten():
    y = noise(3)
    wild = latest(combined(np.where(PERIODS == 100, 1e6, y)))
    assert np.ptp(wild) < 1.5 * np.ptp(latest(combined(y)))


def test_biased_forecasts_get_bounds_to_one_side():
    low, high = latest(combined(noise(4) + 5))
    assert 2 < low < 5 < high < 8


@pytest.mark.parametrize("exact", [slice(None), slice(40), slice(40, None)])
def test_quantiles_stay_finite_and_in_order_where_forecasts_are_exact(exact):
    y = noise(5, count=70)
    y[exact] = 0
    quantiles = replayed(combined(y), (0.05, 0.3, 0.5, 0.95))[9:]
    assert np.isfinite(quantiles).all()
    assert (np.diff(quantiles) >= 0).all()


def test_units_do_not_matter_and_a_saved_file_keeps_the_intervals(tmp_path):
    y = noise(6) * np.linspace(3, 1, 120)
    bounds = latest(combination := combined(y))
    np.testing.assert_allclose(latest(combined(y * 1e-12)), bounds * 1e-12)
    cb.save(combination, tmp_path / "combined.zip")
    np.testing.assert_array_equal(latest(cb.load(tmp_path / "combined.zip")), bounds)


def test_large_series_of_a_panel_keep_their_wider_intervals():
    size, time = np.tile(np.geomspace(10, 300, 20), 40), np.repeat(np.arange(40), 20)
    y = size * (1 + np.where(time < 20, 0.2, 0.05) * noise(7, count=800))
    combination = combined(y, time=time, forecast=size)
    for own in 20, 200:
        assert np.ptp(latest(combination, own)) == pytest.approx(3.29 * 0.05 * own, rel=0.35)
