"""Combining in real time, against a plain loop over the periods."""

import datetime

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import combinator as cb

COUNT, START = 16, 12
TIME = np.arange(COUNT)
COMBINERS = [
    *("simplex", "nnls", "ols", "best", "inverse_mse", "online", "bma", "linear"),
    *("mean", "median", "trimmed_mean"),
    cb.combiner("greedy", rounds=5),
    cb.combiner("bmc", sweeps=10),
    cb.combiner("online", eta=0.3),
    cb.combiner("online", eta=0.3, linearised=True),
    cb.combiner("fixed", weights=[0.4, 0.3, 0.2, 0.1]),
    cb.combiner("bma", prior=[1, 2, 3, 4]),
]


def sample(count=COUNT, seed=0):
    rng = np.random.default_rng(seed)
    y = 3 * rng.normal(size=count)
    noise = rng.normal(size=(count, 4)) * [0.5, 1, 1, 2]
    return pd.DataFrame(y[:, None] + noise, columns=list("abcd")), y


def with_turnover():
    forecasts, y = sample()
    forecasts.loc[13:, "a"] = forecasts.loc[:13, "d"] = np.nan
    return forecasts, y


@pytest.mark.parametrize("combiner", COMBINERS, ids=str)
def test_each_period_equals_a_fit_on_its_own_window(combiner):
    forecasts, y = sample()
    forecasts.loc[14:, "a"] = np.nan
    settings = {"start": 14, "window": 9, "discount": 0.9, "gap": 1}
    combined = cb.combine(forecasts, y, combiner, time=TIME, **settings)
    assert np.isnan(combined.held_out[:14]).all()
    known = TIME[5:14]
    weight = 0.9 ** (13 - known)
    plain = cb.combine(
        forecasts.iloc[known], y[known], combiner, "regression", weight, known, gap=1
    )
    assert combined.held_out[15] == pytest.approx(plain.predict(forecasts[15:])[0])


@pytest.mark.parametrize("combiner", COMBINERS, ids=str)
def test_changing_the_future_moves_nothing_earlier(combiner):
    (forecasts, y), weight = with_turnover(), np.linspace(1, 2, COUNT)
    before = cb.combine(forecasts, y, combiner, sample_weight=weight, time=TIME, start=START)
    y[13:], weight[14:] = -y[13:], 50
    forecasts[14:] = 1.5 * forecasts[14:]
    after = cb.combine(forecasts, y, combiner, sample_weight=weight, time=TIME, start=START)
    np.testing.assert_array_equal(after.held_out[:14], before.held_out[:14])
    assert np.isfinite(after.held_out[START:]).all()
    assert after.held_out[15] != before.held_out[15]


def test_discounted_weights_follow_their_formula_on_a_shuffled_panel():
    forecasts, y = sample(3 * COUNT)
    time = np.random.default_rng(0).permutation(np.repeat(TIME, 3))
    combined = cb.combine(
        forecasts, y, "inverse_mse", time=2000 + time, start=2006, window=5, discount=0.8
    )
    assert combined.weights_by_period.index.tolist() == list(range(2006, 2016))
    found = [*combined.weights_by_period.to_numpy(), list(combined.weights.values())]
    for period, weights in zip(range(6, COUNT + 1), found, strict=True):
        counts = 0.8 ** (period - time) * ((time < period) & (time >= period - 5))
        inverse = 1 / (counts @ forecasts.sub(y, axis=0).to_numpy() ** 2)
        assert weights == pytest.approx(inverse / inverse.sum())


@pytest.mark.parametrize("combiner", ["simplex", "online", "median", "linear"])
def test_a_forecaster_changes_nothing_before_it_enters(combiner):
    forecasts, y = with_turnover()
    everyone, without = (
        cb.combine(table, y, combiner, time=TIME, start=START).held_out[:14]
        for table in (forecasts, forecasts.drop(columns="d"))
    )
    np.testing.assert_allclose(everyone, without)


def test_the_absent_have_no_weight_and_the_weights_give_the_forecast():
    forecasts, y = with_turnover()
    combined = cb.combine(forecasts, y, "inverse_mse", time=TIME, start=START, window=3)
    weights = combined.weights_by_period
    assert (weights.to_numpy()[forecasts[START:].isna()] == 0).all()
    np.testing.assert_allclose((weights * forecasts[START:]).sum(axis=1), combined.held_out[START:])
    assert combined.weights["a"] == 0


@pytest.mark.parametrize("combiner", ["simplex", "log_pool", "vote", "tree_on_votes"])
def test_classes(combiner):
    forecasts, y = sample(30)
    chances, time = 1 / (1 + np.exp(-forecasts)), np.arange(30)
    combined = cb.combine(chances, y > 0, combiner, "classification", time=time, start=28)
    plain = cb.combine(chances[:29], y[:29] > 0, combiner, "classification", time=time[:29])
    np.testing.assert_allclose(combined.held_out[29:], plain.predict_proba(chances[29:]))
    right = combined.held_out[28:].argmax(axis=1) == (y[28:] > 0)
    assert cb.evaluate(combined, metrics=["accuracy"]).accuracy["ensemble"] == right.mean()


@pytest.mark.parametrize("gap", [0, 1])
def test_evaluate_gives_the_diebold_mariano_test(gap):
    forecasts, y = sample(60)
    forecasts.loc[50:, "b"] = np.nan
    combined = cb.combine(forecasts, y, time=range(60), start=20, gap=gap)
    table = cb.evaluate(combined, horizon=gap + 1)
    assert table.rows.to_dict() == {**dict.fromkeys(["ensemble", *"acd", "(mean)"], 40), "b": 30}
    own = (combined.held_out - y)[20:] ** 2
    apart = (forecasts.mean(axis=1).to_numpy() - y)[20:] ** 2 - own
    centred, h = apart - apart.mean(), gap + 1
    variance = (centred @ centred + 2 * gap * centred[1:] @ centred[:-1]) / 40**2
    statistic = apart.mean() / variance**0.5 * ((41 - 2 * h + h * (h - 1) / 40) / 40) ** 0.5
    assert table.loss["ensemble"] == pytest.approx(own.mean() ** 0.5)
    assert table.p_value["(mean)"] == pytest.approx(2 * stats.t.sf(abs(statistic), 39))


def test_evaluate_takes_a_combination_without_time():
    forecasts, y = sample()
    table = cb.evaluate(cb.combine(forecasts, y, "mean"), loss="absolute")
    assert table.loss["a"] == pytest.approx(np.abs(forecasts.a - y).mean())
    assert table.difference["(mean)"] == 0


MONTHS = pd.date_range("2020-01-01", periods=COUNT, freq="MS")


@pytest.mark.parametrize(
    ("time", "start"),
    [
        (MONTHS, "2021-01"),
        (MONTHS, 2021),
        (MONTHS, np.datetime64("2020-12-15")),
        (MONTHS.tz_localize("Europe/Oslo"), datetime.date(2021, 1, 1)),
        (MONTHS.date, datetime.date(2021, 1, 1)),
        (MONTHS.to_period(), pd.Period("2021-01")),
        (MONTHS.strftime("%Y-%m"), "2021"),
        (pd.Categorical.from_codes(TIME, list("zyxwvutsrqponmlk"), ordered=True), "n"),
        (TIME / 4, 3),
    ],
)
def test_start_is_a_value_of_time_and_survives_saving(time, start, tmp_path):
    combined = cb.combine(*sample(), time=time, start=start)
    assert combined.weights_by_period.index.tolist() == list(time[START:])
    cb.save(combined, tmp_path / "model.cb")
    loaded = cb.load(tmp_path / "model.cb")
    assert loaded.weights_by_period.index.tolist() == list(time[START:])
    np.testing.assert_array_equal(loaded.weights_by_period, combined.weights_by_period)
    pd.testing.assert_frame_equal(cb.evaluate(loaded), cb.evaluate(combined))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"start": 3}, "start: .*needs time"),
        ({"time": TIME, "window": 3}, "window: .*Give start"),
        ({"time": TIME, "start": 3, "discount": 0}, "discount"),
        ({"time": TIME, "start": 3, "window": 0}, "window"),
        ({"time": TIME, "start": 2, "gap": 2}, "Start at 3 or later"),
        ({"time": TIME, "start": 99}, "from 0 to 15"),
        ({"time": MONTHS, "start": "soon"}, "no period like"),
        ({"time": MONTHS.strftime("%Y-%m"), "start": "2020Q3"}, "no period like"),
    ],
)
def test_mistakes_are_named(settings, words):
    with pytest.raises(cb.SpecError, match=words):
        cb.combine(*sample(), **settings)


@pytest.mark.parametrize("settings", [{"horizon": 2}, {"cv": 3}, {"time": TIME}])
def test_evaluate_refuses_what_it_cannot_honour(settings):
    with pytest.raises(cb.SpecError, match=next(iter(settings))):
        cb.evaluate(cb.combine(*sample(), time=TIME, start=START), **settings)


@pytest.mark.parametrize(("time", "start"), [(MONTHS, MONTHS[9]), (None, 9)])
def test_folds_hold_out_every_period_from_start(time, start, tmp_path):
    X, y = sample()
    stack = cb.Stack(["constant"], cv=cb.folds("time", count=3, gap=1, start=start))
    (tmp_path / "spec.toml").write_text(cb.to_toml(cb.Regressor(stack)))
    model = cb.from_toml(tmp_path / "spec.toml").fit(X, y, time=time)
    means = [np.nan] * 9 + [y[:8].mean()] * 3 + [y[:11].mean()] * 2 + [y[:13].mean()] * 2
    np.testing.assert_allclose(model.held_out_["constant"], means)
