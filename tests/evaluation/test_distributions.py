"""The metrics of quantiles, against closed forms and against what a user's own fit predicts."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import combinator as cb

METRICS = ["crps", "interval_score", "coverage"]
ONE_SPLIT = [(np.arange(200), np.arange(200, 300))]


def normal_crps(y):
    return y * (2 * stats.norm.cdf(y) - 1) + 2 * stats.norm.pdf(y) - 1 / np.sqrt(np.pi)


def of_normal(metric, y):
    quantiles = np.tile(stats.norm.ppf(metric.quantile_levels), (len(y), 1))
    return metric.measure(y, quantiles, np.ones(len(y)))


@pytest.mark.parametrize("y", [0.0, -0.7, 1.5, 6.0])
def test_crps_is_that_of_the_normal_formula(y):
    assert of_normal(cb.metric("crps"), np.array([y])) == pytest.approx(normal_crps(y), rel=0.01)
    finer = of_normal(cb.metric("crps", count=500), np.array([y]))
    assert finer == pytest.approx(normal_crps(y), rel=2e-4)


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_a_true_normal_interval_has_its_expected_score_and_coverage(level):
    y = stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000)
    expected = 4 * stats.norm.pdf(stats.norm.ppf((1 + level) / 2)) / (1 - level)
    assert of_normal(cb.metric("interval_score", level=level), y) == pytest.approx(expected, 1e-3)
    assert of_normal(cb.metric("coverage", level=level), y) == pytest.approx(level, 1e-3)


def test_given_levels_are_joined_for_crps_and_must_be_there_for_an_interval():
    levels, y = np.arange(1, 10) / 10, stats.norm.ppf((np.arange(999) + 0.5) / 999)
    given, crps = np.tile(stats.norm.ppf(levels), (len(y), 1)), cb.metric("crps")
    found = crps.measure(y, crps.among(given, levels), np.ones(len(y)))
    assert found == pytest.approx(1 / np.sqrt(np.pi), rel=0.01)
    assert (cb.metric("coverage", level=0.8).among(given, levels) == given[:, [0, -1]]).all()
    with pytest.raises(cb.SpecError, match=r"quantile at 0\.05, but .* levels 0\.1, 0\.2"):
        cb.metric("coverage").among(given, levels)


@pytest.mark.parametrize("name", METRICS)
def test_the_kit_passes(name):
    from combinator.testing import check_metric

    check_metric(name)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=300), "b": rng.uniform(0.5, 3, 300)})
    return X, rng.poisson(X.b * np.exp(0.5 * X.a)).astype(float)


STACK = cb.Stack(["linear", "constant"], cv="loo")
CASES = {
    "plain": (STACK, None),
    "exposure": (STACK, {"exposure": "b"}),
    "weight": (STACK, {"weight": "b"}),
    "transform": (cb.Transform(STACK, "log1p"), None),
    "posterior": ("linear_bma", None),
}


@pytest.mark.parametrize("case", CASES)
def test_evaluate_scores_the_quantiles_of_a_users_own_fit(table, case):
    (X, y), (learner, roles) = table, CASES[case]
    model = cb.Regressor(learner, random_state=0, roles=roles)
    found = cb.evaluate(model, X, y, cv=ONE_SPLIT, metrics=METRICS).loc["ensemble"]
    model.fit(X[:200], y[:200])
    weight = X.b[200:].to_numpy() if case == "weight" else np.ones(100)
    for name in METRICS:
        metric = cb.metric(name)
        own = metric.measure(
            y[200:], model.predict_quantiles(X[200:], metric.quantile_levels), weight
        )
        assert found[name] == pytest.approx(own, rel=0.04)  # the folds have other seeds
        assert 0 < found[f"{name}_se"] < 0.25 * own


def test_a_member_with_quantiles_is_scored_as_it_is_alone_even_inside_a_wrapper(table):
    def scores(learner):
        model = cb.Regressor(cb.Transform(learner, "log1p"), random_state=0)
        return cb.evaluate(model, *table, cv=ONE_SPLIT, metrics="crps")

    stack = scores(cb.Stack(["linear_bma", "constant"], cv=3))
    assert stack.crps["linear_bma"] == pytest.approx(scores("linear_bma").crps["ensemble"])
    assert stack.crps_difference_se["linear_bma"] > 0
    assert stack.crps[["constant", "(mean)"]].isna().all()


def test_folds_with_too_few_errors_are_left_out_and_named(table):
    X, y, model = table[0][:90], table[1][:90], cb.Regressor(cb.Stack(["linear"]), random_state=0)
    with pytest.warns(cb.CombinatorWarning, match="leave out .* need 19 held-out errors"):
        assert cb.evaluate(model, X, y, time=range(90), metrics="crps").crps["ensemble"] > 0
    with pytest.raises(cb.DataError, match="no quantiles to score"):
        cb.evaluate(model, X[:15], y[:15], metrics="crps")


def test_a_model_without_quantiles_and_a_combiner_refuse_them(table):
    with pytest.raises(cb.SpecError, match="Put it in a Stack"):
        cb.evaluate(cb.Regressor("linear"), *table, metrics="coverage")
    with pytest.raises(cb.SpecError, match="needs a model"):
        cb.Regressor(cb.Stack(["linear"], cb.combiner("best", metric="crps"))).fit(*table)


def test_quantile_forecasts_are_scored_at_their_own_levels_with_every_rival():
    levels, y = np.arange(1, 10) / 10, np.random.default_rng(0).normal(size=300)
    forecasts = np.tile(np.outer([1, 3], stats.norm.ppf(levels)), (300, 1, 1))
    combined = cb.combine(forecasts, y, "mean", levels=levels)
    found = cb.evaluate(combined, metrics=["crps", cb.metric("coverage", level=0.8)])
    true, wide = found.iloc[1], found.iloc[2]
    assert true.crps == pytest.approx(normal_crps(y).mean(), rel=0.015)
    assert true.coverage == pytest.approx(np.mean(np.abs(y) <= stats.norm.ppf(0.9)))
    assert wide.crps_difference > 2 * wide.crps_difference_se > 0
    assert found.crps.notna().all()
    with pytest.raises(cb.SpecError, match=r"interval_score.*quantile at 0\.05"):
        cb.evaluate(combined, metrics="interval_score")
    best = cb.combine(forecasts, y, cb.combiner("best", metric="crps"), levels=levels)
    assert list(best.weights.values()) == [1, 0]


def test_a_forecast_of_few_levels_keeps_its_tails_in_crps():
    y, levels, crps = np.array([-3.0, 0.2, 1.5]), [0.25, 0.5, 0.75], cb.metric("crps")
    quantiles = crps.among(np.tile(stats.norm.ppf(levels), (3, 1)), levels)
    assert crps.scores(y, quantiles) == pytest.approx(normal_crps(y), rel=0.01)
