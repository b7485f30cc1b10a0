"""`linear` on values, against scikit-learn, lstsq and brute force."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

import combinator as cb

LEAVE_ONE_OUT = cb.plugin.Request((), leave_one_out=True)


def fit(data, penalty="auto"):
    return cb.learner("linear", penalty=penalty).fit(data, cb.Context())


def data_of(X, y, **more):
    return cb.Data(cb.Features.of(X), y, **more)


def sample(rows=40, columns=5, noise=1.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    y = X @ rng.normal(size=columns) + 3 + noise * rng.normal(size=rows)
    return X * rng.uniform(0.1, 10, columns) + 1, y, rng.uniform(0.2, 5, rows)


def awkward(kind):
    X, y, weight = sample(*{"wide": (12, 30), "square": (12, 11), "pair": (2, 3)}.get(kind, ()))
    if kind == "lone levels":
        X = np.c_[X, np.eye(4)[np.r_[0, 1, 2 + np.arange(38) % 2]]]
    if kind == "collinear":
        X = np.c_[X, X[:, 0] - X[:, 1], np.full(40, 0.1)]
    if kind == "outlier":
        X[0, 0] = 1e7
    if kind == "heavy row":
        weight[0] = 1e8
    if kind == "wide with twins":
        X = sample(40, 60)[0]
        X[1] = X[0]
    if kind == "constant":
        X = np.ones_like(X)
    return X, y, weight


def left_out_by_refitting(data, penalty):
    rows = np.arange(len(data))
    return np.concatenate(
        [fit(data.take(np.delete(rows, r)), penalty).predict(data.x.take(rows[[r]])) for r in rows]
    )


@pytest.mark.parametrize("shape", [(5, 2), (40, 5), (12, 30), (9000, 4)])
@pytest.mark.parametrize("penalty", [0.01, 30])
def test_a_penalty_is_ridge_on_standardised_columns(shape, penalty):
    X, y, weight = sample(*shape)
    scaler = StandardScaler().fit(X)
    peer = Ridge(penalty).fit(scaler.transform(X), y, weight / weight.mean())
    data = data_of(X, y, weight=weight)
    model = fit(data, penalty)
    assert_allclose(model.coefficients, peer.coef_ / scaler.scale_, atol=1e-9)
    assert_allclose(model.predict(data.x), peer.predict(scaler.transform(X)), atol=1e-9)


@pytest.mark.parametrize("kind", ["plain", "wide", "collinear", "lone levels"])
def test_no_penalty_gives_the_shortest_least_squares_fit(kind):
    X, y, _ = awkward(kind)
    scaler = StandardScaler().fit(X)
    shortest = np.linalg.lstsq(scaler.transform(X), y - y.mean(), rcond=1e-10)[0]
    assert_allclose(fit(data_of(X, y), 0).coefficients, shortest / scaler.scale_, atol=1e-9)


def test_nearly_collinear_powers_keep_their_digits():
    X = np.vander(np.linspace(0, 1, 200), 11, increasing=True)[:, 1:]
    assert_allclose(fit(data_of(X, X.sum(axis=1)), 0).coefficients, 1, rtol=1e-6)


@pytest.mark.parametrize("penalty", [0, 1e-6, 2.0, "auto"])
@pytest.mark.parametrize(
    "kind",
    [
        *("plain", "wide", "square", "pair", "lone levels", "collinear"),
        *("outlier", "heavy row", "wide with twins", "constant"),
    ],
)
def test_leave_one_out_equals_refitting(kind, penalty):
    X, y, weight = awkward(kind)
    data = data_of(X, y, weight=weight, counts=1 + np.arange(len(y)) % 3)
    held = cb.learner("linear", penalty=penalty).hold_out(data, LEAVE_ONE_OUT, cb.Context())
    slow = left_out_by_refitting(data, held.model.penalty)
    assert_allclose(held.predictions, slow, rtol=1e-8, atol=1e-8)
    assert_allclose(held.model.coefficients, fit(data, penalty).coefficients)


def test_leave_one_out_is_declined_unless_welcome_and_honest():
    X, y, _ = sample()
    data, pairs = data_of(X, y), np.arange(40) // 2
    splits = tuple(cb.plugin.inner_splits(data, 3, cb.Context()))

    def offer(data, **wishes):
        return cb.learner("linear").hold_out(
            data, cb.plugin.Request(splits, **wishes), cb.Context()
        )

    assert offer(data, row_by_row=True) is not None
    assert offer(data) is None
    for structure in ("groups", "time", "origin"):
        assert offer(data.replace(**{structure: pairs}), row_by_row=True) is None


def test_auto_has_the_least_leave_one_out_error():
    X, y, weight = sample(30, 12, noise=3)
    data = data_of(X, y, weight=weight, counts=1 + np.arange(30) % 4)
    chosen = fit(data).penalty
    errors = [
        (weight * data.counts) @ (y - left_out_by_refitting(data, chosen * factor)) ** 2
        for factor in (1, 0.01, 0.4, 2.5, 100)
    ]
    assert np.argmin(errors) == 0


def test_auto_fits_a_noiseless_target_and_shrinks_noise():
    X, y, _ = sample(200, 20, noise=0)
    data = data_of(X, y)
    assert_allclose(fit(data).predict(data.x), y, atol=1e-9)
    noise = np.random.default_rng(1).normal(size=200)
    assert fit(data_of(X, noise)).n_parameters < 6


@pytest.mark.parametrize("structure", ["groups", "time", "origin"])
def test_auto_is_not_fooled_by_related_rows(structure):
    rng, cluster = np.random.default_rng(2), np.arange(200) // 5
    X, y = rng.normal(size=(40, 60))[cluster], rng.normal(size=40)[cluster]
    assert fit(data_of(X, y)).penalty < 1e-6
    assert fit(data_of(X, y, **{structure: cluster})).penalty > 100


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_rows_too_few_to_split_still_fit(rows):
    X, y, _ = sample(rows)
    data = data_of(X, y, groups=np.zeros(rows, int))
    assert fit(data).predict(data.x).mean() == pytest.approx(y.mean())


@pytest.mark.parametrize("penalty", [0, 3.0, "auto"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e8)])
def test_units_do_not_matter(penalty, scale, offset):
    X, y, weight = sample()
    plain = data_of(X, y, weight=weight)
    moved = X * [1, 1e-170, 1e170, -1, 1] + [2e4, 0, 0, 0, 0]
    other = data_of(moved, y * scale + offset, weight=weight * 1e-9)
    first, second = fit(plain, penalty), fit(other, penalty)
    assert second.penalty == pytest.approx(first.penalty)
    assert_allclose((second.predict(other.x) - offset) / scale, first.predict(plain.x), atol=1e-6)


def test_counts_equal_copies():
    X, y, weight = sample()
    data, counts = data_of(X, y, weight=weight), 1 + np.arange(40) % 3
    counted = fit(data.replace(counts=counts), 2.0)
    copied = fit(data.take(np.repeat(np.arange(40), counts)), 2.0)
    assert_allclose(counted.coefficients, copied.coefficients)
    assert counted.log_likelihood == pytest.approx(copied.log_likelihood)


@pytest.mark.parametrize("penalty", [0, 10.0])
def test_evidence_is_the_gaussian_likelihood_and_the_trace_of_the_hat(penalty):
    X, y, _ = sample()
    data, Z = data_of(X, y), StandardScaler().fit_transform(X)
    model = fit(data, penalty)
    residuals = y - model.predict(data.x)
    hat = Z @ np.linalg.solve(Z.T @ Z + penalty * np.eye(5), Z.T)
    evidence = model.evidence()
    assert evidence.n_parameters == pytest.approx(np.trace(hat) + 2)
    expected = stats.norm.logpdf(residuals, scale=residuals.std()).sum()
    assert evidence.log_likelihood == pytest.approx(expected)


def test_the_summary_is_in_the_columns_own_units_and_survives_saving():
    X = sample(columns=2)[0]
    data = cb.Data(cb.Features.of(X, ["age", "pay"]), 7 + X @ [2, -3])
    model = cb.learner("linear").restore(pickle.loads(pickle.dumps(fit(data))).state())
    expected = {"(intercept)": 7, "age": 2, "pay": -3}
    assert model.summary()["coefficient"].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("penalty", [-1, np.nan, np.inf, "atuo", True, None])
def test_a_bad_penalty_is_refused(penalty):
    with pytest.raises(cb.SpecError, match="penalty"):
        cb.learner("linear", penalty=penalty)
