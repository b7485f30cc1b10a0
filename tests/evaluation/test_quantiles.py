"""Combining quantile forecasts."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from sklearn.metrics import mean_pinball_loss

import combinator as cb

pytestmark = pytest.mark.filterwarnings("error::combinator.CombinatorWarning")

LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]
NAMES = ["good", "wide", "biased", "late", "wild"]
TIME = np.arange(36) // 3
SERVING = [None, "mean", "median", "trimmed_mean", "best", "simplex", "online"]
SERVING += ["weighted_median", "linear_pool", cb.combiner("greedy", rounds=4)]


def panel(seed=0):
    """Normal forecasts with gaps. One forecaster enters in period 7."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(50, 10, len(TIME))
    middles = truth[:, None] + rng.normal([0, 0, 3, 0, 0], [0.3, 1, 1, 1, 30], (len(TIME), 5))
    forecasts = middles[:, :, None] + np.outer([1, 4, 1, 1, 1], stats.norm.ppf(LEVELS))
    forecasts[:, 1:][rng.random((len(TIME), 4)) < 0.2] = np.nan
    forecasts[TIME < 7, 3] = np.nan
    return forecasts, truth + rng.normal(size=len(TIME))


def framed(forecasts):
    columns = pd.MultiIndex.from_product([NAMES, LEVELS])
    return pd.DataFrame(forecasts.reshape(len(forecasts), -1), columns=columns)


def pinball(y, quantiles):
    return np.mean([mean_pinball_loss(y, q, alpha=a) for q, a in zip(quantiles.T, LEVELS)])  # noqa: B905


def in_real_time(forecasts, y, combiner=None, time=TIME):
    return cb.combine(forecasts, y, combiner, levels=LEVELS, time=time, start=4, gap=1)


Q, Y = panel()


@pytest.fixture(scope="module")
def combined():
    return in_real_time(framed(Q), Y)


@pytest.mark.parametrize(("seed", "combiner"), list(enumerate(SERVING)), ids=str)
def test_nothing_that_is_not_yet_known_moves_a_forecast_and_none_crosses(seed, combiner):
    (forecasts, y), (other_forecasts, other_y) = panel(seed), panel(seed + 100)
    made = in_real_time(forecasts, y, combiner).held_out
    assert np.isnan(made[TIME < 4]).all()
    assert (np.diff(made[TIME >= 4]) >= 0).all()
    now = 5 + seed % 5
    so_far = now >= TIME
    y = np.where(now - 1 <= TIME, other_y, y)
    forecasts[~so_far] = other_forecasts[~so_far]
    assert_allclose(in_real_time(forecasts, y, combiner).held_out[so_far], made[so_far])
    cut = in_real_time(forecasts[so_far], y[so_far], combiner, TIME[so_far])
    assert_allclose(cut.held_out, made[so_far])


@pytest.mark.parametrize(
    ("combiner", "rule"),
    [
        ("mean", np.mean),
        ("median", np.median),
        (cb.combiner("weighted_median", power=0), np.median),
        (cb.combiner("trimmed_mean", trim=0.25), lambda own, axis: stats.trim_mean(own, 0.25)),
    ],
)
def test_plain_rules_are_of_the_forecasters_that_are_present(combiner, rule):
    wanted = [rule(row[~np.isnan(row[:, 0])], axis=0) for row in Q]
    assert_allclose(cb.combine(Q, Y, combiner, levels=LEVELS).predict(Q), wanted)


def test_one_who_enters_after_the_fit_counts_in_a_median():
    early = cb.combine(Q[TIME < 7], Y[TIME < 7], "median", levels=LEVELS)
    assert_allclose(early.predict(Q), np.nanmedian(Q, axis=1))


@pytest.mark.parametrize("combiner", ["ols", "nnls", "inverse_mse", "bma", "bmc", "vote", "linear"])
def test_combiners_that_cannot_judge_a_quantile_are_refused_by_name(combiner):
    with pytest.raises(cb.SpecError, match=combiner):
        cb.combine(Q, Y, combiner, levels=LEVELS)


def test_simplex_has_the_least_pinball_loss():
    pair = np.array([[-3], [2]]) + Q[:, [0, 0]] * np.array([[1], [1.01]])
    found = pinball(Y, cb.combine(pair, Y, "simplex", levels=LEVELS).predict(pair))
    tried = [pinball(Y, w * pair[:, 0] + (1 - w) * pair[:, 1]) for w in np.linspace(0, 1, 21)]
    assert 0.95 * min(tried) < found <= min(tried)


def test_a_linear_pool_of_normals_has_the_quantiles_of_their_mixture():
    means, scales, weights = np.array([0, 3, 9.0]), np.array([1, 0.5, 4]), np.array([5, 3, 2])
    forecasts = np.tile(stats.norm.ppf(LEVELS, means[:, None], scales[:, None]), (2, 1, 1))
    forecasts[1, 0] = np.nan
    pool = cb.combiner("linear_pool", weights=weights.tolist())
    found = cb.combine(forecasts, [1, 2], pool, levels=LEVELS).predict(forecasts)
    for row, own in zip(found, (weights, weights * [0, 1, 1]), strict=True):

        def miss(x, level, own=own):
            return np.average(stats.norm.cdf(x, means, scales), weights=own) - level

        assert_allclose(row, [optimize.brentq(miss, -50, 50, (level,)) for level in LEVELS])


def test_a_linear_pool_is_near_a_pooled_sample_of_skewed_counts_and_keeps_a_pile_at_zero():
    rng, levels = np.random.default_rng(0), np.arange(1, 40) / 40
    draws = np.array([np.maximum(rng.gamma(2, 5, 50_000) - 10, 0), rng.lognormal(2, 0.5, 50_000)])
    forecasts = np.quantile(draws, levels, axis=1).T[None]
    [found] = cb.combine(forecasts, [1], "linear_pool", levels=levels).predict(forecasts)
    assert_allclose(found, np.quantile(draws, levels), rtol=0.02, atol=0.1)
    assert not found[:10].any()


def test_weights_follow_the_recent_loss_beside_the_others():
    weights = cb.combine(Q, Y, "weighted_median", levels=LEVELS, time=TIME).weights
    misses = Y[:, None, None] - Q
    losses = np.maximum(misses * LEVELS, misses * (np.array(LEVELS) - 1)).mean(axis=2)
    say, usual = 0.5 ** ((11 - TIME) / 12), np.nanmedian(losses, axis=1)
    start = say @ usual / say[::3].sum()
    ratios = (say @ np.nan_to_num(losses) + start) / ((say * usual) @ ~np.isnan(losses) + start)
    assert_allclose(list(weights.values()), ratios**-5 / np.sum(ratios**-5))


def test_the_default_beats_the_median_and_one_wild_forecast_cannot_carry_it_off(combined):
    late = TIME >= 4
    assert pinball(Y[late], combined.held_out[late]) < pinball(Y[late], np.nanmedian(Q, 1)[late])
    equals = np.tile(Q[:, :1], (1, 3, 1))
    fitted = cb.combine(equals, Y, levels=LEVELS)
    equals[:, 2] = 1e15
    assert_allclose(fitted.predict(equals), Q[:, 0])


def test_weights_by_period_are_of_those_present_with_a_record(combined):
    weights = combined.weights_by_period
    assert_allclose(weights.sum(axis=1), 1)
    assert not weights.loc[:8, "late"].any()
    assert weights.loc[9:, "late"].any()


def test_units_and_the_scale_of_row_weights_do_not_matter(combined):
    settings = {"levels": LEVELS, "time": TIME, "start": 4, "gap": 1}
    scaled = cb.combine(Q * 1e-6, Y * 1e-6, sample_weight=np.full(len(Y), 9.0), **settings)
    assert_allclose(scaled.held_out * 1e6, combined.held_out)


def test_every_layout_gives_the_same(combined):
    wanted = combined.predict(Q)
    shuffled = framed(Q).iloc[:, ::-1].rename(columns=str, level=1)
    assert_array_equal(combined.predict(shuffled), wanted)
    by_name = dict(zip(NAMES, Q.swapaxes(0, 1), strict=True))
    assert_array_equal(combined.predict(by_name), wanted)
    assert_array_equal(combined.predict(Q[:, :, ::-1]), wanted)  # crossed quantiles are sorted
    assert_array_equal(combined.predict(framed(Q)[:9].drop(columns="late", level=0)), wanted[:9])


def test_intervals_and_other_levels_come_from_the_quantiles(combined):
    made = combined.predict(Q)
    assert_array_equal(combined.predict_interval(Q, 0.9), made[:, [0, -1]])
    assert_array_equal(combined.held_out_interval(0.5), combined.held_out[:, [1, 3]])
    alone = {"good": [stats.norm.ppf(LEVELS, 3, 2)]}
    assert_allclose(
        combined.predict_quantiles(alone, [0.6, 0.1]), [stats.norm.ppf([0.6, 0.1], 3, 2)]
    )
    with pytest.raises(cb.SpecError, match=r"only from 0\.05 to 0\.95"):
        combined.predict_interval(Q, 0.99)


def test_it_is_evaluated_saved_and_reported(combined, tmp_path):
    cb.save(combined, tmp_path / "model.zip")
    loaded, late = cb.load(tmp_path / "model.zip"), TIME >= 4
    assert_array_equal(loaded.predict(Q), combined.predict(Q))
    losses = cb.evaluate(loaded)["loss"]
    assert_allclose(losses["ensemble"], pinball(Y[late], combined.held_out[late]))
    assert_allclose(losses["(mean)"], pinball(Y[late], np.nanmean(Q, axis=1)[late]))
    page = cb.report(loaded)
    low, high = combined.held_out[late][:, [0, -1]].T
    assert f"{np.mean((low <= Y[late]) & (Y[late] <= high)):.1%}" in page
    assert "mean pinball loss" in page


@pytest.mark.parametrize(
    ("forecasts", "settings", "message"),
    [
        (Q, {"levels": None}, "give their levels"),
        (Q, {"levels": LEVELS[::-1]}, "above the one before"),
        (Q, {"levels": [5, 25, 50, 75, 95]}, "below 1"),
        (Q, {"levels": LEVELS[1:]}, r"\(36, 5, 5\), not \(rows, forecasters, 4\)"),
        (Q, {"task": "classification"}, "do not serve classification"),
        (framed(Q).iloc[:, 1:], {}, '"good" has no column for the level 0.05'),
        (framed(Q)["good"], {}, "not .forecaster, level. pairs"),
    ],
)
def test_bad_input_is_named(forecasts, settings, message):
    with pytest.raises((cb.SpecError, cb.DataError), match=message):
        cb.combine(forecasts, Y, **{"levels": LEVELS, **settings})


def test_a_forecast_that_lacks_a_level_counts_as_absent():
    partial, absent = Q.copy(), Q.copy()
    partial[3, 0, 1] = absent[3, 0] = np.nan
    with pytest.warns(cb.CombinatorWarning, match='"x0" lacks some levels'):
        found = in_real_time(partial, Y).held_out
    assert_array_equal(found, in_real_time(absent, Y).held_out)


def test_a_weighted_median_of_plain_values_follows_the_good_member_in_a_stack():
    X = np.random.default_rng(0).normal(size=(60, 2))
    stack = cb.Stack(["linear", "constant", "stump"], "weighted_median", cv=2)
    model = cb.Regressor(stack, random_state=0).fit(X, X @ [1, 2])
    assert_allclose(model.predict(X), X @ [1, 2], atol=0.05)


@pytest.mark.parametrize("combiner", ["median", cb.combiner("trimmed_mean", trim=0.34)])
def test_an_absent_forecaster_lets_no_wild_value_into_the_middle_of_plain_values(combiner):
    forecasts = {"a": [1, 1], "b": [2, 2], "wild": [100, 100], "absent": [np.nan, 3]}
    combined = cb.combine(forecasts, [1, 2], combiner)
    assert_array_equal(combined.held_out, [2, 2.5])
    assert_array_equal(combined.predict(forecasts), [2, 2.5])


def test_the_levels_of_polars_frames_are_read_from_their_labels():
    frame = pytest.importorskip("polars").DataFrame({"0.9": [3, 4], "0.5": [2, 3], "0.1": [1, 2]})
    combined = cb.combine({"a": frame}, [1, 2], "mean", levels=[0.1, 0.9])
    assert_array_equal(combined.held_out, [[1, 3], [2, 4]])
    with pytest.raises(cb.DataError, match=r"no column for the level 0\.25"):
        cb.combine({"a": frame}, [1, 2], "mean", levels=[0.25, 0.5, 0.75])


def test_the_kind_passes_the_kit_and_points_to_a_regression_in_place_of_a_preset():
    cb.testing.check_target("quantiles", skip=["presets", "report"])
    with pytest.raises(cb.SpecError, match="predict_quantiles"):
        cb.preset("fast", "quantiles")
