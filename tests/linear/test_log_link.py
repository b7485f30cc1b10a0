"""Deviances, and the linear learners under a log link, against scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance

import combinator as cb
from combinator.engine.registry.plugins import installed
from combinator_linear import basis_learner

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3))
MEAN = np.exp(0.5 + X @ [0.6, -0.4, 0.0])
WEIGHT = RNG.uniform(0.2, 3, 200)
COUNTS = RNG.poisson(MEAN).astype(float)
AMOUNTS = RNG.gamma(3, MEAN / 3)
CASES = [
    (cb.loss("poisson"), 1, COUNTS),
    (cb.loss("gamma"), 2, AMOUNTS),
    (cb.loss("tweedie", power=1.3), 1.3, COUNTS * AMOUNTS / MEAN),  # so that its mean is MEAN
]
COMBINERS = [
    name
    for name in installed().names(cb.Combiner)
    if name != "fixed" and "regression" in cb.combiner(name).traits.tasks
]
each_loss = pytest.mark.parametrize(("loss", "power", "y"), CASES, ids=["1", "2", "1.3"])


def fit(learner, X, y, **arguments):
    return cb.Regressor(learner, random_state=0).fit(X, y, **arguments)


def peer(power, alpha=0.0):
    return TweedieRegressor(
        power=power, alpha=alpha, link="log", solver="newton-cholesky", tol=1e-12
    )


@pytest.mark.parametrize("power", [1, 1.2, 1.9, 2])
def test_the_deviance_is_scikit_learns(power):
    y = AMOUNTS if power == 2 else COUNTS
    expected = mean_tweedie_deviance(y, MEAN, sample_weight=WEIGHT, power=power)
    assert cb.loss("tweedie", power=power).measure(y, MEAN, WEIGHT) == pytest.approx(expected)


@each_loss
def test_linear_without_a_penalty_is_the_glm(loss, power, y):
    ours = fit(cb.learner("linear", penalty=0, loss=loss), X, y, sample_weight=WEIGHT)
    theirs = peer(power).fit(X, y, WEIGHT)
    assert ours.predict(X) == pytest.approx(theirs.predict(X), rel=1e-7)
    coefficients = ours.summary()["coefficient"].to_numpy()
    assert coefficients == pytest.approx([theirs.intercept_, *theirs.coef_], abs=1e-7)


@each_loss
def test_the_penalty_is_alpha_for_a_target_of_mean_one(loss, power, y):
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    expected = y.mean() * peer(power, 30 / len(y)).fit(scaled, y / y.mean()).predict(scaled)
    ours = fit(cb.learner("linear", penalty=30, loss=loss), X, y)
    assert ours.predict(X) == pytest.approx(expected, rel=1e-6)


@each_loss
def test_a_spline_of_levels_with_next_to_no_penalty_is_the_glm(loss, power, y):
    levels = pd.DataFrame(np.array(["a", "b", "c"])[np.digitize(X, [-0.5, 0.5])]).add_prefix("x")
    dummies = pd.get_dummies(levels, drop_first=True, dtype=float)
    ours = fit(cb.learner("spline", penalty=1e-8, loss=loss), levels, y)
    expected = peer(power).fit(dummies, y).predict(dummies)
    assert ours.predict(levels) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("name", ["linear", "spline", "kernel"])
@pytest.mark.parametrize("groups", [None, np.arange(200) // 4], ids=["rows", "groups"])
def test_a_chosen_penalty_finds_the_mean_in_any_units(name, groups):
    learner = cb.learner(name, loss="tweedie")
    plain, scaled = (fit(learner, X, k * COUNTS, groups=groups).predict(X) for k in (1, 1e-6))
    assert np.std(np.log(plain / MEAN)) < 0.4 * np.std(np.log(MEAN))
    assert 1e6 * scaled == pytest.approx(plain, rel=1e-6)


def test_held_out_predictions_are_those_of_refits():
    learner = cb.learner("linear", penalty=0, loss="poisson")
    folds = [(np.flatnonzero(X[:, 2] * s < 0), np.flatnonzero(X[:, 2] * s > 0)) for s in (1, -1)]
    held_out = fit(cb.Stack([learner], cv=folds), X, COUNTS).held_out_["linear"].to_numpy()
    for train, test in folds:
        expected = peer(1).fit(X[train], COUNTS[train]).predict(X[test])
        assert held_out[test] == pytest.approx(expected, rel=1e-6)


def test_a_table_too_long_for_its_design_gives_the_same_fit(monkeypatch):
    learner = cb.learner("spline", penalty=2.0, loss="poisson")
    whole = fit(learner, X, COUNTS, sample_weight=WEIGHT).predict(X)
    monkeypatch.setattr(basis_learner, "MOST_CELLS", 2000)
    streamed = fit(learner, X, COUNTS, sample_weight=WEIGHT).predict(X)
    assert streamed == pytest.approx(whole, rel=1e-4)


@pytest.mark.parametrize("penalty", [0, "auto"])
@pytest.mark.parametrize("level", [0.0, 3.0])
@pytest.mark.filterwarnings("ignore:.*gives the target away")
def test_rows_of_zeros_get_small_positive_predictions(penalty, level):
    side = (X[:, :1] > 0).astype(float)
    y = level * side[:, 0]
    predicted = fit(cb.learner("linear", penalty=penalty, loss="poisson"), side, y).predict(side)
    assert predicted.min() > 0
    assert predicted == pytest.approx(y, abs=1e-3)


@pytest.mark.parametrize("name", ["linear", "spline"])
def test_it_nests_and_is_saved(name, tmp_path):
    learner = cb.learner(name, loss="gamma")
    model = fit(cb.Stack([learner, cb.Bag(learner, size=2)], loss="gamma"), X, AMOUNTS)
    cb.save(model, tmp_path / "model.zip")
    assert np.array_equal(cb.load(tmp_path / "model.zip").predict(X), model.predict(X))


def test_ols_ignores_the_loss_and_may_go_below_zero():
    loss, _, y = CASES[2]
    forecasts = np.column_stack([MEAN, MEAN**0.7, 1.2 * MEAN])
    combined = cb.combine(forecasts, y, "ols", loss=loss).predict(forecasts)
    assert np.allclose(combined, forecasts @ np.linalg.lstsq(forecasts, y, rcond=None)[0])
    assert combined.min() < 0


@pytest.mark.parametrize("name", [name for name in COMBINERS if name != "ols"])
@pytest.mark.parametrize("case", CASES[1:], ids=["gamma", "tweedie"])
def test_every_other_combiner_of_values_beats_a_constant(name, case):
    loss, _, y = case
    forecasts = np.column_stack([MEAN, MEAN**0.7, 1.2 * MEAN])
    combined = cb.combine(forecasts, y, name, loss=loss).predict(forecasts)
    assert loss.measure(MEAN, combined) < loss.measure(MEAN, np.full(200, y.mean())) / 2


def test_mistakes_name_their_cause():
    with pytest.raises(cb.SpecError, match=r"loss.*log link"):
        cb.learner("spline", loss="quantile")
    with pytest.raises(cb.SpecError, match="power"):
        cb.loss("tweedie", power=0.5)
    with pytest.raises(cb.DataError, match=r'above 0, but row .* has 0. "tweedie" takes zeros'):
        fit(cb.learner("linear", loss="gamma"), X, COUNTS)
    with pytest.raises(cb.SpecError, match="classification"):
        cb.Classifier(cb.learner("linear", loss="poisson")).fit(X, COUNTS > 1)
