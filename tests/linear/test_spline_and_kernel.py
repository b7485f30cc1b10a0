"""`spline` and `kernel`, against known functions, scikit-learn and brute force."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold

import combinator as cb
from combinator_linear import basis_learner
from tests import samples

LEAVE_ONE_OUT = cb.plugin.Request((), leave_one_out=True)
both = pytest.mark.parametrize("kind", ["spline", "kernel"])


def data_of(X, y, **more):
    return cb.Data(cb.Features.of(X), y, **more)


def weighted(rows=60, n_classes=0):
    X, y = samples.classes(rows, n_classes) if n_classes else samples.values(rows)
    rng = np.random.default_rng(1)
    X[rng.random(X.shape) < 0.1] = np.nan
    return data_of(X, y, n_classes=n_classes, weight=rng.uniform(0.2, 4, rows))


def folds_of(data):
    splits = KFold(3, shuffle=True, random_state=0).split(data.y)
    return cb.plugin.Request(tuple(cb.plugin.Split(*split) for split in splits))


def mixed(rows, seed=0):
    """A frame with levels and missing cells, and its noiseless target."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.uniform(-2, 2, rows), "b": rng.lognormal(size=rows)})
    X["level"], X["pair"] = rng.choice(list("pqr"), rows), rng.choice(["no", "yes"], rows)
    X.loc[rng.random(rows) < 0.15, "a"] = np.nan
    truth = np.sin(2 * X.a).fillna(2) + np.log1p(X.b) + (X.level == "q") - (X.pair == "yes")
    return X, truth.to_numpy()


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


@both
def test_recovers_curves_levels_and_missing_cells(kind):
    (X, truth), (new, new_truth) = mixed(1500), mixed(500, seed=1)
    y = truth + 0.3 * np.random.default_rng(2).normal(size=len(X))
    seen = new.b < X.b.max()
    error = rmse(samples.regress(kind, X, y).predict(new[seen]), new_truth[seen])
    assert error < {"spline": 0.06, "kernel": 0.2}[kind]
    assert error < rmse(samples.regress("linear", X, y).predict(new[seen]), new_truth[seen]) / 3


def test_only_the_kernel_finds_an_interaction():
    X = np.random.default_rng(0).uniform(-1, 1, (600, 2))
    y = X[:, 0] * X[:, 1]
    corners = np.array([[0.5, 0.5], [-0.5, -0.5], [0.5, -0.5], [-0.5, 0.5]])
    contrast = {
        kind: samples.regress(kind, X, y).predict(corners) @ [1, 1, -1, -1]
        for kind in ("spline", "kernel")
    }
    assert contrast["spline"] == pytest.approx(0, abs=1e-12)
    assert contrast["kernel"] == pytest.approx(1, abs=0.03)


def test_the_kernel_at_full_rank_is_exact_kernel_ridge():
    data = weighted()
    model = cb.learner("kernel", penalty=0.3).fit(data, cb.Context())
    points, n = model.basis.terms.design(data.x.values), len(data)
    squares = cdist(points, points, "sqeuclidean")
    gram = np.exp(-squares / (2 * squares.mean()))
    system = np.block([[gram + np.diag(0.3 / data.unit_weight), np.ones((n, 1))], [np.ones(n), 0]])
    dual = np.linalg.solve(system, np.r_[data.y, 0])
    assert_allclose(model.predict(data.x), gram @ dual[:n] + dual[n], atol=1e-5)


@both
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_coefficients_are_scikit_learns_on_the_same_basis(kind, n_classes):
    data = weighted(n_classes=n_classes)
    model = cb.learner(kind, penalty=0.5).fit(data, cb.Context())
    design = model.basis.design(data.x.values)
    peer = LogisticRegression(C=2, solver="newton-cg", tol=1e-10) if n_classes else Ridge(0.5)
    peer.fit(design, data.y, sample_weight=data.unit_weight)
    truth = peer.predict_proba(design) if n_classes else peer.predict(design)
    assert_allclose(model.predict(data.x), truth, atol=1e-6)


@both
@pytest.mark.parametrize("rows", [10, 45])
def test_leave_one_out_is_brute_force(kind, rows):
    data = weighted(rows).replace(counts=1 + np.arange(rows) % 3)
    own = cb.learner(kind).hold_out(data, LEAVE_ONE_OUT, cb.Context())
    fixed, every = cb.learner(kind, penalty=own.model.penalty), np.arange(rows)
    truth = [
        fixed.fit(data.take(every[every != row]), cb.Context()).predict(data.x)[row]
        for row in every
    ]
    assert_allclose(own.predictions, truth, atol=1e-8, rtol=0)


@both
@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("most_cells", [basis_learner.MOST_CELLS, 2000])
def test_held_out_folds_are_refits(kind, n_classes, most_cells, monkeypatch):
    monkeypatch.setattr(basis_learner, "MOST_CELLS", most_cells)
    data = weighted(150, n_classes)
    request = folds_of(data)
    own = cb.learner(kind).hold_out(data, request, cb.Context())
    fixed = cb.learner(kind, penalty=own.model.penalty)
    for train, test in request.splits:
        truth = fixed.fit(data.take(train), cb.Context()).predict(data.x.take(test))
        assert_allclose(own.predictions[test], truth, atol=1e-6)


@both
def test_blocks_of_rows_give_the_fit_of_one_matrix(kind, monkeypatch):
    recipe = cb.learner(kind, penalty=0.05)
    whole = recipe.hold_out(weighted(2500), LEAVE_ONE_OUT, cb.Context())
    monkeypatch.setattr(basis_learner, "MOST_CELLS", 20_000)
    data = weighted(2500)
    blocks = recipe.hold_out(data, LEAVE_ONE_OUT, cb.Context())
    assert_allclose(blocks.predictions, whole.predictions, atol=1e-8, rtol=0)
    truth = whole.model.predict(data.x)
    assert_allclose(recipe.fit(data, cb.Context()).predict(data.x), truth, atol=1e-8, rtol=0)
    assert rmse(cb.learner(kind).fit(data, cb.Context()).predict(data.x), truth) < 0.15


@both
def test_counts_are_copies_and_weights_are_relative(kind):
    data, recipe = weighted(), cb.learner(kind, penalty=0.2)
    counts = 1 + np.arange(len(data)) % 3
    drawn = recipe.fit(data.replace(counts=counts), cb.Context()).predict(data.x)
    copies = data.take(np.repeat(np.arange(len(data)), counts))
    assert_allclose(recipe.fit(copies, cb.Context()).predict(data.x), drawn, atol=1e-9)
    heavy = data_of(data.x.values, data.y, weight=1e6 * data.weight, counts=counts)
    assert_allclose(recipe.fit(heavy, cb.Context()).predict(data.x), drawn, atol=1e-9)


@both
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_units_do_not_matter(kind, unit):
    X, y = samples.values(700)
    X = np.c_[X, np.round(X[:, 0]), X[:, 1] > 0]
    other = (X + 3) * [unit, 1 / unit, -7, 0.1, -unit]
    truth = samples.regress(kind, X[:600], y[:600]).predict(X)
    scaled = samples.regress(kind, other[:600], unit * y[:600]).predict(other)
    assert_allclose(scaled / unit, truth, atol=1e-6)


@both
def test_level_beyond_the_range_and_calm_on_new_levels(kind):
    X, y = mixed(300)
    model = samples.regress(kind, X, y)
    assert_array_equal(model.predict(X.assign(b=1e12)), model.predict(X.assign(b=X.b.max())))
    strange = model.predict(X.assign(level=None, b=np.nan))
    assert y.min() < strange.min() < strange.max() < y.max()


@both
def test_noise_and_constant_columns_give_nearly_the_mean(kind):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 5)), rng.normal(size=300)
    assert samples.regress(kind, X, y).predict(X).std() < 0.2
    flat = np.ones((300, 2))
    assert_allclose(samples.regress(kind, flat, y).predict(flat + 1), y.mean())


@both
def test_many_levels_stay_within_the_size(kind):
    rng = np.random.default_rng(0)
    steps = np.eye(1000)[rng.integers(1000, size=1200)]
    signal = rng.normal(size=1200)
    data = data_of(np.c_[steps, signal], np.sin(signal))
    model = cb.learner(kind).fit(data.take(np.arange(1000)), cb.Context())
    assert len(model.coefficients) <= 320
    assert rmse(model.predict(data.x)[1000:], data.y[1000:]) < 0.3


def test_columns_beyond_the_size_still_count():
    X = np.random.default_rng(0).normal(size=(200, 12))
    model = samples.regress(cb.learner("spline", size=8), X, X.sum(axis=1))
    assert np.all(model.predict(np.eye(12)) != model.predict(np.zeros((1, 12))))


@both
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_restored_from_plain_state(kind, n_classes):
    data, recipe = weighted(n_classes=n_classes), cb.learner(kind)
    model = recipe.fit(data, cb.Context())
    state = {
        name: value.copy(order="K")
        if isinstance(value, np.ndarray)
        else json.loads(json.dumps(value))
        for name, value in model.state().items()
    }
    restored = recipe.restore(state)
    assert type(restored) is type(model)
    assert_array_equal(restored.predict(data.x), model.predict(data.x))


@both
@pytest.mark.parametrize("rows", [10, 200])
@pytest.mark.parametrize("ensemble", ["bag", "boost", "stack"])
def test_in_ensembles(kind, rows, ensemble):
    recipe = {
        "bag": cb.Bag(kind, size=4),
        "boost": cb.Boost(kind, rounds=4, learning_rate=0.5),
        "stack": cb.Stack([kind, cb.learner(kind, penalty=1)]),
    }[ensemble]
    X, y = mixed(rows)
    assert rmse(samples.regress(recipe, X, y).predict(X), y) < (y.std() if rows == 10 else 0.4)
    high = y > np.median(y)
    loss = log_loss(high, samples.classify(recipe, X, high).predict_proba(X))
    assert loss < (0.75 if rows == 10 else 0.5)


@both
def test_a_boost_predicts_the_sum_of_its_stages(kind):
    X, y = samples.values(80)
    boost = samples.regress(cb.Boost(kind, rounds=3, learning_rate=0.5), X, y)
    assert_allclose(boost.predict(X), list(boost.staged_predict(X))[-1], atol=1e-10)


@pytest.mark.parametrize(
    ("kind", "key"),
    [("spline", "size"), ("spline", "penalty"), ("kernel", "rank"), ("kernel", "bandwidth")],
)
def test_zero_is_refused(kind, key):
    with pytest.raises(cb.SpecError, match=key):
        cb.learner(kind, **{key: 0})
