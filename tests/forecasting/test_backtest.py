"""`cb.evaluate` on a forecaster, against a loop that a user might write."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import combinator as cb
from combinator.evaluation.inference import mean_of

ROLES = {"time": "t", "groups": "shop"}


def panel(seed=0, periods=24):
    rng = np.random.default_rng(seed)
    sizes = np.array([[1], [10], [100]])
    values = sizes * (50 + rng.normal(size=(3, periods)).cumsum(axis=1))
    X = pd.DataFrame({"shop": np.repeat(list("abc"), periods), "t": np.tile(range(periods), 3)})
    return X, values


def forecaster(learner="naive", horizon=2):
    return cb.Forecaster(learner, horizon, season=4, roles=ROLES)


@pytest.fixture(scope="module")
def table():
    X, values = panel()
    order = np.random.default_rng(0).permutation(len(X))
    model = forecaster(cb.Stack(["naive", "drift"], combiner="mean"))
    return cb.evaluate(model, X.iloc[order], values.ravel()[order], cv=2, metrics="mae")


@pytest.mark.parametrize("step", [1, 2])
def test_each_step_has_the_mase_of_the_definition(table, step):
    values, origins = panel()[1], np.arange(11, 22)
    changes = np.abs(values[:, 4:] - values[:, :-4])
    scale = np.column_stack([changes[:, : origin - 3].mean(axis=1) for origin in origins])
    last, actual = values[:, origins], values[:, origins + step]
    drift = last + step * (last - values[:, :1]) / origins
    made = {
        "ensemble": (last + drift) / 2,
        "(seasonal naive)": values[:, origins + step - 4],
        "naive": last,
        "drift": drift,
    }
    for name, own in made.items():
        found = table.loc[step].loc[name]
        assert found["loss"] == pytest.approx(np.mean(np.abs(actual - own) / scale))
        assert found["mae"] == pytest.approx(np.mean(np.abs(actual - own)))


def test_the_table_says_what_it_is_of(table):
    assert table.columns.name == "MASE; 3 series from 11 origins, 11 to 21"
    assert table.loc["all"]["loss"].tolist() == pytest.approx(
        ((table.loc[1] + table.loc[2])["loss"] / 2).tolist()
    )


def test_quantiles_are_those_of_a_fit_at_each_origin():
    X, values = panel(periods=12)
    y, scores = values.ravel(), []
    for origin in range(5, 11):
        model = forecaster(horizon=1).fit(X[X.t <= origin], y[X.t <= origin])
        low, high = model.predict_interval(X[new := X.t == origin + 1]).T
        scores += [*(high - low + 20 * np.maximum(0, np.maximum(low - y[new], y[new] - high)))]
    metrics = ["interval_score", "coverage", "crps"]
    found = cb.evaluate(forecaster(horizon=1), X, y, cv=6, metrics=metrics).loc["all"]
    assert found["interval_score"]["ensemble"] == pytest.approx(np.mean(scores))
    assert 0 < found["crps"]["ensemble"] < found["interval_score"]["ensemble"]


def test_copies_of_one_series_add_no_certainty():
    X, values = panel()
    copies = cb.evaluate(forecaster(), X, np.tile(values[0], 3), cv=1)
    alone = cb.evaluate(forecaster(), X[:24], values[0], cv=1)
    assert copies["difference_se"].tolist() == pytest.approx(alone["difference_se"].tolist())


@pytest.mark.parametrize("form", [pl.from_pandas, lambda X: X.to_dict("list")])
def test_gaps_and_late_series_in_any_table(form):
    X, values = panel()
    y = values.ravel()
    y[[6, 14]] = np.nan
    kept = ((X.shop != "c") | (X.t >= 13)).to_numpy()
    table = cb.evaluate(forecaster("seasonal_naive"), form(X[kept]), y[kept], cv=2)
    # Shop a loses one origin and one outcome, and c waits for the refit at 17.
    assert table.loc[1]["rows"].tolist() == [9 + 11 + 5] * 2
    assert (table["difference"] == 0).all()


def test_equally_good_forecasts_are_told_apart_one_time_in_twenty():
    X, values = panel(periods=100)
    trials = forecaster(horizon=6).trials(X, values.ravel(), 1, None, None, None, None)
    data, steps = trials.data, trials.parts[1]
    rng, rejected = np.random.default_rng(0), []
    for _ in range(600):
        # All series share one random walk, which each rival misjudges afresh at every origin.
        walk, slips = rng.normal(size=60).cumsum(), rng.normal(size=(2, 60))[:, data.time]
        first, second = np.abs(walk[data.time + steps] - walk[data.time] - 2 * slips)
        rejected.append(mean_of(first - second, data).p_value < 0.05)
    assert 0.02 < np.mean(rejected) < 0.08


def test_a_zero_weight_is_a_gap():
    X, values = panel()
    y, weight = values.ravel(), np.where(np.arange(72) == 15, 0, 3.0)
    weighted = cb.evaluate(forecaster(), X, y, cv=1, sample_weight=weight)
    pd.testing.assert_frame_equal(
        weighted, cb.evaluate(forecaster(), X, np.where(weight, y, np.nan), cv=1)
    )


@pytest.mark.parametrize(
    ("given", "message"),
    [({"cv": "time"}, "number of refits"), ({"horizon": 23}, "at least 26 periods")],
)
def test_what_cannot_be_backtested_is_refused(given, message):
    X, values = panel()
    with pytest.raises(cb.CombinatorError, match=message):
        cb.evaluate(forecaster(), X, values.ravel(), **given)
