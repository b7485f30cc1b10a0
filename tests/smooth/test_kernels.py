"""`metric_kernel`, `gp` and their inputs, against formulas and scikit-learn."""

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.spatial.distance import cdist, pdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

import combinator as cb
from combinator.data.features import Table
from combinator_smooth.centres import Rows
from combinator_smooth.inputs import Inputs
from combinator_smooth.likelihood import loss_and_gradient
from combinator_smooth.metric import Metric, Trial
from tests import samples

both = pytest.mark.parametrize("kind", ["metric_kernel", "gp"])


def wave(rows=90, columns=3, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return cb.Data(cb.Features.of(X), np.sin(2 * X[:, 0]) + noise * rng.normal(size=rows))


def fit(kind, data, **parameters):
    return cb.learner(kind, **parameters).fit(data, cb.Context())


def test_inputs_follow_their_formula():
    columns = (*map(cb.plugin.Column, "abc"), cb.plugin.Column("d", "category", ("u", "v")))
    cells = [[0, 1, 2, 3, 1e300, np.nan], [0, 0, 0, 0, 0, 7], [4] * 6, [0, 0, 0, 0, 1, 1]]
    x = cb.Features(Table(columns, np.transpose(cells)))
    scaled = np.array([[-1, -0.5, 0, 0.5, 1e9, 0], [0, 0, 0, 0, 0, 1]])
    marks = [[1, 1, 1, 1, 0, 0], [0, 0, 0, 0, 1, 1], [0, 0, 0, 0, 0, 1]]
    wanted = np.vstack([scaled / np.sqrt(1 + (scaled / 3) ** 2), marks]).T
    assert Inputs.of(x)(x) == pytest.approx(wanted, abs=1e-6)


def test_a_wide_table_is_narrowed_and_keeps_its_distances():
    x = wave(rows=20, columns=300).x
    narrow, whole = Inputs.of(x)(x), Inputs.of(x, 300)(x)
    assert narrow.shape == (20, 19)
    assert stats.variation(pdist(narrow) / pdist(whole)) < 1e-5


def test_gp_agrees_with_scikit_learn():
    weight = np.linspace(0.5, 1.5, 90)
    data, new = wave().replace(weight=weight), wave(20, seed=1).x
    model, mean = fit("gp", data), np.average(data.y, weights=weight)
    kernel = model.deviation**2 * Matern(np.sqrt(5) / np.diag(model.transform), nu=2.5)
    noise = model.deviation**2 * model.noise
    peer = GaussianProcessRegressor(kernel, alpha=noise / weight, optimizer=None)
    peer.fit(model.inputs(data.x).astype(float), data.y - mean)
    middle, spread = peer.predict(model.inputs(new).astype(float), return_std=True)
    bounds = stats.t.interval(0.9, 89, mean + middle, np.sqrt(spread**2 + noise))
    assert model.interval(new, 0.9) == pytest.approx(np.transpose(bounds), abs=1e-3)
    wanted = peer.log_marginal_likelihood_value_
    assert model.evidence().log_marginal == pytest.approx(wanted, abs=0.02)


def test_the_likelihoods_gradient_matches_finite_differences():
    data = wave(30)
    rows = Rows(data.x.values, data.y[:, None], np.linspace(0.5, 2, 30))
    settings = np.array([0.3, -0.5, -1.0, -2.0])
    wanted = optimize.approx_fprime(settings, lambda at: loss_and_gradient(at, rows)[0], 1e-6)
    assert loss_and_gradient(settings, rows)[1] == pytest.approx(wanted, abs=1e-3)


def test_the_metrics_gradients_match_finite_differences():
    data = wave(30)
    X, matrix = data.x.values, np.array([[0.3, 0.1, 0], [0.1, 0.2, 0], [0, 0, 0.1]])
    rows = Rows(X, data.y[:, None], np.ones(30))

    def kernel(points):
        return np.exp(-cdist(points, X, "mahalanobis", VI=matrix))

    solved = np.linalg.solve(kernel(X) + 0.1 * np.eye(30), data.y)
    slopes = np.array([(kernel(X + h) - kernel(X - h)) @ solved / 2e-5 for h in 1e-5 * np.eye(3)])
    found = Trial(Metric(matrix, 0.1), rows, rows).gradient_products(np.random.default_rng(0))
    assert found == pytest.approx(slopes @ slopes.T, rel=0.03, abs=0.03)


@pytest.mark.parametrize(("kind", "effort"), [("metric_kernel", "rounds"), ("gp", "steps")])
def test_the_search_sees_past_idle_columns(kind, effort):
    data, new = wave(200, 8), wave(200, 8, noise=0, seed=1)
    learnt, plain = (fit(kind, data, **given).predict(new.x) for given in ({}, {effort: 0}))
    assert np.std(learnt - new.y) < np.std(plain - new.y) / 3


@both
@pytest.mark.parametrize("size", [1, 5], ids=["pure noise", "groups alone"])
def test_held_out_predictions_find_nothing_in_noise(kind, size):
    groups, source = np.arange(150) // size, wave(150, 20, noise=100)
    X = source.x.values[groups] + 0.01 * source.x.values
    data = cb.Data(cb.Features.of(X), source.y[groups], groups=groups if size > 1 else None)
    held = cb.Context().hold_out(kind, data, "own", row_by_row=True).predictions
    assert np.mean((held - data.y) ** 2) > 0.95 * np.var(data.y)


@both
def test_a_rows_target_does_not_reach_its_own_prediction(kind):
    data = wave(60)
    before, after = (
        cb.Context().hold_out(kind, data.replace(y=y), "own").predictions
        for y in (data.y, data.y + 5 * (np.arange(60) == 0))
    )
    assert before[0] == after[0]
    assert not np.allclose(before, after)


@both
def test_units_and_threads_do_not_matter(kind):
    X, y = samples.values(80)
    stack = cb.Stack([kind], combiner="best")
    wanted = samples.regress(stack, X, y, n_jobs=1).predict(X)
    assert np.array_equal(samples.regress(stack, X, y, n_jobs=2).predict(X), wanted)
    assert samples.regress(stack, X, y * 1e-6).predict(X) * 1e6 == pytest.approx(wanted, abs=1e-5)


@both
@pytest.mark.parametrize(("rows", "x_unit", "y_unit"), [(1, 1, 1), (2, 1, 1), (9, 0, 1), (9, 1, 0)])
def test_with_nothing_to_learn_it_predicts_the_mean(kind, rows, x_unit, y_unit):
    source = wave(rows)
    data = cb.Data(cb.Features.of(source.x.values * x_unit), 3 + source.y * y_unit)
    assert fit(kind, data).predict(data.x).mean() == pytest.approx(data.y.mean(), abs=1e-3)


@both
def test_rows_are_sampled_beyond_the_limit_or_for_lack_of_time(kind):
    data, hurried = wave(600), cb.Context().within(0)
    assert len(fit(kind, data, centres=50, search_rows=50).centres) == 50
    model = cb.learner(kind, search_rows=50).fit(data, hurried)
    assert len(model.centres) < 600
    assert "was fitted on fewer rows" in hurried.cuts
    assert np.std(model.predict(data.x) - data.y) < np.std(data.y) / 2


def test_probabilities_come_near_the_true_ones():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 3))
    chance = stats.logistic.cdf(2 * X[:, 0] - 2)
    y = rng.random(700) < chance
    model = samples.classify(cb.Stack(["metric_kernel"], combiner="best"), X[:500], y[:500])
    found = model.predict_proba(X[500:])[:, 1]
    assert np.abs(found - chance[500:]).mean() < np.abs(y.mean() - chance[500:]).mean() / 2
    assert found.mean() == pytest.approx(chance[500:].mean(), abs=0.05)


def test_copies_of_rows_do_not_pass_for_a_lack_of_noise():
    X, y = samples.values(80)
    once = samples.regress("gp", X, y).model_
    twice = samples.regress("gp", np.vstack([X, X]), np.r_[y, y]).model_
    assert twice.noise == pytest.approx(once.noise, rel=0.05)
