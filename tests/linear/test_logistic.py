"""`linear` on classes, against scikit-learn and brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler

import combinator as cb
from combinator_linear.logistic import Logistic
from combinator_linear.principal_axes import Axes


def fit(data, penalty="auto"):
    return cb.learner("linear", penalty=penalty).fit(data, cb.Context())


def sample(n_classes, rows=200, columns=5, signal=0.7, noise=1.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    scores = signal * X @ rng.normal(size=(columns, n_classes))
    y = np.argmax(scores + noise * rng.gumbel(size=scores.shape), axis=1)
    x = cb.Features.of(X * rng.uniform(0.1, 10, columns) + 1)
    return cb.Data(x, y, n_classes, weight=rng.uniform(0.2, 5, rows))


@pytest.mark.parametrize(
    ("n_classes", "rows", "columns", "penalty"),
    [
        *[(n_classes, 200, 5, penalty) for n_classes in (2, 4) for penalty in (0, 0.1, 20)],
        *[(2, 20, 50, 1.0), (3, 20, 50, 1.0), (15, 900, 6, 0), (7, 400, 90, 0.5)],
    ],
)
def test_a_penalty_is_one_over_c(n_classes, rows, columns, penalty):
    data = sample(n_classes, rows, columns)
    Z = StandardScaler().fit_transform(data.x.values)
    peer = LogisticRegression(C=1 / max(penalty, 1e-12), solver="newton-cg", tol=1e-12)
    expected = peer.fit(Z, data.y, data.unit_weight).predict_proba(Z)
    model = fit(data, penalty)
    assert_allclose(model.predict(data.x), expected, atol=1e-6)
    assert_allclose(model.votes(data.x), peer.decision_function(Z), atol=1e-5)
    loss = log_loss(data.y, expected, sample_weight=data.weight)
    assert model.evidence().log_likelihood == pytest.approx(-rows * loss, rel=1e-5)


@pytest.mark.parametrize("n_classes", [2, 4, 15])
def test_the_parameter_count_runs_from_every_coefficient_to_the_intercepts(n_classes):
    data = sample(n_classes, 900)
    assert fit(data, 0).n_parameters == pytest.approx(6 * (n_classes - 1))
    assert fit(data, 1e12).n_parameters == pytest.approx(n_classes - 1)


@pytest.mark.parametrize("n_classes", [2, 3, 15])
@pytest.mark.parametrize("shape", [(5, 8), (200, 3), (30, 80)])
def test_separable_classes_give_a_finite_and_certain_fit(n_classes, shape):
    data = sample(n_classes, *shape, noise=0)
    assert fit(data, 0).predict(data.x)[np.arange(len(data)), data.y].min() > 0.99


@pytest.mark.parametrize("penalty", [0, "auto"])
def test_an_absent_class_gets_no_probability(penalty):
    data = sample(4)
    model = fit(data.take(np.flatnonzero(data.y != 1)), penalty)
    assert model.predict(data.x)[:, 1].max() < 1e-15
    assert np.isfinite(model.votes(data.x)).all()


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("penalty", [1.0, 30.0])
def test_approximate_leave_one_out_is_near_refitting(n_classes, penalty):
    data, rows = sample(n_classes, 100, 8), np.arange(100)
    refits = (fit(data.take(np.delete(rows, row)), penalty) for row in rows)
    losses = [-np.log(m.predict(data.x)[row, data.y[row]]) for row, m in enumerate(refits)]
    Z = StandardScaler().fit_transform(data.x.values)
    axes = Axes(Z, data.unit_weight)
    solver = Logistic(axes, axes.coordinates(), data.y, data.unit_weight, n_classes, cb.Context())
    # One Newton step stands in for each refit.
    assert solver.left_out_error(penalty) == pytest.approx(data.unit_weight @ losses, rel=0.02)


@pytest.mark.parametrize(
    ("n_classes", "rows", "columns"), [(2, 200, 30), (2, 60, 90), (4, 300, 20), (15, 600, 10)]
)
def test_auto_is_near_the_best_penalty_for_new_rows(n_classes, rows, columns):
    penalties, losses = ("auto", 1, 3, 10, 30, 100), np.zeros(6)
    for seed in range(600 // rows):
        data = sample(n_classes, rows + 3000, columns, 0.4, seed=seed).replace(weight=None)
        train, test = data.take(np.arange(rows)), data.take(np.arange(rows, len(data)))
        losses += [log_loss(test.y, fit(train, p).predict(test.x)) for p in penalties]
    # On 60 rows, five folds fall as far short of hindsight as leave-one-out does.
    assert losses[0] < (1.2 if rows < columns else 1.05) * min(losses[1:])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_auto_frees_a_noiseless_fit_and_shrinks_noise(n_classes):
    assert fit(sample(n_classes, 2000, 2, noise=0)).penalty < 0.01
    assert fit(sample(n_classes, 500, 30, signal=0)).penalty > 500


def test_auto_on_a_sample_of_many_rows_is_as_good_as_no_penalty():
    data = sample(2, 60_000, 3)
    assert_allclose(fit(data).predict(data.x), fit(data, 0).predict(data.x), atol=1e-3)


@pytest.mark.parametrize("structure", ["groups", "time"])
def test_auto_is_not_fooled_by_related_rows(structure):
    cluster = np.arange(200) // 5
    copies = sample(2, 40, 60, signal=0).take(cluster).replace(origin=np.arange(200))
    assert fit(copies).penalty < 0.01
    assert fit(copies.replace(**{structure: cluster})).penalty > 10


def test_units_do_not_matter():
    data = sample(3)
    moved = cb.Features.of(data.x.values * [1, 1e-9, 1e9, -1, 1] + [2e4, 0, 0, 0, 0])
    other = cb.Data(moved, data.y, 3, weight=data.weight * 1e7)
    assert_allclose(fit(other).predict(moved), fit(data).predict(data.x), atol=1e-8)


def test_counts_equal_copies():
    data, counts = sample(3), 1 + np.arange(200) % 3
    counted = fit(data.replace(counts=counts), 2.0)
    copied = fit(data.take(np.repeat(np.arange(200), counts)), 2.0)
    assert_allclose(counted.coefficients, copied.coefficients)
    assert counted.log_likelihood == pytest.approx(copied.log_likelihood)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(("penalty", "noise"), [("auto", 1), (0, 0)])
def test_warm_folds_equal_cold_fits_at_the_one_penalty(n_classes, penalty, noise):
    data = sample(n_classes, noise=noise)
    splits = (
        cb.plugin.Split(np.arange(100), np.arange(100, 140)),
        cb.plugin.Split(np.flatnonzero(data.y[:140] != 0), np.arange(140, 170)),
        cb.plugin.Split(np.flatnonzero(data.y[:170] < 2), np.arange(170, 200)),
    )
    held = cb.learner("linear", penalty=penalty).hold_out(
        data, cb.plugin.Request(splits), cb.Context()
    )
    assert held.model.penalty == fit(data, penalty).penalty
    assert np.isnan(held.predictions[:100]).all()
    for train, test in splits:
        cold = fit(data.take(train), held.model.penalty)
        assert_allclose(held.predictions[test], cold.predict(data.x.take(test)), atol=1e-6)
        assert_allclose(held.votes[test], cold.votes(data.x.take(test)), rtol=1e-5, atol=1e-5)


def test_exact_leave_one_out_is_declined():
    request = cb.plugin.Request((), leave_one_out=True)
    assert cb.learner("linear").hold_out(sample(2), request, cb.Context()) is None


def test_a_restored_model_names_the_classes_in_its_summary():
    data = sample(3).replace(labels=("ash", "elm", "oak"))
    model = cb.learner("linear").restore(fit(data).state())
    summary = model.summary()
    assert list(summary) == ["ash", "elm", "oak"]
    assert_allclose(np.c_[np.ones(200), data.x.values] @ summary.to_numpy(), model.votes(data.x))
