"""Evidence counts what the rows really hold: no more, and not much less."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import combinator as cb

GROUPS, YEARS = np.divmod(np.arange(1000), 25)


def fit(X, y, settings=None, **rows):
    learner = cb.learner("linear_bma", **(settings or {}))
    return cb.Regressor(learner, random_state=0).fit(X, y, **rows)


def plain(rows, slope=0.3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 3))
    return X, slope * X[:, 0] + rng.normal(size=rows)


def test_a_table_appended_to_itself_says_nothing_new():
    X, y = plain(60)
    once, thrice = fit(X, y), fit(np.tile(X, (3, 1)), np.tile(y, 3), groups=np.arange(180) % 60)
    assert_allclose(thrice.summary(), once.summary())
    assert_allclose(thrice.predict_interval(X), once.predict_interval(X))


@pytest.mark.parametrize("evidence", ["held_out", "bic", "marginal", None])
def test_repeating_each_row_in_a_group_leaves_a_combiner_no_surer(evidence):
    X, y = plain(120, slope=0.12)
    kind, settings = ("linear_bma", {}) if evidence == "marginal" else ("linear", {"penalty": 0})
    members = [cb.learner(kind, columns=[column], **settings) for column in (0, 1)]
    combiner = cb.combiner("bma", evidence=evidence) if evidence else "bmc"
    model = cb.Regressor(cb.Stack(members, combiner), random_state=0)
    once = list(model.fit(X, y, groups=np.arange(120)).weights_.values())
    groups = np.arange(1200) % 120
    blurred = y[groups] + 0.01 * np.random.default_rng(1).normal(size=1200)
    repeated = list(model.fit(X[groups], blurred, groups=groups).weights_.values())
    assert 0.55 < max(once) < 0.99
    assert_allclose(repeated, once, atol=0.08)


def test_each_column_counts_the_groups_or_the_rows_as_it_varies():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=40)[GROUPS], rng.normal(size=1000)])
    y = 0.2 * X[:, 1] + stats.zscore(rng.normal(size=40))[GROUPS] + rng.normal(size=1000)
    design = np.column_stack([np.ones(1000), X])
    solver, covariance = np.linalg.pinv(design), np.eye(1000) + np.equal.outer(GROUPS, GROUPS)
    fixed = fit(X, y, {"always": [0, 1], "g": 1e9}, groups=GROUPS).summary()
    assert_allclose(fixed["mean"], (solver @ y)[1:], rtol=1e-6)
    # The groups' variance is an estimate, and is widened for resting on 40 of them.
    assert_allclose(fixed["sd"], np.sqrt(np.diag(solver @ covariance @ solver.T))[1:], rtol=0.2)
    assert list(fit(X, y, groups=GROUPS).summary()["inclusion"].round()) == [0, 1]


def test_harmless_groups_and_periods_cost_nothing():
    X, y = plain(1000, slope=0.1)
    assert_allclose(fit(X, y, groups=GROUPS, time=YEARS).summary(), fit(X, y).summary(), 1e-6)


def test_precision_weights_cost_little():
    X, noise = plain(1000, slope=0)
    weight = np.random.default_rng(1).lognormal(0, 1.5, 1000)
    model = fit(X, X[:, 0] + noise / np.sqrt(weight), sample_weight=weight)
    assert model.summary()["sd"].iloc[0] == pytest.approx((weight @ X[:, 0] ** 2) ** -0.5, rel=0.15)


def test_more_columns_than_groups_cannot_hide_what_the_groups_share():
    rng = np.random.default_rng(0)
    groups = np.arange(400) // 50
    X, y = rng.normal(size=(8, 10))[groups], rng.normal(size=8)[groups] + rng.normal(size=400)
    assert fit(X, y, groups=groups).summary()["inclusion"].max() < 0.5


@pytest.mark.parametrize(("spread", "is_learnt"), [(0.35, False), (2, True)])
def test_a_column_of_group_names_does_not_hide_what_the_groups_share(spread, is_learnt):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"name": [f"group {code}" for code in GROUPS]})
    y = spread * rng.normal(size=40)[GROUPS] + rng.normal(size=1000)
    model = fit(X, y, groups=GROUPS, time=YEARS).model_
    assert (model.inclusion.max() > 0.5) == is_learnt
    assert is_learnt or model.design_effect == pytest.approx(1 + 24 * 0.11, rel=0.4)


@pytest.mark.filterwarnings("ignore:.*gives the target away")
@pytest.mark.parametrize("rows", [4, 7, 60])
@pytest.mark.parametrize("structure", ["groups", "time", "sample_weight"])
def test_exact_and_constant_fits_survive_the_discount(rows, structure):
    X, given = plain(rows)[0][:, :1], {structure: 1 + np.arange(rows) // 2}
    exact = fit(X, 2 * X[:, 0], {"g": 1e9}, **given)
    assert_allclose(exact.predict(X), 2 * X[:, 0], atol=0.02)
    assert np.isfinite(fit(np.ones((rows, 1)), X[:, 0], **given).predict_interval([[1.0]])).all()
    assert_allclose(fit(X, np.ones(rows), **given).predict_interval(X), 1)
