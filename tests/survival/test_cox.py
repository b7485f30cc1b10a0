"""Cox's model and loss, against peers and brute force."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

import combinator as cb
from combinator_survival.cox_loss import CoxLoss
from combinator_survival.partial_likelihood import RiskSets

PLAIN = cb.learner("cox", penalty=0)


def table(n=120, seed=0):
    """Times are whole numbers, so many are tied."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.normal(60, 10, n), "dose": rng.uniform(size=n)})
    time, last_seen = rng.exponential(mean_time(X)), rng.exponential(25, n)
    y = pd.DataFrame({"time": np.ceil(np.minimum(time, last_seen)), "event": time <= last_seen})
    return X, y, rng.uniform(0.2, 3, n)


def mean_time(X):
    return 8 * np.exp(-0.05 * (X["age"] - 60) + X["dose"]).to_numpy()


X, Y, WEIGHT = table()


def efron(y, weight, scores):
    """Minus the log partial likelihood, term by term."""
    total, risk = 0.0, weight * np.exp(scores)
    for time in np.unique(y[y[:, 1] == 1, 0]):
        ended = (y[:, 0] == time) & (y[:, 1] == 1)
        for gone in np.arange(ended.sum()) / ended.sum():
            at_risk = risk[y[:, 0] >= time].sum() - gone * risk[ended].sum()
            total += weight[ended].mean() * np.log(at_risk)
        total -= weight[ended] @ scores[ended]
    return total


def test_without_a_penalty_it_agrees_with_statsmodels():
    api = pytest.importorskip("statsmodels.api")
    levelled = X.assign(arm=np.array(["a", "b", "c"])[np.arange(len(X)) % 3])
    design = pd.get_dummies(levelled, drop_first=True, dtype=float)
    peer = api.PHReg(Y["time"], design, Y["event"], ties="efron").fit()
    ours = cb.Survival(PLAIN).fit(levelled, Y).summary()
    assert ours["hazard_ratio"].iloc[2] == 1  # the reference level
    ours = ours.dropna()
    assert_allclose(ours["coefficient"], peer.params, rtol=1e-5)
    assert_allclose(ours["standard_error"], peer.bse, rtol=1e-5)
    assert_allclose(ours["p_value"], peer.pvalues, rtol=1e-4)
    assert_allclose(ours[["lower", "upper"]], np.exp(peer.conf_int()), rtol=1e-5)


def test_with_weights_and_ties_it_agrees_with_lifelines():
    found = cb.Survival(PLAIN).fit(X, Y, WEIGHT).summary()
    assert_allclose(
        found["coefficient"], [0.07727013, -0.78881032], rtol=1e-5
    )  # from lifelines 0.30.3
    assert_allclose(cb.Survival(PLAIN).fit(X, Y, 1e4 * WEIGHT).summary(), found, rtol=1e-6)


def test_copies_of_a_row_in_one_group_do_not_shrink_the_standard_errors():
    once, rows = cb.Survival(PLAIN).fit(X, Y).summary(), np.arange(len(X)).repeat(4)
    copied = cb.Survival(PLAIN).fit(X.iloc[rows], Y.iloc[rows], groups=rows).summary()
    assert_allclose(copied["standard_error"], once["standard_error"], rtol=0.2)


def test_there_are_no_standard_errors_under_a_penalty_or_for_few_groups():
    for model in (
        cb.Survival("cox").fit(X, Y),
        cb.Survival(PLAIN).fit(X, Y, groups=np.arange(len(X)) % 5),
    ):
        assert list(model.summary()) == ["coefficient", "hazard_ratio"]


@pytest.mark.filterwarnings("ignore::combinator.LeakWarning")
def test_a_column_that_separates_is_named():
    marked = X.assign(cured=(Y["time"] > 10) & ~Y["event"])
    with pytest.warns(cb.CombinatorWarning, match="no finite estimate.*cured"):
        found = cb.Survival(PLAIN).fit(marked, Y).summary()
    assert found["p_value"].isna().tolist() == [False, False, True]
    time = np.arange(1.0, 41.0) ** 2
    with pytest.warns(cb.CombinatorWarning, match="no finite estimate"):
        cb.Survival(PLAIN).fit(time[:, None], np.c_[time, np.ones(40)])


def test_the_chosen_penalty_shrinks_noise_and_spares_signal():
    rng = np.random.default_rng(1)
    noise = cb.Survival("cox", random_state=0).fit(rng.normal(size=(len(X), 150)), Y)
    assert noise.predict(rng.normal(size=(200, 150))).std() < 0.05
    many, y, _ = table(2000)
    found = cb.Survival("cox", random_state=0).fit(many, y).summary()
    assert_allclose(found["coefficient"], [0.05, -1], rtol=0.15)


def test_units_do_not_matter():
    model = cb.Survival("cox", random_state=0)
    assert_allclose(model.fit(X * 1e6, Y).predict(X * 1e6), model.fit(X, Y).predict(X))


def test_the_loss_and_its_derivatives_equal_brute_force():
    y, weight = Y.to_numpy(float)[:30], WEIGHT[:30]
    scores, loss = np.random.default_rng(0).normal(size=30), CoxLoss().among(y, weight)
    here = efron(y, weight, scores)
    up, down = (
        np.array([efron(y, weight, scores + e) for e in h * np.eye(30)]) for h in (1e-3, -1e-3)
    )
    assert_allclose(weight @ loss.value(y, scores), here)
    assert_allclose(weight * loss.gradient(y, scores), (up - down) / 2e-3, atol=1e-5)
    assert_allclose(weight * loss.curvature(y, scores), (up + down - 2 * here) / 1e-6, atol=1e-5)


def test_score_residuals_are_the_slopes_by_each_weight():
    rng = np.random.default_rng(0)
    y, design = np.c_[rng.uniform(size=20), np.arange(20) % 3 > 0], rng.normal(size=(20, 2))
    fits = [
        RiskSets(y, 1 + nudge).under(design[:, 0])
        for nudge in np.r_[1e-6 * np.eye(20), [np.zeros(20)]]
    ]
    gradients = np.array([fit.derivatives(design)[0] for fit in fits])
    assert_allclose(
        fits[-1].score_residuals(design), (gradients[-1] - gradients[:-1]) / 1e-6, atol=1e-4
    )


@pytest.mark.parametrize("booster", ["gradient", "newton"])
def test_a_boost_of_lines_reaches_the_weighted_cox_model(booster):
    boost = cb.Boost(cb.learner("linear", penalty=0), booster, "cox", rounds=25, learning_rate=1)
    found, wanted = (cb.Survival(each).fit(X, Y, WEIGHT).predict_raw(X) for each in (boost, PLAIN))
    assert_allclose(found, wanted, atol=1e-5)


@pytest.mark.parametrize(
    "recipe",
    [
        "cox",
        cb.Boost("stump", rounds=300, patience=20, subsample=0.5),
        cb.Boost(Ridge(), loss="cox", rounds=15, learning_rate=0.3),
        cb.Boost("stump", rounds=3, start="cox"),
        cb.Stack([cb.Boost("stump", learning_rate=0.3, patience=5), "constant"], cv=3),
    ],
)
def test_curves_are_near_the_true_ones_and_are_saved(recipe, tmp_path):
    many, y, _ = table(1500)
    model, times = cb.Survival(recipe, random_state=0).fit(many, y), np.array([2, 6, 15])
    curves = model.predict_survival(X, times)
    assert np.abs(curves - np.exp(-times / mean_time(X)[:, None])).mean() < 0.045
    cb.save(model, tmp_path / "model.zip")
    assert_allclose(cb.load(tmp_path / "model.zip").predict_survival(X, times), curves)


def test_on_noise_a_boost_stops_early():
    noise = np.random.default_rng(0).normal(size=(len(X), 5))
    model = cb.Survival(cb.Boost("tree", patience=5), random_state=0).fit(noise, Y)
    assert model.model_.rounds < 10


def test_the_loss_is_refused_where_it_would_judge_curves():
    with pytest.raises(cb.SpecError, match="Give it to a boost"):
        cb.Survival(cb.Stack(["cox", "constant"], loss="cox")).fit(X, Y)


def test_the_learner_keeps_the_contract():
    cb.testing.check_learner("cox")
